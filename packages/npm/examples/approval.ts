import { isStepCount, type ModelMessage } from 'ai';
import { withMods } from 'modrail/ai';
import { confirm, model, tools } from './agent.js';

const settings = { permissions: { ask: ['Bash'] } };
const { generateText } = await withMods({ settings, tools, standard: { bash: 'Bash' } });

// ANCHOR: all
const messages: ModelMessage[] = [{ role: 'user', content: 'Where are we?' }];
for (;;) {
  const result = await generateText({ model, tools, messages, stopWhen: isStepCount(5) });
  messages.push(...result.responseMessages);
  if (result.stoppedBy !== 'approval') break;
  const content = [];
  for (const part of result.finalStep.content) {
    if (part.type !== 'tool-approval-request' || part.isAutomatic) continue;
    const approved = await confirm(part.reason);
    content.push({ type: 'tool-approval-response' as const, approvalId: part.approvalId, approved });
  }
  messages.push({ role: 'tool', content });
}
// ANCHOR_END: all
console.log(JSON.stringify(messages.at(-1)?.content));
