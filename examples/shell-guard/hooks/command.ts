/** A simple command, or a compound one such as a subshell or a loop. */
export interface Command {
  words: string[];
  /** The commands inside a compound one. They share its input and its output. */
  members: Command[];
  /** The files that its output is sent to. */
  outputs: string[];
  /** The here-documents and here-strings that it reads. */
  inputs: string[];
  /** The commands whose output is substituted into it. */
  substituted: Command[];
  /** The commands that it writes to through `>(...)`. */
  readers: Command[];
  /** Whether it reads what the command before it prints. */
  isPiped: boolean;
}

export const commandOf = (words: string[], isPiped = false): Command => ({
  words,
  members: [],
  outputs: [],
  inputs: [],
  substituted: [],
  readers: [],
  isPiped,
});
