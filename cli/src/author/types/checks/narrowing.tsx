// `npm run check` compiles this against the declarations. It is never run.
// `tsc` fails if a line that is marked as an error compiles.

import { atom, derive, read, update } from 'claude-code';
import type { On } from 'claude-code';

declare module 'claude-code' {
  interface PluginState {
    checks: { count: number; isOpen: boolean; names: StateFamily<string> };
  }
  interface EngineInterface {
    weather: { at(place: { city: string }): Promise<number> };
  }
}

declare function is<T>(value: T): void;

export function aMatcherNarrowsAToolCall(on: On): void {
  on('tool.call', { tool: ['Write', 'Edit'] }, (_$, e, next) => {
    is<string>(e.file_path);
    // @ts-expect-error: the argument is `file_path`.
    is(e.filepath);
    // @ts-expect-error: only Write has it.
    is(e.content);
    // @ts-expect-error: an event is frozen.
    e.file_path = '';
    return next({ ...e, file_path: '/elsewhere' });
  });
  on('tool.call', { tool: 'Bash', command: /^git / }, async (_$, e, next) => {
    const answer = await next(e);
    if (answer.deny === undefined && !answer.isError) is<string>(answer.result.stdout);
    return answer;
  });
  on('tool.check', { tool: 'Read' }, (_$, e, next) => {
    is<string>(e.input.file_path);
    // @ts-expect-error: the argument is `file_path`.
    is(e.input.filepath);
    return next(e);
  });
  on('classic.PostToolUse', { tool_name: 'Bash' }, (_$, e) => ({ additionalContext: [e.tool_input.command] }));
}

export function anyToolCanBeNamed(on: On): void {
  on('tool.call', { tool: ['mcp__notes__add', 'run_shell_command', 'Browse'] }, (_$, e, next) => {
    is<'mcp__notes__add' | 'run_shell_command' | 'Browse'>(e.tool);
    return e.anything ? next(e) : { result: 'done' };
  });
  on('tool.call', (_$, e, next) => {
    if (e.tool === 'Bash') is<string>(e.command);
    if (e.tool === 'TaskCreate') is(e.subject);
    // @ts-expect-error: not every tool has it.
    is(e.file_path);
    return next(e);
  });
}

export function mistakesAreErrors(on: On): void {
  // @ts-expect-error: there is no such event.
  on('tool.cal', (_$, e, next) => next(e));
  // @ts-expect-error: the field is `command`.
  on('command.run', { name: 'greet' }, () => ({}));
  // @ts-expect-error: the field is `args`.
  on('command.run', { command: 'greet', arg: '' }, () => ({}));
  // @ts-expect-error: there is no such decision.
  on('tool.check', () => ({ decision: 'block' }));
  // @ts-expect-error: a hook must answer.
  on('prompt.submit', () => undefined);
  on('session.start', async ($, e, next) => {
    // @ts-expect-error: Read needs `file_path`.
    await $.tool.call({ tool: 'Read', path: '/a' });
    // @ts-expect-error: only the host raises it.
    await $.turn.start({});
    return next(e);
  });
}

export function patternsStreamsAndNouns(on: On): void {
  on('fs.*', (_$, e, next) => (next.is('fs.write', e) && e.text === '' ? { deny: 'it is empty' } : next(e)));
  on('*', (_$, e, next) => next(e)).catch((_$, _e, next) => is<boolean>(next.called));
  on('!ui.render', (_$, e, next) => next(e));
  on('turn.step', async function* (_$, e, next) {
    for await (const chunk of next(e)) yield chunk.kind === 'text' ? { ...chunk, text: chunk.text.trim() } : chunk;
  });
  on('engine.create', async (_$, e, next) => ({ ...(await next(e)), weather: { at: async () => 20 } }));
  on('weather.at', (_$, e) => ({ value: e.city.length }));
}

export function aDrawingReadsTypedState(on: On): void {
  const count = atom({ plugin: 'checks', key: 'count' }, 0);
  const isOpen = atom({ plugin: 'checks', key: 'isOpen' }, false);
  const undeclared = atom({ plugin: 'other', key: 'label' }, '');
  const label = derive([count, undeclared], (times, text) => text.repeat(times));
  // @ts-expect-error: it is declared as a number.
  atom({ plugin: 'checks', key: 'count' }, '');
  on('state.set', { plugin: 'checks', key: 'count' }, (_$, e, next) => next({ ...e, value: e.value + 1 }));
  on('ui.render', { component: 'Pane' }, async ($, e) => {
    const { Box, Button, Text } = $.ui.resolve(e);
    // @ts-expect-error: a pane has no such prop.
    is(e.props.maxRows);
    return (
      <Box>
        <Text key="title">{e.props.title}</Text>
        <Button label={await read($, label)} onPress={() => update($, isOpen, (was) => !was)} />
      </Box>
    );
  });
}
