// What Rust gives the engine's own JavaScript. Guest code never sees this object.

/** What guest code passes in. Rust checks all of it that leaves the realm. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
type Guest = any;
type Fn = (...args: Guest[]) => Guest;
type AsyncFn = (...args: Guest[]) => Promise<Guest>;
type Table = Record<string, Fn>;

interface Parts {
  api: ReturnType<typeof import('./api.js').default>;
  abort: ReturnType<typeof import('./abort.js').default>;
  elements: ReturnType<typeof import('./elements.js').default>;
  optional: ReturnType<typeof import('./optional.js').default>;
  intl: ReturnType<typeof import('./intl.js').default>;
  methods: { events: Table; special: Table };
  'last-match': void;
  nouns: { wrap(hook: Fn): Fn };
  show: ReturnType<typeof import('./show.js').default>;
  state: Table;
  streams: ReturnType<typeof import('./streams.js').default>;
  timers: ReturnType<typeof import('./timers.js').default>;
  url: ReturnType<typeof import('./url.js').default>;
  web: ReturnType<typeof import('./web.js').default>;
  'kit/equality': ReturnType<typeof import('./kit/equality.js').default>;
  'kit/expect': Fn;
  'kit/mock': Table;
  'kit/mount': Table;
  'kit/run': Record<string, Guest>;
}

interface Engine {
  facts: {
    nouns: string[];
    /** The events that stream. */
    streams: string[];
    /** Whether any of the four below, a stream or a provided noun needs `optional.js`. */
    hasOptionalParts: boolean;
    hasWebGlobals: boolean;
    hasJsx: boolean;
    canSkipAhead: boolean;
    completesArguments: boolean;
    isTest: boolean;
    hasHost: boolean;
    readsLastMatch: boolean;
    name: string;
    tier: string;
    root: string;
    cwd: string;
  };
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
  call($: unknown, event: number, makeInput: () => unknown, manner?: 'detached' | 'raw'): Guest;
  authorsStack(compiled: string): string;


  // The rest is there only with `facts.hasOptionalParts`.
  nextTo(next: object, input: unknown, tier: unknown): Promise<unknown>;
  /** Makes a function the end of an event's chain. */
  addChainEnd(event: string, end: Fn, streams?: boolean): void;
  /** Whether the event with this number streams. */
  streams(event: number): boolean;
  /** Names the promise that the engine has just given, unless it was rejected at once. */
  serialOf(promise: unknown): number | undefined;
  /** Asks for one chunk, and tells whether the stream is still open. */
  pull(serial: number | undefined, onChunk: Fn): boolean;
  /** Gives up on a promise. It rejects with the reason, and without one never settles. */
  withdraw(serial: number | undefined, reason?: unknown): void;
  /** Resolves when the reader has taken the chunk, and wants another. */
  offer(next: object, hasChunk: boolean, chunk?: unknown): Promise<void>;
  sleep(ms: number): Promise<void>;
  /** The part of the heap limit that is in use. */
  heapShare(): number;
  print(text: string): void;
  /** Has a session report what a timer's callback threw. */
  noteUnhandled(thrown: unknown): void;
  /** Each type of element, and whether the surface has it. */
  elements(surface: string): Record<string, boolean>;
  /** Why the surface cannot draw the tree, if it cannot. */
  checkTree(tree: unknown, surface: string): string | undefined;
  /** A deep copy, if the value is plain data. */
  clonePlain(value: unknown): unknown;
  /** A function that orders two strings by these options of `Intl.Collator`. */
  collator(options: object): (one: unknown, other: unknown) => number;
  /** A function that formats one value. Both throw a RangeError for what they cannot do. */
  formatter(kind: 'number' | 'date' | 'relative' | 'plural' | 'list' | 'segments', options: object): Fn;
  encode(text: string): Uint8Array;
  decode(bytes: Uint8Array, isFatal: boolean): string;
  digest(algorithm: string, bytes: Uint8Array): Uint8Array | undefined;
  random(length: number): Uint8Array;
  /** A computation on data, by a library. It throws a RangeError for what it cannot do. */
  compute(what: string, input: unknown): Guest;
  /** An order from a test to the worker that runs it. */
  order(verb: 'load' | 'idle' | 'settle' | 'end', argument?: unknown): Promise<Guest>;
}

// QuickJS has this, though it is not ECMAScript's.
declare class DOMException extends Error {
  constructor(message?: string, name?: string);
}
