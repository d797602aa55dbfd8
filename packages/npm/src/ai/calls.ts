// The tool calls of one run. Each begins in the SDK's `toolApproval`, and goes on in the tool's `execute`.

import type { ModelMessage, Tool } from 'ai';
import type { Call, ToolFunction } from '../call.js';
import type { Outcome } from '../outcome.js';
import type { Verdict } from '../protocol.js';
import type { Turn } from '../turn.js';
import {
  type Answer,
  type ApprovalRequest,
  isSameJson,
  own,
  parse,
  type Policy,
  show,
  type Status,
  statusOf,
  wasShown,
} from './approvals.js';
import type { BegunCall } from './pauses.js';

const DENIED = 'The call was denied.';
const NOT_SHOWN = 'The approval was for another input than the one that would run now. Make the call again.';

export interface CallsHost {
  signal: AbortSignal;
  /** The run's turn, which is begun or resumed if it has not been. */
  turn(messages: ModelMessage[]): Promise<Turn>;
  addContext(context: string[]): void;
}

type ToolCall = ApprovalRequest['toolCall'];

function verdictOf({ type, reason }: Status): Verdict {
  if (type === 'denied') return { decision: 'deny', reason: reason ?? DENIED };
  if (type === 'user-approval') return { decision: 'ask', reason: reason ?? 'This tool needs approval.' };
  return { decision: 'allow' };
}

export class Calls {
  /** The program's tools that the SDK runs, by their names. */
  readonly guarded = new Map<string, Tool>();
  policy: Policy | undefined;
  readonly #host: CallsHost;
  /** These two are by the model's id for the call. */
  readonly #begun = new Map<string, BegunCall>();
  #answers = new Map<string, Answer>();

  constructor(host: CallsHost) {
    this.#host = host;
  }

  /** Takes in the answers that a run resumes with, and the calls that have waited for them in this process. */
  async resume(answers: Map<string, Answer>, parked = new Map<string, BegunCall>()): Promise<void> {
    this.#answers = answers;
    const unanswered = new Set(parked.values());
    for (const [id, answer] of answers) {
      const begun = parked.get(answer.approvalId);
      if (begun === undefined) continue;
      unanswered.delete(begun);
      if (answer.isApproved) this.#begun.set(id, begun);
      else await this.#refuse(begun.call, answer.reason ?? 'The user did not approve it.');
    }
    for (const { call } of unanswered) await call.cancel();
  }

  /** Hands over the calls that wait for these approvals. */
  pause(requests: { approvalId: string; toolCall: ToolCall }[]): Map<string, BegunCall> {
    const paused = new Map<string, BegunCall>();
    for (const { approvalId, toolCall } of requests) {
      const begun = this.#take(toolCall.toolCallId);
      if (begun) paused.set(approvalId, begun);
    }
    return paused;
  }

  /** Cancels the calls that the SDK did not execute. An answer must not count for a later call with the same id. */
  async settle(): Promise<void> {
    this.#answers = new Map();
    const left = [...this.#begun.values()];
    this.#begun.clear();
    await Promise.all(left.map(({ call }) => call.cancel()));
  }

  /** The run's `toolApproval`. */
  async approval(request: ApprovalRequest): Promise<Status> {
    const { toolCall } = request;
    const turn = await this.#host.turn(request.messages);
    const tool = this.guarded.get(toolCall.toolName);
    // A Mod's tool has no check step at which to ask the policy, so its call begins in `execute`.
    if (tool === undefined || toolCall.providerExecuted) return statusOf(this.policy, request);

    let status: Status = { type: 'not-applicable' };
    const check = async (input: unknown) => {
      status = await statusOf(this.policy, { ...request, toolCall: { ...toolCall, input } });
      return verdictOf(status);
    };
    const hasPolicy = typeof this.policy === 'function' || (own(this.policy, toolCall.toolName) ?? tool.needsApproval);
    const answer = this.#answers.get(toolCall.toolCallId);
    let call = await this.#stillParked(toolCall);
    // The SDK asks the policy again on resuming, which lets a program take an approval back.
    if (call?.question) await check(call.input);
    call ??= await this.#begin(turn, toolCall, tool, hasPolicy ? check : undefined, this.#host.signal);
    this.#begun.set(toolCall.toolCallId, { call, tool: toolCall.toolName, input: toolCall.input });

    if (answer?.isApproved && !call.isDone) return this.#honour(answer, call, status);
    if (call.question) return { type: 'user-approval', reason: show(call.question) };
    return this.#withoutQuestion(call, status);
  }

  /** Takes a call's remaining steps. The SDK can execute a call without asking for approval, which begins here. */
  async execute(
    toolCall: ToolCall,
    run: ToolFunction<unknown, unknown>,
    { messages, abortSignal: signal }: { messages: ModelMessage[]; abortSignal?: AbortSignal },
  ): Promise<Outcome> {
    let call = await this.#takeSame(toolCall);
    const tool = this.guarded.get(toolCall.toolName);
    call ??= await this.#begin(await this.#host.turn(messages), toolCall, tool, undefined, signal);
    // The SDK cannot pause from here, so a question about a further attempt is answered with no.
    const outcome = await call.run(run, { signal });
    this.#host.addContext(outcome.context);
    return outcome;
  }

  #begin(
    turn: Turn,
    { toolCallId: id, toolName, input }: ToolCall,
    tool: Tool | undefined,
    check: ((input: unknown) => Promise<Verdict>) | undefined,
    signal: AbortSignal | undefined,
  ): Promise<Call> {
    const validate = (rewritten: unknown) => parse(tool?.inputSchema, rewritten);
    return turn.beginCall({ id, tool: toolName, input, validate, check }, { signal });
  }

  async #honour(answer: Answer, call: Call, status: Status): Promise<Status> {
    if (status.type === 'denied' || !wasShown(answer, call.input)) {
      const reason = status.type === 'denied' ? (status.reason ?? DENIED) : NOT_SHOWN;
      await this.#refuse(call, reason);
      return { type: 'denied', reason };
    }
    if (call.question) await call.approve(this.#host.signal);
    return { type: 'approved' };
  }

  /** The program's own denial or approval keeps the SDK's form. What a Mod has said comes out of `execute`. */
  #withoutQuestion(call: Call, status: Status): Status {
    const stands = status.type === 'denied' ? call.isDone : status.type === 'approved';
    return stands ? status : { type: 'not-applicable' };
  }

  /** The SDK gives the model its own denial, so the hooks hear the refusal and get no further attempt. */
  async #refuse(call: Call, reason: string): Promise<void> {
    // A call that the server has given up needs no refusal.
    await call.refuse(reason).catch(() => {});
    await call.cancel();
  }

  async #stillParked(toolCall: ToolCall): Promise<Call | undefined> {
    const call = await this.#takeSame(toolCall);
    try {
      await call?.refresh(this.#host.signal);
      return call;
    } catch {
      // Beginning it afresh fails too, if the cause was more than a lost call.
      return undefined;
    }
  }

  /** A history can be edited during a pause, and the call that has begun is then another. */
  async #takeSame({ toolCallId, toolName, input }: ToolCall): Promise<Call | undefined> {
    const begun = this.#take(toolCallId);
    if (begun?.tool === toolName && (begun.input === input || isSameJson(begun.input, input))) return begun.call;
    await begun?.call.cancel();
    return undefined;
  }

  #take(id: string): BegunCall | undefined {
    const begun = this.#begun.get(id);
    this.#begun.delete(id);
    return begun;
  }
}
