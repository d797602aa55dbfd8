// A tool call, which the server parks between its steps. So each callback runs in its caller's context.

import { randomUUID } from 'node:crypto';
import { onAbort, Stopper } from './abort.js';
import { messageOf, ModrailError } from './errors.js';
import { type Outcome, outcomeOf, type Ran } from './outcome.js';
import type { OpenStep, Step, Verdict } from './protocol.js';
import type { Session } from './session.js';

type Awaitable<T> = T | PromiseLike<T>;

export interface CallRequest<Input> {
  /** The tool, by the program's name. */
  tool: string;
  input: Input;
  /** The model's id for the call. */
  id?: string;
  /** The subagent that makes the call, if one does. */
  agentId?: string;
  /** Parses an input that a Mod has rewritten. If it throws, the attempt is refused. */
  validate?(input: unknown): Awaitable<Input>;
  /** The program's own verdict on the input that would run. */
  check?(input: Input): Awaitable<Verdict>;
}

/** An approval holds for this input alone. */
export interface Question<Input> {
  reason: string;
  input: Input;
}

export interface RunOptions<Input> {
  /** Cancels the call, which then throws the signal's reason. */
  signal?: AbortSignal;
  /** Asks a person. Without it, a call that needs approval is refused. */
  approve?(question: Question<Input>, options: { signal: AbortSignal }): Awaitable<boolean>;
}

export interface ToolOptions {
  /** Aborts when the program cancels, the Mods stop waiting, or the server ends. */
  readonly signal: AbortSignal;
  /** Whether a hook will see the result, and so may change it. */
  isResultHeard: boolean;
}

/** Runs one attempt. A Mod may ask for none, or for several. */
export type ToolFunction<Input, Output> = (input: Input, options: ToolOptions) => Awaitable<Output>;

/** A call that has begun. It waits, with its hooks, until it is run, refused or cancelled. */
export class Call<Input = unknown> {
  readonly id: string;
  readonly #session: Session;
  readonly #request: CallRequest<Input>;
  readonly #isInTurn: boolean;
  #step!: Step;
  #input: Input;
  /** The last rewrite that was validated, which must not be parsed a second time. */
  #validated: { json: string; input: Input } | undefined;
  /** Of the present step. */
  #stopper = new Stopper();

