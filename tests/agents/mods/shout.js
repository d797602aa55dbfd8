// A tool and a command.
export function register(on) {
  on('session.start', async ($, e, next) => {
    const inputSchema = { type: 'object', properties: { words: { type: 'string' } }, required: ['words'] };
    await $.tool.register({ name: 'shout', description: 'Says words loudly', inputSchema });
    await $.command.register({ name: 'yell', description: 'Says words loudly' });
    return next(e);
  });
  on('tool.call', ($, e, next) => (e.tool.endsWith('shout') ? { result: e.words.toUpperCase() } : next(e)));
  on('command.run', { command: 'yell' }, ($, e) => ({ text: e.args.toUpperCase() }));
}
