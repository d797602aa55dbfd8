// A log, and a hook on an event that no attached agent raises.
export function register(on) {
  on('tool.call', { tool: 'Bash' }, ($, e, next) => ($.ui.log('saw a command'), next(e)));
  on('ui.render', ($, e, next) => next(e));
}
