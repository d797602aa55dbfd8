import assert from 'node:assert/strict';
import { test } from 'node:test';
import { type ModelMessage, tool } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { withMods } from 'modrail/ai';
import { z } from 'zod';
import { aborted, deferred, fakeShell, Log, mod, requestsTo, run, scripted, transcript, WAYS } from './support.js';

const prompt = 'Go.';
const inputSchema = z.object({});
const ends = mod('ends', `on('turn.complete', ($, e, next) => { $.ui.log('end ' + e.reason); return next(e) })`);
const prompts = mod(
  'prompts',
  `on('prompt.submit', ($, e, next) => {
    $.ui.log('prompt');
    if (e.text === 'bad') return { drop: 'rude' };
    return next({ ...e, text: e.text.replace('hunter2', '***'), context: e.text.includes('hunter2') ? ['A key was removed.'] : [] });
  })`,
);

for (const way of WAYS) {
  test(`${way}: the prompt, the system prompt, context and usage`, async () => {
    const hears = `on('prompt.section', { name: 'memory' }, () => ({ text: 'Remember.' }));
      on('turn.start', ($, e, next) => { $.ui.log('start ' + e.text); return next(e) });
      on('turn.step', async function* ($, e, next) { $.ui.log('step ' + e.index); return yield* next(e) });
      on('tool.call', async ($, e, next) => ({ ...(await next(e)), context: ['Mind the result.'] }));
      on('turn.complete', ($, e, next) => { $.ui.log(JSON.stringify([e.reason, e.answer, e.usage])); return next(e) })`;
    const log = new Log();
    const { tools } = fakeShell();
    await using adapter = await withMods({ plugins: [prompts, mod('hears', hears)], tools, onNotice: log.onNotice });
    const model = scripted([['bash', { command: 'ls' }]], 'Done.');
    let ownEnds = 0;
    const onEnd = () => void ownEnds++;
    await run(adapter, way, { model, tools, instructions: 'Be brief.', prompt: 'Use hunter2.', onEnd });
    assert.deepEqual(transcript(model), [
      'system: Be brief.\n\nRemember.',
      'user: Use ***.',
      'user: A key was removed.',
      'assistant: tool-call',
      'tool: tool-result',
      'user: Mind the result.',
    ]);
    assert.deepEqual(log.lines.slice(0, -1), ['prompt', 'start Use ***.', 'step 0', 'step 1']);
    const usage = { input_tokens: 20, output_tokens: 14, cache_read_input_tokens: 6, cache_creation_input_tokens: 4 };
    assert.deepEqual(JSON.parse(log.lines.at(-1) ?? ''), ['answer', 'Done.', { ...usage, model: model.modelId }]);
    assert.deepEqual([ownEnds, log.warnings], [1, []]);
  });

  test(`${way}: what was dropped or rewritten stays so in the next turn's history`, async () => {
    await using adapter = await withMods({ plugins: [prompts], tools: {}, onNotice() {} });
    const model = scripted('One.', 'Two.');
    const messages: ModelMessage[] = [{ role: 'user', content: [{ type: 'text', text: 'Use hunter2.' }] }];
    messages.push(...(await run(adapter, way, { model, messages })).responseMessages, { role: 'user', content: 'bad' });
    await assert.rejects(run(adapter, way, { model, messages }), { kind: 'dropped', message: /rude/ });
    await run(adapter, way, { model, messages: [...messages, { role: 'user', content: 'Sorry.' }] });
    assert.deepEqual(transcript(model), ['user: Use ***.', 'assistant: One.', 'user: Sorry.']);
  });

  test(`${way}: a Stop hook has the model asked again`, async () => {
    const holds = mod('holds', `on('classic.Stop', ($, e) => e.stop_hook_active ? {} : { block: 'Test it.' })`);
    const { ran, tools } = fakeShell();
    await using adapter = await withMods({ plugins: [holds], tools });
    const model = scripted('Early.', [['bash', { command: 'test' }]], 'Done.');
    const { text, usage } = await run(adapter, way, { model, tools, prompt });
    assert.deepEqual([text, usage.outputTokens, ran], ['Done.', 21, ['test']]);
    assert.deepEqual(transcript(model).slice(0, 3), ['user: Go.', 'assistant: Early.', 'user: Test it.']);
  });

  test(`${way}: the turn ends once: by a Mod, at the step limit, and on an error`, async () => {
    const stops = `on('classic.PostToolUse', ($, e) => e.tool_input.command === 'last' ? { preventContinuation: true, stopReason: 'enough' } : {})`;
    const log = new Log();
    const { tools } = fakeShell();
    await using adapter = await withMods({ plugins: [ends, mod('stops', stops)], tools, onNotice: log.onNotice });
    const model = scripted([['bash', { command: 'last' }]], [['bash', { command: 'ls' }]]);
    assert.equal((await run(adapter, way, { model, tools, prompt })).stoppedBy, 'stop-condition');
    await run(adapter, way, { model, tools, prompt, stopWhen: () => true });
    await assert.rejects(run(adapter, way, { model, tools, prompt }), /no more replies/);
    assert.deepEqual(log.lines, ['end answer', 'end answer', 'end error']);
  });

  test(`${way}: the caller's signal aborts the tool and the turn`, async () => {
    const log = new Log();
    const caller = new AbortController();
    const seen = deferred<unknown>();
    const wait = tool({
      inputSchema,
      async execute(_, { abortSignal }) {
        caller.abort(new Error('enough'));
        seen.resolve(await aborted(abortSignal));
      },
    });
    await using adapter = await withMods({ plugins: [ends], tools: { wait }, onNotice: log.onNotice });
    const model = scripted([['wait', {}]], 'Never.');
    await assert.rejects(run(adapter, way, { model, tools: { wait }, prompt, abortSignal: caller.signal }), /enough/);
    assert.equal(await seen.promise, caller.signal.reason);
    await log.until('end aborted');
    assert.deepEqual([log.lines, requestsTo(model).length], [['end aborted'], 1]);
  });

  test(`${way}: a dead server fails the run, and no tool runs`, async () => {
    const { ran, tools } = fakeShell();
    await using adapter = await withMods({ plugins: [ends], tools });
    const model = scripted([['bash', { command: 'ls' }]], 'Never.');
    const onLanguageModelCallStart = () => void process.kill(Number(adapter.mods.processId), 'SIGKILL');
    const ended = { kind: 'ended', message: /modrail serve has ended/ };
    await assert.rejects(run(adapter, way, { model, tools, prompt, onLanguageModelCallStart }), ended);
    await assert.rejects(run(adapter, way, { model, tools, prompt }), ended);
    assert.deepEqual(ran, []);
  });
}

