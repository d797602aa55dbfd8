import { ToolCallError } from './errors.js';
import type { Attempt, DoneStep } from './protocol.js';

/** What one run of a tool gave. */
export type Ran<Output> = { isError: false; output: Output } | { isError: true; error: unknown };

/** How a call has ended. With `native`, `output` or `error` is the tool's own object. */
export type Outcome<Output = unknown> = {
  /** The Mod that supplied the result, or denied the call. */
  by: string | undefined;
  /** What the Mods want the model to read after the result. */
  context: string[];
  attempts: Attempt[];
} & (
  | ({ kind: 'native' } & Ran<Output>)
  | { kind: 'supplied'; isError: false; output: unknown; /** The run that it replaces. */ original?: Ran<Output> }
  | { kind: ToolCallError['kind']; isError: true; error: ToolCallError }
);

export function outcomeOf<Output>(done: DoneStep, runs: Ran<Output>[]): Outcome<Output> {
  const common = { by: done.by ?? undefined, context: done.context, attempts: done.attempts };
  const original = done.run === null ? undefined : runs[done.run];
  if (done.kind === 'native' && original) return { ...common, kind: 'native', ...original };
  if (done.kind === 'supplied' && !done.isError) {
    return { ...common, kind: 'supplied', isError: false, output: done.result?.output, original };
  }
  const kind = done.kind === 'native' ? 'failed' : done.kind;
  const message = done.result?.error ?? 'The call gave no result.';
  return { ...common, kind, isError: true, error: new ToolCallError(kind, message, common.by) };
}
