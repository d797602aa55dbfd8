// `RegExp.$1` and its kin. They slow every match, so only a Mod whose source names one gets them.

/** @type {[string[], (match: RegExpExecArray) => string | undefined][]} */
const PROPERTIES = [
  [['input', '$_'], (match) => match.input],
  [['lastMatch', '$&'], (match) => match[0]],
  [['lastParen', '$+'], (match) => match.slice(1).at(-1)],
  [['leftContext', '$`'], (match) => match.input.slice(0, match.index)],
  [['rightContext', "$'"], (match) => match.input.slice(match.index + match[0].length)],
];
for (let group = 1; group <= 9; group += 1) PROPERTIES.push([[`$${group}`], (match) => match[group]]);

export default function () {
  /** @type {RegExpExecArray | undefined} */
  let last;
  const plainExec = RegExp.prototype.exec;
  RegExp.prototype.exec = function exec(/** @type {string} */ text) {
    const match = plainExec.call(this, text);
    // The Mod may change the array that it is given.
    if (match) last = /** @type {RegExpExecArray} */ (Object.assign([...match], { index: match.index, input: match.input }));
    return match;
  };
  for (const [names, read] of PROPERTIES) {
    for (const name of names) Object.defineProperty(RegExp, name, { configurable: true, get: () => (last && read(last)) ?? '' });
  }
}
