import { connect, rewrite, textOf, withContext } from './client.js';

/** @param {Foreign} pi */
export default async function (pi) {
  /** @type {Foreign} */
  let ui;
  /** @type {string[]} */
  let context = [];
  const tell = connect(process.cwd(), (message) => (ui ? ui.notify(message, 'info') : console.error(message)));
  const { tools = [], commands = [] } = (await tell('list')).data ?? {};
  const own = new Set(tools.map((/** @type {Foreign} */ tool) => tool.name));

  for (const { name, description, inputSchema } of tools) {
    /** @type {(id: string, input: object) => Promise<object>} */
    const execute = async (id, input) => {
      const outcome = await tell('run-tool', { id, name, input });
      if (outcome.refusal !== undefined || outcome.isError) throw new Error(outcome.refusal ?? outcome.text);
      return { content: [{ type: 'text', text: withContext('', outcome) }], details: {} };
    };
    pi.registerTool({ name, label: name, description, parameters: inputSchema, execute });
  }
  for (const { name, description } of commands) {
    /** @type {(text: string, ctx: Foreign) => Promise<void>} */
    const handler = async (text, ctx) => {
      const outcome = await tell('run-command', { name, text });
      const shown = outcome.refusal ?? outcome.text;
      if (shown && ctx.hasUI) ctx.ui.notify(shown, 'info');
      else if (shown) console.log(shown);
      if (outcome.data?.prompt) pi.sendUserMessage(outcome.data.prompt);
    };
    pi.registerCommand(name, { description, handler });
  }

  /** @type {Record<string, (event: Foreign, ctx: Foreign) => Promise<unknown>>} */
  const handlers = {
    async session_start(_, ctx) {
      ui = ctx.hasUI ? ctx.ui : undefined;
    },
    async input({ text }, ctx) {
      const outcome = await tell('prompt', { text, model: ctx.model?.id });
      context = outcome.context;
      if (outcome.refusal !== undefined) return { action: 'handled' };
      return outcome.text === undefined ? undefined : { action: 'transform', text: outcome.text };
    },
    async before_agent_start({ systemPrompt }) {
      const outcome = await tell('system-prompt', { text: systemPrompt });
      const content = context.splice(0).join('\n\n');
      return { systemPrompt: outcome.text ?? systemPrompt, message: content ? { customType: 'modrail', content, display: false } : undefined };
    },
    async tool_call({ toolName, toolCallId, input }, ctx) {
      if (own.has(toolName)) return undefined;
      const outcome = await tell('before-tool', { id: toolCallId, name: toolName, input });
      if (outcome.refusal !== undefined) return { block: true, reason: outcome.refusal };
      rewrite(input, outcome);
      const isApproved = outcome.question === undefined || (await ctx.ui.confirm(`Allow ${toolName}?`, `${outcome.question}\n${JSON.stringify(input)}`));
      return isApproved ? undefined : { block: true, reason: `It needs approval, which was not given: ${outcome.question}` };
    },
    async tool_result({ toolName, toolCallId, input, content, isError }) {
      if (own.has(toolName)) return undefined;
      const outcome = await tell('after-tool', { id: toolCallId, name: toolName, input, text: textOf(content), isError });
      if (outcome.text !== undefined) return { content: [{ type: 'text', text: withContext('', outcome) }], isError: outcome.isError };
      return outcome.context.length > 0 ? { content: [...content, ...outcome.context.map((text) => ({ type: 'text', text }))] } : undefined;
    },
    async agent_end({ messages }) {
      const last = messages.findLast((/** @type {Foreign} */ message) => message.role === 'assistant');
      const outcome = await tell(last?.stopReason === 'aborted' ? 'interrupt' : 'stop', { text: textOf(last?.content ?? []) });
      const content = outcome.refusal;
      if (content) pi.sendMessage({ customType: 'modrail', content, display: true }, { deliverAs: 'followUp', triggerTurn: true });
    },
    session_shutdown: () => tell('end'),
  };
  for (const [name, handler] of Object.entries(handlers)) pi.on(name, handler);
}
