import { isStepCount } from 'ai';
import { model, tools } from './agent.js';
// ANCHOR: all
import { withMods } from 'modrail/ai';

const plugins = ['mods/shell-guard', 'mods/secret-redactor'];
const { generateText } = await withMods({ plugins, tools, standard: { bash: 'Bash' } });

const result = await generateText({ model, tools, prompt: 'Free some space.', stopWhen: isStepCount(5) });
// ANCHOR_END: all
console.log(result.text);
