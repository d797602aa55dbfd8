// Seeded cases for the fast paths. Each gives lines of text, which must be the same in a bare QuickJS.

let state = 1;
const below = (bound) => (state = (state * 48271) % 2147483647) % bound;
const pick = (list) => list[below(list.length)];
const several = (count, make) => Array.from({ length: count }, make);

const USUAL = ['a', 'a', 'b', 'c', 'A', 'k', 'S', 'ab', '1', '_', '-', ' ', '\n', '\r\n', '\r', 'é', 'É', '\u00a0', '日', '😀', '\ud83d', '\ude00', '"', '\\', '\x01'];
const REPLACEMENTS = ['#', 'é', '$', '$$', '$&', '$`', "$'", '$0', '$1', '$2', '$01', '$10', '1', '$<g1>', '$<g2>', '$<g', '>'];
const UNUSUAL = ['\u2028', '\u212a', '\u017f', '\u0130', 'Σ'];
const ATOMS = String.raw`a a b c A k s ab 1 - \x20 \n \r é É 日 😀 \ud83d \ude00 \u212a \u017f . \w \W \d \D \s \S [ab] [^a] [^\n] [a-z] [^a-z] [\s\S] [^\W1] [^\s-] [à-ÿ] [^é] [\u0100-\uffff] [^\u0100-\uffff] [😀b] [] [^] \p{L} \P{Lu} [^\p{Ll}1] [a[b1]] \1 \cJ \0`.split(' ');

function text(length) {
  const pieces = several(2 + below(8), () => pick(USUAL));
  const rare = () => pick(below(4) ? USUAL : UNUSUAL);
  const hasRare = below(3) === 0;
  return several(length, () => (hasRare && below(40) === 0 ? rare() : pick(pieces))).join('');
}

