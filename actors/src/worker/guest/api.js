// The nouns of `$`: how each method's arguments become its event.

/**
 * A method that is not listed takes its event as its one argument.
 * @type {Record<string, (...args: any[]) => unknown>}
 */
const EVENTS = {
  'ui.log': (text, options) => ({ text: String(text), to: options?.to ?? 'transcript' }),
};

/** @param {Engine} engine */
export default function (engine) {
  return {
    /**
     * @param {object} $
     * @param {string} name
     */
    noun($, name) {
      /** @type {Record<string, (...args: unknown[]) => unknown>} */
      const noun = {};
      for (const [method, event] of Object.entries(engine.methods(name))) {
        const toEvent = EVENTS[`${name}.${method}`] ?? ((input) => input);
        noun[method] = (...args) => engine.call($, event, () => toEvent(...args));
      }
      return Object.freeze(noun);
    },
  };
}
