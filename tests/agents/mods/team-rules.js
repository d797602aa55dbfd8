// It knows only Claude Code's names of tools and arguments.
export function register(on) {
  let tickets = 0;

  on('prompt.submit', ($, e, next) => next({ ...e, context: [...(e.context ?? []), 'The team indents with tabs.'] }));

  on('tool.call', { tool: 'Bash' }, async ($, e, next) => {
    if (e.command.includes('crash')) throw new Error('the guard has a bug');
    if (e.command.includes('twice')) await next(e);
    return next({ ...e, command: e.command.replace('TICKET', () => `ticket-${++tickets}`) });
  });

  on('tool.call', { tool: ['Read', 'Write', 'Edit'] }, ($, e, next) => {
    if (e.file_path.endsWith('.frozen')) return { deny: `no ${e.tool} of a frozen file` };
    if ((e.content ?? e.new_string ?? '').includes('FIXME')) return { deny: 'no unfinished work' };
    return next({ ...e, file_path: e.file_path.replace('draft.txt', 'final.txt') });
  });

  on('tool.check', { tool: 'Bash' }, ($, e, next) =>
    e.input.command.includes('deploy') ? { decision: 'ask', reason: 'a release needs a second look' } : next(e),
  );
}
