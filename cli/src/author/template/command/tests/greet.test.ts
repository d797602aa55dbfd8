import { expect, test } from 'claude-code/testing';

test('/greet greets by name', async ($) => {
  const { text } = await $.command.run({ command: 'greet', args: 'Ada' });
  expect(text).toBe('Hello, Ada!');
});
