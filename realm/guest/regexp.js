// What the fast path of `exec` needs from JavaScript, and the two methods that cannot gain from it by themselves.
// It runs before any guest code, so what it takes from the built-ins is original.

const { apply, getOwnPropertyDescriptor, getPrototypeOf, ownKeys, set } = Reflect;
const Plain = RegExp;
const { prototype } = Plain;
const { replace, split, species } = Symbol;
const { slice, codePointAt, includes } = String.prototype;

const LONG = 512;
/** Matches are dense if the first this many are on average closer than this. */
const DENSE = 100;
const FLAGS = /** @type {const} */ ([
  ['d', 'hasIndices'], ['g', 'global'], ['i', 'ignoreCase'], ['m', 'multiline'],
  ['s', 'dotAll'], ['u', 'unicode'], ['v', 'unicodeSets'], ['y', 'sticky'],
]);

/** @type {(object: object, key: PropertyKey) => Guest} A method, or the getter of a property. */
function behaviour(object, key) {
  const found = getOwnPropertyDescriptor(object, key);
  return found?.get ?? found?.value;
}

/** @type {(text: string, at: number, isUnicode: boolean) => number} Where a search goes on after an empty match. */
const after = (text, at, isUnicode) => at + (isUnicode && (apply(codePointAt, text, [at]) ?? 0) > 0xffff ? 2 : 1);

/** @param {Engine} engine */
export default function ({ plainExec }) {
  const keys = ['source', 'exec', 'constructor', 'flags', Symbol.match, ...FLAGS.map((flag) => flag[1])];
  /** @type {Record<PropertyKey, Fn>} */
  const originals = Object.fromEntries(keys.map((key) => [key, behaviour(prototype, key)]));
  const originalSpecies = behaviour(Plain, species);
  const { [replace]: plainReplace, [split]: plainSplit } = /** @type {Guest} */ (prototype);

  /** @type {(regexp: unknown, without?: string) => { source: string, flags: string }} */
  function describe(regexp, without = '') {
    let flags = '';
    for (let at = 0; at < FLAGS.length; at += 1) {
      if (apply(originals[FLAGS[at][1]], regexp, []) && !apply(includes, without, [FLAGS[at][0]])) flags += FLAGS[at][0];
    }
    return { source: apply(originals.source, regexp, []), flags };
  }

  /** @type {(regexp: Guest) => boolean} Whether no guest code would run as a built-in uses it. */
  function isUntouched(regexp) {
    try {
      apply(originals.source, regexp, []);
    } catch {
      return false;
    }
    for (let at = 0; at < keys.length; at += 1) if (behaviour(prototype, keys[at]) !== originals[keys[at]]) return false;
    return getPrototypeOf(regexp) === prototype && ownKeys(regexp).length === 1 && behaviour(Plain, species) === originalSpecies;
  }

  /** @type {(regexp: RegExp, text: string) => string[]} The built-in tries each place in turn, and this searches. */
  function splitBySearch(regexp, text) {
    const { source, flags } = describe(regexp, 'gy');
    const finder = new Plain(source, `${flags}g`);
    const isUnicode = finder.unicode || finder.unicodeSets;
    const parts = [];
    let start = 0;
    for (let found; (found = finder.exec(text)) && found.index < text.length; ) {
      if (finder.lastIndex === start) {
        finder.lastIndex = after(text, start, isUnicode);
        continue;
      }
      parts[parts.length] = apply(slice, text, [start, found.index]);
      for (let group = 1; group < found.length; group += 1) parts[parts.length] = found[group];
      start = finder.lastIndex;
    }
    parts[parts.length] = apply(slice, text, [start]);
    return parts;
  }

  /** @type {(regexp: RegExp, text: string, replacement: string) => string} The built-in would keep every match until the end. */
  function replaceEach(regexp, text, replacement) {
    const isUnicode = regexp.unicode || regexp.unicodeSets;
    let result = '';
    let start = 0;
    regexp.lastIndex = 0;
    for (let found, count = 1; (found = regexp.exec(text)); count += 1) {
      if (replacement === '' && count === DENSE && found.index < DENSE * DENSE) return deleteEach(regexp, text);
      result += apply(slice, text, [start, found.index]) + replacement;
      start = regexp.lastIndex;
      if (start === found.index) regexp.lastIndex = after(text, start, isUnicode);
    }
    return result === '' && start === 0 ? text : result + apply(slice, text, [start]);
  }

  /** @type {(regexp: RegExp, text: string) => string} QuickJS has a fast way to delete matches, but only with its own `exec`. */
  function deleteEach(regexp, text) {
    const isSwapped = getPrototypeOf(regexp) === prototype && prototype.exec === originals.exec && set(prototype, 'exec', plainExec);
    try {
      return apply(plainReplace, regexp, [text, '']);
    } finally {
      if (isSwapped) set(prototype, 'exec', originals.exec);
    }
  }

  /** @type {Fn} */
  function replaceIn(regexp, text, replacement) {
    if (typeof text === 'string' && typeof replacement === 'string') {
      if (text.length < LONG) return replacement === '' ? deleteEach(regexp, text) : apply(plainReplace, regexp, [text, replacement]);
      if (!apply(includes, replacement, ['$']) && isUntouched(regexp) && regexp.global) return replaceEach(regexp, text, replacement);
    }
    const result = apply(plainReplace, regexp, [text, replacement]);
    // The same string lets the next pattern reuse its conversion.
    return result === text ? text : result;
  }

  Object.assign(prototype, {
    /** @type {Fn} */
    [replace](text, replacement) {
      return replaceIn(this, text, replacement);
    },
    /** @type {Fn} */
    [split](text, limit) {
      const isWorthIt = typeof text === 'string' && text.length >= LONG && limit === undefined;
      return isWorthIt && isUntouched(this) ? splitBySearch(/** @type {Guest} */ (this), text) : apply(plainSplit, this, [text, limit]);
    },
  });

  /** @type {(source: string, flags: string) => RegExp} */
  const makeSticky = (source, flags) => new Plain(source, `${flags}y`);
  return { describe, makeSticky };
}
