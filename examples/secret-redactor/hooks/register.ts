import type { Register } from 'claude-code';
import { redact } from './secrets';

/** What the `core` profile shows in place of a result that is too large. */
const OMISSION = /^This result is too large to show to a Mod\.[^\n]{0,100}$/;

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
  }).catch(() => ({ deny: 'the output could not be checked for secrets' }));
};
