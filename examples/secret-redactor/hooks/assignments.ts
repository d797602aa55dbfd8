// Finds the names of secrets in text. Each look around a name is bounded, which keeps the time linear.

import { type Kind, STEM, kindOf } from './names';
import { type Span, matchAt, replaceSpans } from './spans';
import { secretsAt } from './values';

const QUOTE = String.raw`(?:\\{0,7}["'])`;
const GAP = String.raw`(?:[\s,]|\\{1,4}[nr]){1,80}`;
const IS = String.raw`${QUOTE}? {0,8}[:=] {0,8}`;
const SCALAR = String.raw`(?:${QUOTE}[^"'\n]{0,400}["']|[\w.-]{1,400})`;

const NAME = new RegExp(String.raw`(?:${STEM.source})[\w-]{0,60}`, 'gi');
/** The letter of an escape such as `\n` is no part of the name. */
const NAME_START = /(?<=(?<!\\)([\w.-]{0,60}))/y;
const OPERATOR = new RegExp(String.raw`(${QUOTE}\]?)?([ \t]{0,40}(?:=>|:=|=(?![=~])|:(?!:)(?: (?:str|string|&str) =)?)[ \t]{0,40})`, 'y');
/** The colon in `a ? 'password' : 'text'` assigns nothing. */
const AFTER_QUESTION = /(?<=\? ["']?)/y;
const PAIR_NAME = new RegExp(String.raw`(?<=(?:name|key)${IS}${QUOTE}?[\w/]{0,100})`, 'iy');
const LATER_VALUE = new RegExp(
  String.raw`${QUOTE}?${GAP}(?:${QUOTE}?(?!name|key)\w{1,30}${IS}${SCALAR}${GAP}){0,3}?${QUOTE}?(?:parameter)?values?${QUOTE}?( {0,8}[:=] {0,8})`,
  'iy',
);
const EARLIER_VALUE = new RegExp(
  String.raw`(?<=\bvalue${QUOTE}?( {0,8}[:=] {0,8})(${SCALAR}${GAP}${QUOTE}?(?:name|key)${IS}${QUOTE}?))`,
  'iy',
);

/** The value of a pair whose `name` is this one. */
function pairSecrets(text: string, start: number, end: number, kind: Kind): Span[] {
  if (!matchAt(PAIR_NAME, text, start)) return [];
  const pair = { name: 'value', kind, start, isData: true };
  const later = matchAt(LATER_VALUE, text, end);
  if (later !== null) return secretsAt(text, end + later[0].length, { ...pair, operator: later[1] ?? '' });
  const [, operator = '', between] = matchAt(EARLIER_VALUE, text, start) ?? [];
  return between === undefined ? [] : secretsAt(text, start - between.length, { ...pair, operator });
}

function secretsOfName(text: string, start: number, end: number): Span[] {
  const name = text.slice(start, end);
  const kind = kindOf(name);
  if (kind === undefined) return [];
  const found = matchAt(OPERATOR, text, end);
  if (found === null) return pairSecrets(text, start, end, kind);
  const [whole, quote, operator = ''] = found;
  // The end of a path, as in `/etc/passwd: denied`, names a file.
  if (operator.includes(':') && ((quote === undefined && text[start - 1] === '/') || matchAt(AFTER_QUESTION, text, start))) return [];
  return secretsAt(text, end + whole.length, { name, kind, start, operator, isData: quote !== undefined });
}

export function redactAssignments(text: string): string {
  const spans: Span[] = [];
  let at = 0;
  for (let found = matchAt(NAME, text, at); found !== null; found = matchAt(NAME, text, at)) {
    at = found.index + found[0].length;
    const start = found.index - (matchAt(NAME_START, text, found.index)?.[1]?.length ?? 0);
    for (const span of secretsOfName(text, start, at)) {
      spans.push(span);
      at = Math.max(at, span[1]);
    }
  }
  return replaceSpans(text, spans);
}
