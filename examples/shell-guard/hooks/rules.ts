import { type Command, commandsOf } from './words';

const SHELL = /^(?:ba|da|z|k)?sh$/;
const DISK = /^\/dev\/(?:sd|hd|vd|xvd|nvme|mmcblk|disk)/;
/** Words after which another command follows. */
const WRAPPER =
  /^(?:sudo|doas|env|builtin|command|exec|nohup|nice|setsid|stdbuf|time|timeout|xargs|function|if|then|elif|else|do|while|until|!|\{|\w+=.*)$/s;
const JUDGED = /^(?:rm|chmod|chown|git|mkfs\b.*|wipefs|dd|eval|(?:ba|da|z|k)?sh)$/;
/** Whatever is not plainly inside the workspace, the workspace itself, and its history. */
const PRECIOUS = /^(?:\/(?!tmp\/[^*.])|~|\$)|(?:^|\/)\.\.(?:\/|$)|^(?:\.\/)?(?:\.|\*|\.\*|\.git)?\/?$/;

const hasFlag = (args: string[], letter: string, long: string): boolean =>
  args.some((arg) => arg === long || (/^-[a-zA-Z]+$/.test(arg) && arg.includes(letter)));
const isRecursive = (args: string[]): boolean => hasFlag(args, 'r', '--recursive') || hasFlag(args, 'R', '--recursive');
const precious = (args: string[]): string | undefined => args.find((arg) => !arg.startsWith('-') && PRECIOUS.test(arg));

function gitDanger(args: string[]): string | undefined {
  const verb = args.find((arg, at) => !arg.startsWith('-') && !['-C', '-c'].includes(args[at - 1] ?? ''));
  const isForced = hasFlag(args, 'f', '--force');
  if (verb === 'push' && (isForced || args.some((arg) => arg.startsWith('+')))) return 'it overwrites a remote branch';
  if (verb === 'reset' && args.includes('--hard')) return 'it discards uncommitted work';
  if (verb === 'clean' && isForced) return 'it deletes untracked files';
  return undefined;
}

function programDanger(program: string, args: string[]): string | undefined {
  const target = isRecursive(args) ? precious(args) : undefined;
  if (program === 'rm' && target !== undefined) return `it deletes all of ${target}`;
  if (/^ch(?:mod|own)$/.test(program) && /^[/~]/.test(target ?? '')) return `it changes all of ${target}`;
  if (program === 'git') return gitDanger(args);
  if (/^(?:mkfs\b.*|wipefs)$/.test(program)) return 'it erases a disk';
  if (program === 'dd' && args.some((arg) => DISK.test(arg.replace(/^of=/, '')))) return 'it overwrites a disk';
  if (program === 'eval') return dangerOf(args.join(' '));
  if (SHELL.test(program) && hasFlag(args, 'c', '-c')) return dangerOf(args.filter((arg) => !arg.startsWith('-')).join('\n'));
  return undefined;
}

const baseName = (word: string): string => word.slice(word.lastIndexOf('/') + 1);

/** A wrapper has options of its own, so any later word may be the program. */
const programsOf = ({ words }: Command): string[] =>
  words.slice(0, WRAPPER.test(words[0] ?? '') || WRAPPER.test(baseName(words[0] ?? '')) ? undefined : 1).map(baseName);

const downloads = (command: Command): boolean => programsOf(command).some((name) => name === 'curl' || name === 'wget');

/** The text that a command is known to print. */
const printedBy = ({ words, inputs }: Command): string[] =>
  words[0] === 'echo' || words[0] === 'printf' ? words.slice(1).concat(words.slice(1).join(' ')) : inputs;

function firstDanger<T>(items: Iterable<T>, judge: (item: T) => string | undefined): string | undefined {
  for (const item of items) {
    const danger = judge(item);
    if (danger !== undefined) return danger;
  }
  return undefined;
}

/** `feeders` are the commands before it in its pipeline. */
function commandDanger(command: Command, feeders: Command[]): string | undefined {
  const { words, outputs, inputs, substituted } = command;
  if (outputs.some((file) => DISK.test(file))) return 'it overwrites a disk';
  const programs = programsOf(command);
  const runsText = programs.some((program) => SHELL.test(program) || program === 'eval');
  const sources = runsText ? [...feeders, ...substituted] : [];
  if (sources.some(downloads)) return 'it runs a download unread';
  return (
    dangerAmong(substituted) ??
    firstDanger(runsText ? [...inputs, ...sources.flatMap(printedBy)] : [], dangerOf) ??
    firstDanger(programs.entries(), ([at, name]) => (JUDGED.test(name) ? programDanger(name, words.slice(at + 1)) : undefined))
  );
}

export function dangerAmong(commands: Command[]): string | undefined {
  let feeders: Command[] = [];
  return firstDanger(commands, (command) => {
    if (!command.isPiped) feeders = [];
    const danger = commandDanger(command, feeders);
    feeders.push(command);
    return danger;
  });
}

/** Why a command line must not run, if that is so. */
export function dangerOf(line: string): string | undefined {
  return dangerAmong(commandsOf(line));
}
