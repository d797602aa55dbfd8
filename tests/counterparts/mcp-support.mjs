// The official client, servers for it, and Mods in a scratch folder.

import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { after } from 'node:test';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

export const root = realpathSync(mkdtempSync(join(tmpdir(), 'modrail-')));
after(() => rmSync(root, { recursive: true }));
export const SERVER = [process.execPath, fileURLToPath(import.meta.resolve('@modelcontextprotocol/server-filesystem/dist/index.js')), root];
export const SCRIPTED = [process.execPath, fileURLToPath(import.meta.resolve('./scripted-server.mjs'))];

export function write(path, content) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), content);
  return join(root, path);
}

let mods = 0;

/** The options that load a Mod with this body. */
export function mod(body, name = 'm0') {
  const folder = `mod${mods++}`;
  write(`${folder}/.claude-plugin/plugin.json`, JSON.stringify({ name }));
  write(`${folder}/hooks/hooks.json`, '{"modules": ["./register.js"]}');
  write(`${folder}/hooks/register.js`, `export function register(on) { ${body} }`);
  return ['--plugin-dir', join(root, folder)];
}

export const proxied = (body, server = SERVER, options = ['--name', 'files']) => [process.env.MODRAIL, 'mcp', ...options, ...mod(body), '--', ...server];

export async function connect(t, [command, ...args], options = {}, handlers = {}) {
  const client = new Client({ name: 'test', version: '1' }, options);
  for (const [method, handler] of Object.entries(handlers)) client.setRequestHandler(method, handler);
  t.after(() => client.close());
  await client.connect(new StdioClientTransport({ command, args, env: { MODRAIL_HOME: join(root, 'home') }, stderr: 'ignore' }));
  return client;
}
