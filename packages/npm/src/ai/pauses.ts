// The turns that wait for a person, between the run that asked and the run that brings the answer.

import type { Call } from '../call.js';
import type { Turn } from '../turn.js';

/** Past this many, the oldest turn is aborted. Its calls are checked afresh if it does resume. */
const MOST_PAUSED = 256;

export interface BegunCall {
  call: Call;
  tool: string;
  /** As the model gave it. */
  input: unknown;
}

export interface Pause {
  turn: Turn;
  /** What the Mods have added for the model, which the caller's history lacks. */
  context: string[];
  /** The SDK makes these unique, which a model's ids for calls need not be. */
  approvalIds: string[];
  /** By the id of the approval. A Mod's tool has none here, since its call begins after the answer. */
  calls: Map<string, BegunCall>;
}

export async function abandon({ turn, calls }: Pause): Promise<void> {
  await Promise.all([...calls.values()].map(({ call }) => call.cancel()));
  await turn.abort();
}

export class Pauses {
  readonly #pauses: Pause[] = [];

  async add(pause: Pause): Promise<void> {
    this.#pauses.push(pause);
    const oldest = this.#pauses.length > MOST_PAUSED ? this.#pauses.shift() : undefined;
    if (oldest) await abandon(oldest);
  }

  take(approvalIds: string[]): Pause | undefined {
    const index = this.#pauses.findIndex((pause) => approvalIds.some((id) => pause.approvalIds.includes(id)));
    return index < 0 ? undefined : this.#pauses.splice(index, 1)[0];
  }
}
