import { binaryPath } from './binary.js';
import { Call, type CallRequest, type RunOptions, type ToolFunction } from './call.js';
import type { ModrailError } from './errors.js';
import type { Outcome } from './outcome.js';
import type { Capability, Command, CommandOutput, Config, Notice, OfferedTool } from './protocol.js';
import { Session } from './session.js';
import { type Cancellable, Turn, type TurnOptions } from './turn.js';

const PROTOCOL_VERSION = 1;

/** Those of a program that takes its turns through `Turn`, and offers `Mods.tools`. */
export const AGENT_LOOP: readonly Capability[] = [
  'toolCalls',
  'modTools',
  'turns',
  'systemPrompt',
  'toolDescriptions',
  'modelSteps',
];

export interface ModsOptions extends Config, Cancellable {
  /** Takes the Mods' logs and the warnings about them. The default is `console.warn`. */
  onNotice?(notice: Notice): void;
  /** Where Mods run. The default is a locked-down process. */
  isolation?: 'process' | 'thread';
  /** Another binary than this package's. */
  binary?: string;
}

function logNotice({ kind, message, isDebug }: Notice): void {
  if (!isDebug && kind !== 'invalidated') console.warn(`modrail: ${message}`);
}

/** A session of Mods, in a `modrail serve` of its own. While it is idle, it does not keep the program alive. */
export class Mods implements AsyncDisposable {
  readonly #session: Session;
  #closing: Promise<void> | undefined;

  private constructor(session: Session) {
    this.#session = session;
  }

  /** Loads the Mods, and throws if one of them cannot be. */
  static async start(options: ModsOptions = {}): Promise<Mods> {
    const { onNotice = logNotice, isolation = 'process', binary = binaryPath(), signal, ...config } = options;
    const session = new Session(binary, ['serve', '--isolation', isolation], onNotice);
    try {
      await session.connection.request('initialize', { protocolVersion: PROTOCOL_VERSION }, { signal });
      const capabilities = config.capabilities ?? [...AGENT_LOOP, 'commands'];
      await session.request('session/start', { ...config, capabilities }, { signal });
    } catch (error) {
      await session.connection.close();
      throw error;
    }
    return new Mods(session);
  }

  /** That of `modrail serve`. */
  get processId(): number | undefined {
    return this.#session.connection.processId;
  }

  /** Why the Mods can no longer be used, once that is so. */
  get endedBy(): ModrailError | undefined {
    return this.#session.end;
  }

  /** Takes a call through the Mods. A denial and a tool's failure are outcomes, and do not throw. */
  async runTool<Input, Output>(
    request: CallRequest<Input>,
    tool: ToolFunction<Input, Output>,
    options?: RunOptions<Input>,
  ): Promise<Outcome<Output>> {
    return (await this.beginCall(request, options)).run(tool, options);
  }

  /** Takes a call up to its approval or its run, for a program that pauses there. */
  beginCall<Input>(request: CallRequest<Input>, options: Cancellable = {}): Promise<Call<Input>> {
    return Call.begin(this.#session, request, undefined, options.signal);
  }

  /** Shows a prompt to the Mods. If one of them drops it, this throws an error of the kind `dropped`. */
  beginTurn(prompt: string, options: TurnOptions = {}): Promise<Turn> {
    return Turn.begin(this.#session, prompt, options);
  }

  /** The tools to offer the model now, the Mods' own included. */
  tools(options?: Cancellable): Promise<OfferedTool[]> {
    return this.request('tool/offered', {}, options);
  }

  commands(options?: Cancellable): Promise<Command[]> {
    return this.request('command/list', {}, options);
  }

  runCommand(name: string, args = '', options?: Cancellable): Promise<CommandOutput> {
    return this.request('command/run', { name, args }, options);
  }

  /** Any other method of the protocol, such as `event/raise`. */
  request<Result = unknown>(method: string, params: object = {}, options: Cancellable = {}): Promise<Result> {
    return this.#session.request(method, params, { signal: options.signal });
  }

  /** @internal */
  notify(notice: Notice): void {
    this.#session.notify(notice);
  }

  /** Runs the `session.end` hooks, and waits until the server has gone. */
  close(): Promise<void> {
    const closeConnection = () => this.#session.connection.close();
    return (this.#closing ??= this.#session.request('session/end').then(closeConnection, closeConnection));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
