// How the arguments of each method of `$` become its event.

/**
 * Leaves out the fields that are `undefined`.
 * @param {Record<string, unknown>} fields
 * @returns {Guest}
 */
const given = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));

/** Hooks also get written bytes as text, which can take three times the room. Longer Base64 goes without. */
const LONGEST_DECODED = 1_500_000;

/** @type {(blocks: Guest[]) => string} */
const joinedText = (blocks) => blocks.map((block) => block.text ?? (typeof block.content === 'string' ? block.content : joinedText(block.content ?? []))).join('');

/**
 * A request's prompt and system text as strings, with the blocks or messages that they came as.
 * @type {Fn}
 */
function withPlainTexts({ prompt, system, ...request }) {
  const promptKey = Array.isArray(prompt) && prompt.some((item) => item.role) ? 'promptMessages' : 'promptBlocks';
  return given({
    ...request,
    ...(Array.isArray(prompt) ? { prompt: joinedText(prompt), [promptKey]: prompt } : { prompt }),
    ...(Array.isArray(system) ? { system: joinedText(system), systemBlocks: system } : { system }),
  });
}

/** @param {unknown} value */
function asJson(value) {
  const text = JSON.stringify(value);
  if (text === undefined) throw new TypeError('its value must be JSON data');
  return JSON.parse(text);
}

/** @param {Guest} argv */
function checkArgv(argv) {
  if (!Array.isArray(argv) || !argv[0]) throw new TypeError('argv must be a list that starts with a program');
  return argv;
}

/** @param {Guest} ms */
function waitOf(ms) {
  if (!(ms >= 0)) throw new RangeError('ms must be a number that is not negative');
  return { ms };
}

/** @param {Engine} engine */
function eventsOf(engine) {
  const { name, tier, cwd } = engine.facts;
  const hex = (/** @type {number} */ bytes) => engine.random(bytes).toHex();

  /** @param {unknown} path */
  function absolute(path) {
    if (typeof path !== 'string' || path === '') throw new TypeError('a path must be a string that is not empty');
    const steps = [];
    for (const step of (path.startsWith('/') ? path : `${cwd}/${path}`).split('/')) {
      if (step === '..') steps.pop();
      else if (step !== '' && step !== '.') steps.push(step);
    }
    return `/${steps.join('/')}`;
  }

  /** @type {Fn} */
  const contentOf = (data) =>
    typeof data?.base64 === 'string'
      ? { text: data.base64.length > LONGEST_DECODED ? '' : engine.decode(Uint8Array.fromBase64(data.base64), false), base64: data.base64 }
      : { text: data };

  /** @type {Fn} */
  const between = (from, to) => ({ from: absolute(from), to: absolute(to) });

  /** @type {Table} */
  const events = {
    'agent.spawn': ({ subagentType, ...rest }) =>
      given({ tool: 'Agent', description: rest.prompt, run_in_background: true, subagent_type: subagentType, ...rest }),
    'audio.play': (clip, options) => given({ clip, shouldLoop: options?.shouldLoop ?? false, gain: options?.gain }),
    'audio.speak': (text, options) => given({ text, ...options, signal: undefined }),
    'clock.sleep': waitOf,
    'command.run': (input) => ({ presentation: { isFullscreen: false, columns: 80 }, ...input, args: input.args ?? '' }),
    'env.get': (name) => ({ name }),
    'env.set': (name, value) => given({ name, value }),
    'fs.copy': between,
    'fs.exists': (path) => ({ path: absolute(path) }),
    'fs.list': (path = '.') => ({ path: absolute(path) }),
    'fs.read': (path, options) =>
      given({ path: absolute(path), as: options?.as ?? 'text', offset: options?.offset, length: options?.length }),
    'fs.remove': (path, options) => given({ path: absolute(path), ifVersion: options?.ifVersion }),
    'fs.rename': between,
    'fs.stat': (path, options) => ({ path: absolute(path), resolve: options?.resolve ?? false }),
    'fs.write': (path, data, options) => given({ path: absolute(path), ...contentOf(data), ifVersion: options?.ifVersion }),
    'http.fetch': (url, init) => given({ url: String(url), init: init && given({ ...init, signal: undefined }) }),
    'fs.ancestors': (request) => given({ ...request, of: request.of && absolute(request.of), below: request.below && absolute(request.below) }),
    'mcp.call': (server, tool, args = {}, options = {}) => given({ server, tool, args, asApp: options.asApp }),
    'mcp.connect': (server) => ({ server, provider: { plugin: name, tier } }),
    'model.classify': (text, labels, options) => given({ text, labels, options }),
    'model.complete': withPlainTexts,
    'process.run': (argv, init) => given({ argv: checkArgv(argv), init: init && given({ ...init, signal: undefined }) }),
    'process.spawn': (request) => ({ ...request, argv: checkArgv(request.argv) }),
    'prompt.fill': (input) => ({ ...input, mode: input.mode ?? 'replace' }),
    'prompt.submit': ({ asUser, ...input }) => ({ wait: false, ...input, origin: { asUser } }),
    'session.append': ({ message, ...input }) => ({
      ...input,
      message: { ...(message.type === 'system' ? { name: 'informational' } : { role: message.type, isMeta: true }), ...message },
      door: 'note',
      uuid: engine.part('web', engine).crypto.randomUUID(),
    }),
    'session.redact': (text) => ({ text }),
    'state.get': ({ plugin, key, id }) => given({ plugin, key, id }),
    'state.set': ({ plugin, key, id }, value, options) => given({ plugin, key, id, value: asJson(value), ...options }),
    'store.delete': (key, options) => given({ key, ifVersion: options?.ifVersion }),
    'store.set': (key, value, options) => given({ key, value: asJson(value), ifVersion: options?.ifVersion }),
    'tool.call': (input) => ({ ...input, tool_use_id: `toolu_${hex(12)}` }),
    'tool.register': (spec) => ({ ...spec, inputSchema: spec.inputSchema ?? { type: 'object' } }),
    'ui.cancelNotify': (key) => ({ key }),
    'ui.close': (pane) => ({ ...pane, origin: { kind: 'plugin' } }),
    'ui.focus': (input) => ({ component: 'Pane', plugin: name, ...input }),
    'ui.invalidate': (event, loop) => given({ event, agentId: loop?.agentId }),
    'ui.notice': (id, text) => ({ tool_use_id: id, text }),
    'ui.notify': (text, options) => ({ text, ...options, title: options?.title ?? name }),
    'ui.status': (text) => ({ text }),
    'ui.toast': (text, options) => (text === undefined ? { ...options, text: '', isRemoval: true } : { text, ...options }),
  };
  return events;
}

