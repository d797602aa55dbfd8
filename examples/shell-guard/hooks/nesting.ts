import { type Command, commandOf } from './command';

/** What an opening bracket begins. */
export type Bracket = 'subshell' | 'arithmetic' | 'array';

interface Group {
  command: Command;
  /** The keyword that ends it, or the kind of its bracket. */
  closer: string;
  isArithmetic: boolean;
}

const CLOSERS = new Map([
  ['{', '}'],
  ['if', 'fi'],
  ['while', 'done'],
  ['until', 'done'],
  ['for', 'done'],
  ['select', 'done'],
  ['case', 'esac'],
]);
/** After these keywords come names and values, not a command. */
const HEADING = /^(?:for|select|case)$/;
const JOINING = /^(?:then|elif|else|do|!)$/;
const PREFIX = /^(?:time(?: -p)?|function \S+)?$/;
const ENDED_BY_BRACKET = /^(?:subshell|arithmetic|array|esac)$/;
const DEEPEST = 100;

/** Builds the tree of commands from words and separators. */
export class Nesting {
  current = commandOf([]);
  readonly all = [this.current];
  /** Whether this is between `[[` and `]]`. */
  isInTest = false;
  private readonly groups: Group[] = [];

  /** In arithmetic, `<<` is a shift and `#` gives a base. */
  get isArithmetic(): boolean {
    return this.groups.at(-1)?.isArithmetic ?? false;
  }

  begin(isPiped = false): void {
    this.current = commandOf([], isPiped);
    (this.groups.at(-1)?.command.members ?? this.all).push(this.current);
  }

  open(closer: string): void {
    if (this.groups.length === DEEPEST) throw new Error('the command is nested too deeply');
    if (this.current.members.length > 0) this.begin();
    this.groups.push({ command: this.current, closer, isArithmetic: this.isArithmetic || closer === 'arithmetic' });
    this.begin();
  }

  /** What a `)` ends, if anything. In a `case` it ends only a pattern. */
  closeBracket(): string | undefined {
    const at = this.groups.findLastIndex(({ closer }) => ENDED_BY_BRACKET.test(closer));
    const closer = this.groups[at]?.closer;
    if (closer !== undefined && closer !== 'esac') this.closeFrom(at);
    else {
      this.groups.length = at + 1;
      this.begin();
    }
    return closer;
  }

  add(word: string, isQuoted: boolean): void {
    if (this.current.members.length > 0) this.begin();
    const { words } = this.current;
    if (!isQuoted && word === ']]') this.isInTest = false;
    const mayBeKeyword = !isQuoted && !this.isInTest && words.length <= 2 && PREFIX.test(words.join(' '));
    if (!mayBeKeyword || !this.keyword(word)) this.current.words.push(word);
  }

  /** Acts on a keyword, and tells whether that used it up. */
  private keyword(word: string): boolean {
    this.isInTest = word === '[[';
    const closer = CLOSERS.get(word);
    if (closer !== undefined) {
      this.open(closer);
      return !HEADING.test(word);
    }
    if (word !== this.groups.at(-1)?.closer || !/^(?:\}|fi|done|esac)$/.test(word)) return JOINING.test(word);
    this.closeFrom(this.groups.length - 1);
    return true;
  }

  /** The group becomes current again, since a redirection or a pipe after it is its own. */
  private closeFrom(at: number): void {
    this.current = this.groups.splice(at)[0]?.command ?? this.current;
  }
}
