// What `claude-code` exports: helpers over `$.state`.

const MOST_TRIES = 1000;

/** @type {WeakMap<object, { sources: Guest[], compute: Fn, seen?: string, value?: unknown }>} */
const derivations = new WeakMap();

/** @type {Fn} */
const atom = (ref, initial, options) =>
  Object.freeze({ ref: Object.freeze({ ...ref }), initial, ...(options?.shape !== undefined && { shape: options.shape }) });

/** @type {Fn} */
const memberOf = (family, { requestId: id }) =>
  Object.freeze(family.ref ? { ...family, ref: Object.freeze({ ...family.ref, id }) } : { ...family, id });

/** @type {Fn} */
function derive(sources, compute) {
  const derived = Object.freeze({ sources, compute });
  derivations.set(derived, { sources, compute });
  return derived;
}

/**
 * The value of an atom, a derivation or a bare address, and something that changes when it does.
 * @param {Guest} $
 * @param {Guest} source
 * @returns {Promise<{ value: unknown, version: unknown }>}
 */
async function readVersioned($, source) {
  const derivation = derivations.get(source);
  if (derivation) {
    const parts = await Promise.all(derivation.sources.map((part) => readVersioned($, part)));
    const version = JSON.stringify(parts.map((part) => part.version));
    if (derivation.seen !== version) derivation.value = derivation.compute(...parts.map((part) => part.value));
    derivation.seen = version;
    return { value: derivation.value, version };
  }
  const { value, version } = await $.state.get(source.ref ?? source);
  // A value of another shape was left by another version of the Mod.
  const kept = source.shape === undefined ? value : value?.shape === source.shape ? value.value : undefined;
  return { value: kept === undefined ? source.initial : kept, version };
}

/** @type {AsyncFn} */
const read = async ($, source) => (await readVersioned($, source)).value;

/** @type {AsyncFn} */
async function update($, target, change) {
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const { value: before, version } = await readVersioned($, target);
    const value = change(before);
    const stored = target.shape === undefined ? value : { shape: target.shape, value };
    if ((await $.state.set(target.ref ?? target, stored, { ifVersion: version })).isSet) return value;
  }
  throw new Error(`update gave up after ${MOST_TRIES} tries, since the state kept changing`);
}

export default () => ({ atom, derive, memberOf, read, update });
