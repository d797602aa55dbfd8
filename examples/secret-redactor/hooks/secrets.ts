// Walks a value, and gives each text to the reader for its form.

import { redactAssignments } from './assignments';
import { isJson, redactJson } from './json';
import { type Kind, MARK, PAIR_NAME, PAIR_VALUE, STEM, isSecret, kindOf } from './names';
import { SHAPE_HINT, redactShapes } from './shapes';

const JSON_LINE = /^(\{".*\}|\[["{].*\])$/m;
// eslint-disable-next-line no-control-regex -- A terminal's escapes begin with a control character.
const TERMINAL_ESCAPE = /(?:\x1b|\\{1,4}u001b)(?:\[[\d;:?]{0,40}[a-zA-Z]|\(B)/g;
/** No secret and its name fit in less. */
const SHORTEST = 7;
const LONG = 1000;

const mayHaveSecret = (text: string): boolean => STEM.test(text) || SHAPE_HINT.test(text);

function redactPart(text: string): string {
  if (!mayHaveSecret(text)) return text;
  return isJson(text) ? redactJson(text, redactText) : redactAssignments(redactShapes(text));
}

function redactUncoloured(text: string): string {
  if (!mayHaveSecret(text)) return text;
  return isJson(text) ? redactJson(text, redactText) : text.split(JSON_LINE).map(redactPart).join('');
}

function redactText(text: string): string {
  if (text.length < SHORTEST) return text;
  const hasEscapes = text.includes('\x1b') || (text.includes('\\u001b') && !isJson(text));
  if (!hasEscapes) return redactUncoloured(text);
  // An escape can be all that parts a key from the word before it.
  const coloured = redactShapes(text);
  // It can also split a name or a key. Then the text loses its colours with the secret.
  const plain = coloured.replace(TERMINAL_ESCAPE, '');
  const redacted = redactUncoloured(plain);
  return redacted === plain ? coloured : redacted;
}

/** A long result comes here more than once: in each field that repeats it, and then as a row of the transcript. */
let last = { text: '', redacted: '' };

function redactOnce(text: string): string {
  if (text.length < LONG) return redactText(text);
  if (text !== last.text) last = { text, redacted: redactText(text) };
  return last.redacted;
}

function redactFields(value: object): object {
  const entries: [string, unknown][] = Object.entries(value);
  let pairKind: Kind | undefined;
  for (const [key, field] of entries) if (typeof field === 'string' && PAIR_NAME.test(key)) pairKind ??= kindOf(field);
  const redacted = entries.map(([key, field]) => [redactText(key), redact(field, pairKind && PAIR_VALUE.test(key) ? pairKind : kindOf(key))]);
  return redacted.every(([key, field], at) => key === entries[at]?.[0] && field === entries[at]?.[1]) ? value : Object.fromEntries(redacted);
}

/** A value without its secrets. One that has none comes back as the same object. `kind` is that of its name. */
export function redact(value: unknown, kind?: Kind): unknown {
  if (isSecret(kind, value)) return MARK;
  if (typeof value === 'string') return redactOnce(value);
  if (value === null || typeof value !== 'object') return value;
  if (!Array.isArray(value)) return redactFields(value);
  const items = value.map((item) => redact(item, kind));
  return items.every((item, at) => item === value[at]) ? value : items;
}
