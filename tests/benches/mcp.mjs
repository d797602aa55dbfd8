// Reading a file with the official MCP client, directly and through 8 Mods that pass the call on.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect, mod, SERVER, write } from '../counterparts/mcp-support.mjs';

const ROUNDS = 601;

test('overhead', async (t) => {
  const mods = Array.from({ length: 8 }, (_, at) => mod("on('tool.call', ($, e, next) => next(e));", `m${at}`));
  const clients = [await connect(t, SERVER), await connect(t, [process.env.MODRAIL, 'mcp', ...mods.flat(), '--', ...SERVER])];
  for (const size of [200, 200 << 10]) {
    const [path, medians] = [write('timed', 'x'.repeat(size)), []];
    for (const client of clients) {
      const times = [];
      while (times.length < 2 * ROUNDS) {
        const began = performance.now();
        assert.equal((await client.callTool({ name: 'read_text_file', arguments: { path } })).content[0].text.length, size);
        times.push(performance.now() - began);
      }
      // The first half warms the client and the server up.
      medians.push(times.slice(ROUNDS).sort((a, b) => a - b)[ROUNDS >> 1].toFixed(2));
    }
    console.log(`${size} B: directly ${medians[0]} ms, through 8 Mods ${medians[1]} ms`);
  }
});
