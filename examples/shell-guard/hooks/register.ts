import type { Register } from 'claude-code';
import { commandOf } from './command';
import { dangerAmong, dangerOf } from './rules';

/** Some tools take a program and its arguments apart, where a shell takes one line. */
function dangerIn(command: unknown, args: unknown): string | undefined {
  const words = Array.isArray(args) ? args.map(String) : [];
  if (Array.isArray(command)) return dangerAmong([commandOf([...command.map(String), ...words])]);
  if (typeof command !== 'string') return 'it has no command where the option `argument` says to look';
  return dangerOf(command) ?? (words.length > 0 ? dangerAmong([commandOf([command, ...words])]) : undefined);
}

export const register: Register = (on, options) => {
  const further = [options.tools].flat().filter((tool) => tool !== '') as string[];
  // tool.check sees the command as it will run, after every other Mod has changed it.
  on('tool.check', { tool: ['Bash', 'run_shell_command', ...further] }, (_$, e, next) => {
    const command = e.input[further.includes(e.tool) ? String(options.argument) : 'command'];
    const danger = dangerIn(command, e.input.args);
    return danger === undefined ? next(e) : { decision: 'deny', reason: `shell-guard blocked this command: ${danger}` };
  }).catch(() => ({ decision: 'deny', reason: 'shell-guard could not read this command' }));
};
