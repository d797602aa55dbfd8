import type { Register } from 'claude-code';
import { dangerOf } from './rules';

export const register: Register = (on) => {
  // tool.check sees the command as it will run, after every other Mod has changed it.
  on('tool.check', { tool: ['run_shell_command', 'Bash'] }, (_$, e, next) => {
    const danger = dangerOf(String(e.input.command));
    return danger === undefined ? next(e) : { decision: 'deny', reason: `shell-guard blocked this command: ${danger}` };
  }).catch(() => ({ decision: 'deny', reason: 'shell-guard could not read this command' }));
};
