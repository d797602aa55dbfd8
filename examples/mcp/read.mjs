// Reads the file that it is given through the filesystem server, with a redacting Mod in between.

import { dirname, resolve } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const path = resolve(process.argv[2]);
const server = ['npx', '@modelcontextprotocol/server-filesystem', dirname(path)];
const transport = new StdioClientTransport({
  command: process.env.MODRAIL ?? 'modrail',
  args: ['mcp', '--name', 'files', '--plugin-dir', 'examples/secret-redactor', '--', ...server],
  env: /** @type {Record<string, string>} */ (process.env),
});

const client = new Client({ name: 'reader', version: '1' });
await client.connect(transport);
const { content } = await client.callTool({ name: 'read_text_file', arguments: { path } });
for (const block of content) if (block.type === 'text') console.log(block.text);
await client.close();
