/** One simple command of a command line. */
export interface Command {
  words: string[];
  /** The files that its output is sent to. */
  outputs: string[];
  /** The here-documents and here-strings that it reads. */
  inputs: string[];
  /** The commands whose output is substituted into it. */
  substituted: Command[];
  /** Whether it reads what the command before it prints. */
  isPiped: boolean;
}

interface HereDocument {
  reader: Command;
  delimiter: string;
  /** With a quoted delimiter, nothing in the body is substituted. */
  isLiteral: boolean;
  dropsTabs: boolean;
}

const BLANKS = /(?:[ \t\r]|\\\n)+/y;
const COMMENT = /#[^\n]*/y;
const SEPARATOR = /\|\||&&|\|&|[;&|\n()]/y;
const REDIRECTION = /(?:\d*|&)(?:<<<|<<-?|>>|>\||[<>]&?)(?!\()/y;
const PLAIN = /[^ \t\r\n;&|()<>`'"\\$]+/y;
const SINGLE_QUOTED = /'([^']*)'?/y;
const DOLLAR_QUOTED = /\$'((?:[^'\\]|\\[^])*)'?/y;
const BACKQUOTED = /`((?:[^`\\]|\\[^])*)`?/y;
const ESCAPE = /\\([^]?)/y;
const UNTIL_SPECIAL = /[^"`\\$}']+/y;

export const commandOf = (words: string[], isPiped = false): Command => ({
  words,
  outputs: [],
  inputs: [],
  substituted: [],
  isPiped,
});

/** Reads a command line as a shell would, but expands nothing. */
class Reader {
  private at = 0;
  private waiting: HereDocument[] = [];
  private readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  private take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text);
    if (found) this.at = pattern.lastIndex;
    return found;
  }

  private skip(literal: string): boolean {
    const isThere = this.text.startsWith(literal, this.at);
    if (isThere) this.at += literal.length;
    return isThere;
  }

  /** Reads commands to the end, or to the bracket that closes a substitution. */
  commands(isNested = false): Command[] {
    let current = commandOf([]);
    const all = [current];
    /** For each open bracket, whether it is arithmetic, in which `<<` is a shift. */
    const brackets: boolean[] = [];
    let openCases = 0;
    while (this.at < this.text.length) {
      if (this.take(BLANKS) || (!brackets.includes(true) && this.take(COMMENT))) continue;
      const redirection = this.take(REDIRECTION)?.[0];
      if (redirection !== undefined) {
        if (!brackets.includes(true)) this.redirect(current, redirection);
        continue;
      }
      const separator = this.take(SEPARATOR)?.[0];
      if (separator === undefined) {
        const word = this.word(current);
        if (current.words.length === 0) openCases += Number(word === 'case') - Number(word === 'esac');
        current.words.push(word);
        continue;
      }
      if (separator === '(') brackets.push(this.text[this.at - 2] === '(');
      if (separator === ')' && brackets.pop() === undefined && isNested && openCases <= 0) break;
      if (separator === '\n') this.readHereDocuments();
      // A pipe goes on past the end of its line.
      if (current.words.length === 0 && current.isPiped && separator === '\n') continue;
      current = commandOf([], separator === '|' || separator === '|&');
      all.push(current);
    }
    return all;
  }

  private redirect(command: Command, operator: string): void {
    this.take(BLANKS);
    const start = this.at;
    const target = this.word(command);
    if (operator.endsWith('<<<')) command.inputs.push(target);
    else if (operator.includes('>')) command.outputs.push(target);
    else if (operator.includes('<<')) {
      const isLiteral = this.text.slice(start, this.at) !== target;
      this.waiting.push({ reader: command, delimiter: target, isLiteral, dropsTabs: operator.endsWith('-') });
    }
  }

  private readHereDocuments(): void {
    for (const { reader, delimiter, isLiteral, dropsTabs } of this.waiting.splice(0)) {
      const escaped = delimiter.replace(/[^\w]/g, '\\$&');
      const ending = new RegExp(`(?<=\\n)${dropsTabs ? '\\t*' : ''}${escaped}(?=\\r?\\n|\\)|$)`, 'g');
      ending.lastIndex = this.at;
      const end = ending.exec(this.text);
      // Without an end it may have been something else, so the lines after it are read as commands.
      if (end === null) continue;
      const body = this.text.slice(this.at, end.index);
      this.at = ending.lastIndex;
      reader.inputs.push(body);
      if (!isLiteral) new Reader(body).expanded(reader, '');
    }
  }

  private word(command: Command): string {
    let word = '';
    for (;;) {
      const piece =
        this.take(PLAIN)?.[0] ??
        this.take(SINGLE_QUOTED)?.[1] ??
        this.take(DOLLAR_QUOTED)?.[1]?.replaceAll('\\n', '\n').replace(/\\(['"\\])/g, '$1') ??
        this.take(ESCAPE)?.[1]?.replace('\n', '') ??
        (this.skip('"') ? this.expanded(command, '"') : undefined) ??
        (this.skip('<(') || this.skip('>(') ? this.substitution(command) : this.expansion(command));
      if (piece === undefined) return word;
      word += piece;
    }
  }

  private substitution(command: Command): string {
    const start = this.at;
    command.substituted.push(...this.commands(true));
    return `$(${this.text.slice(start, this.at)}`;
  }

  /** What begins with `$` or a backquote. */
  private expansion(command: Command): string | undefined {
    const backquoted = this.take(BACKQUOTED)?.[1];
    if (backquoted !== undefined) {
      command.substituted.push(...commandsOf(backquoted.replace(/\\([`\\$])/g, '$1')));
      return `$(${backquoted})`;
    }
    if (this.skip('$(')) return this.substitution(command);
    if (this.skip('${')) return `\${${this.expanded(command, '}')}}`;
    return this.skip('$') ? '$' : undefined;
  }

  /** Text in which only `$`, backquotes and backslashes are special, up to `closer` or the end. */
  expanded(command: Command, closer: string): string {
    let text = '';
    while (this.at < this.text.length && !(closer !== '' && this.skip(closer))) {
      text +=
        this.take(UNTIL_SPECIAL)?.[0] ??
        this.take(ESCAPE)?.[0].replace(/\\\n|\\(["`\\$])/, '$1') ??
        this.expansion(command) ??
        (closer === '}' && this.skip('"') ? this.expanded(command, '"') : this.text[this.at++]);
    }
    return text;
  }
}

export function commandsOf(line: string): Command[] {
  return new Reader(line).commands();
}
