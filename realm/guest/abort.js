// AbortSignal, which a hook's `next.signal` is, and AbortController.

/** @typedef {{ type: 'abort', target: AbortSignal }} AbortEvent */
/** @typedef {((event: AbortEvent) => void) | { handleEvent(event: AbortEvent): void }} Listener */

/** @type {(signal: AbortSignal, reason: unknown) => void} */
let abort;

class AbortSignal {
  #isAborted = false;
  /** @type {unknown} */
  #reason;
  /** @type {Set<Listener>} */
  #listeners = new Set();
  /** @type {Listener | null} */
  onabort = null;

  static {
    abort = (signal, reason) => {
      if (signal.#isAborted) return;
      signal.#isAborted = true;
      signal.#reason = reason;
      /** @type {AbortEvent} */
      const event = { type: 'abort', target: signal };
      for (const listener of [signal.onabort, ...signal.#listeners]) {
        try {
          if (typeof listener === 'function') listener.call(signal, event);
          else listener?.handleEvent(event);
        } catch {
          // One listener's failure must not keep the others from hearing.
        }
      }
      signal.#listeners.clear();
    };
  }

  /** @param {unknown} [reason] */
  static abort(reason) {
    const controller = new AbortController();
    controller.abort(reason);
    return controller.signal;
  }

  /** @param {Iterable<AbortSignal>} signals */
  static any(signals) {
    const any = new AbortSignal();
    for (const signal of signals) {
      if (signal.aborted) abort(any, signal.reason);
      else signal.addEventListener('abort', () => abort(any, signal.reason));
    }
    return any;
  }

  get aborted() {
    return this.#isAborted;
  }

  get reason() {
    return this.#reason;
  }

  throwIfAborted() {
    if (this.#isAborted) throw this.#reason;
  }

  /**
   * @param {string} type
   * @param {Listener} listener
   */
  addEventListener(type, listener) {
    if (type === 'abort') this.#listeners.add(listener);
  }

  /**
   * @param {string} type
   * @param {Listener} listener
   */
  removeEventListener(type, listener) {
    if (type === 'abort') this.#listeners.delete(listener);
  }
}

class AbortController {
  signal = new AbortSignal();

  /** @param {unknown} [reason] */
  abort(reason = new DOMException('the operation was aborted', 'AbortError')) {
    abort(this.signal, reason);
  }
}

/** @param {Engine} engine */
export default function (engine) {
  return {
    AbortController,
    AbortSignal,
    /** @param {object} next */
    signalOf(next) {
      const signal = new AbortSignal();
      engine.watchAbort(next, (reason) => abort(signal, new DOMException(reason, 'AbortError')));
      return signal;
    },
  };
}
