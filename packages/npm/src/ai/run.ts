// One call of `generateText` or `streamText`. It is a turn, or the part of one up to or after a pause.

import type { ModelMessage, PrepareStepFunction, StepResult, StopCondition, ToolSet } from 'ai';
import { isStepCount } from 'ai';
import { onAbort } from '../abort.js';
import { messageOf, ModrailError } from '../errors.js';
import type { Turn } from '../turn.js';
import type { Adapter } from './adapter.js';
import { answersIn, type ApprovalRequest, type Policy } from './approvals.js';
import { Calls } from './calls.js';
import { guardModel, type TextMessage } from './model.js';
import { abandon } from './pauses.js';
import { contextMessage, lastPrompt } from './prompts.js';
import { guardTools } from './tools.js';

type Callback<Event> = (event: Event) => unknown;
type PrepareStep = PrepareStepFunction<ToolSet>;

interface EndEvent {
  finishReason: string;
  stoppedBy?: string;
  finalStep: StepResult<ToolSet>;
}

/** The settings that the adapter reads or replaces. The others pass through. */
export interface RunSettings {
  tools?: ToolSet;
  toolApproval?: Policy;
  prepareStep?: PrepareStep;
  stopWhen?: StopCondition<ToolSet> | StopCondition<ToolSet>[];
  abortSignal?: AbortSignal;
  onStepError?: Callback<{ error: unknown }>;
  onAbort?: Callback<unknown>;
  onEnd?: Callback<EndEvent>;
  onFinish?: Callback<EndEvent>;
}

export class Run {
  /** Aborts when the caller's signal does, or a Mod aborts the turn. */
  readonly signal: AbortSignal;
  readonly #adapter: Adapter;
  readonly #calls: Calls;
  readonly #stop = new AbortController();
  #opening: Promise<Turn> | undefined;
  #turn: Turn | undefined;
  #forgetTurn = () => {};
  /** What the Mods have added for the model in this turn, and how much of it this run has sent. */
  #context: string[] = [];
  #sentContext = 0;
  #held: TextMessage[] = [];
  #sentMessages = 0;
  /** Whether calls have been made since the turn was last asked if it goes on. */
  #hasOpenBatch = false;
  #isWatched = false;
  /** An error from where the SDK would swallow it. */
  #failure: { error: unknown } | undefined;

  constructor(adapter: Adapter, signal: AbortSignal | undefined) {
    this.#adapter = adapter;
    this.signal = signal ? AbortSignal.any([signal, this.#stop.signal]) : this.#stop.signal;
    this.#calls = new Calls({
      signal: this.signal,
      turn: (messages) => this.#open(messages),
      addContext: (context) => void this.#context.push(...context),
    });
  }

  settings(own: RunSettings): RunSettings {
    this.#calls.policy = own.toolApproval;
    return {
      ...own,
      tools: guardTools(own.tools ?? {}, this.#adapter, this.#calls),
      toolApproval: (request: ApprovalRequest) => this.#orFail(() => this.#calls.approval(request)),
      prepareStep: (step) => this.#orFail(() => this.#prepareStep(step, own.prepareStep)),
      stopWhen: [...[own.stopWhen ?? isStepCount(1)].flat(), () => this.#isStoppedByMods()],
      onStepError: async (event) => {
        await this.#fail(event.error);
        await own.onStepError?.(event);
      },
    };
  }

  /** These are apart from the other settings, since an agent does not take them from `prepareCall`. */
  endCallbacks(own: RunSettings): RunSettings {
    return {
      onEnd: async (event) => {
        try {
          await this.#orFail(() => this.#end(event));
        } catch (error) {
          this.#failure ??= { error };
          // A stream that has ended can no longer carry it.
          if (!this.#isWatched) this.#adapter.mods.notify({ kind: 'adapter', message: messageOf(error) });
        }
        await (own.onEnd ?? own.onFinish)?.(event);
      },
      onAbort: async (event) => {
        await this.#fail(undefined, true);
        await own.onAbort?.(event);
      },
    };
  }

  /** Ends the turn if `generate` throws, and throws if the Mods failed or aborted at its very end. */
  watch<T>(generate: () => Promise<T>): Promise<T> {
    this.#isWatched = true;
    return this.#orFail(async () => {
      const result = await generate();
      if (this.#failure) throw this.#failure.error;
      this.#stop.signal.throwIfAborted();
      return result;
    });
  }

  #open(messages: ModelMessage[]): Promise<Turn> {
    return (this.#opening ??= this.#resumeOrBegin(messages));
  }

  async #resumeOrBegin(messages: ModelMessage[]): Promise<Turn> {
    const answers = answersIn(messages);
    const pause = this.#adapter.pauses.take([...answers.values()].map((answer) => answer.approvalId));
    if (pause && !pause.turn.signal.aborted) {
      this.#adopt(pause.turn);
      this.#context = pause.context;
      this.#hasOpenBatch = true;
      await this.#calls.resume(answers, pause.calls);
      return pause.turn;
    }
    if (pause) await abandon(pause);
    await this.#calls.resume(answers);
    return this.#begin(lastPrompt(messages));
  }

  async #begin(prompt: string): Promise<Turn> {
    const { mods, prompts } = this.#adapter;
    try {
      // The caller's history holds nothing that the Mods added to an earlier turn.
      const turn = await mods.beginTurn(prompt, { signal: this.signal, isNewConversation: true });
      prompts.note(prompt, turn.prompt);
      this.#adopt(turn);
      return turn;
    } catch (error) {
      if (error instanceof ModrailError && error.kind === 'dropped') prompts.note(prompt, null);
      throw error;
    }
  }

