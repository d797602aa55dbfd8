import type { Register } from 'claude-code';

let greeted = 0;

export const register: Register = (on, options) => {
  on('session.start', async ($, e, next) => {
    await $.command.register({ name: 'hello', description: 'Greet someone', argumentHint: '[name]' });
    return next(e);
  });

  on('command.run', { command: 'hello' }, (_$, e) => {
    greeted += 1;
    return { text: `${options.greeting}, ${e.args || 'stranger'}! That is greeting number ${greeted}.` };
  });
};
