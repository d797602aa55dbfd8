// Stands in for a program's own model, tools and user, so that the examples need no account and run no command.

import { tool } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { z } from 'zod';

export const tools = {
  bash: tool({
    description: 'Runs a shell command.',
    inputSchema: z.object({ command: z.string() }),
    execute: ({ command }) => `would run ${command}`,
  }),
};

const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};

/** Calls `bash` once, and then repeats its result. */
export const model = new MockLanguageModelV4({
  async doGenerate({ prompt }) {
    const results = prompt.flatMap((message) => (message.role === 'tool' ? message.content : []));
    const result = results.find((part) => part.type === 'tool-result');
    const command = JSON.stringify(prompt).includes('space') ? 'git reset --hard' : 'pwd';
    return {
      content: [
        result
          ? { type: 'text', text: JSON.stringify(result.output) }
          : { type: 'tool-call', toolCallId: 'call', toolName: 'bash', input: JSON.stringify({ command }) },
      ],
      finishReason: { unified: result ? 'stop' : 'tool-calls', raw: undefined },
      usage,
      warnings: [],
    };
  },
});

export async function confirm(question: string | undefined): Promise<boolean> {
  console.log(question);
  return true;
}
