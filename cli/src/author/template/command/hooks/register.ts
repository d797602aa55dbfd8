import type { Register } from 'claude-code';

export const register: Register = (on) => {
  on('session.start', async ($, e, next) => {
    await $.command.register({ name: 'greet', description: 'Greets someone' });
    return next(e);
  });

  on('command.run', { command: 'greet' }, (_$, e) => ({ text: `Hello, ${e.args || 'world'}!` }));
};
