// Element constructors and JSX. An element is plain data, and its handlers stay in this realm.

/** The handlers of this many elements are kept. Those that were drawn longest ago go first. */
const MOST_HANDLERS = 16_384;
/** They also go once this part of the heap is in use, since each can keep any amount alive. */
const CROWDED_HEAP = 0.5;
/** The handlers of the latest drawings stay even then, since those are still being shown. */
const KEPT_DRAWINGS = 8;
const HANDLER_NAMES = ['onPress', 'onLinkPress', 'onInput', 'onSubmit', 'onSelect'];
const KEYLESS = ['Text', 'Link', 'Code', 'Svg', 'Progress', 'Shader'];

/** @type {(child: unknown, flat?: Guest[]) => Guest[]} */
function flatten(child, flat = []) {
  if (Array.isArray(child)) for (const inner of child) flatten(inner, flat);
  else if (typeof child === 'number' || typeof child === 'bigint') flat.push(String(child));
  else if (child !== undefined && child !== null && typeof child !== 'boolean') flat.push(child);
  return flat;
}

/** @type {(node: Guest) => string} */
const textOf = (node) => (typeof node === 'string' ? node : (node.children ?? []).map(textOf).join(''));

/** @type {(e: Guest) => string} */
const siteOf = (e) => `${e.surface}\n${e.component}\n${e.requestId}`;

/** @param {Engine} engine */
export default function (engine) {
  /** @type {Map<string, { handlers: Table, drawing: number }>} By site and key, and by key alone for a constructor from another site. */
  const drawn = new Map();
  let lastHandle = 0;
  let lastDrawing = 0;

  function dropOldHandlers() {
    for (const [name, { drawing }] of drawn) {
      const isInTheWay = drawing < lastDrawing - KEPT_DRAWINGS && engine.heapShare() > CROWDED_HEAP;
      if (drawn.size <= 2 * MOST_HANDLERS && !isInTheWay) return;
      drawn.delete(name);
    }
  }

  /** @type {(e: Guest) => Table} */
  function handlersFor(e) {
    const handlers = (drawn.get(`${siteOf(e)}\n${e.element}`) ?? drawn.get(e.element))?.handlers;
    if (!handlers) throw new Error(`${engine.facts.name} has drawn no element with the key ${e.element}`);
    return handlers;
  }

  function serveActs() {
    engine.addChainEnd('ui.press', async (_$, e) => {
      const { onPress, onLinkPress } = handlersFor(e);
      await (onLinkPress ? onLinkPress(e.link, e) : onPress?.(e));
      return { element: e.element };
    });
    engine.addChainEnd('ui.input', async (_$, e) => {
      await handlersFor(e)[e.kind === 'change' ? 'onInput' : 'onSubmit']?.(e.value, e);
      return { element: e.element, value: e.value };
    });
    engine.addChainEnd('ui.select', async (_$, e) => {
      await handlersFor(e).onSelect?.(e.value, e);
      return { element: e.element, value: e.value };
    });
  }

  let isServing = false;

  /**
   * The handlers take effect as the element leaves the realm, so one that is never drawn has none.
   * @param {string[]} names
   * @param {Table} handlers
   */
  function pressOf(names, handlers) {
    const press = { plugin: engine.facts.name, handle: ++lastHandle };
    function toJSON() {
      if (!isServing) serveActs();
      isServing = true;
      for (const name of names) {
        drawn.delete(name);
        drawn.set(name, { handlers, drawing: lastDrawing });
      }
      dropOldHandlers();
      return { ...press };
    }
    return Object.defineProperty(press, 'toJSON', { value: toJSON });
  }

  /**
   * @param {string} type
   * @param {string} site
   * @param {Guest} [given]
   */
  function element(type, site, { children: nested, hover, ...given } = {}) {
    let children = flatten(nested);
    if (type === 'Button') {
      given.label ??= children.map(textOf).join('');
      given.key ??= given.label;
      if (children.length === 1 && typeof children[0] === 'string') children = [];
    }
    given.key = KEYLESS.includes(type) ? undefined : given.key?.toString();
    /** @type {Record<string, Guest>} */
    const made = { type };
    let hasHandler = false;
    for (const name of Object.keys(given)) {
      if (given[name] === undefined || given[name] === null) continue;
      if (HANDLER_NAMES.includes(name)) hasHandler = true;
      else (made.props ??= {})[name] = given[name];
    }
    if (hasHandler) made.press = pressOf([`${site}\n${given.key}`, String(given.key)], given);
    if (hover !== undefined) made.hover = hover;
    if (children.length > 0) made.children = children;
    return made;
  }

  /** @type {Fn} */
  const h = (type, props, ...children) => {
    const all = children.length > 0 ? { ...props, children: children.length > 1 ? children : children[0] } : { ...props };
    if (typeof type === 'function') return type(all);
    if (typeof type === 'string') return element(type, '', all);
    throw new TypeError(`a tag must be an element from $.ui.resolve(e) or a function, not ${type}`);
  };

  /** @type {Fn} */
  const Fragment = ({ children }) => element('Box', '', { flexDirection: 'column', children });

  /** @type {Fn} */
  function resolve(e) {
    if (typeof e?.surface !== 'string') throw new TypeError('$.ui.resolve needs the event that is being drawn');
    const site = siteOf(e);
    lastDrawing++;
    /** @type {(entry: [string, boolean]) => [string, Fn]} */
    const constructor = ([type, isThere]) => [type, (props) => (isThere ? element(type, site, props) : { type: 'Box', children: [] })];
    return Object.fromEntries(Object.entries(engine.elements(e.surface)).map(constructor));
  }

  /** A test's realm outlives its hooks. */
  function forget() {
    isServing = false;
    drawn.clear();
  }

  return { h, Fragment, resolve, forget };
}
