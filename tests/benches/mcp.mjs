// Reading a file with the official MCP client: directly, through 8 Mods that pass the call on, and through the sample guards.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { connect, mod, SERVER, write } from '../counterparts/mcp-support.mjs';

const LOG_LINE = '2026-03-05 14:07:09 INFO request 4711 of src/main.rs passed in 12 ms, https://example.com/a?b=1\n';

/** The lowest median of ten stretches, in which the clients take turns, since the machine may be shared. */
async function best(clients, path, calls, check) {
  const medians = clients.map(() => []);
  for (let stretch = 0; stretch < 10; stretch++) {
    for (const [at, client] of clients.entries()) {
      const times = [];
      while (times.length < calls) {
        const began = performance.now();
        const { content } = await client.callTool({ name: 'read_text_file', arguments: { path } });
        times.push(performance.now() - began);
        check(content[0].text, at);
      }
      medians[at].push(times.sort((a, b) => a - b)[calls >> 1]);
    }
  }
  return medians.map((all) => Math.min(...all).toFixed(2));
}

const directAndThrough = async (t, options) => [await connect(t, SERVER), await connect(t, [process.env.MODRAIL, 'mcp', ...options, '--', ...SERVER])];

test('overhead', async (t) => {
  const mods = Array.from({ length: 8 }, (_, at) => mod("on('tool.call', ($, e, next) => next(e));", `m${at}`));
  const clients = await directAndThrough(t, mods.flat());
  for (const size of [200, 200 << 10]) {
    const [direct, through] = await best(clients, write('timed', 'x'.repeat(size)), 201, (text) => assert.equal(text.length, size));
    console.log(`${size} B: directly ${direct} ms, through 8 Mods ${through} ms`);
  }
});

test('the sample guards', async (t) => {
  const sample = (name) => ['--plugin-dir', fileURLToPath(import.meta.resolve(`../../examples/${name}`))];
  const clients = await directAndThrough(t, ['shell-guard', 'secret-redactor'].flatMap(sample));
  for (const size of [2_000, 200_000, 2_000_000]) {
    const path = write('timed', `${LOG_LINE.repeat(size / LOG_LINE.length)}DB_PASSWORD=hunter2`);
    const [direct, through] = await best(clients, path, 11, (text, at) => assert.ok(text.endsWith(at ? '[redacted]' : 'hunter2')));
    console.log(`${size} B: directly ${direct} ms, through the sample guards ${through} ms`);
  }
});
