// `expect` and its matchers.

const LONGEST_SHOWN = 2000;

class AssertionError extends Error {
  name = 'AssertionError';
}

/** @type {(value: unknown) => boolean} */
const isNumeric = (value) => typeof value === 'number' || typeof value === 'bigint';

/** @type {(value: Guest) => unknown[]} */
const itemsOf = (value) => (typeof value === 'object' && value?.[Symbol.iterator] ? [...value] : []);

/** @type {Fn} */
function isThrown(error, expected) {
  const message = String(error?.message ?? error);
  if (expected === undefined) return true;
  if (typeof expected === 'string') return message.includes(expected);
  if (expected instanceof RegExp) return message.search(expected) >= 0;
  return typeof expected === 'function' ? error instanceof expected : message === expected.message;
}

/** @param {Engine} engine */
export default function (engine) {
  const { equals, asymmetric } = engine.part('kit/equality', engine);

  /** @type {Table} Each takes what was received first, and tells whether it passes. */
  const matchers = {
    toBe: Object.is,
    toEqual: (received, expected) => equals(received, expected),
    toStrictEqual: (received, expected) => equals(received, expected, 'strict'),
    toMatchObject: (received, expected) => equals(received, expected, 'partial'),
    toContain: (received, item) => (typeof received === 'string' && typeof item === 'string' ? received.includes(item) : itemsOf(received).includes(item)),
    toContainEqual: (received, item) => itemsOf(received).some((other) => equals(other, item)),
    toHaveLength: (received, length) => received?.length === length,
    toHaveProperty(received, path, ...value) {
      let found = received;
      for (const key of Array.isArray(path) ? path : path.split('.')) {
        if (found === undefined || found === null || !(key in Object(found))) return false;
        found = found[key];
      }
      return value.length === 0 || equals(found, value[0]);
    },
    toBeUndefined: (received) => received === undefined,
    toBeDefined: (received) => received !== undefined,
    toBeNull: (received) => received === null,
    toBeTruthy: (received) => Boolean(received),
    toBeFalsy: (received) => !received,
    toBeNaN: (received) => Number.isNaN(received),
    toBeGreaterThan: (received, bound) => isNumeric(received) && received > bound,
    toBeGreaterThanOrEqual: (received, bound) => isNumeric(received) && received >= bound,
    toBeLessThan: (received, bound) => isNumeric(received) && received < bound,
    toBeLessThanOrEqual: (received, bound) => isNumeric(received) && received <= bound,
    toMatch: (received, pattern) =>
      typeof received === 'string' && (typeof pattern === 'string' ? received.includes(pattern) : received.search(pattern) >= 0),
    toStartWith: (received, prefix) => typeof received === 'string' && received.startsWith(prefix),
    toEndWith: (received, suffix) => typeof received === 'string' && received.endsWith(suffix),
    toBeInstanceOf: (received, type) => received instanceof type,
    toThrow: (outcome, expected) => 'thrown' in outcome && isThrown(outcome.thrown, expected),
  };

  /** @type {Fn} */
  function attempt(action) {
    if (typeof action !== 'function') throw new AssertionError('toThrow needs a function to call');
    try {
      return { returned: action() };
    } catch (thrown) {
      return { thrown };
    }
  }

  /** @type {Fn} */
  function explain(name, isNegated, received, args) {
    const { show } = engine.part('show', engine);
    /** @type {Fn} */
    const tall = (value) => `${typeof value === 'string' ? value : show(value, true)}\n`;
    const [expected, actual] = [tall(args[0]), tall(received)];
    const isComparison = /^to(Be|Equal|StrictEqual|MatchObject)$/.test(name) && !isNegated;
    if (isComparison && expected !== actual && [expected, actual].every((text) => /\n./.test(text))) {
      return engine.compute('diff', { expected, received: actual }).trimEnd();
    }
    const short = (/** @type {unknown} */ value) => show(value).slice(0, LONGEST_SHOWN);
    return [...(args.length > 0 ? [`expected: ${args.map(short).join(', ')}`] : []), `received: ${short(received)}`].join('\n');
  }

  /**
   * @param {unknown} received
   * @param {{ message?: string, isNegated?: boolean, settles?: 'resolves' | 'rejects' }} manner
   * @param {string} name
   * @param {unknown[]} args
   */
  function check(received, { message, isNegated = false, settles }, name, args) {
    const subject = name !== 'toThrow' ? received : settles === 'rejects' ? { thrown: received } : attempt(received);
    if (matchers[name](subject, ...args) !== isNegated) return;
    const call = ['expect(received)', settles, isNegated && 'not', name].filter(Boolean).join('.');
    throw new AssertionError(`${message ? `${message}: ` : ''}${call}\n${explain(name, isNegated, subject, args)}`);
  }

  /** @type {AsyncFn} The failure gets the stack of the call, which an `await` would have lost. */
  async function checkLater(promise, manner, name, args) {
    const here = new AssertionError();
    const [{ status, value, reason }] = /** @type {Guest} */ (await Promise.allSettled([typeof promise === 'function' ? promise() : promise]));
    try {
      if ((status === 'rejected') !== (manner.settles === 'rejects')) {
        throw new AssertionError(`expected a promise that ${manner.settles}, but it was ${status} with ${engine.part('show', engine).show(value ?? reason)}`);
      }
      check(status === 'rejected' ? reason : value, manner, name, args);
    } catch (error) {
      throw error instanceof AssertionError ? Object.assign(here, { message: error.message }) : error;
    }
  }

  class Expectation {
    /**
     * @param {unknown} received
     * @param {Guest} manner
     */
    constructor(received, manner) {
      this.received = received;
      this.manner = manner;
    }

    get not() {
      return new Expectation(this.received, { ...this.manner, isNegated: !this.manner.isNegated });
    }

    get resolves() {
      return new Expectation(this.received, { ...this.manner, settles: 'resolves' });
    }

    get rejects() {
      return new Expectation(this.received, { ...this.manner, settles: 'rejects' });
    }
  }

  for (const name of Object.keys(matchers)) {
    /** @type {(this: Expectation, ...args: unknown[]) => unknown} */
    const value = function (...args) {
      return (this.manner.settles ? checkLater : check)(this.received, this.manner, name, args);
    };
    Object.defineProperty(Expectation.prototype, name, { value });
  }

  /** @type {Fn} */
  const expect = (received, message) => new Expectation(received, { message });
  return Object.assign(expect, asymmetric);
}
