import assert from 'node:assert/strict';
import { AsyncLocalStorage } from 'node:async_hooks';
import { join } from 'node:path';
import { test } from 'node:test';
import { Mods, ToolCallError } from 'modrail';
import { aborted, deferred, Log, mod, scratch } from './support.js';

const passes = mod('passes', `on('tool.call', ($, e, next) => next(e))`);
const request = { tool: 'work', input: { n: 1 } };
const never = () => assert.fail('the tool must not run');

test('an untouched input, result and error stay the very objects', async () => {
  await using mods = await Mods.start({ plugins: [passes] });
  const input = { at: new Date(0) };
  const ran = await mods.runTool({ tool: 'work', input }, (given) => ({ given }));
  assert.ok(ran.kind === 'native' && !ran.isError);
  assert.equal(ran.output.given, input);
  const error = new RangeError('too far');
  const failed = await mods.runTool(request, () => Promise.reject(error));
  assert.ok(failed.kind === 'native' && failed.isError);
  assert.equal(failed.error, error);
});

test('a denial is an outcome that names its Mod', async () => {
  await using mods = await Mods.start({ plugins: [mod('strict', `on('tool.call', () => ({ deny: 'not today' }))`)] });
  const outcome = await mods.runTool(request, never);
  assert.ok(outcome.isError && outcome.error instanceof ToolCallError);
  assert.deepEqual([outcome.kind, outcome.by], ['denied', 'strict']);
  assert.match(outcome.error.message, /not today/);
});

test('of several runs, the one that a Mod picks is the result', async () => {
  const picks = `on('tool.call', async ($, e, next) => { const first = await next(e); await next({ ...e, n: 2 }); return first })`;
  await using mods = await Mods.start({ plugins: [mod('picks', picks)] });
  const outputs: object[] = [];
  const outcome = await mods.runTool(request, (input) => outputs[outputs.push({ ...input }) - 1]);
  assert.deepEqual(outputs, [{ n: 1 }, { n: 2 }]);
  assert.equal(!outcome.isError && outcome.output, outputs[0]);
});

test('the check and the approval see a rewrite as it was parsed, once', async () => {
  const rewrites = `on('tool.call', ($, e, next) => next({ ...e, n: 2 }));
    on('tool.check', ($, e, next) => { $.ui.log('check ' + e.input.n); return next(e) })`;
  const log = new Log();
  await using mods = await Mods.start({ plugins: [mod('rewrites', rewrites)], onNotice: log.onNotice });
  const asked: unknown[] = [];
  const outcome = await mods.runTool(
    {
      ...request,
      validate: (input) => ({ n: (input as { n: number }).n * 10 }),
      check: ({ n }) => ({ decision: 'ask', reason: `is ${n} right?` }),
    },
    ({ n }) => n,
    { approve: (question) => asked.push(question) > 0 },
  );
  assert.deepEqual(asked, [{ reason: 'is 20 right?', input: { n: 20 } }]);
  assert.deepEqual(log.lines, ['check 20']);
  assert.equal(!outcome.isError && outcome.output, 20);
});

test('nothing runs without an approval, or after a check that throws', async () => {
  await using mods = await Mods.start({
    plugins: [passes],
    tools: ['work'],
    settings: { permissions: { ask: ['work'] } },
  });
  assert.equal((await mods.runTool(request, never)).kind, 'refused');
  assert.equal((await mods.runTool(request, never, { approve: () => false })).kind, 'refused');
  const broken = { ...request, check: () => Promise.reject(new Error('no policy')) };
  await assert.rejects(mods.runTool(broken, never), /no policy/);
  assert.equal((await mods.runTool(request, () => 1, { approve: () => true })).kind, 'native');
});

test('calls with one id do not take the place of each other', async () => {
  const guard = `on('tool.check', ($, e, next) => e.input.n === 1 ? { decision: 'ask', reason: 'one' } : next(e))`;
  await using mods = await Mods.start({ plugins: [mod('guard', guard)] });
  const first = await mods.beginCall({ ...request, id: 'same' });
  const second = await mods.beginCall({ tool: 'work', input: { n: 2 }, id: 'same' });
  assert.equal((await first.run(never)).kind, 'refused');
  assert.equal((await second.run(() => 2)).kind, 'native');
});

test('a tool can make calls of its own', async () => {
  await using mods = await Mods.start({ plugins: [passes] });
  const outer = await mods.runTool(request, async () => (await mods.runTool(request, () => 1)).kind);
  assert.equal(!outer.isError && outer.output, 'native');
});

test('each callback runs in the context of its caller', async () => {
  const context = new AsyncLocalStorage<string>();
  const seen: Record<string, unknown[]> = { notices: [], a: [], b: [] };
  const note = (name: string) => seen[name]?.push(context.getStore());
  const logs = mod('logs', `on('tool.call', ($, e, next) => { $.ui.log('heard'); return next(e) })`);
  await using mods = await context.run('start', () => Mods.start({ plugins: [logs], onNotice: () => note('notices') }));
  const call = (name: string) => {
    const check = () => ({ decision: 'ask' as const, reason: String(note(name)) });
    return context.run(name, () =>
      mods.runTool({ ...request, check }, () => note(name), { approve: () => !!note(name) }),
    );
  };
  await Promise.all([call('a'), call('b')]);
  assert.deepEqual(seen, { notices: ['start', 'start'], a: ['a', 'a', 'a'], b: ['b', 'b', 'b'] });
});

