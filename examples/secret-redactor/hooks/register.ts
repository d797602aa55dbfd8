import type { ApiContentBlock as Block, On, Register } from 'claude-code';
import { redact } from './secrets';

/** What the `core` profile shows in place of a result that is too large. */
const OMISSION = /^This result is too large to show to a Mod\.[^\n]{0,100}$/;

const UNCHECKED = 'the output could not be checked for secrets';

/** A tool's result keeps its block, since the call must have an answer. */
const withheld = (block: Block): Block =>
  block.type === 'tool_result' ? { ...block, content: UNCHECKED, is_error: true } : { type: 'text', text: UNCHECKED };

/** Prompts, and what outer Mods add, reach the model without passing this Mod's `tool.call` hook. */
function screenRows(on: On): void {
  on('session.append', (_$, e, next) => {
    // The model already knows what it wrote.
    const content = e.door === 'response' ? e.message.content : (redact(e.message.content) as Block[]);
    return next(content === e.message.content ? e : { ...e, message: { ...e.message, content } });
  }).catch((_$, e, next) => next({ ...e, message: { ...e.message, content: e.message.content.map(withheld) } }));
}

export const register: Register = (on) => {
  on('tool.call', async (_$, e, next) => {
    const answer = await next(e);
    if (answer.deny !== undefined) return { deny: String(redact(answer.deny)) };
    // Its ref would give the model a result that this Mod was not shown.
    if (OMISSION.test(String((answer.result as { output?: unknown } | null)?.output))) {
      return { deny: 'the output is too large to check for secrets; ask for less of it' };
    }
    const result = redact(answer.result);
    const context = redact(answer.context) as string[] | undefined;
    // With nothing to hide, the host's own output goes through, images too.
    if (result === answer.result && context === answer.context) return answer;
    return { ref: answer.ref, isError: answer.isError, result, context };
  }).catch(() => ({ deny: UNCHECKED }));

  try {
    screenRows(on);
  } catch {
    // The `core` profile has no `session.append`.
  }
};
