// Redacts JSON text in place, so that its layout and every other number stay as they are.

import { type Kind, MARK, PAIR_NAME, PAIR_VALUE, isSecret, kindOf } from './names';
import { type Span, matchAt, replaceSpans } from './spans';

/** An object, or the top level. The items of an array count as values of the key that holds it. */
interface Scope {
  kind?: Kind | undefined;
  role?: 'name' | 'value' | undefined;
  /** A pair's name can come after its value, so both wait for the end of the object. */
  pairKind?: Kind | undefined;
  pairValues?: [Span, unknown][];
}

const TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|-?\d[\d.eE+-]*|[{}]/g;
const HIDDEN = JSON.stringify(MARK);

export function isJson(text: string): boolean {
  if (!/^\s*["{[]/.test(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function roleOf(key: string): Scope['role'] {
  if (PAIR_NAME.test(key)) return 'name';
  return PAIR_VALUE.test(key) ? 'value' : undefined;
}

export function redactJson(text: string, redactText: (text: string) => string): string {
  const spans = new Map<number, Span>();
  const outer: Scope[] = [];
  let scope: Scope = {};
  for (let at = 0, token = matchAt(TOKEN, text, at); token !== null; token = matchAt(TOKEN, text, at)) {
    const { 0: whole, 1: string, 2: colon, index } = token;
    at = index + whole.length;
    if (whole === '{') {
      outer.push(scope);
      scope = {};
    } else if (whole === '}') {
      for (const [span, value] of scope.pairValues ?? []) if (isSecret(scope.pairKind, value)) spans.set(span[0], span);
      scope = outer.pop() ?? {};
    } else {
      const value = string === undefined ? Number(whole) : (JSON.parse(string) as string);
      const end = index + (string ?? whole).length;
      if (colon !== undefined) {
        scope.kind = kindOf(String(value));
        scope.role = roleOf(String(value));
      } else if (isSecret(scope.kind, value)) {
        spans.set(index, [index, end, HIDDEN]);
        continue;
      } else if (scope.role === 'name') scope.pairKind ??= kindOf(String(value));
      else if (scope.role === 'value') (scope.pairValues ??= []).push([[index, end, HIDDEN], value]);
      const redacted = typeof value === 'string' ? redactText(value) : value;
      if (redacted !== value) spans.set(index, [index, end, JSON.stringify(redacted)]);
    }
  }
  return replaceSpans(text, [...spans.values()]);
}
