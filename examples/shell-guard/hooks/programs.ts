import type { Command } from './command';

export const SHELL = /^(?:ba|da|z|k)?sh$/;
/** Words after which another command follows. */
const WRAPPER =
  /^(?:sudo|doas|env|builtin|command|exec|nohup|nice|setsid|stdbuf|time|timeout|xargs|function|if|then|elif|else|do|while|until|!|\{|\w+=.*)$/s;
/** A file that is really a pipe or a here-document. The reader writes `<(...)` as `$(...)`. */
const STREAM = /^(?:\/dev\/(?:stdin|fd\/\d+)$|\/proc\/[^/]+\/fd\/\d+$|\$\()/;

const baseName = (word: string): string => word.slice(word.lastIndexOf('/') + 1);

/** A wrapper has options of its own, so any later word may be the program. */
export const programsOf = ({ words }: Command): string[] =>
  words.slice(0, WRAPPER.test(words[0] ?? '') || WRAPPER.test(baseName(words[0] ?? '')) ? undefined : 1).map(baseName);

export const downloads = (command: Command): boolean => programsOf(command).some((name) => name === 'curl' || name === 'wget');

/** The text that a command is known to print. */
export const printedBy = ({ words, inputs }: Command): string[] =>
  words[0] === 'echo' || words[0] === 'printf' ? words.slice(1).concat(words.slice(1).join(' ')) : inputs;

/** Whether it may run what it is given. A shell with a script file takes that only as data. */
export function runsText(command: Command): boolean {
  const { words } = command;
  return programsOf(command).some((program, at) => {
    const operand = words[at + (words[at + 1] === '--' ? 2 : 1)] ?? '';
    if (program === 'source' || program === '.') return STREAM.test(operand);
    return program === 'eval' || (SHELL.test(program) && (/^(?:[-+$]|$)/.test(operand) || STREAM.test(operand)));
  });
}
