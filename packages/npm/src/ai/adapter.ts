// What the runs of one `withMods` share.

import type { Mods } from '../mods.js';
import type { HostTool, OfferedTool } from '../protocol.js';
import { Pauses } from './pauses.js';
import { PromptMemory } from './prompts.js';

export class Adapter {
  readonly declared: Map<string, HostTool>;
  readonly pauses = new Pauses();
  readonly prompts = new PromptMemory();
  /** As last seen, since `streamText` needs its tools at once. */
  modTools: OfferedTool[] = [];
  readonly #warnings = new Set<string>();

  constructor(
    readonly mods: Mods,
    declared: HostTool[],
  ) {
    this.declared = new Map(declared.map((tool) => [tool.name, tool]));
  }

  async offeredTools(signal: AbortSignal | undefined): Promise<OfferedTool[]> {
    const offered = await this.mods.tools({ signal });
    this.modTools = offered.filter((tool) => tool.plugin);
    return offered;
  }

  warnOnce(message: string): void {
    if (this.#warnings.has(message)) return;
    this.#warnings.add(message);
    this.mods.notify({ kind: 'adapter', message });
  }
}
