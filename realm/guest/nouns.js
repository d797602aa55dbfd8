// `engine.create`. Only the names of nouns pass along the chain. Their methods stay in their realm.

/** @param {Engine} engine */
export default function (engine) {
  /**
   * @param {Fn} hook
   * @returns {Fn}
   */
  const wrap = (hook) => async ($, e, next) => {
    /** @type {Record<string, unknown>} */
    let given = {};
    const build = async (/** @type {unknown} */ input) => {
      const { nouns } = await next(input);
      given = Object.fromEntries(nouns.map((/** @type {string} */ name) => [name, $[name]]));
      return { plugin: $.plugin, ...given };
    };
    const { plugin, ...built } = await hook($, e, new Proxy(build, { get: (_, key) => next[key] }));
    for (const [name, noun] of Object.entries(given)) {
      if (name in built ? built[name] !== noun : engine.facts.tier !== 'prepend') {
        throw new Error(`it may add nouns, but not replace or withhold $.${name}; spread what next(e) gave`);
      }
    }
    for (const [name, noun] of Object.entries(built).filter(([name]) => !(name in given))) {
      for (const method of Object.keys(noun).filter((key) => typeof noun[key] === 'function')) {
        const { isGenerator, wrap: asStream } = engine.part('streams', engine);
        /** @type {AsyncFn} */
        const once = async (_$, input) => ({ value: await noun[method](input) });
        /** @type {Fn} */
        const inPieces = async function* (_$, input) {
          return { value: yield* noun[method](input) };
        };
        const streams = isGenerator(noun[method]);
        engine.addChainEnd(`${name}.${method}`, streams ? asStream(inPieces) : once, streams);
      }
    }
    return { nouns: Object.keys(built) };
  };

  return { wrap };
}
