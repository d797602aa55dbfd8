// The SDK's tools: as the Mods are told of them, and wrapped so that each call goes through the Mods.

import { asSchema, dynamicTool, type JSONValue, jsonSchema, type Tool, type ToolSet } from 'ai';
import { ModrailError } from '../errors.js';
import type { Outcome } from '../outcome.js';
import type { HostTool, StandardTool } from '../protocol.js';
import type { Adapter } from './adapter.js';
import { own } from './approvals.js';
import type { Calls } from './calls.js';

/** A standard tool, and its name for each argument that the program names otherwise. */
export type StandardMapping = StandardTool | [StandardTool, Record<string, string>];

type Execute = NonNullable<Tool['execute']>;
type ExecuteOptions = Parameters<Execute>[1];

export async function declareTools(
  tools: ToolSet,
  mappings: Record<string, StandardMapping | undefined>,
): Promise<HostTool[]> {
  const stray = Object.keys(mappings).find((name) => !Object.hasOwn(tools, name));
  if (stray !== undefined) throw new ModrailError('badInput', `\`standard\` names ${stray}, which is not in \`tools\``);
  const declare = async ([name, tool]: [string, Tool]): Promise<HostTool> => {
    const mapping = own(mappings, name);
    const [standard, names] = Array.isArray(mapping) ? mapping : [mapping];
    const description = typeof tool.description === 'string' ? tool.description : undefined;
    return { name, description, inputSchema: await asSchema(tool.inputSchema).jsonSchema, standard, arguments: names };
  };
  return Promise.all(Object.entries(tools).map(declare));
}

function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return typeof (value as Partial<AsyncIterable<unknown>> | null)?.[Symbol.asyncIterator] === 'function';
}

/** Whether a Mod's result can be what the tool's `toModelOutput` expects. */
function keepsForm(outcome: Outcome): boolean {
  if (outcome.kind !== 'supplied' || outcome.isError) return true;
  if (outcome.original?.isError !== false) return false;
  const { output } = outcome;
  const original: unknown = JSON.parse(JSON.stringify(outcome.original.output ?? null));
  const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;
  if (!isObject(original) || !isObject(output)) return typeof original === typeof output;
  return Array.isArray(original) ? Array.isArray(output) : Object.keys(original).every((key) => key in output);
}

/** Yields what `work` reports as it comes, and then its result. */
async function* withProgress(work: (report: (value: unknown) => void) => Promise<unknown>): AsyncGenerator<unknown> {
  const reported: unknown[] = [];
  let wake = () => {};
  let isOver = false;
  const result = work((value) => {
    reported.push(value);
    wake();
  });
  const end = () => {
    isOver = true;
    wake();
  };
  result.then(end, end);
  let last: { value: unknown } | undefined;
  while (!isOver || reported.length > 0) {
    if (reported.length === 0) await new Promise<void>((resolve) => (wake = resolve));
    else yield (last = { value: reported.shift() }).value;
  }
  // The SDK takes the last value for the result.
  const value = await result;
  if (last === undefined || last.value !== value) yield value;
}

function guard(toolName: string, tool: Tool, calls: Calls): Tool {
  const foreignResults = new Set<string>();

  const execute = async (input: unknown, options: ExecuteOptions, report?: (value: unknown) => void) => {
    const { toolCallId } = options;
    const outcome = await calls.execute(
      { toolCallId, toolName, input },
      async (input, { signal, isResultHeard }) => {
        const result: unknown = tool.execute?.(input, { ...options, abortSignal: signal });
        if (!isAsyncIterable(result)) return result;
        let last: unknown;
        for await (last of result) {
          signal.throwIfAborted();
          // A redactor sees only the last value, so the others would slip past it.
          if (!isResultHeard) report?.(last);
        }
        return last;
      },
      options,
    );
    if (outcome.isError) throw outcome.error;
    if (tool.toModelOutput && !keepsForm(outcome)) foreignResults.add(toolCallId);
    else foreignResults.delete(toolCallId);
    return outcome.output;
  };

  // The SDK must know at once whether values will follow, and the tool may not be called before the Mods allow it.
  const isGenerator = Object.prototype.toString.call(tool.execute) === '[object AsyncGeneratorFunction]';
  const guarded = {
    ...tool,
    execute: (input: unknown, options: ExecuteOptions) =>
      isGenerator ? withProgress((report) => execute(input, options, report)) : execute(input, options),
  } as Tool;
  const convert = tool.toModelOutput?.bind(tool);
  if (convert) {
    guarded.toModelOutput = (result) => {
      if (!foreignResults.has(result.toolCallId)) return convert(result);
      const value: unknown = result.output;
      return typeof value === 'string' ? { type: 'text', value } : { type: 'json', value: value as JSONValue };
    };
  }
  return guarded;
}

/** The tools of a run: the Mods' own, and the program's behind the Mods. */
export function guardTools(tools: ToolSet, adapter: Adapter, calls: Calls): ToolSet {
  const all: Record<string, Tool> = {};
  for (const [name, tool] of Object.entries<Tool>(tools)) {
    if (!tool.execute) {
      adapter.warnOnce(`the tool ${name} has no \`execute\`, so no Mod guards it`);
      all[name] = tool;
      continue;
    }
    if (!adapter.declared.has(name)) {
      adapter.warnOnce(`the tool ${name} was not given to withMods, so only guards that know it by that name cover it`);
    }
    calls.guarded.set(name, tool);
    all[name] = guard(name, tool, calls);
  }
  for (const { name, description, inputSchema } of adapter.modTools) {
    all[name] ??= guard(name, dynamicTool({ description, inputSchema: jsonSchema(inputSchema) }), calls);
  }
  return all as ToolSet;
}
