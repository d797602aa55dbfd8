// What the rules of a profile can add to each realm. These are getters, which load the other parts on first use.

const { defineProperty, getPrototypeOf } = Object;

/** The part that has each global. */
const GLOBALS = /** @type {const} */ ({
  abort: ['AbortController', 'AbortSignal'],
  intl: ['Intl'],
  timers: ['setTimeout', 'setInterval', 'clearTimeout', 'clearInterval', 'console'],
  url: ['URL', 'URLSearchParams'],
  web: ['TextEncoder', 'TextDecoder', 'crypto', 'structuredClone'],
});

/** @type {[Guest, string, string][]} */
const LOCALE_METHODS = [
  [Number, 'toLocaleString', 'number'],
  [BigInt, 'toLocaleString', 'number'],
  [Date, 'toLocaleString', 'dateAndTime'],
  [Date, 'toLocaleDateString', 'date'],
  [Date, 'toLocaleTimeString', 'time'],
  [String, 'localeCompare', 'compare'],
  [String, 'toLocaleLowerCase', 'lowerCase'],
  [String, 'toLocaleUpperCase', 'upperCase'],
];

/**
 * @param {object} object
 * @param {PropertyKey} name
 * @param {unknown} value
 */
function define(object, name, value) {
  defineProperty(object, name, { value, writable: true, configurable: true });
  return value;
}

/** What a Mod does must be readable in its source, so no code is made from strings. */
function refuseCodeFromStrings() {
  const refusal = () =>
    function () {
      throw new EvalError('a Mod cannot make code from a string');
    };
  for (const sample of [function () {}, async function () {}, function* () {}, async function* () {}]) {
    const prototype = getPrototypeOf(sample);
    const constructor = Object.assign(refusal(), { prototype });
    define(constructor, 'name', prototype.constructor.name);
    define(prototype, 'constructor', constructor);
  }
  define(globalThis, 'Function', Function.prototype.constructor);
  define(globalThis, 'eval', refusal());
}

/**
 * @param {Engine} engine
 * @param {string} part
 * @param {readonly string[]} names
 */
function installLazily(engine, part, names) {
  for (const name of names) {
    const made = () => /** @type {Guest} */ (engine).part(part, engine)[name];
    defineProperty(globalThis, name, {
      configurable: true,
      get: () => define(globalThis, name, made()),
      set: (value) => define(globalThis, name, value),
    });
  }
}

/** Other engines begin a stack with the error's name and message, and Mods log it in their place. */
function headStacks() {
  const frames = /** @type {() => unknown} */ (Object.getOwnPropertyDescriptor(Error.prototype, 'stack')?.get);
  const { toString } = Error.prototype;
  defineProperty(Error.prototype, 'stack', {
    get() {
      const stack = frames.call(this);
      return typeof stack === 'string' ? `${toString.call(this)}\n${stack}` : stack;
    },
  });
}

/** @param {Engine} engine */
function installWebGlobals(engine) {
  refuseCodeFromStrings();
  headStacks();
  if (engine.facts.readsLastMatch) engine.part('last-match', engine);
  for (const [part, names] of Object.entries(GLOBALS)) installLazily(engine, part, names);
  /** @type {Table | undefined} */
  let methods;
  for (const [{ prototype }, name, kind] of LOCALE_METHODS) {
    /** @this {unknown} */
    const method = function (/** @type {unknown} */ first, /** @type {unknown} */ second, /** @type {unknown} */ third) {
      methods ??= engine.part('intl', engine).onPrototypes;
      return methods[kind](this, first, second, third);
    };
    define(prototype, name, method);
  }
  for (const name of ['queueMicrotask', 'WeakRef', 'FinalizationRegistry']) Reflect.deleteProperty(globalThis, name);
}

/**
 * The compiler turns an import of `claude-code` into a call of this function.
 * @param {Engine} engine
 */
function installModules(engine) {
  define(globalThis, Symbol.for('modrail.module'), (/** @type {string} */ name) => {
    if (name === 'claude-code') return engine.part('state', engine);
    if (!engine.facts.isTest) throw new Error(`only a test file can import ${name}`);
    return engine.part('kit/run', engine).exports;
  });
}

/** @param {Engine} engine */
export default function (engine) {
  const { name, root, streams, nouns } = engine.facts;
  const plugin = Object.freeze({ name, root });

  /** @param {unknown} event */
  const isProvided = (event) => typeof event === 'string' && !nouns.includes(event.split('.')[0]) && !event.includes('*');

  /**
   * The hooks of some events have a form of their own, which is turned into the usual one here.
   * @param {unknown} event
   * @param {Guest} hook
   */
  function adapt(event, hook) {
    if (typeof hook !== 'function') return hook;
    if (event === 'engine.create') return engine.part('nouns', engine).wrap(hook);
    // The methods that other Mods provide are not known yet, so a generator is taken at its word.
    const isStream = streams.includes(/** @type {string} */ (event)) || (isProvided(event) && hook[Symbol.toStringTag] === 'AsyncGeneratorFunction');
    return isStream ? engine.part('streams', engine).wrap(hook) : hook;
  }

  /** @type {Fn} */
  let register;

  /** @type {Fn} */
  const on = (event, ...rest) => {
    const registration = register(event, ...rest.slice(0, -1), adapt(event, rest.at(-1)));
    return { catch: (/** @type {unknown} */ handler) => registration.catch(adapt(event, handler)) };
  };

  return {
    on,
    /**
     * @param {{ on: Fn, api: object, next: object }} prelude
     * @param {(prototype: object, name: string, make: (object: object) => unknown) => void} defineLazy
     * @returns {Fn} The `on` that the Mod gets.
     */
    install({ on: plainOn, api, next }, defineLazy) {
      register = plainOn;
      const { hasWebGlobals, hasJsx, completesArguments, canSkipAhead } = engine.facts;
      if (hasWebGlobals) installWebGlobals(engine);
      if (hasJsx) installLazily(engine, 'elements', ['h', 'Fragment']);
      installModules(engine);
      if (completesArguments) defineProperty(api, 'plugin', { value: plugin, enumerable: true });
      // The nouns that other Mods provide are not known yet.
      /** @type {ProxyHandler<object>} */
      const provided = {
        get: (target, key, $) =>
          typeof key === 'string' && !(key in target) ? engine.part('api', engine).noun($, key) : Reflect.get(target, key, $),
      };
      Object.setPrototypeOf(api, new Proxy({}, provided));
      if (canSkipAhead) defineLazy(next, 'to', (self) => /** @type {Fn} */ ((input, tier) => engine.nextTo(self, input, tier)));
      return on;
    },
  };
}
