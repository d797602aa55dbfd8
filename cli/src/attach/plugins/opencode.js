import { connect, rewrite, textOf, withContext } from './client.js';

/** @param {Foreign} opencode */
export default async function ({ client, directory }) {
  const toast = (/** @type {string} */ message) => void client.tui.showToast({ body: { message, variant: 'info' } }).catch(() => {});
  // `opencode run` drops every toast.
  const show = process.argv.includes('run') ? console.error : toast;
  const tell = connect(directory, show);
  const { tools = [], commands = [] } = (await tell('list')).data ?? {};
  const isOwn = (/** @type {Foreign[]} */ items, /** @type {string} */ name) => items.some((item) => item.name === name);
  /** @type {Map<string, string>} The parent of each subagent's session. */
  const parents = new Map();
  /** @type {Map<string, Promise<string | undefined>>} A failed call has no after-event, so its error is checked on its way to the model. */
  const errors = new Map();
  /** @type {Set<string>} */
  const running = new Set();

  /** @type {(session: string) => object} */
  const about = (session) => (parents.has(session) ? { conversation: parents.get(session), subagent: session } : { conversation: session });

  /** @type {(part: Foreign) => Promise<string | undefined> | undefined} */
  function checkedError({ type, sessionID, callID: id, tool: name, state }) {
    if (type === 'tool' && state.status === 'error' && running.delete(id)) {
      const told = tell('after-tool', { ...about(sessionID), id, name, input: state.input, text: state.error, isError: true });
      errors.set(id, told.then((outcome) => withContext(state.error, outcome)));
    }
    return errors.get(id);
  }

  /** @type {(tool: Foreign) => [string, object]} */
  const define = ({ name, description, inputSchema }) => {
    /** @type {(input: object, call: Foreign) => Promise<string>} */
    const execute = async (input, { sessionID }) => {
      const outcome = await tell('run-tool', { ...about(sessionID), name, input });
      if (outcome.refusal !== undefined || outcome.isError) throw new Error(outcome.refusal ?? outcome.text);
      return withContext('', outcome);
    };
    return [name, { description, args: inputSchema.properties ?? {}, execute }];
  };

  /** @type {Record<string, (input: Foreign, output: Foreign) => Promise<unknown>>} */
  const hooks = {
    async config(config) {
      for (const { name, description } of commands) (config.command ??= {})[name] ??= { description, template: '$ARGUMENTS' };
    },
    async 'command.execute.before'({ command: name, arguments: text }, { parts }) {
      if (!isOwn(commands, name)) return;
      const outcome = await tell('run-command', { name, text });
      const answer = outcome.refusal ?? outcome.text ?? '';
      parts.splice(0, parts.length, { type: 'text', text: outcome.data?.prompt ?? `The user ran /${name}, which answered:\n${answer}` });
    },
    async 'chat.message'({ sessionID, model }, { parts }) {
      const texts = parts.filter((/** @type {Foreign} */ part) => part.type === 'text');
      if (parents.has(sessionID) || texts.length === 0) return;
      const outcome = await tell('prompt', { ...about(sessionID), text: textOf(texts), model: model?.modelID });
      if (outcome.refusal !== undefined) throw new Error(outcome.refusal);
      if (outcome.text !== undefined) for (const part of texts) part.text = part === texts[0] ? outcome.text : '';
      texts.at(-1).text = [texts.at(-1).text, ...outcome.context].join('\n\n');
    },
    async 'experimental.chat.system.transform'({ sessionID }, { system }) {
      const { text } = await tell('system-prompt', { ...about(sessionID), text: system.join('\n') });
      if (text !== undefined) system.splice(0, system.length, text);
    },
    async 'experimental.chat.messages.transform'(_, { messages }) {
      for (const part of messages.flatMap((/** @type {Foreign} */ message) => message.parts)) {
        const error = await checkedError(part);
        if (error !== undefined) part.state.error = error;
      }
    },
    async 'tool.execute.before'({ tool: name, sessionID, callID: id }, { args }) {
      if (isOwn(tools, name)) return;
      const outcome = await tell('before-tool', { ...about(sessionID), id, name, input: args });
      if (outcome.refusal !== undefined) throw new Error(outcome.refusal);
      rewrite(args, outcome);
      running.add(id);
    },
    async 'tool.execute.after'({ tool: name, sessionID, callID: id, args }, result) {
      if (isOwn(tools, name)) return;
      running.delete(id);
      const text = result.content ? textOf(result.content) : result.output;
      const isError = Boolean(result.isError || result.metadata?.exit);
      const outcome = await tell('after-tool', { ...about(sessionID), id, name, input: args, text, isError });
      if (outcome.text === undefined && outcome.context.length === 0) return;
      const changed = withContext(text, outcome);
      if (result.content) Object.assign(result, { content: [{ type: 'text', text: changed }], structuredContent: undefined });
      else result.output = changed;
      for (const copy of ['output', 'preview']) if (result.metadata?.[copy]) result.metadata[copy] = changed;
    },
    async event({ event: { type, properties } }) {
      if (type === 'session.created' && properties.info.parentID) parents.set(properties.info.id, properties.info.parentID);
      if (type !== 'session.idle' || parents.has(properties.sessionID)) return;
      const { refusal } = await tell('stop', about(properties.sessionID));
      if (refusal) await client.session.promptAsync({ path: { id: properties.sessionID }, body: { parts: [{ type: 'text', text: refusal }] } });
    },
    dispose: () => tell('end'),
  };
  return { ...hooks, tool: Object.fromEntries(tools.map(define)) };
}
