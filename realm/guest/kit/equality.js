// When two values count as equal in a test.

/** @typedef {'loose' | 'strict' | 'partial'} Mode */

/** @type {(value: unknown) => string} */
const kindOf = (value) => Object.prototype.toString.call(value);

/**
 * @param {Guest} received
 * @param {Guest} expected
 * @param {Mode} [mode]
 * @param {[unknown, unknown][]} [above] The pairs that are being compared, so that a cycle ends.
 * @returns {boolean}
 */
function equals(received, expected, mode = 'loose', above = []) {
  if (typeof expected?.asymmetricMatch === 'function') return expected.asymmetricMatch(received);
  if (Object.is(received, expected)) return true;
  if (typeof received !== 'object' || typeof expected !== 'object' || !received || !expected) return false;
  if (above.some(([a, b]) => a === received && b === expected)) return true;
  /** @type {(a: unknown, b: unknown) => boolean} */
  const inner = (a, b) => equals(a, b, mode, [...above, [received, expected]]);
  const isPartial = mode === 'partial' && kindOf(expected) === '[object Object]';
  if (isPartial) return Object.keys(expected).every((key) => key in received && inner(received[key], expected[key]));
  if (kindOf(received) !== kindOf(expected)) return false;
  if (mode === 'strict' && Object.getPrototypeOf(received) !== Object.getPrototypeOf(expected)) return false;
  if (expected instanceof Date) return Object.is(received.getTime(), expected.getTime());
  if (expected instanceof RegExp) return String(received) === String(expected);
  if (expected instanceof ArrayBuffer) return inner(new Uint8Array(received), new Uint8Array(expected));
  if (expected instanceof Map || expected instanceof Set) {
    const unmatched = [...received];
    const claim = (/** @type {unknown} */ item) => {
      const at = unmatched.findIndex((other) => inner(other, item));
      return at >= 0 && unmatched.splice(at, 1);
    };
    return received.size === expected.size && [...expected].every(claim);
  }
  if (Array.isArray(expected) && received.length !== expected.length) return false;
  const keys = [...new Set([...Object.keys(received), ...Object.keys(expected)])];
  const isInBoth = (/** @type {string} */ key) => Object.hasOwn(received, key) && Object.hasOwn(expected, key);
  return keys.every((key) => (mode !== 'strict' || isInBoth(key)) && inner(received[key], expected[key]));
}

/** @type {Record<string, (received: Guest, sample: Guest) => boolean>} */
const ASYMMETRIC = {
  any: (received, type) => (type === Object ? typeof received === 'object' && received !== null : received !== undefined && received !== null && Object(received) instanceof type),
  anything: (received) => received !== undefined && received !== null,
  stringContaining: (received, part) => typeof received === 'string' && received.includes(part),
  stringMatching: (received, pattern) => typeof received === 'string' && received.search(pattern) >= 0,
  objectContaining: (received, fields) =>
    Object(received) === received && Object.keys(fields).every((key) => key in received && equals(received[key], fields[key])),
  arrayContaining: (received, items) =>
    Array.isArray(received) && items.every((/** @type {unknown} */ item) => received.some((other) => equals(other, item))),
};

/** @param {Engine} engine */
export default function (engine) {
  /** @type {Table} */
  const asymmetric = {};
  for (const [name, matches] of Object.entries(ASYMMETRIC)) {
    asymmetric[name] = (sample) => ({
      asymmetricMatch: (/** @type {unknown} */ received) => matches(received, sample),
      toString: () => `${name}(${sample === undefined ? '' : engine.part('show', engine).show(sample)})`,
    });
  }
  return { equals, asymmetric };
}
