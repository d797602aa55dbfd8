// URL and URLSearchParams. The `url` crate does the parsing and the writing.

const SETTABLE = ['protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search', 'hash'];

/** @type {Engine} */
let engine;
/** @type {WeakMap<URLSearchParams, { pairs: string[][], changed?: (query: string) => void }>} */
const queries = new WeakMap();
/** @type {WeakMap<object, Record<string, string>>} */
const urls = new WeakMap();

/** @type {(params: URLSearchParams) => string[][]} */
const pairsOf = (params) => queries.get(params)?.pairs ?? [];

/** @type {(text: unknown) => string[][]} */
const parseQuery = (text) => engine.compute('parseQuery', String(text).replace(/^\?/, ''));

/** @type {(params: URLSearchParams, pairs: string[][]) => void} */
function change(params, pairs) {
  const query = Object.assign(queries.get(params) ?? {}, { pairs });
  queries.set(params, query);
  queries.get(params)?.changed?.(String(params));
}

/** @type {(name: unknown, value?: unknown) => (pair: string[]) => boolean} */
const named = (name, value) => (pair) => pair[0] === String(name) && (value === undefined || pair[1] === String(value));

class URLSearchParams {
  /** @param {Guest} [init] */
  constructor(init = '') {
    if (typeof init !== 'object' || init === null) change(this, parseQuery(init));
    else change(this, Array.from(init[Symbol.iterator] ? init : Object.entries(init), (/** @type {Guest} */ pair) => Array.from(pair, String)));
  }

  get size() {
    return pairsOf(this).length;
  }

  /** @type {Fn} */
  append(name, value) {
    pairsOf(this).push([String(name), String(value)]);
    change(this, pairsOf(this));
  }

  /** @type {Fn} */
  delete(name, value) {
    change(this, pairsOf(this).filter((pair) => !named(name, value)(pair)));
  }

  /** @type {Fn} */
  get(name) {
    return pairsOf(this).find(named(name))?.[1] ?? null;
  }

  /** @type {Fn} */
  getAll(name) {
    return pairsOf(this).filter(named(name)).map((pair) => pair[1]);
  }

  /** @type {Fn} */
  has(name, value) {
    return pairsOf(this).some(named(name, value));
  }

  /** @type {Fn} */
  set(name, value) {
    const first = pairsOf(this).findIndex(named(name));
    const others = pairsOf(this).filter((pair) => !named(name)(pair));
    change(this, others.toSpliced(first < 0 ? others.length : first, 0, [String(name), String(value)]));
  }

  sort() {
    change(this, pairsOf(this).toSorted(([a], [b]) => Number(a > b) - Number(a < b)));
  }

  /** @type {Fn} */
  forEach(callback, self) {
    for (const [name, value] of this) callback.call(self, value, name, this);
  }

  entries() {
    return pairsOf(this).values().map((pair) => [...pair]);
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
    return engine.compute('writeQuery', pairsOf(this));
  }
}

/** @type {Fn} */
const parse = (href, base) => engine.compute('url', { href: String(href), base: base === undefined ? base : String(base) });

/** @type {(url: object, part: string, value: unknown) => void} */
const setPart = (url, part, value) => void urls.set(url, engine.compute('url', { href: String(url), part, value: String(value) }));

class URL {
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
    urls.set(this, parts);
    this.#syncParams();
  }

  #syncParams() {
    if (!this.#params) return;
    const pairs = parseQuery(urls.get(this)?.search);
    queries.set(this.#params, { pairs, changed: (query) => setPart(this, 'search', query) });
  }

  static {
    for (const part of [...SETTABLE, 'origin', 'href']) {
      /** @type {(this: URL, value: unknown) => void} */
      const set = function (value) {
        if (part === 'href') return this.#read(parse(value), value);
        setPart(this, part, value);
        this.#syncParams();
      };
      Object.defineProperty(this.prototype, part, {
        enumerable: true,
        get() {
          return urls.get(this)?.[part];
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
    return urls.get(this)?.href;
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
