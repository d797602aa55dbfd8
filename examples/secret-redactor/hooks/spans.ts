import { MARK } from './names';

/** Where a piece of text begins and ends, and what replaces it if not the mark. */
export type Span = [start: number, end: number, replacement?: string];

/** Runs a sticky or global pattern from a place. */
export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

export function replaceSpans(text: string, spans: Span[]): string {
  if (spans.length === 0) return text;
  const pieces: string[] = [];
  let at = 0;
  for (const [start, end, replacement = MARK] of spans.sort(([a], [b]) => a - b)) {
    if (start >= at) pieces.push(text.slice(at, start), replacement);
    at = Math.max(at, end);
  }
  return pieces.join('') + text.slice(at);
}