function term(depth) {
  const kind = below(depth > 0 ? 14 : 10);
  if (kind === 0) return pick(['^', '$', '\\b', '\\B']);
  if (kind < 10) return pick(ATOMS) + (below(3) ? '' : pick(['?', '{2}', '{1,3}', '??', ...(depth === 2 ? ['+', '*?'] : [])]));
  if (kind < 12) return `${pick(['(?=', '(?!', '(?<=', '(?<!'])}${source(depth - 1)})`;
  return `${pick(['(', '(?:', `(?<g${below(9)}>`])}${source(depth - 1)})${pick(['', '', '?', '{2}'])}`;
}

function source(depth) {
  return several(below(4) ? 1 : 2, () => several(1 + below(3), () => term(depth)).join('')).join('|');
}

/** Short, and without the escapes that `JSON.stringify` would be trusted with. */
function digest(value) {
  if (Array.isArray(value)) return digest(`[${value.index},${value.indices?.join(';')},${Object.entries(value.indices?.groups ?? {})},${Object.entries(value.groups ?? {})},${value.map(digest)}]`);
  const shown = String(value);
  let sum = 0;
  for (let at = 0; at < shown.length; at += 1) sum = (sum * 31 + shown.charCodeAt(at)) | 0;
  return `${shown.length}:${sum}`;
}

function outcome(work) {
  try {
    return digest(work());
  } catch (error) {
    return error.name;
  }
}

function uses(regexp, subject) {
  const from = (lastIndex) => () => ((regexp.lastIndex = lastIndex), [regexp.exec(subject), regexp.lastIndex]);
  return [
    ...[0, below(subject.length), below(subject.length), subject.length, subject.length + 1, -1, '3'].map(from),
    () => [subject.search(regexp), regexp.test(subject), regexp.lastIndex],
    () => [subject.replace(regexp, several(below(4), () => pick(REPLACEMENTS)).join('')), regexp.lastIndex],
    () => subject.replace(regexp, (...parts) => [regexp.lastIndex, ...parts.map((part) => (part === subject ? 's' : Object.entries(part ?? [])))]),
    () => subject.split(regexp, pick([undefined, undefined, 0, 3, -1])).map(String).join('\0'),
    () => [subject.match(regexp)?.join(), regexp.lastIndex],
    () => [...subject.matchAll(regexp)].slice(0, 5),
  ].map(outcome);
}

function compare(body, subjects) {
  const flags = [...'dgimsy'].filter((flag) => below({ g: 2, y: 12 }[flag] ?? 3) === 0).join('') + pick(['', '', '', 'u', 'v']);
  const name = escape(`/${body}/${flags}`);
  if (outcome(() => new RegExp(body, flags)) === 'SyntaxError') return name;
  const regexp = new RegExp(body, flags);
  return `${name} ${subjects.flatMap((subject) => uses(regexp, subject))}`;
}

const patterns = () => several(12, () => compare(source(2), [520, 520, 30, 30, 3, 0].map(text)));

/** The first alternative takes so many steps on the first subject that backtracking is given up. */
const lost = () => several(6, () => compare(`^(?:z+)+~|(?:${source(2)})|^z`, [`${'z'.repeat(16)}${text(9)}`, text(30), text(520)]));

function patched() {
  const subject = text(600);
  const heard = [];
  class Listening extends RegExp {
    exec(input) {
      heard.push(this.lastIndex);
      return super.exec(input);
    }
  }
  const changing = /a+/g;
  const own = Object.assign(/b/g, { constructor: Listening });
  const lines = [uses(new Listening('a[bc]', 'g'), subject), uses(changing, subject), uses(own, subject)];
  lines.push(uses(changing.compile('\\s', 'g'), subject));
  lines.push(outcome(() => Object.freeze(changing).exec(subject)), outcome(() => RegExp.prototype.exec.call({}, subject)));
  const { exec } = RegExp.prototype;
  RegExp.prototype.exec = function (input) {
    heard.push(this.flags);
    return exec.call(this, input);
  };
  lines.push(uses(/a/g, subject));
  RegExp.prototype.exec = exec;
  for (const [owner, key] of [[RegExp.prototype, 'flags'], [RegExp.prototype, 'global'], [RegExp.prototype, 'sticky'], [RegExp, Symbol.species]]) {
    const original = Object.getOwnPropertyDescriptor(owner, key);
    Object.defineProperty(owner, key, { get() { return heard.push(String(key)), original.get.call(this); } });
    lines.push(uses(/a/g, subject));
    Object.defineProperty(owner, key, original);
  }
  const frozen = Object.freeze(/a/g);
  lines.push(outcome(() => subject.replace(frozen, '')), outcome(() => subject.match(frozen)), outcome(() => subject.split(frozen)));
  lines.push(outcome(() => subject.replace(changing, () => (changing.compile('b'), subject.replace(/a/g, 'é').length))));
  return [...lines, digest(heard.join())];
}

function strings() {
  return several(20, () => {
    const subject = text(500 + below(100)) + text(below(3));
    const [start, from] = [below(subject.length), pick([undefined, -1, 0, 300, 1e4, 2.5, '7'])];
    const wanted = below(2) ? subject.slice(start, start + below(6)) : text(3);
    return [subject.indexOf(wanted, from), subject.includes(wanted, from), digest(subject.toLowerCase())];
  });
}

function value(depth) {
  const odd = [() => new Date(0), () => ({ toJSON: (key) => key }), () => ({ get a() { return below(9); } }), () => new Array(2), () => Object(1), () => Symbol.iterator, () => below, () => 1n, () => new Proxy([1], {})];
  if (below(60) === 0) return pick(odd)();
  switch (below(depth > 0 ? 6 : 3)) {
    case 0: return pick([null, undefined, true, false, 0, -0, 7, -1.5, 1e21, 1e-7, NaN, Infinity, 2 ** 40]);
    case 1: return text(below(6)).toWellFormed();
    case 2: return below(20) ? pick(['plain', '']) : text(below(1500));
    case 3: return several(below(4), () => value(depth - 1));
    default: return Object.setPrototypeOf(Object.fromEntries(several(below(4), () => [pick(['a', 'b', '2', '1', '"', 'é', '__proto__']), value(depth - 1)])), pick([Object.prototype, null]));
  }
}

function json() {
  const ring = [];
  ring.push({ ring });
  return [ring, ...several(50, () => value(3))].map((data) => outcome(() => JSON.stringify(data, pick([undefined, null, null, ['a']]), pick([undefined, 0, 2, 20, '\t']))));
}

/** Each value as a text that tells apart what `String` would not. */
function shown(data) {
  if (typeof data !== 'object' || data === null) return typeof data + escape(Object.is(data, -0) ? '-0' : data);
  return `${Array.isArray(data)}(${Object.entries(data).map(([key, member]) => escape(key) + shown(member))})`;
}

const TOKENS = String.raw`0 -0 1 01 1. .5 1e2 1E+2 1e-400 1e400 -1.50 9007199254740993 0.1e1 - +1 NaN Infinity null true fals "\u00e9" "\ud83d\ude00" "\ud83d" "\u0000" "\/\b" "\x" "" [ ] { } , : [] {}`.split(' ');

function jsonText(depth) {
  if (depth === 0 || below(3) === 0) return below(2) ? pick(below(8) ? TOKENS.slice(0, 3) : TOKENS) : `"${below(9) ? escape(text(2)) : text(pick([3, 600]))}"`;
  const space = () => pick(below(50) ? ['', '', ' ', '\r\n\t'] : ['\f', '\u00a0', '\ufeff', ',']);
  const members = several(below(4), () => space() + jsonText(depth - 1) + space());
  return below(2) ? `[${members}]` : `{${members.map((member) => `"${pick(['a', 'a', '2', '1', '', 'é', 'Ã©', '__proto__', '\\u0061'])}":${member}`)}}`;
}

const parsed = () => [...TOKENS, '['.repeat(60) + ']'.repeat(60), ...several(80, () => jsonText(3))].map((json) => outcome(() => shown(JSON.parse(json))));

function base64() {
  const coded = () => btoa(String.fromCharCode(...several(below(9), () => below(pick([128, 256])))));
  const spoiled = (code) => pick([code, code, code.replaceAll('=', ''), `${code}=`, code.replace(/.(?==)/, 'B'), code.replace(/./, pick(['$& ', '-', 'é']))]);
  return several(40, () => outcome(() => atob(spoiled(coded()))));
}

function dates() {
  const times = [NaN, -1, 0, 253402300799999, 253402300800000, 8.64e15, ...several(20, () => below(2e9) * below(2e5))];
  return [...times.map((time) => outcome(() => new Date(time).toISOString())), outcome(() => Date.prototype.toISOString.call({}))];
}

/** For the fuzz target, which gives a pattern, its flags, a text and a replacement as JSON. */
export function runOn(given) {
  const [body, flags, short, replacement] = JSON.parse(given);
  const long = short.padEnd(520, short);
  state = 1;
  return [
    () => [short, long].flatMap((subject) => [...uses(new RegExp(body, flags), subject), subject.replace(new RegExp(body, flags), replacement)]),
    () => shown(JSON.parse(short)),
    () => JSON.stringify([JSON.parse(short), long], null, flags.length),
    () => atob(short),
    () => [long.indexOf(replacement), long.includes(body), long.toLowerCase()],
  ].map(outcome).join();
}

export function run(kind, seed) {
  state = seed * 7919;
  return { patterns, lost, patched, strings, json, parsed, base64, dates }[kind]().join('\n');
}
