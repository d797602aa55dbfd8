const TOKEN = /\$\(|\|\||&&|[;&|\n()`]|>+|(?:'[^']*'|"(?:[^"\\]|\\[^])*"|\\[^]|\$(?!\()|[^\s;&|()`'"\\>$])+/g;
const SEPARATOR = /^(?:\$\(|\|\||&&|[;&|\n()`])$/;
const QUOTING = /'([^']*)'|"((?:[^"\\]|\\[^])*)"|\\([^])/g;
const SUBSTITUTION = /\$\(([^()]*)\)|`([^`]*)`/g;

/** One simple command of a command line. */
export interface Command {
  words: string[];
  /** Whether it reads what the command before it prints. */
  isPiped: boolean;
}

/** Splits a command line as a shell would, but expands nothing. */
export function commandsOf(line: string): Command[] {
  let current: Command = { words: [], isPiped: false };
  const commands = [current];
  const substituted: Command[] = [];
  for (const [token] of line.replaceAll('\\\n', '').matchAll(TOKEN)) {
    if (SEPARATOR.test(token)) {
      current = { words: [], isPiped: token === '|' };
      commands.push(current);
      continue;
    }
    const unquote = (_: string, single?: string, double?: string, escaped?: string): string => {
      for (const [, round, ticked] of double?.matchAll(SUBSTITUTION) ?? []) {
        substituted.push(...commandsOf(round ?? ticked ?? ''));
      }
      return single ?? double ?? escaped ?? '';
    };
    current.words.push(token.replace(QUOTING, unquote));
  }
  return [...commands, ...substituted];
}