  #adopt(turn: Turn): void {
    this.#forgetTurn();
    this.#turn = turn;
    const passOn = () => {
      // The loss of the server is an error, which the next request reports. The SDK would take an abort quietly.
      if ((turn.signal.reason as ModrailError).kind === 'cancelled') this.#stop.abort(turn.signal.reason);
    };
    this.#forgetTurn = onAbort(turn.signal, passOn);
  }

  async #prepareStep(step: Parameters<PrepareStep>[0], own: PrepareStep | undefined) {
    if (this.#failure) throw this.#failure.error;
    const { prompts } = this.#adapter;
    let turn = await this.#open(step.initialMessages);
    await this.#calls.settle();
    if (this.#hasOpenBatch && !(await this.#goesOn(turn))) {
      this.#stop.abort(new ModrailError('cancelled', 'a Mod has ended the turn'));
    }
    this.signal.throwIfAborted();

    let { messages } = step;
    // The SDK goes on after an answer if the user has steered it meanwhile.
    const isSteered = step.stepNumber > 0 && turn.hasEnded;
    if (isSteered) {
      this.#opening = this.#begin(lastPrompt(messages));
      turn = await this.#opening;
    }
    // The SDK builds each later step on the messages that are returned here.
    if (step.stepNumber === 0 || isSteered) messages = prompts.apply(messages, turn.prompt);
    messages = messages.toSpliced(this.#sentMessages, 0, ...this.#held.splice(0));
    this.#context.push(...(await turn.takeContext({ signal: this.signal })));
    const context = this.#context.slice(this.#sentContext);
    this.#sentContext = this.#context.length;
    if (context.length > 0) messages.push(contextMessage(context));

    const prepared = await own?.({ ...step, messages, initialMessages: prompts.apply(step.initialMessages) });
    messages = prepared?.messages ?? messages;
    this.#sentMessages = messages.length;
    const model = guardModel(prepared?.model ?? step.model, { adapter: this.#adapter, turn, held: this.#held });
    return { ...prepared, messages, model };
  }

  #goesOn(turn: Turn): Promise<boolean> {
    this.#hasOpenBatch = false;
    return turn.goesOn({ signal: this.signal });
  }

  /** The SDK asks this after a step's calls, if it would go on. */
  async #isStoppedByMods(): Promise<boolean> {
    try {
      return this.#turn !== undefined && !this.#turn.hasEnded && !(await this.#goesOn(this.#turn));
    } catch (error) {
      this.#failure = { error };
      return false;
    }
  }

  async #end({ finishReason, stoppedBy, finalStep }: EndEvent): Promise<void> {
    const turn = this.#turn;
    if (turn === undefined) return;
    if (this.#failure) throw this.#failure.error;
    if (finishReason === 'error') return this.#fail('the model gave an error');
    const requests = finalStep.content.flatMap((part) =>
      stoppedBy === 'approval' && part.type === 'tool-approval-request' && !part.isAutomatic ? [part] : [],
    );
    if (requests.length > 0) {
      // A stream's results are out already, so the pause must be known before anything is awaited.
      const calls = this.#calls.pause(requests);
      this.#forgetTurn();
      this.#turn = undefined;
      const approvalIds = requests.map((request) => request.approvalId);
      await this.#adapter.pauses.add({ turn, context: this.#context, calls, approvalIds });
      return this.#calls.settle();
    }
    await this.#calls.settle();
    // The hooks hear of the last calls, but cannot overrule the program's own reason to stop.
    if (!turn.hasEnded && (await this.#goesOn(turn))) await turn.finish();
    if (this.#adapter.mods.endedBy) throw this.#adapter.mods.endedBy;
  }

  async #fail(error: unknown, isAborted = this.signal.aborted): Promise<void> {
    // The server's news of this end must not abort the run, which would hide the error.
    this.#forgetTurn();
    await this.#calls.settle();
    await (isAborted ? this.#turn?.abort() : this.#turn?.fail(error));
  }

  async #orFail<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      await this.#fail(error);
      throw error;
    }
  }
}
