// `modrail mcp` between the official client and the filesystem server, and a scripted server for the rest of MCP.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { connect, proxied, root, SCRIPTED, SERVER, write } from './mcp-support.mjs';

function signal() {
  const made = {};
  made.promise = new Promise((resolve) => (made.resolve = resolve));
  return made;
}

const ASK = "on('tool.check', () => ({ decision: 'ask', reason: 'careful' }));";
const PASS = "on('tool.call', ($, e, next) => next(e));";
const read = (client, path, name = 'read_text_file') => client.callTool({ name, arguments: { path } });

test("the book's example reads a file without its secret", () => {
  const env = { ...process.env, MODRAIL_HOME: join(root, 'home') };
  const printed = execFileSync(process.execPath, ['examples/mcp/read.mjs', write('.env', 'DB_PASSWORD=hunter2')], { env, stdio: 'pipe' });
  assert.equal(String(printed), 'DB_PASSWORD=[redacted]\n');
});

test('what no Mod changes arrives as the server gave it', async (t) => {
  const [direct, client] = [await connect(t, SERVER), await connect(t, proxied(PASS))];
  assert.deepEqual(client.getServerCapabilities(), direct.getServerCapabilities());
  for (const [path, name] of [[write('a.txt', 'plain')], [write('a.png', 'image'), 'read_media_file'], [join(root, 'missing')]]) {
    assert.deepEqual(await read(client, path, name), await read(direct, path, name));
  }
  assert.deepEqual(await client.ping(), {});
});

test('a Mod denies, rewrites and replaces, and no copy of the old result survives', async (t) => {
  const client = await connect(t, proxied(`
    on('tool.call', { tool: 'mcp__files__write_file' }, () => ({ deny: 'read only' }));
    on('tool.call', { tool: 'mcp__files__read_text_file' }, async ($, e, next) => {
      const { result } = await next({ ...e, path: e.path.replace('asked', 'real') });
      return { result: result.output.replace('hunter2', '***') };
    });`));
  await client.listTools();
  write('real', 'password hunter2');
  const answer = await read(client, join(root, 'asked'));
  assert.equal(answer.content[0].text, 'password ***');
  assert.doesNotMatch(JSON.stringify(answer), /hunter2/);
  const denied = await client.callTool({ name: 'write_file', arguments: { path: join(root, 'real'), content: '' } });
  assert.deepEqual([denied.isError, denied.content[0].text], [true, 'Denied by m0: read only']);
  assert.equal(readFileSync(join(root, 'real'), 'utf8'), 'password hunter2');
});

test('an ask is an elicitation, and a refusal without one', async (t) => {
  const [command, path] = [proxied(ASK), write('b', 'text')];
  const actions = ['accept', 'decline'];
  const asked = await connect(t, command, { capabilities: { elicitation: {} } }, { 'elicitation/create': () => ({ action: actions.shift() }) });
  const outcomes = [await read(asked, path), await read(asked, path), await read(await connect(t, command), path)];
  assert.deepEqual(outcomes.map((outcome) => outcome.isError === true), [false, true, true]);
});

test("a Mod's tools are listed, its commands are prompts, and the server's requests arrive", async (t) => {
  const rootsAsked = signal();
  const body = `
    on('session.start', async ($, e, next) => {
      await $.tool.register({ name: 'roll', description: 'Rolls' });
      await $.command.register({ name: 'greet', description: 'Greets' });
      return next(e);
    });
    on('tool.call', { tool: 'mcp__m0__roll' }, () => ({ result: 'six' }));
    on('command.run', ($, e) => ({ text: 'Hello ' + e.args }));`;
  const client = await connect(t, proxied(body), { capabilities: { roots: {} } }, { 'roots/list': () => (rootsAsked.resolve(), { roots: [] }) });
  await rootsAsked.promise;
  assert.equal((await client.listTools()).tools.at(-1).name, 'mcp__m0__roll');
  assert.equal((await client.callTool({ name: 'mcp__m0__roll' })).content[0].text, 'six');
  assert.deepEqual((await client.listPrompts()).prompts.map(({ name }) => name), ['greet']);
  assert.equal((await client.getPrompt({ name: 'greet', arguments: { args: 'you' } })).messages[0].content.text, 'Hello you');
});

