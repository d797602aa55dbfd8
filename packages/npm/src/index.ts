/// <reference lib="esnext.disposable" preserve="true" />

export { binaryPath } from './binary.js';
export type { Call, CallRequest, Question, RunOptions, ToolFunction, ToolOptions } from './call.js';
export { type ErrorKind, ModrailError, ToolCallError } from './errors.js';
export { Mods, type ModsOptions } from './mods.js';
export type { Outcome, Ran } from './outcome.js';
export type {
  Attempt,
  Capability,
  Command,
  CommandOutput,
  Config,
  HostTool,
  Notice,
  OfferedTool,
  Reply,
  StandardTool,
  Usage,
  Verdict,
} from './protocol.js';
export type { Cancellable, Turn, TurnOptions } from './turn.js';