test("a Mod's abort reaches a running tool, and a request to the model", async () => {
  const aborts = `let turnId;
    on('session.start', async ($, e, next) => { await $.command.register({ name: 'stop', description: 'Stops' }); return next(e) });
    on('turn.start', ($, e, next) => { turnId = e.turnId; return next(e) });
    on('command.run', { command: 'stop' }, async ($) => { await $.turn.abort({ turnId }); return {} })`;
  const signals: (AbortSignal | undefined)[] = [];
  const stopAndWait = async ({ abortSignal }: { abortSignal?: AbortSignal }): Promise<never> => {
    signals.push(abortSignal);
    // This stands for the socket by which a real request keeps the program alive.
    const socket = setInterval(() => {}, 1 << 30);
    const [reason] = await Promise.all([aborted(abortSignal), adapter.mods.runCommand('stop')]).finally(() =>
      clearInterval(socket),
    );
    throw reason;
  };
  const tools = { wait: tool({ inputSchema, execute: (_, options): Promise<string> => stopAndWait(options) }) };
  const log = new Log();
  await using adapter = await withMods({
    plugins: [mod('aborts', aborts), ends],
    tools,
    allowsAll: true,
    capabilities: ['toolCalls', 'turns', 'commands'],
    onNotice: log.onNotice,
  });
  for (const model of [scripted([['wait', {}]], 'Never.'), new MockLanguageModelV4({ doGenerate: stopAndWait })]) {
    await assert.rejects(run(adapter, 'generateText', { model, tools, prompt }), { kind: 'cancelled' });
  }
  assert.deepEqual(
    signals.map((signal) => signal?.aborted),
    [true, true],
  );
  assert.deepEqual(log.lines, ['end aborted', 'end aborted']);
});

