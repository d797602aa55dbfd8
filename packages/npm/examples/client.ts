import { Mods } from 'modrail';

const mods = await Mods.start({
  plugins: ['mods/shell-guard'],
  tools: [{ name: 'shell', standard: 'Bash', arguments: { line: 'command' } }],
});
for (const line of ['ls', 'git reset --hard']) {
  const outcome = await mods.runTool({ tool: 'shell', input: { line } }, (input) => `would run ${input.line}`);
  console.log(outcome.kind, outcome.isError ? String(outcome.error) : outcome.output);
}
await mods.close();
