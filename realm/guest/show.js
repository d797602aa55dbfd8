// Any value as text for a person.

const MOST_LEVELS = 12;
const MOST_ITEMS = 500;

/**
 * @param {Guest} value
 * @param {boolean} [isTall] Whether each item gets a line, with keys in order, as a diff needs.
 * @param {unknown[]} [above]
 * @returns {string}
 */
function show(value, isTall = false, above = []) {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function') return `[function ${value.name}]`;
  if (typeof value !== 'object' || value === null) return Object.is(value, -0) ? '-0' : String(value);
  if (value instanceof Error || value instanceof RegExp) return String(value);
  if (value instanceof Date) return `Date(${value.toJSON()})`;
  if (typeof value.asymmetricMatch === 'function') return String(value);
  if (above.includes(value)) return '[circular]';
  if (above.length >= MOST_LEVELS) return '…';
  const inner = (/** @type {unknown} */ item) => show(item, isTall, [...above, value]);
  const isList = Symbol.iterator in value && !('next' in value);
  const keys = isList ? [] : Object.keys(value);
  const items = isList
    ? Iterator.from(value).take(MOST_ITEMS).map(inner).toArray()
    : (isTall ? keys.sort() : keys).slice(0, MOST_ITEMS).map((key) => `${key}: ${inner(value[key])}`);
  const name = value.constructor?.name;
  const prefix = !name || name === 'Object' || name === 'Array' ? '' : `${name} `;
  const [open, close] = isList ? '[]' : '{}';
  if (!isTall || items.length === 0) return `${prefix}${open}${items.join(', ')}${close}`;
  return `${prefix}${open}${items.map((item) => `\n${item},`.replaceAll('\n', '\n  ')).join('')}\n${close}`;
}

export default () => ({ show });
