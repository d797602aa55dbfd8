// An MCP server on the official SDK, for the parts of the protocol that the filesystem server does not use.

import { Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const text = (value) => ({ content: [{ type: 'text', text: String(value) }] });
const tool = (name) => ({ name, inputSchema: { type: 'object' } });

serveStdio(() => {
  const capabilities = { tools: { listChanged: true }, resources: {}, experimental: { unknown: { field: 1 } } };
  const server = new Server({ name: 'the script', version: '1' }, { capabilities });
  let cancelled = 0;
  const tools = {
    echo: ({ arguments: given }) => text(given.text),
    odd: () => ({ content: [{ type: 'resource_link', name: 'a', uri: 'note://a' }], structuredContent: { third: 1 / 3, long: 0.1 + 0.2, tiny: 2.225073858507201e-308 }, unknown: 1 }),
    broken: () => text('\ud83d'),
    summary: () => ({ ...text('one row'), structuredContent: { rows: ['DB_PASSWORD=hunter2'] } }),
    failing() {
      throw Object.assign(new Error('no'), { code: -32001, data: 'DB_PASSWORD=hunter2' });
    },
    notJson: (_, { mcpReq }) => new Promise(() => process.stdout.write(`{"id": "${mcpReq.id}", "result": NaN}\n`)),
    cancelled: () => text(cancelled),
    change: async () => (await server.sendToolListChanged(), text('changed')),
    async slow({ _meta }, { mcpReq }) {
      const stopped = new Promise((resolve) => mcpReq.signal.addEventListener('abort', () => resolve(text(++cancelled))));
      await mcpReq.notify({ method: 'notifications/progress', params: { progressToken: _meta.progressToken, progress: 1 } });
      return stopped;
    },
    confirm(_, { mcpReq }) {
      if (mcpReq.inputResponses?.sure) return text(`${mcpReq.inputResponses.sure.action} with ${mcpReq.requestState()}`);
      const sure = { method: 'elicitation/create', params: { message: 'Sure?', requestedSchema: { type: 'object', properties: {} } } };
      return { resultType: 'input_required', inputRequests: { sure }, requestState: 'its own state' };
    },
    mayBeTask: ({ task }, { mcpReq }) => text(Boolean(task ?? mcpReq.envelope?.['io.modelcontextprotocol/clientCapabilities']?.extensions?.['io.modelcontextprotocol/tasks'])),
  };
  server.setRequestHandler('tools/call', ({ params }, context) => tools[params.name](params, context));
  server.setRequestHandler('tools/list', ({ params }) => (params?.cursor ? { tools: [tool('second')] } : { tools: [tool('first')], nextCursor: 'more' }));
  server.setRequestHandler('resources/list', () => ({ resources: [{ name: 'a', uri: 'note://a' }] }));
  server.setRequestHandler('resources/read', ({ params }) => ({ contents: [{ uri: params.uri, blob: 'AAE=' }] }));
  return server;
});
