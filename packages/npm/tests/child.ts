// Programs that the tests run in a process of their own.

import { readFileSync } from 'node:fs';
import { Mods } from 'modrail';
import { withMods } from 'modrail/ai';
import { fakeShell, Log, resultsFor, run, scripted } from './support.js';

const [role, plugin = '', historyFile = ''] = process.argv.slice(2);
const { ran, tools, standard } = fakeShell();

if (role === 'idle') {
  const mods = await Mods.start({ plugins: [plugin] });
  const { kind } = await mods.runTool({ tool: 'read', input: {} }, () => 'text');
  console.log(kind);
} else if (role === 'busy') {
  const mods = await Mods.start({ plugins: [plugin] });
  await mods.runTool({ tool: 'read', input: {} }, () => {
    console.log(mods.processId);
    return new Promise(() => setInterval(() => {}, 1 << 30));
  });
} else if (role === 'unmapped') {
  await withMods({ plugins: [plugin], tools });
} else if (role === 'resume') {
  const log = new Log();
  await using adapter = await withMods({ plugins: [plugin], tools, standard, onNotice: log.onNotice });
  const model = scripted('Done.');
  await run(adapter, 'generateText', { model, tools, messages: JSON.parse(readFileSync(historyFile, 'utf8')) });
  console.log(JSON.stringify({ ran, lines: log.lines, results: resultsFor(model) }));
}
