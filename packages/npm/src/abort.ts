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

/** Waits for `work` until `signal` aborts, also if the work pays it no heed. */
export async function untilAborted<T>(signal: AbortSignal, work: () => T | PromiseLike<T>): Promise<T> {
  signal.throwIfAborted();
  let forget = () => {};
  try {
    return await new Promise<T>((resolve, reject) => {
      forget = onAbort(signal, () => reject(signal.reason));
      Promise.resolve(work()).then(resolve, reject);
    });
  } finally {
    forget();
  }
}
