// URL and URLSearchParams. The `url` crate does the parsing and the writing.

const SETTABLE = ['protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search', 'hash'];

/** @type {Engine} */
let engine;
/** @type {(params: URLSearchParams, query: string, onChange: (query: string) => void) => void} Ties it to a URL. */
let tie;

/** @type {(text: string) => string[][]} */
const parseQuery = (text) => (text === '' ? [] : engine.compute('parseQuery', text[0] === '?' ? text.slice(1) : text));

/** @type {(name: unknown, value?: unknown) => (pair: string[]) => boolean} */
const named = (name, value) => (pair) => pair[0] === String(name) && (value === undefined || pair[1] === String(value));

class URLSearchParams {
  /** @type {string[][]} */
  #pairs;
  /** @type {((query: string) => void) | undefined} */
  #onChange;

  static {
    tie = (params, query, onChange) => {
      params.#pairs = parseQuery(query);
      params.#onChange = onChange;
    };
  }

  /** @param {Guest} [init] */
  constructor(init = '') {
    if (typeof init !== 'object' || init === null) this.#pairs = parseQuery(String(init));
    else this.#pairs = Array.from(init[Symbol.iterator] ? init : Object.entries(init), (/** @type {Guest} */ pair) => Array.from(pair, String));
  }

  /** @param {string[][]} pairs */
  #change(pairs) {
    this.#pairs = pairs;
    this.#onChange?.(String(this));
  }

  get size() {
    return this.#pairs.length;
  }

  /** @type {Fn} */
  append(name, value) {
    this.#pairs.push([String(name), String(value)]);
    this.#change(this.#pairs);
  }

  /** @type {Fn} */
  delete(name, value) {
    this.#change(this.#pairs.filter((pair) => !named(name, value)(pair)));
  }

  /** @type {Fn} */
  get(name) {
    return this.#pairs.find(named(name))?.[1] ?? null;
  }

  /** @type {Fn} */
  getAll(name) {
    return this.#pairs.filter(named(name)).map((pair) => pair[1]);
  }

  /** @type {Fn} */
  has(name, value) {
    return this.#pairs.some(named(name, value));
  }

  /** @type {Fn} */
  set(name, value) {
    const first = this.#pairs.findIndex(named(name));
    const others = this.#pairs.filter((pair) => !named(name)(pair));
    this.#change(others.toSpliced(first < 0 ? others.length : first, 0, [String(name), String(value)]));
  }

  sort() {
    this.#change(this.#pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b)));
  }

  /** @type {Fn} */
  forEach(callback, self) {
    for (const [name, value] of this) callback.call(self, value, name, this);
  }

  entries() {
    return this.#pairs.values().map((pair) => [...pair]);
  }

  keys() {
    return this.entries().map((pair) => pair[0]);
  }

  values() {
    return this.entries().map((pair) => pair[1]);
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  /** @returns {string} */
  toString() {
    return engine.compute('writeQuery', this.#pairs);
  }
}

/** @type {Fn} */
const parse = (href, base) => engine.compute('url', { href: String(href), base: base === undefined ? base : String(base) });

class URL {
  /** @type {Record<string, string>} */
  #parts = {};
  /** @type {URLSearchParams | undefined} */
  #params;

  /**
   * @param {unknown} href
   * @param {unknown} [base]
   */
  constructor(href, base) {
    this.#read(parse(href, base), href);
  }

  /** @type {Fn} */
  #read(parts, href) {
    if (!parts) throw new TypeError(`${href} is not a valid URL`);
    this.#parts = parts;
    this.#syncParams();
  }

  #syncParams() {
    if (this.#params) tie(this.#params, this.#parts.search, (query) => this.#setPart('search', query));
  }

  /** @type {(part: string, value: unknown) => void} */
  #setPart(part, value) {
    this.#parts = engine.compute('url', { href: this.#parts.href, part, value: String(value) });
  }

  static {
    for (const part of [...SETTABLE, 'origin', 'href']) {
      /** @type {(this: URL, value: unknown) => void} */
      const set = function (value) {
        if (part === 'href') return this.#read(parse(value), value);
        this.#setPart(part, value);
        this.#syncParams();
      };
      Object.defineProperty(this.prototype, part, {
        enumerable: true,
        /** @this {URL} */
        get() {
          return #parts in this ? this.#parts[part] : undefined;
        },
        set,
      });
    }
  }

  /** @type {Fn} */
  static canParse(href, base) {
    return parse(href, base) !== null;
  }

  /** @type {Fn} */
  static parse(href, base) {
    return URL.canParse(href, base) ? new URL(href, base) : null;
  }

  get searchParams() {
    if (!this.#params) {
      this.#params = new URLSearchParams();
      this.#syncParams();
    }
    return this.#params;
  }

  toString() {
    return this.#parts.href;
  }

  toJSON() {
    return this.toString();
  }
}

/** @param {Engine} given */
export default function (given) {
  engine = given;
  return { URL, URLSearchParams };
}
