export function register(on) {
  on('tool.call', { text: 'deny' }, () => ({ deny: 'not that' }));
  on('tool.call', { text: 'rewrite' }, ($, e, next) => next({ ...e, text: 'rewritten' }));
  on('tool.call', { text: 'replace' }, async ($, e, next) => ({ result: `${(await next(e)).text}, replaced` }));
}
