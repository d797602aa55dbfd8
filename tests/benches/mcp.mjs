// Reading a file with the official MCP client, directly and through 8 Mods that pass the call on.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect, mod, SERVER, write } from '../counterparts/mcp-support.mjs';

/** The lowest median of ten stretches, in which the clients take turns, since the machine may be shared. */
async function best(clients, path, size) {
  const medians = clients.map(() => []);
  for (let stretch = 0; stretch < 10; stretch++) {
    for (const [at, client] of clients.entries()) {
      const times = [];
      while (times.length < 201) {
        const began = performance.now();
        assert.equal((await client.callTool({ name: 'read_text_file', arguments: { path } })).content[0].text.length, size);
        times.push(performance.now() - began);
      }
      medians[at].push(times.sort((a, b) => a - b)[100]);
    }
  }
  return medians.map((all) => Math.min(...all).toFixed(2));
}

test('overhead', async (t) => {
  const mods = Array.from({ length: 8 }, (_, at) => mod("on('tool.call', ($, e, next) => next(e));", `m${at}`));
  const clients = [await connect(t, SERVER), await connect(t, [process.env.MODRAIL, 'mcp', ...mods.flat(), '--', ...SERVER])];
  for (const size of [200, 200 << 10]) {
    const [direct, through] = await best(clients, write('timed', 'x'.repeat(size)), size);
    console.log(`${size} B: directly ${direct} ms, through 8 Mods ${through} ms`);
  }
});
