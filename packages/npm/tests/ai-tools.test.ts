import assert from 'node:assert/strict';
import { AsyncLocalStorage } from 'node:async_hooks';
import { test } from 'node:test';
import { isStepCount, tool } from 'ai';
import { withMods } from 'modrail/ai';
import { z } from 'zod';
import { deferred, fakeShell, Log, mod, requestsTo, resultsFor, run, scripted, WAYS } from './support.js';

const prompt = 'Go.';
const inputSchema = z.object({});
const passes = mod('passes', `on('tool.call', ($, e, next) => next(e))`);
const redacts = mod(
  'redacts',
  `on('tool.call', async ($, e, next) => {
    const answer = await next(e);
    const json = JSON.stringify(answer.result ?? null);
    return json.includes('hunter2') ? { ...answer, result: JSON.parse(json.replaceAll('hunter2', '***')) } : answer;
  })`,
);
const guards = mod(
  'guards',
  `on('tool.call', { tool: 'Bash' }, ($, e, next) => {
    if (e.command === 'rm') return { deny: 'no removing' };
    return next({ ...e, command: { ls: 'ls -a', odd: 7 }[e.command] ?? e.command });
  })`,
);

for (const way of WAYS) {
  test(`${way}: calls are guarded, rewritten, validated and redacted`, async () => {
    const { ran, tools, standard } = fakeShell();
    await using adapter = await withMods({ plugins: [redacts, guards], tools, standard });
    const model = scripted(
      ['rm', 'ls', 'odd', 'echo hunter2'].map((command) => ['bash', { command }]),
      'Done.',
    );
    assert.equal((await run(adapter, way, { model, tools, prompt })).text, 'Done.');
    assert.deepEqual(ran.sort(), ['echo hunter2', 'ls -a']);
    const [denied, rewritten, invalid, redacted] = resultsFor(model);
    assert.deepEqual([denied.type, invalid.type], ['error-text', 'error-text']);
    assert.match(denied.value, /no removing/);
    assert.match(invalid.value, /^A Mod rewrote the input, which is then not valid/);
    assert.deepEqual([rewritten.value, redacted.value], ['ran ls -a', 'ran echo ***']);
  });

  test(`${way}: a Mod's tool is offered and answered, and Mods describe and withhold tools`, async () => {
    const offers = `on('session.start', async ($, e, next) => {
        await $.tool.register({ name: 'add', description: 'Adds one.', inputSchema: { properties: { n: { type: 'number' } } } });
        return next(e);
      });
      on('tool.call', { tool: 'mcp__offers__add' }, ($, e) => ({ result: { output: String(e.n + 1) } }));
      on('tool.describe', { tool: 'Bash' }, ($, e, next) => next({ ...e, description: e.description + ' Take care.' }));
      on('tool.offer', { tool: 'hidden' }, () => ({ isOffered: false }))`;
    const shell = fakeShell();
    const tools = { ...shell.tools, hidden: tool({ inputSchema, execute: () => 'seen' }) };
    await using adapter = await withMods({ plugins: [mod('offers', offers)], tools, standard: shell.standard });
    const model = scripted(
      [
        ['mcp__offers__add', { n: 2 }],
        ['hidden', {}],
      ],
      'Done.',
    );
    await run(adapter, way, { model, tools, prompt });
    const offered = requestsTo(model)[0]?.tools?.map((each) => [each.name, 'description' in each && each.description]);
    assert.deepEqual(offered, [
      ['bash', 'Runs a command. Take care.'],
      ['mcp__offers__add', 'Adds one.'],
    ]);
    assert.deepEqual(
      resultsFor(model).map(({ value }) => value),
      ['3', 'The tool hidden is withheld by a Mod, or from this subagent.'],
    );
  });
}

