// A model's reply, between the SDK's form and the one that Mods see.

import type { LanguageModelMiddleware } from 'ai';
import type { Reply } from '../protocol.js';
import { isSameJson } from './approvals.js';

export type Model = Parameters<NonNullable<LanguageModelMiddleware['wrapGenerate']>>[0]['model'];
export type Params = Parameters<Model['doGenerate']>[0];
export type Generated = Awaited<ReturnType<Model['doGenerate']>>;
export type StreamPart =
  Awaited<ReturnType<Model['doStream']>>['stream'] extends ReadableStream<infer Part> ? Part : never;
type Content = Generated['content'][number];
export type CallPart = Extract<Content, { type: 'tool-call' }>;
export type Ending = Pick<Generated, 'usage' | 'finishReason'>;
type Usage = Generated['usage'];

/** Whether it is a call that the program runs, and not the provider. */
export function isOwnCall(part: Content | StreamPart): part is CallPart {
  return part.type === 'tool-call' && !part.providerExecuted;
}

/** The SDK reports an input that is not JSON. */
function inputOf(call: CallPart): unknown {
  try {
    return JSON.parse(call.input);
  } catch {
    return {};
  }
}

export function textOf(content: Content[]): string {
  return content.map((part) => (part.type === 'text' ? part.text : '')).join('');
}

export function replyOf(text: string, calls: CallPart[], { usage, finishReason }: Ending): Reply {
  const { total, noCache, cacheRead = 0, cacheWrite = 0 } = usage.inputTokens;
  const stopReasons: Record<string, Reply['stopReason']> = { length: 'maxTokens', 'content-filter': 'refusal' };
  return {
    text,
    calls: calls.map((call) => ({ id: call.toolCallId, name: call.toolName, input: inputOf(call) })),
    usage: {
      inputTokens: noCache ?? Math.max(0, (total ?? 0) - cacheRead - cacheWrite),
      outputTokens: usage.outputTokens.total ?? 0,
      cacheReadTokens: cacheRead,
      cacheWriteTokens: cacheWrite,
    },
    stopReason: stopReasons[finishReason.unified],
  };
}

/** The calls as the Mods have left them. One that they did not change stays the provider's own part. */
export function callsOf(reply: Reply, given: CallPart[]): CallPart[] {
  return reply.calls.map(({ id, name, input }) => {
    const part = given.find((call) => call.toolCallId === id);
    if (part?.toolName === name && isSameJson(inputOf(part), input)) return part;
    return { ...part, type: 'tool-call', toolCallId: id, toolName: name, input: JSON.stringify(input) };
  });
}

export function contentOf(reply: Reply, given: Content[]): Content[] {
  const givenCalls = given.filter(isOwnCall);
  const calls = callsOf(reply, givenCalls);
  let content = given;
  if (reply.text !== textOf(given)) {
    const firstText = given.findIndex((part) => part.type === 'text');
    const place = firstText < 0 ? given.findIndex(isOwnCall) : firstText;
    content = given.filter((part) => part.type !== 'text');
    content.splice(place < 0 ? content.length : place, 0, { type: 'text', text: reply.text });
  }
  const hasSameCalls = calls.length === givenCalls.length && calls.every((call, index) => call === givenCalls[index]);
  return hasSameCalls ? content : [...content.filter((part) => !isOwnCall(part)), ...calls];
}

export function addUsage(earlier: Usage | undefined, later: Usage): Usage {
  if (earlier === undefined) return later;
  const add = <Counts extends Record<string, number | undefined>>(one: Counts, other: Counts) => {
    const sum = (key: string) => (one[key] === undefined ? other[key] : one[key] + (other[key] ?? 0));
    return Object.fromEntries(Object.keys({ ...one, ...other }).map((key) => [key, sum(key)])) as Counts;
  };
  return {
    inputTokens: add(earlier.inputTokens, later.inputTokens),
    outputTokens: add(earlier.outputTokens, later.outputTokens),
  };
}
