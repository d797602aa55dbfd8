// It uses what a typical published Mod does.
export function register(on) {
  on('session.start', async ($, e, next) => {
    await $.tool.register({ name: 'turns', description: 'Counts the turns', inputSchema: { type: 'object' } });
    return next(e);
  });
  on('prompt.submit', ($, e, next) => next({ ...e, text: e.text.toUpperCase() }));
  on('tool.call', { tool: 'mcp__meter__turns' }, async ($) => {
    const [prompt] = await $.session.messages();
    const turns = (await $.store.get('turns')) ?? 0;
    return { result: `${turns} before "${prompt.text}", in ${await $.env.get('METER_PLACE')}` };
  });
  on('turn.complete', async ($, e, next) => {
    await $.store.set('turns', ((await $.store.get('turns')) ?? 0) + 1);
    $.ui.status(`${(await $.session.usage()).context.percent}% full`);
    return next(e);
  });
}
