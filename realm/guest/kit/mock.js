// `mock`: hooks that stand in for a host's clock, store, environment and transcript.

/** @param {Engine} engine */
export default function (engine) {
  const settle = () => engine.part('kit/run', engine).settle();

  /** @type {Fn} */
  function clock(on, { now = 0 } = {}) {
    /** @type {{ due: number, resolve: () => void, isAborted: boolean }[]} Soonest first. */
    const waits = [];

    /** @type {Fn} */
    function sleep(ms, signal) {
      const { promise, resolve } = /** @type {PromiseWithResolvers<void>} */ (Promise.withResolvers());
      const wait = { due: now + ms, resolve, isAborted: false };
      waits.splice(waits.findLastIndex(({ due }) => due <= wait.due) + 1, 0, wait);
      signal?.addEventListener('abort', () => (wait.isAborted = true));
      return promise;
    }

    /** @type {AsyncFn} Each wait's work settles before the next is looked for, since it may set another. */
    async function set(target) {
      await settle();
      while (waits[0]?.due <= target) {
        const [first] = waits.splice(0, 1);
        if (first.isAborted) continue;
        now = Math.max(now, first.due);
        first.resolve();
        await settle();
      }
      now = target;
    }

    /** @type {AsyncFn} */
    const waiting = async (_$, e, next) => ({ value: await sleep(e.ms, next.signal) });
    on('clock.now', () => ({ value: now }));
    for (const event of ['clock.sleep', 'clock.after', 'clock.every']) on(event, waiting);
    return { now: () => now, set, settle, sleep, advance: (/** @type {number} */ ms) => set(now + ms) };
  }

  /** @type {Fn} */
  function store(on, entries = {}) {
    const values = new Map(Object.entries(entries));
    const versions = new Map(Object.keys(entries).map((key) => [key, 1]));
    let lastVersion = 1;

    /** @type {(flag: string, apply: Fn) => Fn} */
    const conditional = (flag, apply) => (_$, e) => {
      const isAllowed = e.ifVersion === undefined || e.ifVersion === (versions.get(e.key) ?? 0);
      if (isAllowed) apply(e);
      return { value: e.ifVersion === undefined ? undefined : { [flag]: isAllowed, version: versions.get(e.key) ?? 0 } };
    };

    /** @type {Fn} */
    const get = (_$, e) => ({ value: values.get(e.key), ...(e.isVersioned && { version: versions.get(e.key) ?? 0 }) });
    on('store.get', get);
    on('store.set', conditional('isSet', (e) => (values.set(e.key, e.value), versions.set(e.key, ++lastVersion))));
    on('store.delete', conditional('isDeleted', (e) => (values.delete(e.key), versions.delete(e.key))));
    on('store.keys', () => ({ value: [...values.keys()] }));
  }

  /** @type {Fn} */
  function env(on, variables) {
    on('env.get', /** @type {Fn} */ ((_$, e) => ({ value: Object.hasOwn(variables, e.name) ? variables[e.name] : undefined })));
  }

  /** @type {Fn} */
  function session(on) {
    /** @type {unknown[]} */
    const rows = [];
    on('session.append', /** @type {Fn} */ ((_$, e, next) => (rows.push(e), next(e))));
    return { appended: () => [...rows] };
  }

  return { clock, store, env, session };
}
