const listeners = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls `listener` when `signal` aborts, until the returned function is called. Listeners share one
 * registration, since Node warns of a leak when more than ten parallel calls have their own.
 */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal === undefined) return () => {};
  const known = listeners.get(signal);
  const shared = known ?? new Set();
  if (known === undefined) {
    listeners.set(signal, shared);
    signal.addEventListener('abort', () => [...shared].forEach((each) => each()), { once: true });
  }
  shared.add(listener);
  return () => void shared.delete(listener);
}

/** Stops one piece of work. Its signal is made only for work that asks, since Node makes one slowly. */
export class Stopper {
  #stopped: { reason: unknown } | undefined;
  #controller: AbortController | undefined;
  #reject: ((reason: unknown) => void) | undefined;

  get isStopped(): boolean {
    return this.#stopped !== undefined;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#stopped) this.#controller.abort(this.#stopped.reason);
    return this.#controller.signal;
  }

  stop(reason: unknown): void {
    if (this.#stopped) return;
    this.#stopped = { reason };
    this.#reject?.(reason);
    this.#controller?.abort(reason);
  }

  /** Waits for `work` until it is stopped, also if the work pays that no heed. */
  watch<T>(work: () => T | PromiseLike<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#stopped) throw this.#stopped.reason;
      this.#reject = reject;
      Promise.resolve(work()).then(resolve, reject);
    });
  }
}
