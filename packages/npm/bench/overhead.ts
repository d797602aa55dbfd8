// The time that eight pass-through Mods, or the two sample guards, add to a tool call, by the size of its result.

import { generateText, tool } from 'ai';
import { Mods } from 'modrail';
import { withMods } from 'modrail/ai';
import { z } from 'zod';
import { mod, scripted } from '../tests/support.js';

const WARM_UP = 300;
const SAMPLES = 1000;
const SIZES = { '200 B': 200, '200 KiB': 200 << 10 };

const plugins = Array.from({ length: 8 }, (_, index) =>
  mod(`pass${index}`, `on('tool.call', ($, e, next) => next(e))`),
);
const runtime = process.versions.bun ? `Bun ${process.versions.bun}` : `Node ${process.versions.node}`;

async function median(work: () => unknown, samples = SAMPLES): Promise<number> {
  const times = [];
  for (let round = -Math.min(WARM_UP, samples); round < samples; round++) {
    const began = performance.now();
    await work();
    if (round >= 0) times.push(performance.now() - began);
  }
  return times.sort((one, other) => one - other)[samples / 2] ?? NaN;
}

async function report(what: string, guarded: () => unknown, bare: () => unknown): Promise<void> {
  const added = (await median(guarded)) - (await median(bare));
  console.log(`${runtime}, ${what}: ${added.toFixed(3)} ms added`);
}

for (const [size, bytes] of Object.entries(SIZES)) {
  const line = 'Each line of this file has the same forty-nine b\n';
  const output = line.repeat(Math.ceil(bytes / line.length)).slice(0, bytes);
  const input = { path: 'notes.txt' };

  await using mods = await Mods.start({ plugins, tools: ['read'] });
  const call = async () => {
    const { kind } = await mods.runTool({ tool: 'read', input }, () => output);
    if (kind !== 'native') throw new Error(`the call ended as ${kind}`);
  };
  await report(`a call, ${size}`, call, async () => output);

  const tools = { read: tool({ inputSchema: z.object({ path: z.string() }), execute: () => output }) };
  await using adapter = await withMods({ plugins, tools });
  const run = (generate: typeof generateText) => () =>
    generate({ model: scripted([['read', input]]), tools, prompt: 'Read it.' });
  await report(`a whole AI SDK run with one call, ${size}`, run(adapter.generateText), run(generateText));
}

await using guards = await Mods.start({
  plugins: ['mods/shell-guard', 'mods/secret-redactor'],
  tools: [{ name: 'shell', standard: 'Bash', arguments: { command: 'command' } }],
});
for (const bytes of [2_000, 200_000, 2_000_000]) {
  const line = '2026-03-05 14:07:09 INFO request 4711 of src/main.rs passed in 12 ms, https://example.com/a?b=1\n';
  const output = `${line.repeat(bytes / line.length)}DB_PASSWORD=hunter2`;
  const call = async () => {
    const outcome = await guards.runTool({ tool: 'shell', input: { command: 'cat log' } }, () => output);
    if (outcome.isError || !String(outcome.output).endsWith('[redacted]')) throw new Error('it was not redacted');
  };
  console.log(`${runtime}, the sample guards, ${bytes} B: ${(await median(call, 100)).toFixed(2)} ms added`);
}