  private constructor(session: Session, request: CallRequest<Input>, isInTurn: boolean) {
    const { id = randomUUID() } = request;
    // The server knows a parked call by its id, and the models of two runs may choose the same.
    this.id = session.calls.has(id) ? `${id}-${randomUUID()}` : id;
    this.#session = session;
    this.#request = request;
    this.#isInTurn = isInTurn;
    this.#input = request.input;
    session.calls.set(this.id, (reason) => this.#stopper.stop(reason));
  }

  /** @internal */
  static async begin<Input>(
    session: Session,
    request: CallRequest<Input>,
    turn: string | undefined,
    signal: AbortSignal | undefined,
  ): Promise<Call<Input>> {
    const call = new Call(session, request, turn !== undefined);
    const { tool, input, agentId } = request;
    const checks = request.check ? { hasPermissions: true } : { checksRewrites: request.validate !== undefined };
    await call.#orCancel(async () => {
      await call.#send('call/begin', { turn, tool, input, agentId, ...checks }, signal);
      await call.#passChecks(signal);
    });
    return call;
  }

  /** The input that would run, as the Mods have left it. */
  get input(): Input {
    return this.#input;
  }

  /** What a person must approve before the call can run, if anything. */
  get question(): Question<Input> | undefined {
    return this.#step.step === 'approve' ? { reason: this.#step.reason, input: this.#input } : undefined;
  }

  /** Whether the call has ended, so that `run` would only give its outcome. */
  get isDone(): boolean {
    return this.#step.step === 'done';
  }

  /** Answers `question` with yes. */
  approve(signal?: AbortSignal): Promise<void> {
    if (!this.question) return Promise.reject(new ModrailError('badInput', 'this call waits for no approval'));
    return this.#orCancel(() => this.#answer('approve', signal));
  }

  /** Ends the present attempt without running the tool. The model is to read `reason`. */
  async refuse(reason: string, signal?: AbortSignal): Promise<void> {
    if (!this.isDone) await this.#orCancel(() => this.#answer({ refuse: reason }, signal));
  }

  /** Catches up with what the Mods have done during a pause. It throws if the server has given the call up. */
  async refresh(signal?: AbortSignal): Promise<void> {
    if (!this.isDone) await this.#orCancel(() => this.#answer('repeat', signal));
  }

  /** Gives the call up, and waits until its hooks have let go. */
  async cancel(): Promise<void> {
    if (!this.#session.calls.has(this.id) || this.#step?.step === 'done') return;
    this.#stopper.stop(new ModrailError('cancelled', 'the call was cancelled'));
    // This fails only if the call is gone already.
    await this.#send('call/continue', { answer: 'cancel' }, undefined).catch(() => {});
    this.#session.calls.delete(this.id);
  }

  /** Takes the remaining steps, with `tool` for each attempt that the Mods allow. */
  run<Output>(tool: ToolFunction<Input, Output>, options: RunOptions<Input> = {}): Promise<Outcome<Output>> {
    const { signal } = options;
    const runs: Ran<Output>[] = [];
    return this.#orCancel(async () => {
      for (;;) {
        const step = this.#step;
        if (step.step === 'done') return outcomeOf(step, runs);
        if (step.step === 'approve') await this.#ask(step.reason, options);
        else if (this.#stopper.isStopped) await this.#answer({ refuse: 'The call was cancelled.' }, signal);
        else runs.push(await this.#runOnce(tool, step, signal));
      }
    });
  }

  async #ask(reason: string, { approve, signal }: RunOptions<Input>): Promise<void> {
    const answer = await this.#during(signal, (stopper) =>
      approve?.({ reason, input: this.#input }, { signal: stopper.signal }),
    );
    if (answer.isError && !this.#stopper.isStopped) throw answer.error;
    const isApproved = !answer.isError && answer.output === true;
    await this.#answer(
      isApproved ? 'approve' : { refuse: `It needs approval, which was not given: ${reason}` },
      signal,
    );
  }

  async #runOnce<Output>(
    tool: ToolFunction<Input, Output>,
    { isResultHeard }: OpenStep,
    signal: AbortSignal | undefined,
  ): Promise<Ran<Output>> {
    const ran = await this.#during(signal, (stopper) =>
      tool(this.#input, {
        get signal() {
          return stopper.signal;
        },
        isResultHeard,
      }),
    );
    // Mods can read a turn's results later. Any other that no hook hears need not cross.
    const output = !ran.isError && (isResultHeard || this.#isInTurn) ? (ran.output ?? null) : '';
    const result = ran.isError ? { error: messageOf(ran.error) } : { output };
    try {
      await this.#send('call/continue', { answer: { result } }, signal);
    } catch (error) {
      // That is how `JSON.stringify` refuses a cycle or a BigInt. No Mod has checked it, so nobody gets it.
      if (!(error instanceof TypeError) || signal?.aborted) throw error;
      const withheld = new Error('The tool ran, but its result was withheld, since it is not JSON.', { cause: error });
      await this.#answer({ result: { error: withheld.message } }, signal);
      return { isError: true, error: withheld };
    }
    await this.#passChecks(signal);
    return ran;
  }

  /** Does the program's part of a step, until either side cancels. Only the program's own cancelling throws. */
  async #during<T>(signal: AbortSignal | undefined, work: (stopper: Stopper) => Awaitable<T>): Promise<Ran<T>> {
    signal?.throwIfAborted();
    const stopper = this.#stopper;
    const forget = onAbort(signal, () => stopper.stop(signal?.reason));
    // The work may wait for nothing but the server's word to stop.
    const release = this.#session.connection.hold();
    try {
      return { isError: false, output: await stopper.watch(() => work(stopper)) };
    } catch (error) {
      signal?.throwIfAborted();
      return { isError: true, error };
    } finally {
      forget();
      release();
    }
  }

  async #answer(answer: unknown, signal: AbortSignal | undefined): Promise<void> {
    await this.#send('call/continue', { answer }, signal);
    await this.#passChecks(signal);
  }

  /** Goes on until the call is done, or waits to be approved or run with a valid input. */
  async #passChecks(signal: AbortSignal | undefined): Promise<void> {
    for (let step = this.#step; step.step !== 'done'; step = this.#step) {
      const fault = await this.#takeInput(step);
      if (fault === undefined && step.step !== 'check') return;
      const answer = fault === undefined ? await this.#verdict(step, signal) : { refuse: fault };
      await this.#send('call/continue', { answer }, signal);
    }
  }

  /** Gives the reason if the step's input is not valid. */
  async #takeInput({ input }: OpenStep): Promise<string | undefined> {
    const request = this.#request;
    if (input === undefined || !request.validate) {
      this.#input = input === undefined ? request.input : (input as Input);
      return undefined;
    }
    try {
      if (this.#validated?.json !== JSON.stringify(input)) {
        const valid = await request.validate(input);
        this.#validated = { json: JSON.stringify(valid), input: valid };
      }
      this.#input = this.#validated.input;
      return undefined;
    } catch (error) {
      return `A Mod rewrote the input, which is then not valid: ${messageOf(error)}`;
    }
  }

  async #verdict(step: OpenStep, signal: AbortSignal | undefined): Promise<unknown> {
    const request = this.#request;
    let verdict: Verdict | undefined = { decision: 'allow' };
    if (request.check) {
      const checked = await this.#during(signal, () => request.check?.(this.#input));
      if (checked.isError && !this.#stopper.isStopped) throw checked.error;
      verdict = checked.isError ? { decision: 'deny', reason: 'The call was cancelled.' } : checked.output;
    }
    // Parsing may have changed a rewrite, and `tool.check` must see what will run.
    return { verdict: { ...verdict, input: step.input === undefined ? undefined : this.#input } };
  }

  async #send(method: string, params: object, signal: AbortSignal | undefined): Promise<void> {
    const onResult = () => void (this.#stopper = new Stopper());
    this.#step = await this.#session.request(method, { id: this.id, ...params }, { signal, onResult });
    if (this.#step.step === 'done') this.#session.calls.delete(this.id);
  }

  /** A call that nobody will continue must not keep its hooks waiting. */
  async #orCancel<T>(steps: () => Promise<T>): Promise<T> {
    try {
      return await steps();
    } catch (error) {
      await this.cancel();
      throw error;
    }
  }
}