test('parallel calls overlap, each in the context of the run, and lose no count', async () => {
  const counts = `let count = 0;
    on('tool.call', async ($, e, next) => { const own = ++count; await next(e); return { result: { output: String(own) } } })`;
  const context = new AsyncLocalStorage<string>();
  const contexts: unknown[] = [];
  const allStarted = deferred();
  const execute = () => {
    if (contexts.push(context.getStore()) === 12) allStarted.resolve();
    return allStarted.promise;
  };
  const tools = { meet: tool({ inputSchema, execute }) };
  await using adapter = await withMods({ plugins: [mod('counts', counts)], tools });
  const model = scripted(Array(12).fill(['meet', {}]), 'Done.');
  await context.run('mine', () => run(adapter, 'generateText', { model, tools, prompt }));
  assert.deepEqual(contexts, Array(12).fill('mine'));
  assert.deepEqual(
    resultsFor(model).map(({ value }) => Number(value)),
    contexts.map((_, index) => index + 1),
  );
});

test('runs side by side keep their calls apart, though the ids are the same', async () => {
  const { ran, tools, standard } = fakeShell();
  await using adapter = await withMods({ plugins: [guards], tools, standard });
  const models = ['rm', 'ls', 'pwd'].map((command) => scripted([['bash', { command }]], 'Done.'));
  await Promise.all(models.map((model) => run(adapter, 'generateText', { model, tools, prompt })));
  assert.deepEqual(ran.sort(), ['ls -a', 'pwd']);
  assert.deepEqual(
    models.map((model) => resultsFor(model)[0].type),
    ['error-text', 'text', 'text'],
  );
});

test('an agent that is used as a tool is guarded, and so are its own tools', async () => {
  const shell = fakeShell();
  const innerModel = scripted(
    [
      ['bash', { command: 'rm' }],
      ['bash', { command: 'ls' }],
    ],
    'It is hunter2.',
  );
  const delegate = tool({
    inputSchema,
    execute: async (_, { abortSignal }): Promise<string> => (await inner.generate({ prompt, abortSignal })).text,
  });
  const tools = { ...shell.tools, delegate };
  await using adapter = await withMods({ plugins: [redacts, guards], tools, standard: shell.standard });
  const inner = new adapter.ToolLoopAgent({ model: innerModel, tools: shell.tools });
  const model = scripted([['delegate', {}]], 'Done.');
  await new adapter.ToolLoopAgent({ model, tools: { delegate } }).generate({ prompt });
  assert.deepEqual(shell.ran, ['ls -a']);
  assert.deepEqual(resultsFor(model), [{ type: 'text', value: 'It is ***.' }]);
});

test("an untouched result and error are the tool's own, and results keep their types", async () => {
  const output = { at: new Date(0), names: new Set(['a']) };
  const error = new RangeError('too far');
  const tools = {
    give: tool({ inputSchema, execute: () => output }),
    fail: tool({ inputSchema, execute: (): Promise<string> => Promise.reject(error) }),
    leak: tool({ inputSchema, execute: (): Promise<string> => Promise.reject(new Error('bad key hunter2')) }),
  };
  await using adapter = await withMods({ plugins: [redacts], tools });
  const model = scripted(
    [
      ['give', {}],
      ['fail', {}],
      ['leak', {}],
    ],
    'Done.',
  );
  const result = await adapter.generateText({ model, tools, prompt, stopWhen: isStepCount(2) });
  const given = result.staticToolResults.find((each) => each.toolName === 'give');
  assert.equal(given?.output.at.getTime(), 0);
  assert.equal(given?.output, output);
  assert.equal(result.content.find((part) => part.type === 'tool-error')?.error, error);
  assert.deepEqual(resultsFor(model)[2], { type: 'error-text', value: 'bad key ***' });
});

test("a generator's progress is shown, unless it would slip past a hook", async () => {
  const tools = {
    count: tool({
      inputSchema,
      async *execute() {
        yield 'first hunter2';
        yield 'last hunter2';
      },
    }),
  };
  for (const [plugins, expected] of [
    [[], ['first hunter2', 'last hunter2', 'last hunter2']],
    [[redacts], ['last ***', 'last ***']],
  ] as [string[], string[]][]) {
    await using adapter = await withMods({ plugins, tools });
    const model = scripted([['count', {}]], 'Done.');
    const outputs = [];
    for await (const part of adapter.streamText({ model, tools, prompt, stopWhen: isStepCount(2) }).stream) {
      if (part.type === 'tool-result') outputs.push(part.output);
    }
    assert.deepEqual(outputs, expected);
    assert.equal(resultsFor(model)[0].value, expected.at(-1));
  }
});