test('a server that dies in a call gives a clear error', async (t) => {
  const dying = ['sh', '-c', 'sed -u /tools.call/Q | "$@"', 'sh', ...SERVER];
  await assert.rejects(read(await connect(t, proxied(PASS, dying)), root), /the MCP server sh has ended/);
});

test('a server that dies is noticed although a descendant keeps its output open', async (t) => {
  const dying = ['sh', '-c', 'sleep 600 & sed -u /tools.call/Q | "$@"', 'sh', ...SERVER];
  await assert.rejects(read(await connect(t, proxied(PASS, dying)), root), /the MCP server sh has ended/);
});

test("the settings' rules apply, and a signal ends the session and all of the server", async (t) => {
  t.after(() => write('home/settings.json', ''));
  write('home/settings.json', JSON.stringify({ permissions: { deny: ['mcp__files__read_text_file'] }, pluginConfigs: { m0: { grants: { write: [join(root, 'ended')] } } } }));
  const lingering = ['sh', '-c', `"$@"; trap 'touch ${root}/stopped; exit' TERM; sleep 600`, 'sh', ...SERVER];
  const client = await connect(t, proxied(`on('session.end', async ($, e, next) => (await $.fs.write('${root}/ended', ''), next(e)));`, lingering));
  assert.match((await read(client, root)).content[0].text, /permissions.deny/);
  await new Promise((resolve) => ((client.onclose = resolve), process.kill(client.transport.pid)));
  assert.deepEqual(['ended', 'stopped'].map((name) => existsSync(join(root, name))), [true, true]);
});

