// The user's prompts in a history that belongs to the caller, and so never shows what the Mods made of them.

import { createHash } from 'node:crypto';
import type { ModelMessage, UserModelMessage } from 'ai';

const MOST_REMEMBERED = 10_000;

function textOf({ content }: UserModelMessage): string {
  if (typeof content === 'string') return content;
  return content.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n');
}

function withText(message: UserModelMessage, text: string): UserModelMessage {
  if (typeof message.content === 'string') return { ...message, content: text };
  const last = message.content.findLast((part) => part.type === 'text');
  const files = message.content.filter((part) => part.type !== 'text');
  return { ...message, content: [...files, { ...last, type: 'text', text }] };
}

const keyOf = (text: string) => createHash('sha256').update(text).digest('base64');

export function lastPrompt(messages: ModelMessage[]): string {
  const message = messages.findLast((each) => each.role === 'user');
  return message ? textOf(message) : '';
}

export function contextMessage(context: string[]) {
  return { role: 'user' as const, content: context.map((text) => ({ type: 'text' as const, text })) };
}

/** Keeps a secret that a Mod took out of one turn's prompt from reaching the model in the next. */
export class PromptMemory {
  /** `null` is for a prompt that was dropped. */
  readonly #changes = new Map<string, string | null>();

  note(prompt: string, entered: string | null): void {
    const key = keyOf(prompt);
    this.#changes.delete(key);
    if (entered !== prompt) this.#changes.set(key, entered);
    if (this.#changes.size > MOST_REMEMBERED) this.#changes.delete(this.#changes.keys().next().value ?? '');
  }

  /** `current` is this turn's prompt, which a run beside this one may have noted differently. */
  apply(messages: ModelMessage[], current?: string): ModelMessage[] {
    const last = messages.findLastIndex((message) => message.role === 'user');
    return messages.flatMap((message, index): ModelMessage[] => {
      if (message.role !== 'user') return [message];
      const text = textOf(message);
      const entered = index === last && current !== undefined ? current : this.#changeOf(text);
      if (entered === null) return [];
      return [entered === undefined || entered === text ? message : withText(message, entered)];
    });
  }

  #changeOf(text: string): string | null | undefined {
    return this.#changes.size === 0 ? undefined : this.#changes.get(keyOf(text));
  }
}