test("a Mod's change to a reply is the result, or is warned of once it has been streamed", async () => {
  const edits = `on('session.append', { door: 'response' }, ($, e, next) =>
    next({ ...e, message: { ...e.message, content: [{ type: 'text', text: 'Edited.' }] } }))`;
  const log = new Log();
  await using adapter = await withMods({ plugins: [mod('edits', edits)], tools: {}, onNotice: log.onNotice });
  assert.equal((await run(adapter, 'generateText', { model: scripted('Raw.'), prompt })).text, 'Edited.');
  assert.deepEqual(log.warnings, []);
  assert.equal((await run(adapter, 'streamText', { model: scripted('Raw.'), prompt })).text, 'Raw.');
  assert.match(log.warnings.join(), /streamed already/);
});

test("the program's prepareStep sees the rewritten prompt, and the model that it picks is covered", async () => {
  const section = mod('section', `on('prompt.section', { name: 'memory' }, () => ({ text: 'Remember.' }))`);
  await using adapter = await withMods({ plugins: [prompts, section], tools: {}, onNotice() {} });
  const picked = scripted('Done.');
  await run(adapter, 'generateText', {
    model: scripted(),
    prompt: 'Use hunter2.',
    prepareStep: ({ initialMessages }) => ({ model: picked, messages: initialMessages }),
  });
  assert.deepEqual(transcript(picked), ['system: Remember.', 'user: Use ***.']);
});

test('each run is given the blocks of prompt.context', async () => {
  const blocks = mod(
    'blocks',
    `on('prompt.context', ($, e, next) => next({ ...e, blocks: [{ name: 'team', text: 'We are blue.' }] }))`,
  );
  await using adapter = await withMods({ plugins: [blocks], tools: {} });
  const model = scripted('One.', 'Two.');
  for (const request of [0, 1]) {
    await run(adapter, 'generateText', { model, prompt });
    assert.deepEqual(transcript(model, request), ['user: Go.', 'user: We are blue.']);
  }
});

test('a server that dies in the last step is an error, or a warning once the stream is over', async () => {
  for (const way of ['generateText', 'streamText'] as const) {
    const log = new Log();
    const execute = (): boolean => process.kill(Number(adapter.mods.processId), 'SIGKILL');
    const tools = { die: tool({ inputSchema, execute }) };
    await using adapter = await withMods({ plugins: [ends], tools, onNotice: log.onNotice });
    const running = run(adapter, way, { model: scripted([['die', {}]]), tools, prompt, stopWhen: () => true });
    if (way === 'generateText') {
      await assert.rejects(running, { kind: 'ended' });
    } else {
      assert.deepEqual((await running).toolResults, []);
      assert.match(log.warnings.join(), /modrail serve has ended/);
    }
  }
});

test('context for one run does not reach another beside it', async () => {
  const notes = `on('prompt.submit', ($, e, next) => next({ ...e, context: ['For ' + e.text] }));
    on('classic.PreToolUse', ($, e) => ({ additionalContext: ['About ' + e.command] }))`;
  const { tools, standard } = fakeShell();
  await using adapter = await withMods({ plugins: [mod('notes', notes)], tools, standard });
  const converse = async (name: string) => {
    const model = scripted([['bash', { command: name }]], 'Done.');
    await run(adapter, 'generateText', { model, tools, prompt: name });
    const said = transcript(model).filter((line) => line.startsWith('user'));
    assert.deepEqual(said, [`user: ${name}`, `user: For ${name}`, `user: About ${name}`]);
  };
  await Promise.all(['ann', 'bob', 'cy'].map(converse));
});
