import { type Command, commandOf } from './command';
import { SHELL, downloads, printedBy, programsOf, runsText } from './programs';
import { commandsOf } from './words';

const DISK = /^\/dev\/(?:sd|hd|vd|xvd|nvme|mmcblk|disk)/;
/** Git's own options that take the next word as their value. */
const GIT_OPTION = /^(?:-[Cc]|--(?:git-dir|work-tree|namespace|super-prefix|config-env|attr-source|shallow-file))$/;
const JUDGED = /^(?:rm|chmod|chown|git|mkfs\b.*|wipefs|dd|eval|(?:ba|da|z|k)?sh)$/;
/** Whatever is not plainly inside the workspace, the workspace itself, and its history. */
const PRECIOUS = /^(?:\/(?!tmp\/[^*.])|~|\$)|(?:^|\/)\.\.(?:\/|$)|^(?:\.\/)?(?:\.|\*|\.\*|\.git)?\/?$/;

const hasFlag = (args: string[], letter: string, long: string): boolean =>
  args.some((arg) => arg === long || (/^-[a-zA-Z]+$/.test(arg) && arg.includes(letter)));
const isRecursive = (args: string[]): boolean => hasFlag(args, 'r', '--recursive') || hasFlag(args, 'R', '--recursive');
const precious = (args: string[]): string | undefined => args.find((arg) => !arg.startsWith('-') && PRECIOUS.test(arg));

function gitDanger(words: string[]): string | undefined {
  let at = 0;
  while (words[at]?.startsWith('-')) at += GIT_OPTION.test(words[at] ?? '') ? 2 : 1;
  const [verb, ...args] = words.slice(at);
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

function firstDanger<T>(items: Iterable<T>, judge: (item: T) => string | undefined): string | undefined {
  for (const item of items) {
    const danger = judge(item);
    if (danger !== undefined) return danger;
  }
  return undefined;
}

/** A command whose output can reach another, and what feeds it in turn. */
interface Feed {
  command: Command;
  before: Feed | undefined;
  /** Many shells can share a feed, and judging it once keeps the work linear. */
  isJudged?: boolean;
}

/** Why a shell must not run what this command prints. */
function outputDanger(command: Command): string | undefined {
  if (downloads(command)) return 'it runs a download unread';
  return firstDanger([...command.members, ...command.substituted], outputDanger) ?? firstDanger(printedBy(command), dangerOf);
}

function feedDanger(nearest: Feed): string | undefined {
  for (let feed: Feed | undefined = nearest; feed !== undefined && !feed.isJudged; feed = feed.before) {
    feed.isJudged = true;
    const danger = outputDanger(feed.command);
    if (danger !== undefined) return danger;
  }
  return undefined;
}

function commandDanger(command: Command, before: Feed | undefined): string | undefined {
  const { words, members, outputs, inputs, substituted, readers } = command;
  if (outputs.some((file) => DISK.test(file))) return 'it overwrites a disk';
  const given: Feed = { command: { ...commandOf([]), inputs, substituted }, before };
  return (
    (runsText(command) ? feedDanger(given) : undefined) ??
    dangerAmong(substituted, before) ??
    dangerAmong(members, given) ??
    dangerAmong(readers, { command, before }) ??
    firstDanger(programsOf(command).entries(), ([at, name]) =>
      JUDGED.test(name) ? programDanger(name, words.slice(at + 1)) : undefined,
    )
  );
}

/** `shared` is the input of the group that they are in. */
export function dangerAmong(commands: Command[], shared?: Feed): string | undefined {
  let piped = shared;
  return firstDanger(commands, (command) => {
    const before = command.isPiped ? piped : shared;
    piped = { command, before };
    return commandDanger(command, before);
  });
}

/** Why a command line must not run, if that is so. */
export function dangerOf(line: string): string | undefined {
  return dangerAmong(commandsOf(line));
}