test('a plain function that returns a generator is drained', async () => {
  async function* values() {
    yield* ['first', 'last'];
  }
  const tools = { count: tool({ inputSchema, execute: () => values() }) };
  await using adapter = await withMods({ plugins: [passes], tools });
  const model = scripted([['count', {}]], 'Done.');
  await run(adapter, 'generateText', { model, tools, prompt });
  assert.deepEqual(resultsFor(model), [{ type: 'text', value: 'last' }]);
});

test("toModelOutput gets a result of the tool's form, and no other", async () => {
  const replaces = mod(
    'replaces',
    `on('tool.call', async ($, e, next) => {
      if (e.word === 'cached') return { result: { output: 'from the cache' } };
      const answer = await next(e);
      return e.word === 'other' ? { result: { output: { note: 'replaced' } } } : answer;
    })`,
  );
  const tools = {
    look: tool({
      inputSchema: z.object({ word: z.string() }),
      execute: ({ word }) => ({ word, internal: true }),
      toModelOutput: ({ output }) => ({ type: 'text', value: `<${output.word.toLowerCase()}>` }),
    }),
  };
  await using adapter = await withMods({ plugins: [replaces, redacts], tools });
  const model = scripted(
    ['PLAIN', 'hunter2', 'cached', 'other'].map((word) => ['look', { word }]),
    'Done.',
  );
  await run(adapter, 'generateText', { model, tools, prompt });
  const values = resultsFor(model).map(({ value }) => value);
  assert.deepEqual(values, ['<plain>', '<***>', 'from the cache', { note: 'replaced' }]);
});

test("a mapped tool's object is redacted as Claude Code's result would be", async () => {
  const readsStdout = `on('tool.call', { tool: 'Bash' }, async ($, e, next) => {
    const { result } = await next(e);
    return { result: { ...result, stdout: result.stdout.replace('hunter2', '***') } };
  })`;
  const execute = () => ({ stdout: 'key hunter2', stderr: '' });
  const tools = { bash: tool({ inputSchema: z.object({ command: z.string() }), execute }) };
  await using adapter = await withMods({ plugins: [mod('reads', readsStdout)], tools, standard: { bash: 'Bash' } });
  const model = scripted([['bash', { command: 'env' }]], 'Done.');
  await run(adapter, 'generateText', { model, tools, prompt });
  assert.match(JSON.stringify(resultsFor(model)[0].value), /key \*\*\*/);
});

test('arguments are mapped for the Mods, and back for the tool', async () => {
  const tools = { sh: tool({ inputSchema: z.object({ line: z.string() }), execute: ({ line }) => `ran ${line}` }) };
  await using adapter = await withMods({ plugins: [guards], tools, standard: { sh: ['Bash', { line: 'command' }] } });
  const model = scripted([['sh', { line: 'ls' }]], 'Done.');
  await run(adapter, 'generateText', { model, tools, prompt });
  assert.deepEqual(resultsFor(model), [{ type: 'text', value: 'ran ls -a' }]);
  await assert.rejects(withMods({ tools, standard: { sh: 'Bash' } }), /Bash needs `command`/);
  // @ts-expect-error There is no such tool.
  await assert.rejects(withMods({ tools, standard: { shell: 'Bash' } }), /names shell, which is not in `tools`/);
});

test('whatever no Mod can guard or hear is named once', async () => {
  const log = new Log();
  const compacts = mod('compacts', `on('session.compact', ($, e, next) => next(e))`);
  const known = { remote: tool({ inputSchema, outputSchema: z.string() }) };
  await using adapter = await withMods({ plugins: [guards, compacts], tools: known, onNotice: log.onNotice });
  const tools = { ...known, ...fakeShell().tools };
  for (const text of ['One.', 'Two.']) await run(adapter, 'generateText', { model: scripted(text), tools, prompt });
  const expected = [
    /guards.* will never run/,
    /never raises session.compact/,
    /remote has no `execute`/,
    /bash was not given/,
  ];
  assert.deepEqual(
    expected.map((each) => log.warnings.filter((text) => each.test(text)).length),
    [1, 1, 1, 1],
  );
});
