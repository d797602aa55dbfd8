import { Call, type CallRequest, type RunOptions, type ToolFunction } from './call.js';
import { messageOf, ModrailError } from './errors.js';
import type { Outcome } from './outcome.js';
import type { Reply } from './protocol.js';
import type { Session } from './session.js';

export interface Cancellable {
  signal?: AbortSignal;
}

export interface TurnOptions extends Cancellable {
  /** Gives the turn a transcript of its own, and the blocks of `prompt.context` again. */
  isNewConversation?: boolean;
}

/**
 * One turn of an agent. For each request to the model: send `systemPrompt` and `takeContext`, give
 * the answer to `reply`, run its calls, and ask `goesOn`.
 */
export class Turn {
  /** What Mods see as `turnId`. */
  readonly id: string;
  /** The prompt, as the Mods have left it. */
  readonly prompt: string;
  readonly #session: Session;
  readonly #stop = new AbortController();
  #context: string[];

  private constructor(session: Session, begun: { turn: string; prompt: string; context: string[] }) {
    this.id = begun.turn;
    this.prompt = begun.prompt;
    this.#context = begun.context;
    this.#session = session;
    session.turns.set(this.id, (reason) => this.#stop.abort(reason));
  }

  /** @internal */
  static async begin(session: Session, prompt: string, { signal, isNewConversation }: TurnOptions): Promise<Turn> {
    type Begun = { dropped: string } | { turn: string; prompt: string; context: string[] };
    const begun = await session.request<Begun>('turn/begin', { prompt, isNewConversation }, { signal });
    if ('dropped' in begun) throw new ModrailError('dropped', begun.dropped);
    return new Turn(session, begun);
  }

  /** Aborts when a Mod aborts the turn, or the server ends. Give it to the model's request. */
  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  get hasEnded(): boolean {
    return !this.#session.turns.has(this.id);
  }

  /** The system prompt that the Mods make of the program's instructions. */
  systemPrompt(instructions: string, options?: Cancellable): Promise<string> {
    return this.#request('turn/systemPrompt', { instructions }, options);
  }

  /** What the Mods have added for the model since this was last asked. Send it as the user's. */
  async takeContext(options?: Cancellable): Promise<string[]> {
    const { context } = await this.#request<{ context: string[] }>('turn/context', {}, options);
    return [...this.#context.splice(0), ...context];
  }

  /** Shows the model's reply to the Mods, and gives it as they leave it. */
  reply(reply: Partial<Reply>, options: Cancellable & { model?: string } = {}): Promise<Reply> {
    return this.#request('turn/reply', { reply, model: options.model }, options);
  }

  /** As `Mods.beginCall`, for a call of this turn. */
  beginCall<Input>(request: CallRequest<Input>, options: Cancellable = {}): Promise<Call<Input>> {
    return Call.begin(this.#session, request, this.id, options.signal);
  }

  /** As `Mods.runTool`, for a call of this turn. */
  async runTool<Input, Output>(
    request: CallRequest<Input>,
    tool: ToolFunction<Input, Output>,
    options?: RunOptions<Input>,
  ): Promise<Outcome<Output>> {
    return (await this.beginCall(request, options)).run(tool, options);
  }

  /** Ends the turn unless the model must be asked again, for its calls or for a `Stop` hook. */
  async goesOn(options?: Cancellable): Promise<boolean> {
    type Answer = { goesOn: boolean; isAborted: boolean; context: string[] };
    const { goesOn, isAborted, context } = await this.#request<Answer>('turn/goesOn', {}, options);
    this.#context.push(...context);
    if (!goesOn) this.#session.turns.delete(this.id);
    if (isAborted) this.#stop.abort(new ModrailError('cancelled', 'a Mod has aborted the turn'));
    return goesOn;
  }

  /** Ends the turn as answered, whatever a `Stop` hook would say. It does nothing to a turn that has ended. */
  finish(): Promise<void> {
    return this.#end('turn/finish', {});
  }

  /** Ends the turn at once, and cancels its calls. It does nothing to a turn that has ended. */
  abort(): Promise<void> {
    return this.#end('turn/abort', {});
  }

  /** Ends the turn because the model gave no reply. It does nothing to a turn that has ended. */
  fail(error: unknown): Promise<void> {
    return this.#end('turn/fail', { message: messageOf(error) });
  }

  async #end(method: string, params: object): Promise<void> {
    if (!this.#session.turns.delete(this.id)) return;
    // This fails only if the turn is gone already, and must not hide the error that led here.
    await this.#request(method, params).catch(() => {});
  }

  #request<T>(method: string, params: object, options: Cancellable = {}): Promise<T> {
    return this.#session.request(method, { turn: this.id, ...params }, { signal: options.signal });
  }
}
