// The adapter for the Vercel AI SDK.

import * as sdk from 'ai';
import { AGENT_LOOP, Mods, type ModsOptions } from '../mods.js';
import { Adapter } from './adapter.js';
import { Run, type RunSettings } from './run.js';
import { declareTools, type StandardMapping } from './tools.js';

export type { StandardMapping };

export interface WithModsOptions<Tools extends sdk.ToolSet> extends Omit<ModsOptions, 'tools'> {
  /** Every tool that a run may have, so that a guard which matches none can be named at the start. */
  tools: Tools;
  /** Which of Claude Code's tools each is, as in `{ bash: 'Bash', view: ['Read', { path: 'file_path' }] }`. */
  standard?: { [Name in keyof NoInfer<Tools>]?: StandardMapping };
}

/** The SDK's own entry points, with the Mods in each run. */
export interface WithMods extends AsyncDisposable {
  generateText: typeof sdk.generateText;
  streamText: typeof sdk.streamText;
  ToolLoopAgent: typeof sdk.ToolLoopAgent;
  mods: Mods;
}

// The SDK's generics relate a call's tools to its result. The adapter changes neither type, so it works without them.
type Loose<Result> = (settings: RunSettings) => Result;
interface LooseAgent {
  readonly settings: RunSettings & { prepareCall?: Loose<RunSettings | undefined | PromiseLike<RunSettings>> };
  generate(call: RunSettings): Promise<unknown>;
  stream(call: RunSettings): Promise<unknown>;
}
const Agent = sdk.ToolLoopAgent as unknown as new (settings: LooseAgent['settings']) => LooseAgent;

function agentClass(adapter: Adapter) {
  /** An agent's settings are shared by its calls, so each run gets an agent of its own. */
  const agentFor = (run: Run, settings: LooseAgent['settings']) =>
    new Agent({
      ...settings,
      ...run.endCallbacks(settings),
      prepareCall: async (call) => run.settings((await settings.prepareCall?.(call)) ?? call),
    });

  return class ToolLoopAgent extends Agent {
    override generate(call: RunSettings) {
      const run = new Run(adapter, call.abortSignal);
      return run.watch(() => agentFor(run, this.settings).generate({ ...call, abortSignal: run.signal }));
    }

    override stream(call: RunSettings) {
      const run = new Run(adapter, call.abortSignal);
      return agentFor(run, this.settings).stream({ ...call, abortSignal: run.signal });
    }
  };
}

/** Starts the Mods. Only runs made with what this returns go through them. */
export async function withMods<Tools extends sdk.ToolSet>(options: WithModsOptions<Tools>): Promise<WithMods> {
  const { tools, standard = {}, capabilities = [...AGENT_LOOP], ...rest } = options;
  const declared = await declareTools(tools, standard);
  const mods = await Mods.start({ ...rest, capabilities, tools: declared });
  const adapter = new Adapter(mods, declared);
  try {
    await adapter.offeredTools(options.signal);
  } catch (error) {
    await mods.close();
    throw error;
  }
  const settingsOf = (run: Run, own: RunSettings) => ({
    ...run.settings(own),
    ...run.endCallbacks(own),
    abortSignal: run.signal,
  });
  const generateText: Loose<unknown> = (own) => {
    const run = new Run(adapter, own.abortSignal);
    return run.watch(() => (sdk.generateText as unknown as Loose<Promise<unknown>>)(settingsOf(run, own)));
  };
  const streamText: Loose<unknown> = (own) =>
    (sdk.streamText as unknown as Loose<unknown>)(settingsOf(new Run(adapter, own.abortSignal), own));
  return {
    generateText: generateText as unknown as WithMods['generateText'],
    streamText: streamText as unknown as WithMods['streamText'],
    ToolLoopAgent: agentClass(adapter) as unknown as WithMods['ToolLoopAgent'],
    mods,
    [Symbol.asyncDispose]: () => mods.close(),
  };
}