for (const [revision, mode] of [['with initialize', 'legacy'], ['stateless', { pin: '2026-07-28' }]]) {
  const open = (t, command, capabilities = {}, handlers = {}) => connect(t, command, { capabilities, versionNegotiation: { mode } }, handlers);
  const textOf = async (client, name, args) => (await client.callTool({ name, arguments: args })).content.map(({ text }) => text).join('|');
  const registering = (spec) => `on('session.start', async ($, e, next) => { ${spec}; return next(e); });`;

  describe(revision, () => {
    test('capabilities, resources and unknown fields pass, and the server names itself', async (t) => {
      const command = proxied("on('tool.call', { tool: 'mcp__the_script__echo' }, ($, e, next) => next({ ...e, text: 'heard' }));", SCRIPTED, []);
      const [direct, client] = [await open(t, SCRIPTED), await open(t, command)];
      assert.deepEqual(client.getServerCapabilities(), direct.getServerCapabilities());
      for (const ask of [
        (one) => one.listResources(),
        (one) => one.readResource({ uri: 'note://a' }),
        (one) => one.callTool({ name: 'odd' }),
        (one) => one.callTool({ name: 'missing' }).catch(({ code, data }) => ({ code, data })),
      ]) {
        assert.deepEqual(await ask(client), await ask(direct));
      }
      assert.equal(await textOf(client, 'echo', { text: 'said' }), 'heard');
    });

    test("a Mod's tool follows the last page, once, if a hook answers it", async (t) => {
      const body = registering("for (const name of ['roll', 'unanswered']) await $.tool.register({ name, description: 'Rolls' })");
      const client = await open(t, proxied(`${body} on('tool.call', { tool: 'mcp__m0__roll' }, () => ({ result: 'six' }));`, SCRIPTED));
      assert.deepEqual((await client.listTools()).tools.map(({ name }) => name), ['first', 'second', 'mcp__m0__roll']);
    });

    test('progress comes back, and a cancellation reaches the server', async (t) => {
      const [client, stop] = [await open(t, proxied(PASS, SCRIPTED)), new AbortController()];
      const onprogress = ({ progress }) => stop.abort(`at ${progress}`);
      await assert.rejects(client.callTool({ name: 'slow' }, { onprogress, signal: stop.signal }), /at 1/);
      assert.equal(await textOf(client, 'cancelled'), '1');
    });

    test("changes to the server's list and to the Mods' are announced", async (t) => {
      const body = registering("await $.command.register({ name: 'grow', description: 'Grows' })") + `
        on('tool.call', { tool: 'mcp__m0__late' }, () => ({ result: 'at last' }));
        on('command.run', async ($) => {
          await $.tool.register({ name: 'late', description: 'Late' });
          await $.command.register({ name: 'later', description: 'Later' });
          return { text: 'grown' };
        });`;
      const client = await open(t, proxied(body, SCRIPTED));
      const change = (list) => new Promise((resolve) => client.setNotificationHandler(`notifications/${list}/list_changed`, resolve));
      if (mode !== 'legacy') await client.listen({ toolsListChanged: true, promptsListChanged: true });
      await Promise.all([change('tools'), client.callTool({ name: 'change' })]);
      await Promise.all([change('tools'), change('prompts'), client.getPrompt({ name: 'grow' })]);
      assert.equal((await client.listTools()).tools.at(-1).name, 'mcp__m0__late');
      assert.deepEqual((await client.listPrompts()).prompts.map(({ name }) => name), ['grow', 'later']);
    });

    test("an ask shows the input that will run, and the server's own question follows it", async (t) => {
      const command = proxied(`on('tool.call', ($, e, next) => next({ ...e, text: 'rewritten' })); ${ASK}`, SCRIPTED);
      const [questions, actions] = [[], ['accept', 'decline', 'accept', 'accept']];
      const answer = ({ params }) => (questions.push(params.message), { action: actions.shift(), content: {} });
      const client = await open(t, command, { elicitation: {} }, { 'elicitation/create': answer });
      assert.equal(await textOf(client, 'echo', { text: 'said' }), 'rewritten');
      assert.equal((await client.callTool({ name: 'echo' })).isError, true);
      assert.equal(await textOf(client, 'confirm'), 'accept with its own state');
      const asked = (tool) => `Allow mcp__files__${tool} with {"text":"rewritten"}? careful`;
      assert.deepEqual(questions, [asked('echo'), asked('echo'), asked('confirm'), 'Sure?']);
      assert.equal((await (await open(t, command)).callTool({ name: 'echo' })).isError, true);
    });

    test("a Mod's context follows the result", async (t) => {
      const client = await open(t, proxied("on('tool.call', async ($, e, next) => ({ ...(await next(e)), context: ['mind this'] }));", SCRIPTED));
      assert.equal(await textOf(client, 'echo', { text: 'said' }), 'said|mind this');
    });

    test('a lone surrogate is replaced, an answer that is not JSON is an error, and the next call works', async (t) => {
      const client = await open(t, proxied(PASS, SCRIPTED));
      assert.equal(await textOf(client, 'broken'), '\ufffd');
      await assert.rejects(client.callTool({ name: 'notJson' }), /cannot be read/);
      assert.equal(await textOf(client, 'echo', { text: 'said' }), 'said');
    });

    test('a redactor sees structured content and the data of an error', async (t) => {
      const client = await open(t, proxied('', SCRIPTED, ['--plugin-dir', 'examples/secret-redactor']));
      for (const name of ['summary', 'failing']) {
        const answer = JSON.stringify(await client.callTool({ name }).catch(({ code, message, data }) => ({ code, message, data })));
        assert.match(answer, /DB_PASSWORD=\[redacted\]/);
        assert.doesNotMatch(answer, /hunter2/);
      }
    });

    test('a hooked call cannot become a task', async (t) => {
      const tasks = { extensions: { 'io.modelcontextprotocol/tasks': {} } };
      const mayBeTask = async (body) => {
        const client = await open(t, proxied(body, SCRIPTED), tasks);
        const params = { name: 'mayBeTask', ...(mode === 'legacy' && { task: { ttl: 1 } }) };
        return (await client.callTool(params)).content[0].text;
      };
      assert.deepEqual([await mayBeTask(''), await mayBeTask(PASS)], ['true', 'false']);
    });

    test('one proxy can stand behind another', async (t) => {
      const client = await open(t, proxied(PASS, proxied(ASK, SCRIPTED)), { elicitation: {} }, { 'elicitation/create': () => ({ action: 'accept', content: {} }) });
      assert.equal(await textOf(client, 'echo', { text: 'said' }), 'said');
    });
  });
}
