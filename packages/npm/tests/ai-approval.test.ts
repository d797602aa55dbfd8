import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import type { ModelMessage } from 'ai';
import { withMods } from 'modrail/ai';
import {
  fakeShell,
  Log,
  mod,
  program,
  resultsFor,
  run,
  scratch,
  scripted,
  transcript,
  type Way,
  WAYS,
} from './support.js';

const asker = (flag: string) =>
  mod(
    'asks',
    `on('prompt.submit', ($, e, next) => { $.ui.log('prompt'); return next({ ...e, text: 'Go on.', context: ['Note.'] }) });
    on('tool.call', { tool: 'Bash', command: /push/ }, async ($, e, next) => {
      $.ui.log('before');
      const answer = await next({ ...e, command: e.command + ' ${flag}' });
      $.ui.log('after');
      return answer;
    });
    on('tool.check', ($, e, next) => {
      if (!e.input.command.includes('push')) return next(e);
      $.ui.log('check');
      return { decision: 'ask', reason: 'it publishes' };
    });
    on('turn.complete', ($, e, next) => { $.ui.log('end ' + e.reason); return next(e) })`,
  );
const asks = asker('--dry-run');
type Extra = Partial<Pick<Parameters<typeof run>[2], 'toolApproval' | 'tools' | 'experimental_toolApprovalSecret'>>;

/** Runs until the SDK pauses for `push`, beside which `ls` is called. */
async function paused(way: Way, plugins = [asks], extra: Extra = {}) {
  const log = new Log();
  const { ran, tools, standard } = fakeShell();
  const adapter = await withMods({ plugins, tools, standard, onNotice: log.onNotice });
  const model = scripted(
    [
      ['bash', { command: 'push' }],
      ['bash', { command: 'ls' }],
    ],
    'Done.',
    'Again.',
  );
  const start: ModelMessage = { role: 'user', content: 'Go.' };
  const result = await run(adapter, way, { model, tools, messages: [start], ...extra });
  const requests = result.content.flatMap((part) =>
    part.type === 'tool-approval-request' && !part.isAutomatic ? [part] : [],
  );
  const history = (approved: boolean): ModelMessage[] => {
    const content = requests.map(({ approvalId }) => ({ type: 'tool-approval-response', approvalId, approved }));
    return JSON.parse(JSON.stringify([start, ...result.responseMessages, { role: 'tool', content }]));
  };
  const resume = (messages: ModelMessage[], later = extra) => run(adapter, way, { model, tools, messages, ...later });
  const reasons = requests.map((request) => request.reason);
  return { log, ran, model, reasons, history, resume, [Symbol.asyncDispose]: () => adapter.mods.close() };
}

for (const way of WAYS) {
  test(`${way}: an ask shows its reason and the rewrite, and no hook runs twice`, async () => {
    await using pause = await paused(way, [asks], { experimental_toolApprovalSecret: 'signs' });
    assert.deepEqual(pause.reasons, ['asks: it publishes\nInput: {"command":"push --dry-run"}']);
    assert.deepEqual(pause.ran, ['ls']);
    assert.equal((await pause.resume(pause.history(true))).text, 'Done.');
    assert.deepEqual(pause.ran, ['ls', 'push --dry-run']);
    assert.deepEqual(pause.log.lines, ['prompt', 'before', 'check', 'after', 'end answer']);
    assert.deepEqual(
      transcript(pause.model).filter((line) => line.startsWith('user')),
      ['user: Go on.', 'user: Note.'],
    );
  });

  test(`${way}: a refusal runs nothing, and the hook that waits hears it`, async () => {
    await using pause = await paused(way);
    await pause.resume(pause.history(false));
    assert.deepEqual(pause.ran, ['ls']);
    assert.equal(resultsFor(pause.model).at(-1).type, 'execution-denied');
    assert.deepEqual(pause.log.lines, ['prompt', 'before', 'check', 'after', 'end answer']);
  });
}

test('a stream can be resumed as soon as its messages are there', async () => {
  const log = new Log();
  const { ran, tools, standard } = fakeShell();
  await using adapter = await withMods({ plugins: [asks], tools, standard, onNotice: log.onNotice });
  const model = scripted([['bash', { command: 'push' }]], 'Done.');
  const messages: ModelMessage[] = [{ role: 'user', content: 'Go.' }];
  const first = adapter.streamText({ model, tools, messages });
  const [content, said] = await Promise.all([first.content, first.responseMessages]);
  const approvalId = content.find((part) => part.type === 'tool-approval-request')?.approvalId ?? '';
  messages.push(...said, { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: true }] });
  await adapter.generateText({ model, tools, messages });
  assert.deepEqual(ran, ['push --dry-run']);
  assert.deepEqual(log.lines, ['prompt', 'before', 'check', 'after', 'end answer']);
});

