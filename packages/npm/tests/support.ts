import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isStepCount, simulateReadableStream, tool } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import type { Notice } from 'modrail';
import type { WithMods } from 'modrail/ai';
import { z } from 'zod';

/** The script `test` makes and removes the home. */
export function scratch(): string {
  if (!process.env.MODRAIL_HOME) throw new Error('run this through packages/npm/test');
  return mkdtempSync(join(process.env.MODRAIL_HOME, 'scratch-'));
}

/** Writes a Mod whose `register` has this body, and gives its folder. */
export function mod(name: string, body: string): string {
  const folder = join(scratch(), name);
  mkdirSync(join(folder, '.claude-plugin'), { recursive: true });
  mkdirSync(join(folder, 'hooks'));
  writeFileSync(join(folder, '.claude-plugin/plugin.json'), JSON.stringify({ name, version: '1.0.0' }));
  writeFileSync(join(folder, 'hooks/hooks.json'), '{ "modules": ["./register.js"] }');
  writeFileSync(join(folder, 'hooks/register.js'), `export function register(on) {\n${body}\n}`);
  return folder;
}

export function deferred<T = void>() {
  let resolve!: (value: T) => void;
  const promise = new Promise<T>((settle) => (resolve = settle));
  return { promise, resolve };
}

export function aborted(signal: AbortSignal | undefined): Promise<unknown> {
  if (signal?.aborted) return Promise.resolve(signal.reason);
  return new Promise((resolve) => signal?.addEventListener('abort', () => resolve(signal.reason)));
}

/** Collects notices: what Mods log in `lines`, and the rest in `warnings`. */
export class Log {
  readonly lines: string[] = [];
  readonly warnings: string[] = [];
  #changed = deferred();

  readonly onNotice = ({ kind, text, message }: Notice) => {
    if (kind === 'log') this.lines.push(text ?? '');
    else if (kind !== 'invalidated') this.warnings.push(message);
    this.#changed.resolve();
    this.#changed = deferred();
  };

  async until(line: string): Promise<void> {
    while (!this.lines.includes(line)) await this.#changed.promise;
  }
}

/** A `bash` that runs nothing, and the commands that it was given. */
export function fakeShell() {
  const ran: string[] = [];
  const bash = tool({
    description: 'Runs a command.',
    inputSchema: z.object({ command: z.string() }),
    execute: ({ command }) => {
      ran.push(command);
      return `ran ${command}`;
    },
  });
  return { ran, tools: { bash }, standard: { bash: 'Bash' as const } };
}

/** A text, or calls. */
export type ScriptedReply = string | [tool: string, input: object][];

const usage = {
  inputTokens: { total: 15, noCache: 10, cacheRead: 3, cacheWrite: 2 },
  outputTokens: { total: 7, text: 7, reasoning: 0 },
};

type Streamed = Awaited<ReturnType<MockLanguageModelV4['doStream']>>['stream'];
type StreamPart = Streamed extends ReadableStream<infer Part> ? Part : never;

/** The SDK's mock model, which gives these replies in turn, whole or streamed. */
export function scripted(...replies: ScriptedReply[]): MockLanguageModelV4 {
  let count = 0;
  const next = () => {
    const reply = replies[count++];
    if (reply === undefined) throw new Error('the model has no more replies');
    const isText = typeof reply === 'string';
    const calls = (isText ? [] : reply).map(([toolName, input], index) => ({
      type: 'tool-call' as const,
      toolCallId: `call-${count}-${index}`,
      toolName,
      input: JSON.stringify(input),
    }));
    const finishReason = { unified: isText ? ('stop' as const) : ('tool-calls' as const), raw: undefined };
    return { text: isText ? reply : undefined, calls, finishReason };
  };
  return new MockLanguageModelV4({
    async doGenerate() {
      const { text, calls, finishReason } = next();
      return { content: text === undefined ? calls : [{ type: 'text', text }], finishReason, usage, warnings: [] };
    },
    async doStream() {
      const { text, calls, finishReason } = next();
      const deltas = [...(text ?? '')].map((delta): StreamPart => ({ type: 'text-delta', id: 'text', delta }));
      const said: StreamPart[] = [{ type: 'text-start', id: 'text' }, ...deltas, { type: 'text-end', id: 'text' }];
      const chunks: StreamPart[] = [...(text === undefined ? calls : said), { type: 'finish', finishReason, usage }];
      return { stream: simulateReadableStream({ chunks, initialDelayInMs: null, chunkDelayInMs: null }) };
    },
  });
}

export const requestsTo = (model: MockLanguageModelV4) => [...model.doGenerateCalls, ...model.doStreamCalls];

/** The results of tools in the model's last request. */
export function resultsFor(model: MockLanguageModelV4) {
  const prompt = requestsTo(model).at(-1)?.prompt ?? [];
  const parts = prompt.flatMap((message) => (message.role === 'tool' ? message.content : []));
  return parts.flatMap((part) => (part.type === 'tool-result' ? [JSON.parse(JSON.stringify(part.output))] : []));
}

/** Each message of a request, as its role and its texts. */
export function transcript(model: MockLanguageModelV4, request = -1): string[] {
  return (requestsTo(model).at(request)?.prompt ?? []).map(({ role, content }) => {
    const parts =
      typeof content === 'string' ? [content] : content.map((part) => ('text' in part ? part.text : part.type));
    return `${role}: ${parts.join(' | ')}`;
  });
}

export const WAYS = ['generateText', 'streamText', 'agent.generate', 'agent.stream'] as const;
export type Way = (typeof WAYS)[number];
type Settings = Parameters<WithMods['generateText']>[0];

/** Takes a whole run through one of the entry points. An error in a stream is thrown. */
export async function run(adapter: WithMods, way: Way, own: Settings) {
  const settings = { stopWhen: isStepCount(9), maxRetries: 0, ...own };
  const { prompt, messages, abortSignal, ...shared } = settings;
  const call = { prompt: prompt ?? messages ?? '', abortSignal };
  if (way === 'generateText') return adapter.generateText(settings);
  if (way === 'agent.generate') return new adapter.ToolLoopAgent(shared).generate(call);
  const onError = () => {};
  const result =
    way === 'streamText'
      ? adapter.streamText({ ...settings, onError })
      : await new adapter.ToolLoopAgent({ ...shared, onError }).stream(call);
  const errors = [];
  for await (const part of result.stream) {
    if (part.type === 'error') errors.push(part.error);
    if (part.type === 'abort') errors.push(new Error(`aborted: ${part.reason}`));
  }
  if (errors.length > 0) throw errors[0];
  return {
    text: await result.text,
    content: await result.content,
    usage: await result.usage,
    stoppedBy: await result.stoppedBy,
    toolResults: await result.toolResults,
    responseMessages: await result.responseMessages,
  };
}

/** Starts a compiled program, by its path from this folder, in the present runtime. */
export function program(path: string, ...args: string[]) {
  const child = spawn(process.execPath, [fileURLToPath(new URL(path, import.meta.url)), ...args]);
  const printed = { out: '', err: '' };
  child.stdout.on('data', (chunk) => (printed.out += chunk));
  child.stderr.on('data', (chunk) => (printed.err += chunk));
  // The server shares the program's standard error, so this waits until both have gone.
  const ended = once(child, 'close').then(([code]) => ({ code: code as number | null, ...printed }));
  return { child, ended };
}
