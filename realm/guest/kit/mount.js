// `$.ui.mount`: a drawing that a test can search and act on.

/** The members that drive a Client's module, which modrail does not run. */
const CLIENT_ONLY = ['key', 'pointer', 'post', 'advance', 'setBeneath', 'resize', 'setWindowFocused', 'setMotionReduced'];

/** @type {(node: Guest) => string} */
function textOf(node) {
  if (typeof node === 'string') return node;
  const { type, props = {}, children = [] } = node;
  const inside = children.map(textOf).join('');
  if (type === 'Link') return inside ? props.href + inside : (props.label ?? props.href);
  if (type === 'Progress') return `${props.label} ${props.valueText ?? (props.value === undefined ? 'Running…' : `${Math.round((100 * props.value) / (props.max ?? 1))}%`)}`;
  /** @type {Record<string, string>} */
  const shown = { Button: props.label, Code: props.source, Markdown: props.text, Input: props.value, Svg: props.alt, Image: props.alt };
  return shown[type] ?? inside;
}

/** @type {(node: Guest) => Guest[]} Outermost first. */
const elementsOf = (node) => (typeof node === 'string' ? [] : [node, ...(node.children ?? []).flatMap(elementsOf)]);

/** @type {(node: Guest, query: Guest) => boolean} */
const isMatch = (node, { type, key, text }) =>
  (type === undefined || node.type === type) &&
  (key === undefined || node.props?.key === key) &&
  (text === undefined || (typeof text === 'string' ? textOf(node).includes(text) : textOf(node).search(text) >= 0));

/** @type {Fn} */
const found = (node) => ({ type: node.type, key: node.props?.key, props: node.props ?? {}, text: textOf(node), children: node.children ?? [] });

/** @type {Record<string, { types: string[], fieldsOf: Fn }>} Each act, what takes it, and what it adds to its event. */
const ACTS = {
  press: { types: ['Button', 'Markdown'], fieldsOf: ({ link }) => (link ? { link } : {}) },
  input: { types: ['Input'], fieldsOf: ({ text, kind = 'submit' }) => ({ kind, value: text }) },
  select: { types: ['Select'], fieldsOf: ({ value }, { options }) => options.some((/** @type {Guest} */ option) => option.value === value) && { value } },
};

/**
 * The drawings of one test.
 * @param {Engine} engine
 * @param {Fn} raise
 * @param {Fn} catchUp
 */
function screenOf(engine, raise, catchUp) {
  /** @type {Set<Fn>} What draws each mounted drawing again. */
  const mounted = new Set();
  /** @type {Map<string, { site: Guest, tree: Guest }>} The last tree of each site, mounted or not. */
  const trees = new Map();

  /** @type {AsyncFn} */
  async function render(e) {
    const site = { component: e.component, requestId: e.requestId, surface: e.surface };
    const tree = await raise('ui.render', e);
    trees.set(JSON.stringify(site), { site, tree });
    return tree;
  }

  /** @type {AsyncFn} */
  async function act(name, target, preferred) {
    const { types, fieldsOf } = ACTS[name];
    const isAt = (/** @type {Guest} */ site) => Object.keys(site).every((key) => (target[key] ?? site[key]) === site[key]);
    const isMeant = (/** @type {Guest} */ { type, press, props }) =>
      types.includes(type) && press && props?.key === target.key && (target.plugin ?? press.plugin) === press.plugin;
    const sites = [...trees.values()].filter(({ site }) => isAt(site));
    const places = sites.flatMap(({ site, tree }) => elementsOf(tree).filter(isMeant).map((node) => ({ site, node })));
    if (places.length === 0) throw new Error(`no ${types[0]} with the key ${JSON.stringify(target.key)} is drawn`);
    if (places.some(({ site }) => site !== places[0].site)) throw new Error(`several drawings have ${target.key}; name the requestId or the surface`);
    const { site, node } = places.find((place) => place.node.press.plugin === preferred) ?? places[0];
    const fields = fieldsOf(target, node.props);
    if (!fields) return undefined;
    return raise(`ui.${name}`, { plugin: node.press.plugin, element: target.key, ...site, ...fields }).finally(catchUp);
  }

  /** @type {AsyncFn} */
  async function mount({ plugin, props, ...target }) {
    const { surface, component, requestId = `mount-${trees.size + 1}` } = target;
    /** @type {Promise<Guest>} */
    let latest;

    async function renderChecked() {
      const tree = await render({ ...target, requestId, props });
      const fault = engine.checkTree(tree, surface);
      if (fault) throw new Error(`the tree that was drawn cannot be shown: ${fault}`);
      return tree;
    }

    const draw = () => (latest = renderChecked()).catch(() => {});

    async function drawn() {
      if (!mounted.has(draw)) throw new Error('this drawing has been unmounted');
      await catchUp();
      return latest;
    }

    /** @type {AsyncFn} */
    const findAll = async (query = {}) => elementsOf(await drawn()).filter((node) => isMatch(node, query)).map(found);

    await catchUp();
    mounted.add(draw);
    await draw();
    await drawn().catch((error) => (mounted.delete(draw), Promise.reject(error)));
    /** @type {Table} */
    const members = {
      drawn,
      findAll,
      find: async (query) => (await findAll(query))[0],
      keepsBeneath: async () => elementsOf(await drawn()).some((node) => node.type === 'engine'),
      async unmount() {
        mounted.delete(draw);
        trees.set(JSON.stringify({ component, requestId, surface }), { site: {}, tree: '' });
      },
      async redraw(changed = props) {
        props = changed;
        await draw();
        await drawn();
      },
    };
    for (const name of Object.keys(ACTS)) members[name] = (given) => drawn().then(() => act(name, { ...given, surface, component, requestId }, plugin));
    for (const name of CLIENT_ONLY) members[name] = () => Promise.reject(new Error(`${name} needs a Client, whose modules modrail does not run`));
    return { ...members, surface };
  }

  /** @type {Table} The methods of a test's `$.ui` that are more than their event. */
  const methods = { mount, render: (e) => render(e).finally(catchUp) };
  for (const name of Object.keys(ACTS)) methods[name] = (target) => act(name, target);
  return { mounted, methods };
}

/** @param {Engine} engine */
export default (engine) => ({ screenOf: screenOf.bind(undefined, engine) });