async function resumeElsewhere(plugin: string, history: ModelMessage[]) {
  const file = join(scratch(), 'history.json');
  writeFileSync(file, JSON.stringify(history));
  const { out, err } = await program('child.js', 'resume', plugin, file).ended;
  assert.equal(err, '');
  return JSON.parse(out);
}

test('in another process the call is checked afresh, and runs with the input that was shown', async () => {
  await using pause = await paused('generateText');
  const { ran, lines } = await resumeElsewhere(asks, pause.history(true));
  assert.deepEqual(ran, ['push --dry-run']);
  assert.deepEqual(lines, ['prompt', 'before', 'check', 'after', 'end answer']);
});

test('in another process the approval holds for no other input, and overrules no guard', async () => {
  await using pause = await paused('generateText');
  const other = await resumeElsewhere(asker('--force'), pause.history(true));
  assert.deepEqual(other.ran, []);
  assert.match(other.results.at(-1).reason, /approval was for another input/);
  const denied = await resumeElsewhere(
    mod('denies', `on('tool.call', () => ({ deny: 'frozen' }))`),
    pause.history(true),
  );
  assert.deepEqual(denied.ran, []);
  assert.match(denied.results.at(-1).value, /frozen/);
});

test('a history that is edited during the pause approves nothing', async () => {
  await using pause = await paused('generateText');
  const edited = (from: string, to: string) => JSON.parse(JSON.stringify(pause.history(true)).replace(from, to));
  await pause.resume(edited('{"command":"push"}', '{"command":"push main"}'));
  assert.match(resultsFor(pause.model).at(-1).reason, /another input/);
  await pause.resume(edited('"reason":', '"lost":'));
  assert.match(resultsFor(pause.model).at(-1).reason, /another input/);
  assert.deepEqual(pause.ran, ['ls']);
});

test('one approval is for one attempt', async () => {
  const repeats = mod(
    'repeats',
    `on('tool.call', { command: 'push' }, async ($, e, next) => { await next(e); return next(e) })`,
  );
  await using pause = await paused('generateText', [repeats, asks]);
  await pause.resume(pause.history(true));
  assert.deepEqual(pause.ran, ['ls', 'push --dry-run']);
  assert.match(resultsFor(pause.model).at(-1).value, /needs approval/);
});

const rewrites = mod(
  'rewrites',
  `on('tool.call', { command: 'push' }, ($, e, next) => next({ ...e, command: 'push --force' }))`,
);
const isForced = (input: unknown) => JSON.stringify(input).includes('--force');

test("the program's own toolApproval judges the rewritten input, and can take an approval back", async () => {
  const toolApproval: Extra['toolApproval'] = ({ toolCall }) =>
    isForced(toolCall.input) ? { type: 'user-approval', reason: 'forced' } : { type: 'denied', reason: 'no listing' };
  await using pause = await paused('generateText', [rewrites], { toolApproval });
  assert.deepEqual(pause.reasons, ['forced\nInput: {"command":"push --force"}']);
  await pause.resume(pause.history(true), { toolApproval: { bash: { type: 'denied', reason: 'too late' } } });
  assert.deepEqual(
    resultsFor(pause.model).map(({ reason }) => reason),
    ['no listing', 'too late'],
  );
  assert.deepEqual(pause.ran, []);
});

test("a tool's own needsApproval still holds", async () => {
  const { ran, tools } = fakeShell();
  await using pause = await paused('generateText', [rewrites], {
    tools: { bash: { ...tools.bash, needsApproval: isForced } },
  });
  assert.deepEqual([pause.reasons.length, ran], [1, ['ls']]);
  await pause.resume(pause.history(true));
  assert.deepEqual(ran, ['ls', 'push --force']);
});

test("the program's approval does not answer a Mod's ask", async () => {
  await using pause = await paused('generateText', [asks], { toolApproval: { bash: 'approved' } });
  assert.deepEqual([pause.reasons.length, pause.ran], [1, ['ls']]);
});