test('large and odd results cross, and one that is not JSON is withheld', async () => {
  const marks = `on('tool.call', async ($, e, next) => {
    const answer = await next(e);
    return answer.isError ? answer : { result: { output: answer.result.output + '!' } };
  })`;
  await using mods = await Mods.start({ plugins: [mod('marks', marks)] });
  const outputOf = async (output: unknown) => {
    const outcome = await mods.runTool(request, () => output);
    return outcome.isError ? String(outcome.error) : outcome.output;
  };
  const large = 'é€😀\n'.repeat(40_000);
  assert.ok((await outputOf(large)) === `${large}!`);
  assert.equal(await outputOf('half \ud83d'), 'half \ufffd!');
  assert.match(String(await outputOf({ secret: 1n })), /withheld, since it is not JSON/);
  assert.equal(await outputOf(undefined), 'null!');
});

test("the caller's signal stops a tool, and a hook that is waiting", async () => {
  const waits = `on('tool.call', async ($, e, next) => {
    if (e.n === 2) { $.ui.log('waiting'); await $.clock.sleep(3600000) }
    return next(e);
  })`;
  const log = new Log();
  await using mods = await Mods.start({ plugins: [mod('waits', waits)], onNotice: log.onNotice });
  const reason = new Error('enough');

  const inTool = new AbortController();
  const started = deferred<AbortSignal>();
  const heedless = mods.runTool(request, (_, { signal }) => new Promise(() => started.resolve(signal)), inTool);
  const signal = await started.promise;
  inTool.abort(reason);
  await assert.rejects(heedless, reason);
  assert.equal(signal.reason, reason);

  const inHook = new AbortController();
  const held = mods.runTool({ tool: 'work', input: { n: 2 } }, never, inHook);
  await log.until('waiting');
  inHook.abort(reason);
  await assert.rejects(held, reason);

  await assert.rejects(mods.runTool(request, never, { signal: AbortSignal.abort(reason) }), reason);
  assert.equal((await mods.runTool(request, () => 1)).kind, 'native');
});

test('a Mod that stops waiting aborts the tool', async () => {
  const impatient = `let giveUp;
    on('session.start', async ($, e, next) => { await $.command.register({ name: 'stop', description: 'Stops' }); return next(e) });
    on('command.run', { command: 'stop' }, () => { giveUp({ deny: 'too slow' }); return {} });
    on('tool.call', ($, e, next) => Promise.race([new Promise((resolve) => { giveUp = resolve }), next(e)]))`;
  await using mods = await Mods.start({ plugins: [mod('impatient', impatient)] });
  const started = deferred<AbortSignal>();
  const outcome = mods.runTool(request, (_, { signal }) => {
    started.resolve(signal);
    return aborted(signal);
  });
  const signal = await started.promise;
  await mods.runCommand('stop');
  assert.equal((await outcome).kind, 'denied');
  assert.ok(signal.aborted);
});

test('a turn goes from its prompt to its end', async () => {
  const hooks = `on('prompt.submit', ($, e, next) => e.text === 'bad' ? { drop: 'rude' } : next({ ...e, text: e.text + '!', context: ['note'] }));
    on('prompt.section', { name: 'memory' }, () => ({ text: 'Remember.' }));
    on('turn.complete', ($, e, next) => { $.ui.log(e.answer + ' ' + e.usage.output_tokens); return next(e) })`;
  const log = new Log();
  await using mods = await Mods.start({ plugins: [mod('hooks', hooks)], onNotice: log.onNotice });
  await assert.rejects(mods.beginTurn('bad'), { kind: 'dropped', message: /rude/ });
  const turn = await mods.beginTurn('Go');
  assert.equal(turn.prompt, 'Go!');
  assert.equal(await turn.systemPrompt('Be brief.'), 'Be brief.\n\nRemember.');
  assert.deepEqual([await turn.takeContext(), await turn.takeContext()], [['note'], []]);
  await turn.reply({ calls: [{ id: '1', name: 'work', input: {} }], usage: { outputTokens: 2 } }, { model: 'm' });
  assert.equal((await turn.runTool({ ...request, id: '1' }, () => 'ok')).kind, 'native');
  assert.equal(await turn.goesOn(), true);
  await turn.reply({ text: 'Done.', usage: { outputTokens: 3 } });
  assert.equal(await turn.goesOn(), false);
  assert.deepEqual(log.lines, ['Done. 5']);
});

test('commands are listed and run', async () => {
  await using mods = await Mods.start({ plugins: ['mods/hello-mod'] });
  assert.ok((await mods.commands()).some((command) => command.name === 'hello'));
  assert.match((await mods.runCommand('hello', 'you')).text ?? '', /^Hello, you!/);
  await assert.rejects(mods.runCommand('absent'), { kind: 'unknownCommand' });
});

test('a store is there by default, and outlasts its session', async () => {
  const counts = `on('tool.call', async ($) => {
    const count = ((await $.store.get('count')) ?? 0) + 1;
    await $.store.set('count', count);
    return { result: { output: String(count) } };
  })`;
  const options = { plugins: [mod('counts', counts)], home: scratch() };
  for (const count of ['1', '2']) {
    await using mods = await Mods.start(options);
    const outcome = await mods.runTool(request, never);
    assert.equal(!outcome.isError && outcome.output, count);
  }
});

test('a bad start says what is wrong', async () => {
  await assert.rejects(Mods.start({ plugins: [mod('broken', 'on(')] }), { kind: 'load', message: /broken/ });
  await assert.rejects(Mods.start({ tools: [{ name: 'sh', standard: 'Bash' }] }), /Bash needs `command`/);
  // @ts-expect-error The option is misspelt.
  await assert.rejects(Mods.start({ plugin: [] }), { kind: 'badInput', message: /plugin/ });
  await assert.rejects(Mods.start({ binary: join(scratch(), 'absent') }), /could not be started/);
});
