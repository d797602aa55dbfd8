// What Rust gives the engine's own JavaScript. Guest code never sees this object.

interface Parts {
  api: ReturnType<typeof import('./api.js').default>;
  abort: ReturnType<typeof import('./abort.js').default>;
}

interface Engine {
  facts: { nouns: string[] };
  /** Loads a part on first use. */
  part<Name extends keyof Parts>(name: Name, engine: Engine): Parts[Name];
  /** Throws if the registration is refused, and otherwise gives its index. */
  addHook(pattern: unknown, hasMatcher: boolean, matcher: unknown, hook: unknown): number;
  addCatch(index: number, handler: unknown): void;
  /** A data property of `next`. */
  fact(next: object, name: string): unknown;
  selects(next: object, pattern: unknown): boolean;
  watchAbort(next: object, listener: (reason: string) => void): void;
  /** The methods of one noun of `$`, each with the number of its event. */
  methods(noun: string): Record<string, number>;
  /** Raises an event. A notification gives `undefined`, and any other a promise. */
  call($: object, event: number, makeInput: () => unknown): Promise<unknown> | undefined;
  authorsStack(compiled: string): string;
}

// QuickJS has this, though it is not ECMAScript's.
declare class DOMException extends Error {
  constructor(message?: string, name?: string);
}
