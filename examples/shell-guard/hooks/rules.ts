import { commandsOf } from './words';

const SHELL = /^(?:ba|da|z|k)?sh$/;
const DISK = /^\/dev\/(?:sd|hd|vd|xvd|nvme|mmcblk|disk)/;
/** Words after which another command follows. */
const WRAPPER = /^(?:sudo|doas|env|command|exec|nohup|nice|time|timeout|xargs|if|then|else|do|while|!|\{|\w+=.*)$/s;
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

/** Why a command line must not run, if that is so. */
export function dangerOf(line: string): string | undefined {
  let isDownloading = false;
  for (const { words, isPiped } of commandsOf(line)) {
    if (words.some((word, at) => word.startsWith('>') && DISK.test(words[at + 1] ?? ''))) return 'it overwrites a disk';
    // A wrapper has options of its own, so any later word may be the program.
    const programs = words.slice(0, WRAPPER.test(words[0] ?? '') ? undefined : 1).map((word) => word.replace(/^.*\//, ''));
    if (isPiped && isDownloading && programs.some((program) => SHELL.test(program))) return 'it runs a download unread';
    isDownloading = (isPiped && isDownloading) || programs.some((program) => program === 'curl' || program === 'wget');
    for (const [at, program] of programs.entries()) {
      const danger = programDanger(program, words.slice(at + 1));
      if (danger !== undefined) return danger;
    }
  }
  return undefined;
}
