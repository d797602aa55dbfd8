// Secrets that are known by their own form, with no name.

import { MARK } from './names';

export const SHAPE_HINT = /PRIVATE KEY|A[KS]IA|gh[pousr]_|github_pat_|sk-|xox|AIza|eyJ|Bearer |Basic |:\/\//;

/** A first line that is a whole string is a parser's constant, unless more is joined to it. */
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,40}PRIVATE KEY-----(?!["'](?![\s,+]{0,80}["'](?:\\n|[\w+/]{16}|Proc-)))[^]*?(?:-----END [A-Z ]{0,40}PRIVATE KEY-----|$)/g;
/** An escape can end in a letter or a digit, and a word still begins after it. */
const WORD_START = String.raw`(?<=^|\W|\\[nrt]|\\u[\da-fA-F]{4}|%[\dA-F]{2}|\[[\d;]{0,40}[mK]|\x1b[[(][\d;:?]{0,40}[a-zA-Z])`;
/** The prefix is looked for first, since that fails soonest. */
const KEY = new RegExp(
  String.raw`(?=[Agsx][KSIhiko])${WORD_START}(?:A[KS]IA[0-9A-Z]{16}|gh[pousr]_\w{30,}|github_pat_\w{30,}|sk-[\w-]{20,}|xox[abprs]-[\w-]{10,}|AIza[\w-]{35})`,
  'g',
);
/** It also matches a first part alone, so that a long run is read only once. The bounds keep the matcher's memory small. */
const WEB_TOKEN = new RegExp(String.raw`(?=eyJ)${WORD_START}[\w-]{11,20000}(\.[\w-]{8,20000}\.[\w-]{8,20000})?`, 'g');
const AUTHORIZATION = /(Bearer |Basic (?![a-z/-]{16}))[\w.~+/=-]{16,}/g;
/** The user can be empty, and a port is no password. */
const URL_PASSWORD = /(:\/\/[^\s:/@]{0,200}:)(?!\d+[?"',]|\$\{)[^\s/@]{1,200}(?:@[^\s/@"',]{1,200})?(?=@)/g;
const URL_SIGNATURE = /([?&](?:sig|signature|X-(?:Amz|Goog)-Signature)=)[\w%+/=-]{16,}/g;

/** A search for plain text is much cheaper than a pattern, so each runs only if one of its signs is there. */
const SHAPES: { signs: string[]; hide: (text: string) => string }[] = [
  { signs: ['PRIVATE KEY'], hide: (text) => text.replace(PRIVATE_KEY, MARK) },
  { signs: ['eyJ'], hide: (text) => text.replace(WEB_TOKEN, (found, rest?: string) => (rest === undefined ? found : MARK)) },
  { signs: 'AKIA ASIA ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ sk- xox AIza'.split(' '), hide: (text) => text.replace(KEY, MARK) },
  { signs: ['Bearer ', 'Basic '], hide: (text) => text.replace(AUTHORIZATION, `$1${MARK}`) },
  { signs: ['@'], hide: (text) => text.replace(URL_PASSWORD, `$1${MARK}`) },
  { signs: ['sig=', 'ignature='], hide: (text) => text.replace(URL_SIGNATURE, `$1${MARK}`) },
];

export function redactShapes(text: string): string {
  if (!SHAPE_HINT.test(text)) return text;
  return SHAPES.reduce((rest, { signs, hide }) => (signs.some((sign) => rest.includes(sign)) ? hide(rest) : rest), text);
}
