// The SDK's approvals: the program's own policy, the question that is shown, and the answers in a history.

import { isDeepStrictEqual } from 'node:util';
import { asSchema, type ModelMessage, type Tool, type ToolApprovalStatus, type ToolSet } from 'ai';
import type { Question } from '../call.js';

/** JSON has no raw line break, so nothing in a reason or an input can pass for this. */
const BEFORE_INPUT = '\nInput: ';

export type Status = Exclude<ToolApprovalStatus, string | undefined>;

export interface ApprovalRequest {
  toolCall: { toolCallId: string; toolName: string; input: unknown; providerExecuted?: boolean };
  tools: ToolSet | undefined;
  toolsContext: Record<string, unknown> | undefined;
  runtimeContext: unknown;
  messages: ModelMessage[];
}

type Decide<Args extends unknown[]> = (...args: Args) => ToolApprovalStatus | PromiseLike<ToolApprovalStatus>;
export type Policy =
  Decide<[ApprovalRequest]> | Record<string, ToolApprovalStatus | Decide<[input: unknown, options: object]>>;

export interface Answer {
  approvalId: string;
  isApproved: boolean;
  reason: string | undefined;
  /** The reason of the request, which ends in the input. */
  shown: string | undefined;
}

export function own<T>(record: Record<string, T> | undefined, key: string): T | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

export async function parse(schema: Tool['inputSchema'] | undefined, value: unknown): Promise<unknown> {
  const parsed = schema && (await asSchema(schema).validate?.(value));
  if (parsed && !parsed.success) throw parsed.error;
  return parsed ? parsed.value : value;
}

async function askPolicy(policy: Policy | undefined, request: ApprovalRequest): Promise<ToolApprovalStatus> {
  if (typeof policy === 'function') return policy(request);
  const { toolCall, messages, runtimeContext } = request;
  const { toolCallId, toolName, input } = toolCall;
  const tool = own(request.tools, toolName);
  const context = () => parse(tool?.contextSchema, own(request.toolsContext, toolName));
  const rule = own(policy, toolName);
  if (typeof rule === 'function') {
    return rule(input, { toolCallId, messages, toolContext: await context(), runtimeContext });
  }
  if (rule != null) return rule;
  const needs = tool?.needsApproval;
  const isNeeded =
    typeof needs === 'function' ? await needs(input, { toolCallId, messages, context: await context() }) : needs;
  return isNeeded ? 'user-approval' : undefined;
}

/** What the program's `toolApproval`, or else the tool's `needsApproval`, says. The SDK asks neither beside ours. */
export async function statusOf(policy: Policy | undefined, request: ApprovalRequest): Promise<Status> {
  const status = (await askPolicy(policy, request)) ?? 'not-applicable';
  return typeof status === 'string' ? { type: status } : status;
}

/** The SDK's request has the model's input, so the one that would run goes in the reason. */
export function show({ reason, input }: Question<unknown>): string {
  return `${reason}${BEFORE_INPUT}${JSON.stringify(input)}`;
}

/** The order of keys is ignored, since a stored history may not keep it. */
export function isSameJson(one: unknown, other: unknown): boolean {
  const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));
  return isDeepStrictEqual(plain(one), plain(other));
}

export function wasShown({ shown = '' }: Answer, input: unknown): boolean {
  const start = shown.lastIndexOf(BEFORE_INPUT);
  try {
    return start >= 0 && isSameJson(JSON.parse(shown.slice(start + BEFORE_INPUT.length)), input);
  } catch {
    return false;
  }
}

/** The answers that end a history, by the id of their call. As in the SDK, a call's first answer counts. */
export function answersIn(messages: ModelMessage[]): Map<string, Answer> {
  const answers = new Map<string, Answer>();
  const last = messages.at(-1);
  if (last?.role !== 'tool') return answers;
  const requests = messages
    .flatMap((message) => (message.role === 'assistant' && Array.isArray(message.content) ? message.content : []))
    .filter((part) => part.type === 'tool-approval-request');
  for (const part of last.content) {
    if (part.type !== 'tool-approval-response') continue;
    const { approvalId, approved, reason } = part;
    const request = requests.findLast((each) => each.approvalId === approvalId);
    if (request === undefined || answers.has(request.toolCallId)) continue;
    answers.set(request.toolCallId, { approvalId, isApproved: approved, reason, shown: request.reason });
  }
  return answers;
}
