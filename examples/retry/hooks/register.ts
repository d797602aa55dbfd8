import type { Register } from 'claude-code';

const TRANSIENT =
  /timed out|ETIMEDOUT|ECONNRESET|EAI_AGAIN|connection reset|could not resolve host|temporary failure|early EOF|\b(?:429|50[234])\b/i;

export const register: Register = (on, options) => {
  const beginnings = [options.commands].flat().filter(Boolean);
  // Only a single command is repeated: what is chained to it may not be safe to run twice.
  const isRepeatable = (command: string): boolean =>
    !/[;&|\n`>]|\$\(/.test(command) && beginnings.some((beginning) => `${command.trim()} `.startsWith(`${beginning} `));

  on('tool.call', { tool: ['run_shell_command', 'Bash'] }, async ($, e, next) => {
    const attempts = isRepeatable(String(e.command)) ? Number(options.attempts) : 1;
    let answer = await next(e);
    for (let made = 1; made < attempts && answer.isError && TRANSIENT.test(answer.text ?? ''); made++) {
      $.ui.log(`The network failed. Making attempt ${made + 1} of ${attempts}.`);
      answer = await next(e);
    }
    return answer;
  });
};
