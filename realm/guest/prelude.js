// Runs in every realm before any guest code. Keep it small: all else is loaded on first use.

const { defineProperty, getOwnPropertyDescriptor, getPrototypeOf } = Object;
const { apply } = Reflect;

/**
 * QuickJS calls a chain of native iterators without looking at the stack, and a long chain aborts
 * the process. A JavaScript frame in each link makes that an ordinary RangeError.
 * @param {Iterator<unknown>} iterator
 */
function checkStackIn(iterator) {
  const prototype = getPrototypeOf(iterator);
  const { next, return: close } = prototype;
  prototype.next = function () {
    return apply(next, this, []);
  };
  prototype.return = function () {
    return apply(close, this, []);
  };
}

/**
 * Defines a property that is made for each object when it is first read.
 * @param {object} prototype
 * @param {string} name
 * @param {(object: object) => unknown} make
 */
function defineLazy(prototype, name, make) {
  defineProperty(prototype, name, {
    enumerable: true,
    get() {
      const value = make(this);
      Reflect.defineProperty(this, name, { value, enumerable: true });
      return value;
    },
  });
}

/** @param {Engine} engine */
function nextPrototype(engine) {
  const next = Object.create(Function.prototype);
  for (const name of ['event', 'origin', 'budget', 'called', 'error', ...(engine.facts.canSkipAhead ? ['trace'] : [])]) {
    defineProperty(next, name, {
      enumerable: true,
      get() {
        return engine.fact(this, name);
      },
    });
  }
  defineLazy(next, 'is', (self) => (/** @type {unknown} */ pattern) => engine.selects(self, pattern));
  defineLazy(next, 'signal', (self) => engine.part('abort', engine).signalOf(self));
  return next;
}

/** @param {Engine} engine */
export default function (engine) {
  checkStackIn([].values().drop(0));
  checkStackIn(Iterator.from({ next: () => ({ done: true, value: undefined }) }));

  const compiledStack = /** @type {() => unknown} */ (getOwnPropertyDescriptor(Error.prototype, 'stack')?.get);
  defineProperty(Error.prototype, 'stack', {
    get() {
      const stack = apply(compiledStack, this, []);
      return typeof stack === 'string' ? engine.authorsStack(stack) : stack;
    },
  });

  const api = {};
  for (const noun of engine.facts.nouns) {
    defineLazy(api, noun, ($) => engine.part('api', engine).noun($, noun));
  }

  /**
   * @param {unknown} pattern
   * @param {unknown[]} rest
   */
  function on(pattern, ...rest) {
    const hasMatcher = rest.length > 1;
    const index = engine.addHook(pattern, hasMatcher, rest[0], rest[hasMatcher ? 1 : 0]);
    return { catch: (/** @type {unknown} */ handler) => engine.addCatch(index, handler) };
  }

  const made = { on, api, next: nextPrototype(engine), compiledStack, RegExp, exec: RegExp.prototype.exec };
  if (engine.facts.hasOptionalParts) made.on = engine.part('optional', engine).install(made, defineLazy);
  return made;
}
