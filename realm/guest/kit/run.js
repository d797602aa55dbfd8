// `claude-code/testing`: declaring tests, and the `$` with which a test plays the engine.

const DEFAULT_TIMEOUT_MS = 5000;
/** A drawing that keeps invalidating itself is left as it is after this many rounds. */
const MOST_REDRAWS = 20;

/** @typedef {{ name: string, options: Guest, body: Fn }} Test */

/**
 * An inline plugin is the text of its `register`, so it closes over nothing.
 * @type {Fn}
 */
function inline({ name, tier, register }) {
  const text = String(register);
  const isMethod = /^(async\s+)?register\s*\(/.test(text);
  return { name, tier, source: isMethod ? `export const { register } = { ${text} };` : `export const register = ${text};` };
}

/** @param {Engine} engine */
export default function (engine) {
  /** @type {Test[]} */
  const tests = [];
  /** @type {string[]} */
  const groups = [];
  let tier = 'user';
  const sessionId = engine.part('web', engine).crypto.randomUUID();
  /** @type {{ catchUp: Fn } | undefined} */
  let current;

  /** @type {Fn} */
  const raise = (event, input) => engine.part('api', engine).raise(undefined, event, () => input, 'raw');
  /** @type {Fn} */
  const resolve = (e) => engine.part('elements', engine).resolve(e);

  /** @type {(member: (noun: string, method: string) => Fn) => Guest} */
  const apiOf = (member) => {
    const nounOf = (/** @type {string} */ noun) => new Proxy({}, { get: (_, method) => (method === 'then' ? undefined : member(noun, String(method))) });
    return new Proxy({}, { get: (_, noun) => (typeof noun === 'symbol' || noun === 'then' ? undefined : nounOf(noun)) });
  };

  const apiOfHooks = apiOf((noun, method) => {
    if (noun === 'ui' && method === 'resolve') return resolve;
    return () => Promise.reject(new Error(`a test's hook cannot call $.${noun}.${method}`));
  });

  /** The stages of a tool call, which come between the plugins and the test's own hooks. */
  function addHost() {
    /** @type {Map<string, Fn>} */
    const running = new Map();
    /** @type {Fn} */
    const failed = (reason) => ({ ref: 1, result: `Error: ${reason}`, text: reason, isError: true });
    /** @type {AsyncFn} */
    const stages = async (_$, e, next) => {
      running.set(e.tool_use_id, next);
      try {
        const { deny, updatedInput } = await raise('classic.PreToolUse', e);
        if (deny !== undefined) return failed(deny);
        const { tool, tool_use_id, agentId, ...input } = e;
        const host = { tool, tool_use_id, ...(agentId && { agentId }) };
        const { decision, reason } = await raise('tool.check', { ...host, input: updatedInput ?? input });
        return decision === 'allow' ? await raise('tool.run', { ...(updatedInput ?? input), ...host }) : failed(reason ?? 'the call was not allowed');
      } finally {
        running.delete(e.tool_use_id);
      }
    };
    /** @type {(event: string, answer: Fn) => void} */
    const endInCall = (event, answer) =>
      engine.addChainEnd(event, (_$, e) => {
        if (!running.has(e.tool_use_id)) throw new Error(`no hook answered ${event}`);
        return answer(e);
      });
    engine.part('optional', engine).on('tool.call', {}, stages);
    engine.addChainEnd('classic.PreToolUse', () => ({}));
    endInCall('tool.check', () => ({ decision: 'allow' }));
    endInCall('tool.run', (e) => running.get(e.tool_use_id)?.(e));
    engine.addChainEnd('session.append', (_$, { message, uuid }) => ({ message, uuid }));
  }

  /** @param {Test} test */
  async function run({ options, body }) {
    /** @type {Promise<void> | undefined} */
    let loaded;
    /** @type {number | undefined} */
    let invalidationsSeen;
    const screen = engine.part('kit/mount', engine).screenOf(raise, () => catchUp());
    const load = () => (loaded ??= engine.order('load', { tier, options: options.options ?? {}, plugins: (options.plugins ?? []).map(inline) }));

    /** Waits until the Mods are idle, and draws again what they have invalidated. */
    async function catchUp(/** @type {'idle' | 'settle'} */ verb = 'idle') {
      for (let round = 0; round < MOST_REDRAWS; round++) {
        const { invalidations } = await engine.order(verb);
        const isStale = invalidations !== invalidationsSeen && screen.mounted.size > 0;
        invalidationsSeen = invalidations;
        if (!isStale) return;
        await Promise.all([...screen.mounted].map((draw) => draw()));
      }
    }

    /** @type {(...args: Guest[]) => AsyncGenerator} */
    async function* stream(event, input) {
      await load();
      return yield* engine.part('streams', engine).open(raise(event, input));
    }

    const $ = apiOf((noun, method) => (input = {}) => {
      const event = `${noun}.${method}`;
      if (event === 'ui.resolve') return resolve(input);
      if (engine.facts.streams.includes(event)) return stream(event, input);
      if (noun === 'ui' && Object.hasOwn(screen.methods, method)) return load().then(() => screen.methods[method](input));
      if (!(method in engine.methods(noun))) return Promise.reject(new Error(`there is no event ${event}`));
      const isToolCall = ['tool.call', 'tool.run', 'classic.PreToolUse'].includes(event);
      const envelope = noun === 'classic' && { hook_event_name: method, session_id: sessionId, transcript_path: '', cwd: engine.facts.cwd };
      const whole = { ...(isToolCall ? { tool_use_id: `toolu_${engine.random(12).toHex()}` } : envelope), ...input };
      const answer = load().then(() => raise(event, whole).finally(() => catchUp()));
      // A description that says nothing of deferral leaves it as it was.
      return event === 'tool.describe' && input.isDeferred ? answer.then((/** @type {Guest} */ given) => ({ isDeferred: true, ...given })) : answer;
    });

    /** @type {Fn} */
    const withoutApi = (hook) => (typeof hook === 'function' ? /** @type {Fn} */ ((_$, e, next) => hook(apiOfHooks, e, next)) : hook);
    /** @type {Fn} */
    function on(event, ...rest) {
      if (loaded) throw new Error(`on('${event}') comes too late; a test adds its hooks before its first call on $`);
      const registration = engine.part('optional', engine).on(event, ...rest.slice(0, -1), withoutApi(rest.at(-1)));
      return { catch: (/** @type {unknown} */ handler) => registration.catch(withoutApi(handler)) };
    }

    current = { catchUp };
    engine.part('elements', engine).forget();
    addHost();
    await body($, on);
  }

  /** @type {Fn} */
  const describeFailure = (error) =>
    error instanceof Error ? `${error.name}: ${error.message}\n${error.stack ?? ''}`.replace(/^ +at .*\(native\)\n/gm, '').trimEnd() : `it threw ${engine.part('show', engine).show(error)}`;

  /** @type {Table} */
  const declarations = {
    describe(name, body) {
      groups.push(name);
      try {
        body();
      } finally {
        groups.pop();
      }
    },
    test(name, ...rest) {
      if (current) throw new Error('a test cannot be declared inside another');
      tests.push({ name: [...groups, name].join(' > '), options: rest.length > 1 ? rest[0] : {}, body: rest.at(-1) });
    },
    tier(name) {
      if (!['prepend', 'user', 'append', 'builtin'].includes(name)) throw new Error(`${name} is not a tier`);
      tier = name;
    },
  };

  return {
    exports: { ...declarations, expect: engine.part('kit/expect', engine), mock: engine.part('kit/mock', engine) },
    settle: () => current?.catchUp('settle'),
    list: () => tests.map(({ name, options }) => ({ name, timeoutMs: options.timeoutMs ?? DEFAULT_TIMEOUT_MS })),
    start(/** @type {number} */ at) {
      run(tests[at]).then(() => undefined, describeFailure).then((failure) => engine.order('end', failure));
    },
  };
}
