// TextEncoder, TextDecoder, crypto and structuredClone.

/** @type {(data: Guest) => Uint8Array} */
function bytesOf(data) {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  throw new TypeError('the data must be an ArrayBuffer or a view of one');
}

/** @type {(first: Uint8Array, second: Uint8Array) => Uint8Array} */
function joined(first, second) {
  const bytes = new Uint8Array(first.length + second.length);
  bytes.set(first);
  bytes.set(second, first.length);
  return bytes;
}

/**
 * How many bytes at the end are the start of a character that has not ended.
 * @param {Uint8Array} bytes
 */
function unfinished(bytes) {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const length = Math.clz32(~(bytes[bytes.length - back] << 24));
    if (length !== 1) return length > back ? back : 0;
  }
  return 0;
}

/**
 * @param {Guest} value
 * @param {Map<unknown, unknown>} copies
 * @returns {Guest}
 */
function clone(value, copies) {
  const isOpaque = value instanceof Promise || value instanceof WeakMap || value instanceof WeakSet;
  if (typeof value === 'function' || typeof value === 'symbol' || isOpaque) {
    throw new DOMException(`a ${typeof value} of this kind cannot be cloned`, 'DataCloneError');
  }
  if (typeof value !== 'object' || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  /** @type {Fn} */
  const keep = (copy) => (copies.set(value, copy), copy);
  if (value instanceof Date) return keep(new Date(value));
  if (value instanceof RegExp) return keep(new RegExp(value));
  if (value instanceof ArrayBuffer) return keep(value.slice(0));
  if (ArrayBuffer.isView(value)) {
    const { constructor, buffer, byteOffset, length, byteLength } = /** @type {Guest} */ (value);
    return keep(new constructor(clone(buffer, copies), byteOffset, length ?? byteLength));
  }
  if (value instanceof Error) return keep(Object.assign(new Error(value.message), { name: value.name }));
  if (value instanceof Map || value instanceof Set) {
    const copy = keep(value instanceof Map ? new Map() : new Set());
    for (const [key, item] of value.entries()) (copy.set ?? copy.add).call(copy, clone(key, copies), clone(item, copies));
    return copy;
  }
  const copy = keep(Array.isArray(value) ? new Array(value.length) : {});
  for (const [key, item] of Object.entries(value)) {
    Object.defineProperty(copy, key, { value: clone(item, copies), writable: true, enumerable: true, configurable: true });
  }
  return copy;
}

/** @param {Engine} engine */
export default function (engine) {
  class TextEncoder {
    encoding = 'utf-8';

    encode(text = '') {
      return engine.encode(String(text));
    }
  }

  class TextDecoder {
    encoding = 'utf-8';
    /** @type {Uint8Array} */
    #held = new Uint8Array();
    #hasBegun = false;

    constructor(label = 'utf-8', { fatal = false, ignoreBOM = false } = {}) {
      if (!/^utf-?8$/i.test(label)) throw new RangeError(`TextDecoder supports only UTF-8, not ${label}`);
      this.fatal = Boolean(fatal);
      this.ignoreBOM = ignoreBOM;
    }

    decode(data = new Uint8Array(), { stream = false } = {}) {
      const more = bytesOf(data);
      const bytes = this.#held.length > 0 ? joined(this.#held, more) : more;
      const end = bytes.length - (stream ? unfinished(bytes) : 0);
      this.#held = bytes.slice(end);
      const text = end > 0 ? engine.decode(bytes.subarray(0, end), this.fatal) : '';
      const keepsMark = this.ignoreBOM || this.#hasBegun;
      this.#hasBegun = stream && (this.#hasBegun || text !== '');
      return keepsMark || text[0] !== '\ufeff' ? text : text.slice(1);
    }
  }

  const crypto = {
    /** @type {Fn} */
    getRandomValues(array) {
      if (array.byteLength > 65_536) throw new DOMException('at most 65,536 bytes can be filled', 'QuotaExceededError');
      bytesOf(array).set(engine.random(array.byteLength));
      return array;
    },
    randomUUID() {
      const bytes = engine.random(16);
      bytes[6] = (bytes[6] & 0x0f) | 0x40;
      bytes[8] = (bytes[8] & 0x3f) | 0x80;
      return bytes.toHex().replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
    },
    subtle: {
      /** @type {AsyncFn} */
      async digest(algorithm, data) {
        const name = String(algorithm?.name ?? algorithm).toUpperCase();
        const digest = engine.digest(name, bytesOf(data));
        if (!digest) throw new DOMException(`${name} is not supported; use SHA-1, SHA-256, SHA-384 or SHA-512`, 'NotSupportedError');
        return digest.buffer;
      },
    },
  };

  return { TextEncoder, TextDecoder, crypto, structuredClone: (/** @type {unknown} */ value) => engine.clonePlain(value) ?? clone(value, new Map()) };
}
