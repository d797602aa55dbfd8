import type { Command } from './command';
import { type Bracket, Nesting } from './nesting';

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
/** Each one costs a search of all that follows. */
const MOST_UNENDED = 16;

/** Reads a command line as a shell would, but expands nothing. */
class Reader {
  private at = 0;
  private unended = 0;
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
    const nesting = new Nesting();
    while (this.at < this.text.length) {
      if (this.take(BLANKS) || (!nesting.isArithmetic && this.take(COMMENT))) continue;
      const { current } = nesting;
      if (nesting.isInTest && current.words.at(-1) === '=~') {
        current.words.push(this.word(current, true));
        continue;
      }
      const redirection = this.take(REDIRECTION)?.[0];
      if (redirection !== undefined) {
        if (!nesting.isArithmetic) this.redirect(current, redirection);
        continue;
      }
      const start = this.at;
      const separator = this.take(SEPARATOR)?.[0];
      if (separator === undefined) {
        const word = this.word(current);
        nesting.add(word, this.text.slice(start, this.at) !== word);
      } else if (separator === '(') {
        nesting.open(this.bracketAt(start));
      } else if (separator === ')') {
        const closed = nesting.closeBracket();
        if (closed === undefined && isNested) break;
        // An array's bracket does not end its word, so no comment begins there.
        if (closed === 'array') this.word(nesting.current);
      } else {
        if (separator === '\n') this.readHereDocuments(isNested);
        // A pipe goes on past the end of its line.
        const isAwaited = current.isPiped && current.words.length + current.members.length === 0;
        if (!isAwaited || separator !== '\n') nesting.begin(separator === '|' || separator === '|&');
      }
    }
    return nesting.all;
  }

  private bracketAt(at: number): Bracket {
    if (this.text[at - 1] === '(') return 'arithmetic';
    return this.text[at - 1] === '=' ? 'array' : 'subshell';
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

  /** Where the line that ends a here-document begins, and where its delimiter ends. */
  private endOf({ delimiter, dropsTabs }: HereDocument, isNested: boolean): [number, number] | undefined {
    const line = `(?<=\\n)${dropsTabs ? '\\t*' : ''}${delimiter.replace(/[^\w]/g, '\\$&')}`;
    const exact = `${line}(?=\\r?\\n|$)`;
    // Bash ends it at a line such as `EOF)` only in a substitution. Elsewhere that is a last resort.
    const loose = `${line}(?=\\r?\\n|$|[^\\n)]*\\))`;
    for (const source of isNested ? [loose] : [exact, loose]) {
      const ending = new RegExp(source, 'g');
      ending.lastIndex = this.at;
      const end = ending.exec(this.text);
      if (end !== null) return [end.index, ending.lastIndex];
      if (++this.unended > MOST_UNENDED) throw new Error('too many here-documents have no end');
    }
    return undefined;
  }

  private readHereDocuments(isNested: boolean): void {
    for (const document of this.waiting.splice(0)) {
      const { reader, isLiteral } = document;
      const end = this.endOf(document, isNested);
      // Without an end it may have been something else, so the lines after it are read as commands.
      if (end === undefined) continue;
      const body = this.text.slice(this.at, end[0]);
      this.at = end[1];
      reader.inputs.push(body);
      if (!isLiteral) new Reader(body).expanded(reader, '');
    }
  }

  /** The brackets of a regular expression or of a glob such as `@(a|b)` are part of the word, with all they hold. */
  private word(command: Command, isRegex = false): string {
    let word = '';
    let depth = 0;
    let isAfterGlob = false;
    for (;;) {
      const plain = this.take(PLAIN)?.[0];
      let piece =
        plain ??
        this.take(SINGLE_QUOTED)?.[1] ??
        this.take(DOLLAR_QUOTED)?.[1]?.replaceAll('\\n', '\n').replace(/\\(['"\\])/g, '$1') ??
        this.take(ESCAPE)?.[1]?.replace('\n', '') ??
        (this.skip('"') ? this.expanded(command, '"') : undefined) ??
        (this.skip('<(') ? this.substitution(command.substituted) : undefined) ??
        (this.skip('>(') ? this.substitution(command.readers) : this.expansion(command));
      if (piece === undefined) {
        piece = this.text[this.at];
        const belongs = depth > 0 || (piece === '(' && (isRegex || isAfterGlob)) || (piece === '|' && isRegex);
        if (piece === undefined || !belongs) return word;
        depth += Number(piece === '(') - Number(piece === ')');
        this.at++;
      }
      word += piece;
      // At the start of a command, `!(` negates a subshell.
      isAfterGlob = plain !== undefined && '@?*+!'.includes(plain.slice(-1)) && (word !== '!' || command.words[0] === '[[');
    }
  }

  private substitution(into: Command[]): string {
    const start = this.at;
    into.push(...this.commands(true));
    return `$(${this.text.slice(start, this.at)}`;
  }

  /** What begins with `$` or a backquote. */
  private expansion(command: Command): string | undefined {
    const backquoted = this.take(BACKQUOTED)?.[1];
    if (backquoted !== undefined) {
      command.substituted.push(...commandsOf(backquoted.replace(/\\([`\\$])/g, '$1')));
      return `$(${backquoted})`;
    }
    if (this.skip('$(')) return this.substitution(command.substituted);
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
