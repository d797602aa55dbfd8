// The values that cross to and from `modrail serve`.

/** Claude Code's tools, by whose names and arguments Mods are written. */
export type StandardTool =
  | 'Bash'
  | 'Read'
  | 'Write'
  | 'Edit'
  | 'NotebookEdit'
  | 'Glob'
  | 'Grep'
  | 'WebFetch'
  | 'WebSearch'
  | 'Agent'
  | 'TodoWrite'
  | 'AskUserQuestion';

/** One of the program's tools. */
export interface HostTool {
  name: string;
  description?: string;
  /** A JSON Schema, against which the mapping is checked. */
  inputSchema?: object;
  /** The tool that Mods see in its place. */
  standard?: StandardTool;
  /** The standard tool's name for each argument, by the program's name. */
  arguments?: Record<string, string>;
}

/** Something that the program does for Mods. A hook that needs another is named in a notice. */
export type Capability =
  'toolCalls' | 'modTools' | 'commands' | 'turns' | 'systemPrompt' | 'toolDescriptions' | 'modelSteps';

/** What a session will be. */
export interface Config {
  /** The Mods' folders, outermost first. */
  plugins?: (string | { dir: string; tier?: string; marketplace?: string; isInstalled?: boolean })[];
  /** The program's tools. A guard that matches none of them is named in a notice. */
  tools?: (string | HostTool)[];
  /** The workspace. The default is the current folder. */
  cwd?: string;
  /** Options, grants and `permissions`. */
  settings?: Record<string, unknown>;
  /** Whether the home's settings, installed Mods and saved grants count. */
  usesHome?: boolean;
  home?: string;
  /** The file behind `$.store`. The default is in the home. */
  store?: string;
  /** The folder for compiled code. The default is in the home. */
  cache?: string;
  /** Changes to the `full` profile. */
  profile?: Record<string, unknown>;
  /** The default is every one that this client has methods for. */
  capabilities?: Capability[];
  /** What becomes of a Mod with a hook that is never raised. The default is `report`. */
  unsupportedEvents?: 'report' | 'reject' | 'ignore';
  builtInCommands?: string[];
  model?: string;
  contextWindow?: number;
  permissionMode?: string;
  maxToolCalls?: number;
  isInteractive?: boolean;
  isTrusted?: boolean;
  /** Grants the named Mods everything. */
  allowsAll?: boolean;
  /** A file that gets a line of JSON for each effect and refusal. */
  audit?: string;
  /** Files and folders that no Mod may reach. */
  protected?: string[];
  isTraced?: boolean;
  spinMicros?: number;
}

/** Something for the program's log. */
export interface Notice {
  kind: string;
  message: string;
  plugin?: string;
  /** What a Mod has logged, without its name. */
  text?: string;
  isDebug?: boolean;
}

/** A tool as the model is to be offered it. */
export interface OfferedTool {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  /** The Mod that has registered it, if it is not the program's. */
  plugin: string | null;
}

export interface Command {
  name: string;
  plugin: string;
  description: string;
  argumentHint?: string | null;
}

export interface CommandOutput {
  text: string | null;
  /** What the command wants the model to be asked. */
  prompt?: string;
  exitCode?: number;
}

export interface Usage {
  /** Those that came from no cache. */
  inputTokens?: number;
  outputTokens?: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
}

/** A reply of the model. */
export interface Reply {
  text: string;
  calls: { id: string; name: string; input: unknown }[];
  usage?: Usage | null;
  stopReason?: 'maxTokens' | 'refusal' | null;
}

/** The program's own say on an input. Mods can only make it stricter. */
export type Verdict = { decision: 'allow' } | { decision: 'ask' | 'deny'; reason: string };

export interface Attempt {
  hasRun: boolean;
  rewrittenBy: string[];
  tightenedBy: string | null;
  /** Only if a Mod has changed it. */
  input?: unknown;
}

/** A step at which a call waits for the program. It has `input` only if that has changed. */
export type OpenStep = { input?: unknown; isResultHeard: boolean } & (
  { step: 'check' | 'run' } | { step: 'approve'; reason: string }
);

export interface DoneStep {
  step: 'done';
  kind: 'native' | 'supplied' | 'denied' | 'refused' | 'failed';
  by: string | null;
  isError: boolean;
  context: string[];
  attempts: Attempt[];
  /** Which of the program's runs the result is, or was made of. */
  run: number | null;
  result: { output?: unknown; error?: string } | null;
}

export type Step = OpenStep | DoneStep;
