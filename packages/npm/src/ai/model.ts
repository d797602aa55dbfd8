// One step's model: the Mods shape its request, hear its reply, and may have it asked again.

import { gateway, type LanguageModel, wrapLanguageModel } from 'ai';
import type { Reply } from '../protocol.js';
import type { Turn } from '../turn.js';
import type { Adapter } from './adapter.js';
import { contextMessage } from './prompts.js';
import {
  addUsage,
  type CallPart,
  callsOf,
  contentOf,
  type Ending,
  type Generated,
  isOwnCall,
  type Model,
  type Params,
  replyOf,
  type StreamPart,
  textOf,
} from './replies.js';

export type TextMessage = ReturnType<typeof contextMessage> | { role: 'assistant'; content: TextParts };
type TextParts = ReturnType<typeof contextMessage>['content'];

export interface StepHost {
  adapter: Adapter;
  turn: Turn;
  /** Gets each reply that a `Stop` hook did not accept, and what the hook said, for the later steps. */
  held: TextMessage[];
}

async function withSystemPrompt({ prompt, abortSignal: signal }: Params, turn: Turn): Promise<Params['prompt']> {
  const firstOther = prompt.findIndex((message) => message.role !== 'system');
  const system = prompt.slice(0, firstOther < 0 ? prompt.length : firstOther);
  const instructions = system.map((message) => message.content).join('\n\n');
  const content = await turn.systemPrompt(instructions, { signal });
  if (content === instructions) return prompt;
  const rest = prompt.slice(system.length);
  // The last one's options are kept, since they mark where a provider's cache ends.
  return content === '' ? rest : [{ ...system.at(-1), role: 'system', content }, ...rest];
}

async function withOfferedTools({ tools, abortSignal }: Params, adapter: Adapter): Promise<Params['tools']> {
  const wereOfMods = new Set(adapter.modTools.map((tool) => tool.name));
  const offered = new Map((await adapter.offeredTools(abortSignal)).map((tool) => [tool.name, tool]));
  return tools?.flatMap((tool) => {
    const declared = adapter.declared.get(tool.name);
    const description = offered.get(tool.name)?.description;
    if (description === undefined) return declared || wereOfMods.has(tool.name) ? [] : [tool];
    const isChanged = tool.type === 'function' && description !== (declared?.description ?? '');
    return [isChanged ? { ...tool, description } : tool];
  });
}

/** The next request, if the reply would end the turn and a `Stop` hook does not let it. */
async function requestAfter(reply: Reply, ending: Ending, params: Params, host: StepHost): Promise<Params | undefined> {
  const options = { signal: params.abortSignal };
  if (reply.calls.length > 0 || ending.finishReason.unified !== 'stop') return undefined;
  if (!(await host.turn.goesOn(options))) {
    host.turn.signal.throwIfAborted();
    return undefined;
  }
  const said: TextMessage[] = reply.text ? [{ role: 'assistant', content: [{ type: 'text', text: reply.text }] }] : [];
  said.push(contextMessage(await host.turn.takeContext(options)));
  host.held.push(...said);
  return { ...params, prompt: [...params.prompt, ...said] };
}

async function generate(model: Model, params: Params, host: StepHost): Promise<Generated> {
  let usage: Generated['usage'] | undefined;
  for (;;) {
    const result = await model.doGenerate(params);
    usage = addUsage(usage, result.usage);
    const given = replyOf(textOf(result.content), result.content.filter(isOwnCall), result);
    const reply = await host.turn.reply(given, { model: model.modelId, signal: params.abortSignal });
    const next = await requestAfter(reply, result, params, host);
    if (next === undefined) {
      // The SDK would read structured output from this copy of the text, which no Mod has changed.
      const structuredOutputText = reply.text === given.text ? result.structuredOutputText : undefined;
      return { ...result, usage, structuredOutputText, content: contentOf(reply, result.content) };
    }
    params = next;
  }
}

/** Text passes as it comes. Calls wait for the reply's end, before which the SDK runs none anyway. */
async function* relay(
  stream: ReadableStream<StreamPart>,
  model: Model,
  params: Params,
  host: StepHost,
  usage?: Generated['usage'],
): AsyncGenerator<StreamPart> {
  const calls: CallPart[] = [];
  let text = '';
  for await (const part of stream) {
    if (part.type === 'text-delta') text += part.delta;
    if (isOwnCall(part)) {
      calls.push(part);
    } else if (part.type !== 'finish') {
      if (part.type !== 'stream-start' || usage === undefined) yield part;
    } else {
      const options = { model: model.modelId, signal: params.abortSignal };
      const reply = await host.turn.reply(replyOf(text, calls, part), options);
      if (reply.text !== text)
        host.adapter.warnOnce('a Mod changed the text of a reply that had been streamed already');
      const sum = addUsage(usage, part.usage);
      const next = await requestAfter(reply, part, params, host);
      if (next) return yield* relay((await model.doStream(next)).stream, model, next, host, sum);
      yield* callsOf(reply, calls.splice(0));
      yield { ...part, usage: sum };
    }
  }
}

/** A failure becomes a part, since that is what the SDK passes to `onError`. */
function streamOf(parts: AsyncGenerator<StreamPart>, signal: AbortSignal | undefined): ReadableStream<StreamPart> {
  return new ReadableStream({
    async pull(controller) {
      try {
        const { done, value } = await parts.next();
        if (done) controller.close();
        else controller.enqueue(value);
      } catch (error) {
        if (signal?.aborted) throw error;
        controller.enqueue({ type: 'error', error });
      }
    },
    // A generator that waits for the provider ends only after that, which the reader need not wait for.
    cancel: () => void parts.return(undefined).catch(() => {}),
  });
}

export function guardModel(model: LanguageModel, host: StepHost): LanguageModel {
  const provider = globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway;
  return wrapLanguageModel({
    model: typeof model === 'string' ? provider.languageModel(model) : model,
    middleware: {
      async transformParams({ params }) {
        const prompt = await withSystemPrompt(params, host.turn);
        return { ...params, prompt, tools: await withOfferedTools(params, host.adapter) };
      },
      wrapGenerate: ({ model, params }) => generate(model, params, host),
      async wrapStream({ model, params }) {
        const result = await model.doStream(params);
        return { ...result, stream: streamOf(relay(result.stream, model, params, host), params.abortSignal) };
      },
    },
  });
}
