// The nouns of `$`, made from the catalogue's rows.

/** @type {Fn} */
const toLog = (text, options) => ({ text: String(text), to: options?.to ?? 'transcript' });

/** @param {Engine} engine */
export default function (engine) {
  /** @type {Map<string, Record<string, number>>} */
  const ids = new Map();
  /** @type {Map<string, [string, Fn][]>} */
  const nouns = new Map();

  /**
   * @param {unknown} $
   * @param {string} event
   * @param {() => unknown} makeInput
   * @param {'detached' | 'raw'} [manner]
   * @returns {Guest}
   */
  function raise($, event, makeInput, manner) {
    const [noun, method] = event.split('.');
    if (!ids.has(noun)) ids.set(noun, engine.methods(noun));
    return engine.call($, ids.get(noun)?.[method] ?? -1, makeInput, manner);
  }

  /**
   * Each method, as a function that takes `$` first. One that has no entry in `methods.js` takes
   * its event as its one argument.
   * @param {string} noun
   */
  function methodsOf(noun) {
    /** @type {Parts['methods']} */
    const { events, special } = engine.facts.completesArguments ? engine.part('methods', engine) : { events: {}, special: {} };
    const isOwn = engine.facts.completesArguments && engine.facts.nouns.includes(noun);
    /** @type {Map<string, Fn>} */
    const methods = new Map();
    for (const [method, id] of Object.entries(engine.methods(noun))) {
      const name = `${noun}.${method}`;
      /** @type {Fn} */
      const toEvent = name === 'ui.log' ? toLog : (events[name] ?? ((input) => (isOwn ? (input ?? {}) : input)));
      /** @type {Fn} */
      const call = ($, ...args) => engine.call($, id, () => toEvent(...args));
      const streams = engine.facts.hasOptionalParts && engine.streams(id);
      methods.set(method, streams ? (...args) => engine.part('streams', engine).open(call(...args)) : call);
    }
    for (const [name, method] of Object.entries(special)) {
      if (name.startsWith(`${noun}.`)) methods.set(name.slice(noun.length + 1), method);
    }
    return [...methods];
  }

  return {
    raise,
    /**
     * @param {object} $
     * @param {string} name
     */
    noun($, name) {
      const methods = nouns.get(name) ?? methodsOf(name);
      if (methods.length === 0) return undefined;
      nouns.set(name, methods);
      /** @type {Table} */
      const noun = {};
      for (const [key, method] of methods) noun[key] = method.bind(undefined, $);
      return Object.freeze(noun);
    },
  };
}
