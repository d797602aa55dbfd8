// Reads the value after a secret's name, and tells a secret from code or prose.

import { type Kind, isSecret, isVariable, looksRandom } from './names';
import { type Span, matchAt } from './spans';

export interface Assignment {
  name: string;
  kind: Kind;
  /** Where the name begins. */
  start: number;
  /** The `=` or `:`, with its blanks. */
  operator: string;
  /** Whether it is plainly data: the name is quoted, or is that of a pair. */
  isData: boolean;
}

/** In quoted text, a quote has backslashes before it. */
const OPENING = /(\\{0,7})(["'])/y;
const QUOTE_OR_END = /\\+["']?|["'\n]/g;
const LIST_OPENING = /\[(?:\s|\\{1,4}n){0,200}(?=\\{0,7}["'])/y;
const LIST_COMMA = /,(?:\s|\\{1,4}n){0,200}/y;
const YAML_ITEM = /\r?\n[ \t]*- +(?![\w-]+:[\s/])["']?([^\r\n"']*)["']?/y;
const YAML_BLOCK = /[|>][+-]?\r?\n([ \t]+)/y;
const LINE = /[^\r\n]*/y;
const IN_QUERY = /[^\s&#"'`<>\\)]*/y;
/** Enough of a bare value to judge it. */
const BARE = /[^\s"'`\\]{1,100}/y;
const BARE_END = /\s|\\{1,4}[nr]|\\{0,7}["'`](?:[\s,;)}\]]|$)|$/g;
const FIELD_END = /[;&][\w ]{1,40}=/;

/** What can come before a setting: indentation, a list's dash, or the marks of a diff, grep or numbered listing. */
const LINE_START = /(?<=(?:^|\n|\\n|\d[\t:→])[ \t+#-]{0,40})/y;
const MARGIN = /(?<=(?:^|\n|\\n|\d[\t:→])[+-]?)/y;
const LINE_END = /[ \t]{0,40}(?:[\r\n#]|\\[nr]|$)/y;
const WORD = /^[a-z_]+$/i;
const NO_VALUE =
  /^(?:true|false|yes|no|on|off|null|nil|none|undefined|str|string|bytes|text|int|number|bool|boolean|any|unknown|[uif](?:8|16|32|64)|required|optional|missing|invalid|incorrect|expired|empty|unset|ok|await|new|files|compat)$/i;
const TYPE = /^(?:\w+\.)?(?:[A-Z][a-z]+\d*)*(?:Str|String|Bytes|Type|Token|Key|Field|Schema)$/;
const EXPRESSION = /^(?:[[{(<|>/~]|\.\.?\/|[&*!@$-]{0,2}[a-z_]+\d{0,3}(?:[([<{]|!\(|::|->)|[&*!@$]?[a-z_]+(?:[?!]?\.[a-z_]+)+(?:[([!]|$)|[&*$][a-z_]*$)/i;
const CALL = /^[a-z_][\w$]*(?:\.[a-z_][\w$]*)+[([]/i;
/** A variable named after a secret is code that passes it on. */
const VARIABLE = /^[a-z]+(?:[A-Z][a-z]+)*(?:Token|Key)$/;

/** The inside of the string that begins here, and where its closing quote ends, if it has one. */
function quotedAt(text: string, at: number): { inside: Span; after?: number } | undefined {
  const opening = matchAt(OPENING, text, at);
  if (opening === null) return undefined;
  const width = opening[0].length;
  const start = at + width;
  for (let found = matchAt(QUOTE_OR_END, text, start); found !== null; found = QUOTE_OR_END.exec(text)) {
    const after = QUOTE_OR_END.lastIndex;
    if (found[0] === '\n') return { inside: [start, found.index] };
    // Each level of quoting doubles the backslashes of a quote that is part of the value.
    if (text[after - 1] === opening[2] && found[0].length % (2 * width) !== 0) {
      return { inside: [start, after - Math.min(width, found[0].length)], after };
    }
  }
  return { inside: [start, text.length] };
}

function listAt(text: string, start: number): Span[] {
  const items: Span[] = [];
  let at = start;
  for (let item = quotedAt(text, at); item !== undefined; item = quotedAt(text, at)) {
    items.push(item.inside);
    if (item.after === undefined || !matchAt(LIST_COMMA, text, item.after)) break;
    at = LIST_COMMA.lastIndex;
  }
  return items;
}

function yamlListAt(text: string, at: number): Span[] {
  const items: Span[] = [];
  for (let item = matchAt(YAML_ITEM, text, at); item !== null; item = YAML_ITEM.exec(text)) {
    const value = item[1] ?? '';
    const start = item.index + item[0].lastIndexOf(value);
    items.push([start, start + value.length]);
  }
  return items;
}

function yamlBlockAt(text: string, start: number, indent: string): Span {
  for (let at = start; ; ) {
    const end = at + (matchAt(LINE, text, at)?.[0].length ?? 0);
    at = end + (text[end] === '\r' ? 2 : 1);
    if (!text.startsWith(indent, at)) return [start, end];
  }
}

/** A word with no digit or symbol is a secret only where a setting would stand, since it can be code or prose. */
function isSetting(text: string, end: number, { start, operator, isData }: Assignment, word: string): boolean {
  if (operator === '=') return text[end] !== ',' && text[end] !== ')';
  if (!matchAt(LINE_END, text, end)) return false;
  if (operator.includes('=')) return !/_|[a-z][A-Z]/.test(word) && matchAt(MARGIN, text, start) !== null;
  return operator !== ':' && (isData || matchAt(LINE_START, text, start) !== null);
}

function isBareSecret(text: string, at: number, assignment: Assignment, value: string): boolean {
  const { name, kind, operator } = assignment;
  if (NO_VALUE.test(value) || !isSecret(kind, value)) return false;
  if (operator === '=' && isVariable(name)) return !CALL.test(value);
  if (CALL.test(value) || TYPE.test(value) || VARIABLE.test(value)) return false;
  if (EXPRESSION.test(value) && !/^\/[\w+/=]{32}/.test(value)) return false;
  // A colon with no blank also parts the fields of an ARN, an image's tag or grep's output.
  if (operator === ':' && !/passw/i.test(name)) return false;
  if (/^[\d.:-]+$/.test(value)) return kind === 'password' && /^\d{4,}$/.test(value);
  if (looksRandom(value)) return true;
  if (kind === 'lexeme' && operator !== '=') return false;
  if (!WORD.test(value)) return /\w/.test(value) && isSetting(text, at + value.length, assignment, '');
  return !name.toLowerCase().endsWith(value.toLowerCase()) && isSetting(text, at + value.length, assignment, value);
}

function bareAt(text: string, at: number, assignment: Assignment): Span[] {
  const isWhole = assignment.operator === '=' && isVariable(assignment.name);
  // In a variable, punctuation is part of the value. Elsewhere it can end a field.
  const trimmed = (value: string): string => (isWhole ? value : (value.split(FIELD_END, 1)[0] ?? '').replace(/(?<!\[redacted)[,;:.)}\]]{1,4}$/, ''));
  const head = matchAt(BARE, text, at)?.[0];
  if (head === undefined || !isBareSecret(text, at, assignment, trimmed(head))) return [];
  const field = isWhole ? -1 : head.search(FIELD_END);
  if (field >= 0) return [[at, at + field]];
  const end = matchAt(BARE_END, text, at)?.index ?? at;
  const tail = Math.max(at, end - 20);
  return [[at, tail + trimmed(text.slice(tail, end)).length]];
}

function quotedSecret(text: string, at: number, { name, kind, operator, isData }: Assignment): Span[] | undefined {
  const quoted = quotedAt(text, at);
  if (quoted === undefined) return undefined;
  const { inside, after } = quoted;
  const value = text.slice(inside[0], inside[1]);
  if (!isSecret(kind, value)) return [];
  if (isData) return [inside];
  // The quote may be the end of a string, as in `input("Password: ")`.
  if (/^(?:\s|[,;)}\]]+(?:\s|$)|\+[\w.]+\+$)/.test(value)) return [];
  if (operator === '=' && isVariable(name)) return [[at, after ?? inside[1]]];
  const isClosed = after !== undefined && !/\w/.test(text[after] ?? '');
  return isClosed && (kind !== 'lexeme' || looksRandom(value)) ? [inside] : [];
}

/** The secrets in the value that begins here. */
export function secretsAt(text: string, at: number, assignment: Assignment): Span[] {
  const { kind, start, operator } = assignment;
  const secretOnes = (spans: Span[]): Span[] => spans.filter(([from, to]) => isSecret(kind, text.slice(from, to)));
  if (operator === '=' && (text[start - 1] === '?' || text[start - 1] === '&' || text.endsWith('&amp;', start))) {
    return secretOnes([[at, at + (matchAt(IN_QUERY, text, at)?.[0].length ?? 0)]]);
  }
  if (matchAt(LIST_OPENING, text, at)) return secretOnes(listAt(text, LIST_OPENING.lastIndex));
  if (operator.includes(':')) {
    const indent = matchAt(YAML_BLOCK, text, at)?.[1];
    if (indent !== undefined) return secretOnes([yamlBlockAt(text, YAML_BLOCK.lastIndex, indent)]);
    // Under a plain `secrets`, Compose and Kubernetes list names.
    if (/[\r\n]/.test(text[at] ?? '')) return assignment.name === 'secrets' ? [] : secretOnes(yamlListAt(text, at));
  }
  return quotedSecret(text, at, assignment) ?? bareAt(text, at, assignment);
}