/** @param {Engine} engine */
export default function (engine) {
  const events = eventsOf(engine);

  /** @type {Fn} */
  const raise = ($, event, makeInput, manner) => engine.part('api', engine).raise($, event, makeInput, manner);

  /** @type {Fn} */
  const call = ($, event, ...args) => raise($, event, () => (events[event] ? events[event](...args) : args[0]));

  /** @type {Fn} Withdraws the call that has just been made, when the signal aborts. */
  function withdrawnOn(signal, promise) {
    if (!signal) return promise;
    const serial = engine.serialOf(promise);
    const abort = () => engine.withdraw(serial, signal.reason ?? new Error('aborted'));
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    return promise.finally(() => signal.removeEventListener('abort', abort));
  }

  /**
   * A method whose argument at this position may have a `signal`.
   * @param {string} event
   * @param {number} position
   * @returns {Fn}
   */
  const abortable = (event, position) => ($, ...args) => withdrawnOn(args[position]?.signal, call($, event, ...args));


  /**
   * @param {string} event
   * @param {boolean} repeats
   * @returns {Fn}
   */
  const timer = (event, repeats) => ($, ms, callback) => {
    /** @type {number | undefined} */
    let serial;
    const wait = () => {
      const due = raise($, event, () => waitOf(ms), 'detached');
      serial = engine.serialOf(due);
      due.then(ring, () => {});
    };
    const ring = () => {
      if (repeats) wait();
      engine.part('timers', engine).callBack(`$.${event}`, callback);
    };
    wait();
    return { cancel: () => engine.withdraw(serial) };
  };

  /** @type {(noun: string) => Fn} */
  const registration = (noun) => async ($, spec) => {
    const dispose = () => call($, `${noun}.dispose`, { name: spec.name });
    return Object.defineProperty({ ...(await call($, `${noun}.register`, spec)) }, 'dispose', { value: dispose });
  };

  /**
   * A request to the model whose signal has aborted resolves, and does not reject.
   * @type {(event: string) => Fn}
   */
  const modelRequest = (event) => ($, request, options) =>
    abortable(event, 1)($, request, options).catch((/** @type {unknown} */ error) => {
      if (!options?.signal?.aborted) throw error;
      const usage = { input_tokens: 0, output_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };
      return { isAnswered: false, reason: 'aborted', usage };
    });

  /** @type {Fn} Hooks hear an `http.fetch`, which the host answers once the headers have come. */
  function streamResponse($, url, init, options) {
    const { open, ofAnswer } = engine.part('streams', engine);
    const signal = options?.signal ?? init?.signal;
    const request = () => ({ ...events['http.fetch'](url, init), isStreaming: true });
    const answered = withdrawnOn(signal, raise($, 'http.fetch', request));
    return ofAnswer(answered, ({ token }) => {
      if (token === undefined) return undefined;
      const body = raise($, 'http.body', () => given({ token, as: options?.as }));
      const pieces = open(body);
      withdrawnOn(signal, body).catch(() => {});
      return pieces;
    });
  }

  /** @type {Table} The methods that do more than raise their event. Each takes `$` first. */
  const special = {
    'agent.call': abortable('agent.call', 1),
    'agent.register': registration('agent'),
    async 'agent.spawn'($, input) {
      if (!engine.facts.hasHost) return call($, 'agent.spawn', input);
      // In a session, a guard must find the fields that it finds when the model starts a subagent.
      const parentModel = await call($, 'session.model', {}).catch(() => '');
      const fields = { provider: { plugin: 'engine', tier: 'core' }, parentModel, background: true, fork: false };
      const tool_use_id = `toolu_${engine.random(12).toHex()}`;
      return raise($, 'agent.spawn', () => ({ description: input.prompt, subagentType: 'general-purpose', ...given(input), ...fields, tool_use_id }));
    },
    'audio.play': abortable('audio.play', 1),
    'clock.after': timer('clock.after', false),
    'clock.every': timer('clock.every', true),
    'clock.sleep': abortable('clock.sleep', 1),
    'command.register': registration('command'),
    async 'config.set'($, input) {
      if (!engine.facts.hasHost) return call($, 'config.set', input);
      const rows = await call($, 'config.list', {}).catch(() => []);
      const { value: previous, provider } = rows.find((/** @type {Guest} */ row) => row.key === input?.key) ?? {};
      return call($, 'config.set', given({ ...input, previous, provider, origin: { kind: 'plugin', name: engine.facts.name } }));
    },
    'http.fetch': abortable('http.fetch', 1),
    'http.stream': streamResponse,
    'model.complete': modelRequest('model.complete'),
    'model.fork': modelRequest('model.fork'),
    'model.stream': (...args) => engine.part('streams', engine).ofAnswer(special['model.complete'](...args)),
    'process.run': abortable('process.run', 1),
    'prompt.fill': async ($, input) => ({ text: '', cursor: 0, ...(await call($, 'prompt.fill', input)) }),
    'session.waitUntil': ($, work, options) => {
      Promise.resolve(work).catch(() => {});
      raise($, 'session.waitUntil', () => given({ label: options?.label }), 'detached').catch(() => {});
    },
    async 'settings.read'($, { key, ...input } = {}) {
      const settings = await call($, 'settings.read', input);
      return key === undefined ? settings : settings?.[key];
    },
    async 'store.get'($, key, options) {
      if (!options?.isVersioned) return call($, 'store.get', { key });
      const { deny, value, version } = await raise($, 'store.get', () => ({ key, isVersioned: true }), 'raw');
      if (deny !== undefined) throw new Error(`$.store.get was denied: ${deny}`);
      return { value, version };
    },
    'tool.register': registration('tool'),
    async 'ui.ask'($, question, choices = {}) {
      const { options = ['Yes', 'No'], header = 'Plugin', multiSelect = false } = Array.isArray(choices) ? { options: choices } : choices;
      const labelled = options.map((/** @type {string} */ label) => ({ label, description: '' }));
      const questions = [{ question, header, options: labelled, multiSelect }];
      const { deny, text, result } = await call($, 'tool.call', { tool: 'AskUserQuestion', questions });
      const answer = result?.answers?.[question];
      if (typeof answer !== 'string') throw new Error(`$.ui.ask got no answer: ${deny ?? text ?? 'it was dismissed'}`);
      return answer;
    },
    'ui.resolve': ($, e) => engine.part('elements', engine).resolve(e),
    'wasm.compile': () => Promise.reject(new Error('$.wasm.compile is not supported, since modrail runs no WebAssembly')),
  };
  return { events, special };
}
