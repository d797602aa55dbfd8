// JSON-RPC with a `modrail serve` of our own. It knows nothing of Mods.

import { type ChildProcessByStdio, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { onAbort } from './abort.js';
import { type ErrorKind, ModrailError } from './errors.js';

const INVALID_PARAMS = -32602;
const METHOD_NOT_FOUND = -32601;
const NEWLINE = 10;

interface Message {
  id?: number | string | null;
  method?: string;
  params?: Record<string, unknown>;
  result?: unknown;
  error?: { code: number; message: string; data?: { kind?: ErrorKind } };
}

export interface RequestOptions {
  /** Asks the server to give the request up. An answer that is already on its way still counts. */
  signal?: AbortSignal | undefined;
  /** Runs before any later message is read, which a promise's continuation does not. */
  onResult?: () => void;
}

interface Pending extends RequestOptions {
  resolve(result: unknown): void;
  reject(error: unknown): void;
  forgetSignal(): void;
  release(): void;
}

export interface Listener {
  onNotification(method: string, params: Record<string, unknown>): void;
  onEnd(error: ModrailError): void;
}

/** Bun's pipes may lack these. */
interface Handle {
  ref?(): void;
  unref?(): void;
}

export class Connection {
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #listener: Listener;
  readonly #pending = new Map<number, Pending>();
  readonly #exited: Promise<void>;
  #partialLine: Buffer[] = [];
  #lastId = 0;
  #holds = 0;
  #end: ModrailError | undefined;

  constructor(binary: string, args: string[], listener: Listener) {
    this.#listener = listener;
    // In a group of its own, it survives a Ctrl-C that the program handles. It ends when its input closes.
    this.#child = spawn(binary, args, { stdio: ['pipe', 'pipe', 'inherit'], detached: true });
    this.#child.stdout.on('data', (chunk: Buffer) => this.#read(chunk));
    // The exit that follows a broken pipe says more.
    this.#child.stdin.on('error', () => {});
    this.#exited = new Promise((resolve) => {
      this.#child.on('error', (error) => {
        this.#fail(`${binary} could not be started: ${error.message}`);
        resolve();
      });
      this.#child.on('close', (code, signal) => {
        this.#fail(`modrail serve has ended with ${signal ?? `the status ${code}`}, so no tool can be run`);
        resolve();
      });
    });
    this.#keepProgramAlive(false);
  }

  get processId(): number | undefined {
    return this.#child.pid;
  }

  request<T>(method: string, params: object, options: RequestOptions = {}): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      if (this.#end) throw this.#end;
      options.signal?.throwIfAborted();
      const id = ++this.#lastId;
      this.#send({ jsonrpc: '2.0', id, method, params });
      const cancel = () => this.#send({ jsonrpc: '2.0', method: 'cancel', params: { requestId: id } });
      const forgetSignal = onAbort(options.signal, cancel);
      this.#pending.set(id, { ...options, resolve, reject, forgetSignal, release: this.hold() });
    });
  }

  /** Keeps the program alive until the returned function is called. */
  hold(): () => void {
    if (this.#holds++ === 0) this.#keepProgramAlive(true);
    return () => {
      if (--this.#holds === 0) this.#keepProgramAlive(false);
    };
  }

  /** Closes the server's input, and waits until it has gone. */
  async close(): Promise<void> {
    this.#fail('the Mods have been closed');
    await this.#exited.finally(this.hold());
  }

  #keepProgramAlive(isKept: boolean): void {
    for (const handle of [this.#child, this.#child.stdout, this.#child.stdin] as Handle[]) {
      if (isKept) handle.ref?.();
      else handle.unref?.();
    }
  }

  #send(message: object): void {
    this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  #read(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      let line = chunk.subarray(start, end);
      if (this.#partialLine.length > 0) line = Buffer.concat([...this.#partialLine.splice(0), line]);
      start = end + 1;
      this.#take(line.toString());
    }
    if (start < chunk.length) this.#partialLine.push(chunk.subarray(start));
  }

  #take(line: string): void {
    let message: Message;
    try {
      message = { ...JSON.parse(line) };
    } catch {
      return this.#fail(`modrail serve wrote something that is not JSON: ${line.slice(0, 200)}`);
    }
    const { id, method, error } = message;
    if (method === undefined) {
      if (typeof id === 'number') this.#settle(id, message);
      // Nobody can tell which request would wait for ever.
      else this.#fail(`modrail serve could not read a request: ${error?.message}`);
    } else if (id === undefined) {
      this.#listener.onNotification(method, message.params ?? {});
    } else {
      this.#send({ jsonrpc: '2.0', id, error: { code: METHOD_NOT_FOUND, message: `this client has no ${method}` } });
    }
  }

  #settle(id: number, { result, error }: Message): void {
    const pending = this.#pending.get(id);
    if (pending === undefined) return;
    this.#pending.delete(id);
    pending.release();
    pending.forgetSignal();
    if (error === undefined) {
      pending.onResult?.();
      return pending.resolve(result);
    }
    if (pending.signal?.aborted) return pending.reject(pending.signal.reason);
    const kind = error.data?.kind ?? (error.code === INVALID_PARAMS ? 'badInput' : 'other');
    pending.reject(new ModrailError(kind, error.message));
  }

  #fail(why: string): void {
    if (this.#end) return;
    this.#end = new ModrailError('ended', why);
    this.#child.stdin.end();
    this.#listener.onEnd(this.#end);
    for (const pending of this.#pending.values()) {
      pending.release();
      pending.forgetSignal();
      pending.reject(this.#end);
    }
    this.#pending.clear();
  }
}
