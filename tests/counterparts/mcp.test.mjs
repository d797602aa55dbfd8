// `modrail mcp` between the official client and the filesystem server. With BENCH=1, it also times a call.

import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ElicitRequestSchema, ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'modrail-')));
after(() => rmSync(root, { recursive: true }));
const SERVER = [process.execPath, fileURLToPath(import.meta.resolve('@modelcontextprotocol/server-filesystem/dist/index.js')), root];

function write(path, content) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), content);
  return join(root, path);
}

function proxied(bodies, server = SERVER) {
  const folders = bodies.flatMap((body, at) => {
    write(`m${at}/.claude-plugin/plugin.json`, JSON.stringify({ name: `m${at}` }));
    write(`m${at}/hooks/hooks.json`, '{"modules": ["./register.js"]}');
    write(`m${at}/hooks/register.js`, `export function register(on) { ${body} }`);
    return ['--plugin-dir', join(root, `m${at}`)];
  });
  return [process.env.MODRAIL, 'mcp', '--name', 'files', ...folders, '--', ...server];
}

async function connect(t, [command, ...args], capabilities = {}, prepare = () => {}) {
  const client = new Client({ name: 'test', version: '1' }, { capabilities });
  prepare(client);
  t.after(() => client.close());
  await client.connect(new StdioClientTransport({ command, args, env: { MODRAIL_HOME: join(root, 'home') }, stderr: 'ignore' }));
  return client;
}

const PASS = "on('tool.call', ($, e, next) => next(e));";
const read = (client, path, name = 'read_text_file') => client.callTool({ name, arguments: { path } });

test('what no Mod changes arrives as the server gave it', async (t) => {
  const [direct, client] = [await connect(t, SERVER), await connect(t, proxied([PASS]))];
  assert.deepEqual(client.getServerCapabilities(), direct.getServerCapabilities());
  for (const [path, name] of [[write('a.txt', 'plain')], [write('a.png', 'image'), 'read_media_file'], [join(root, 'missing')]]) {
    assert.deepEqual(await read(client, path, name), await read(direct, path, name));
  }
  assert.deepEqual(await client.ping(), {});
});

test('a Mod denies, rewrites and replaces, and no copy of the old result survives', async (t) => {
  const client = await connect(t, proxied([`
    on('tool.call', { tool: 'mcp__files__write_file' }, () => ({ deny: 'read only' }));
    on('tool.call', { tool: 'mcp__files__read_text_file' }, async ($, e, next) => {
      const { result } = await next({ ...e, path: e.path.replace('asked', 'real') });
      return { result: result.output.replace('hunter2', '***') };
    });`]));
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
  const [command, path] = [proxied(["on('tool.check', () => ({ decision: 'ask', reason: 'careful' }));"]), write('b', 'text')];
  const actions = ['accept', 'decline'];
  const asked = await connect(t, command, { elicitation: {} }, (client) => client.setRequestHandler(ElicitRequestSchema, () => ({ action: actions.shift() })));
  const outcomes = [await read(asked, path), await read(asked, path), await read(await connect(t, command), path)];
  assert.deepEqual(outcomes.map((outcome) => outcome.isError === true), [false, true, true]);
});

test("a Mod's tools are listed, its commands are prompts, and the server's requests arrive", async (t) => {
  const rootsAsked = {};
  rootsAsked.promise = new Promise((resolve) => (rootsAsked.resolve = resolve));
  const body = `
    on('session.start', async ($, e, next) => {
      await $.tool.register({ name: 'roll', description: 'Rolls' });
      await $.command.register({ name: 'greet', description: 'Greets' });
      return next(e);
    });
    on('tool.call', { tool: 'mcp__m0__roll' }, () => ({ result: 'six' }));
    on('command.run', ($, e) => ({ text: 'Hello ' + e.args }));`;
  const client = await connect(t, proxied([body]), { roots: {} }, (client) =>
    client.setRequestHandler(ListRootsRequestSchema, () => (rootsAsked.resolve(), { roots: [] })));
  await rootsAsked.promise;
  assert.equal((await client.listTools()).tools.at(-1).name, 'mcp__m0__roll');
  assert.equal((await client.callTool({ name: 'mcp__m0__roll' })).content[0].text, 'six');
  assert.deepEqual((await client.listPrompts()).prompts.map(({ name }) => name), ['greet']);
  assert.equal((await client.getPrompt({ name: 'greet', arguments: { args: 'you' } })).messages[0].content.text, 'Hello you');
});

test('a server that dies in a call gives a clear error', async (t) => {
  const dying = ['sh', '-c', 'sed -u /tools.call/Q | "$@"', 'sh', ...SERVER];
  await assert.rejects(read(await connect(t, proxied([PASS], dying)), root), /the MCP server sh has ended/);
});

test('overhead', { skip: !process.env.BENCH }, async (t) => {
  const clients = { direct: await connect(t, SERVER), 'through 8 Mods': await connect(t, proxied(Array(8).fill(PASS))) };
  for (const size of [200, 200 << 10]) {
    const path = write('timed', 'x'.repeat(size));
    for (const [name, client] of Object.entries(clients)) {
      const times = [];
      while (times.length < 600) {
        const began = performance.now();
        assert.equal((await read(client, path)).content[0].text.length, size);
        times.push(performance.now() - began);
      }
      t.diagnostic(`${size} B, ${name}: ${times.sort((a, b) => a - b)[300].toFixed(2)} ms`);
    }
  }
});
