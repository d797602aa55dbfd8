// Timers, which keep real time, and `console`.

/** @param {Engine} engine */
export default function (engine) {
  /** @type {Map<number, number | undefined>} The engine's promise for each timer's id. */
  const timers = new Map();
  let lastId = 0;

  /** @type {Fn} */
  const print = (...values) =>
    engine.print(values.map((value) => (typeof value === 'string' ? value : engine.part('show', engine).show(value))).join(' '));

  /**
   * Nobody waits for a timer's callback, so its failure is printed.
   * @param {string} name
   * @param {Fn} callback
   * @param {unknown[]} args
   */
  async function callBack(name, callback, ...args) {
    try {
      await callback(...args);
    } catch (error) {
      print(`a callback of ${name} failed:`, error);
      engine.noteUnhandled(error);
    }
  }

  /** @type {(name: string, repeats: boolean) => Fn} */
  const starter = (name, repeats) => (callback, ms, ...args) => {
    if (typeof callback !== 'function') throw new TypeError(`${name} needs a function`);
    const id = ++lastId;
    const wait = () => {
      const due = engine.sleep(Number(ms) || 0);
      timers.set(id, engine.serialOf(due));
      due.then(ring);
    };
    const ring = () => {
      if (!timers.delete(id)) return;
      if (repeats) wait();
      callBack(name, callback, ...args);
    };
    wait();
    return id;
  };

  /** @type {Fn} */
  function clear(id) {
    engine.withdraw(timers.get(id));
    timers.delete(id);
  }

  return {
    callBack,
    setTimeout: starter('setTimeout', false),
    setInterval: starter('setInterval', true),
    clearTimeout: clear,
    clearInterval: clear,
    console: { log: print, info: print, warn: print, error: print, debug: print },
  };
}
