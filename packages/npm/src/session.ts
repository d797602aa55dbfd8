// One session on a connection. It routes what the server says to the calls and turns that are open.

import { AsyncResource } from 'node:async_hooks';
import { Connection, type RequestOptions } from './connection.js';
import { ModrailError } from './errors.js';
import type { Notice } from './protocol.js';

const NAME = 'main';

/** Stops the work that the program does for a call or a turn. */
export type Stop = (reason: ModrailError) => void;

export class Session {
  readonly connection: Connection;
  readonly calls = new Map<string, Stop>();
  readonly turns = new Map<string, Stop>();
  readonly notify: (notice: Notice) => void;
  /** Why it is over, once it is. */
  end: ModrailError | undefined;

  constructor(binary: string, args: string[], onNotice: (notice: Notice) => void) {
    const inCallersContext = AsyncResource.bind(onNotice);
    this.notify = (notice) => {
      try {
        inCallersContext(notice);
      } catch (error) {
        // The messages behind this one must still be read.
        console.error('modrail: onNotice threw', error);
      }
    };
    this.connection = new Connection(binary, args, {
      onNotification: (method, params) => this.#hear(method, params),
      onEnd: (error) => this.#stopAll(error),
    });
  }

  request<T>(method: string, params: object = {}, options?: RequestOptions): Promise<T> {
    if (this.end) return Promise.reject(this.end);
    return this.connection.request(method, { session: NAME, ...params }, options);
  }

  #hear(method: string, params: Record<string, unknown>): void {
    if (method === 'call/cancelled') {
      this.calls.get(String(params.id))?.(new ModrailError('cancelled', 'the Mods no longer wait for this call'));
    } else if (method === 'turn/aborted') {
      this.turns.get(String(params.turn))?.(new ModrailError('cancelled', 'a Mod has aborted the turn'));
    } else if (method === 'notice') {
      const { session: _session, ...notice } = params as unknown as Notice & { session: string };
      if (notice.kind === 'ended') this.#stopAll(new ModrailError('ended', notice.message));
      this.notify(notice);
    }
  }

  #stopAll(error: ModrailError): void {
    this.end ??= error;
    for (const stop of [...this.calls.values(), ...this.turns.values()]) stop(this.end);
    this.calls.clear();
    this.turns.clear();
  }
}
