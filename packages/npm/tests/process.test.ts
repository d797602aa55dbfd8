import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Mods } from 'modrail';
import { aborted, Log, mod, program } from './support.js';

const passes = mod('passes', `on('tool.call', ($, e, next) => next(e))`);
const request = { tool: 'work', input: {} };
const never = () => assert.fail('the tool must not run');

test('the package has the command, and neither dependencies nor scripts', () => {
  const manifest = JSON.parse(readFileSync('node_modules/modrail/package.json', 'utf8'));
  assert.deepEqual([manifest.dependencies, manifest.scripts], [undefined, undefined]);
  const printed = execFileSync('node_modules/.bin/modrail', ['--version'], { encoding: 'utf8' });
  assert.equal(printed.trim(), `modrail ${manifest.version}`);
});

test('an idle client lets its program end, and the server goes too', async () => {
  assert.deepEqual(await program('child.js', 'idle', passes).ended, { code: 0, out: 'native\n', err: '' });
});

test('the server does not outlive a program that is killed', async () => {
  const { child, ended } = program('child.js', 'busy', passes);
  await once(child.stdout, 'data');
  child.kill('SIGKILL');
  assert.match((await ended).out, /^\d+\n$/);
});

test('closing runs the last hooks, and waits for the server', async () => {
  const log = new Log();
  const last = mod('last', `on('session.end', ($, e, next) => { $.ui.log('bye'); return next(e) })`);
  const mods = await Mods.start({ plugins: [last], onNotice: log.onNotice });
  await Promise.all([mods.close(), mods.close()]);
  assert.deepEqual(log.lines, ['bye']);
  assert.throws(() => process.kill(Number(mods.processId), 0), { code: 'ESRCH' });
  await assert.rejects(mods.runTool(request, never), { kind: 'ended', message: /closed/ });
});

test('a dead server aborts a tool, keeps its result back, and runs no other', async () => {
  await using mods = await Mods.start({ plugins: [passes] });
  const allowed = await mods.beginCall(request);
  let toolSignal: AbortSignal | undefined;
  const running = mods.runTool(request, (_, { signal }) => {
    toolSignal = signal;
    process.kill(Number(mods.processId), 'SIGKILL');
    return aborted(signal);
  });
  const ended = { kind: 'ended', message: /modrail serve has ended with SIGKILL/ };
  await assert.rejects(running, ended);
  assert.ok(toolSignal?.aborted);
  await assert.rejects(allowed.run(never), ended);
  await assert.rejects(mods.runTool(request, never), ended);
});

test('a guard for a tool that is not mapped is warned of on standard error', async () => {
  const { code, err } = await program('child.js', 'unmapped', 'mods/shell-guard').ended;
  assert.equal(code, 0);
  assert.match(err, /modrail: .*shell-guard.* will never run/);
});

for (const [name, expected] of Object.entries({
  'ai-sdk': /^\{"type":"error-text","value":"shell-guard blocked this command: .*"\}\n$/,
  approval: /^permissions.ask names this tool\nInput: \{"command":"pwd"\}\n.*would run pwd/,
  client: /^native would run ls\nrefused shell-guard blocked this command: .*\n$/,
})) {
  test(`the book's example ${name} runs`, async () => {
    const { code, out, err } = await program(`../examples/${name}.js`).ended;
    assert.deepEqual({ code, err }, { code: 0, err: '' });
    assert.match(out, expected);
  });
}
