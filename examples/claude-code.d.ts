// Types for the part of the Mod API that the `core` profile has.

declare module 'claude-code' {
  type Arguments = Readonly<Record<string, unknown>>;
  type Answer<T> = { value: T } | { deny: string };
  type Verdict = { decision: 'allow' | 'ask' | 'deny'; reason?: string };
  type CommandSpec = { name: string; description: string; argumentHint?: string };
  type ToolAnswer = { deny?: string; result?: unknown; ref?: number; text?: string; isError?: boolean; context?: string[] };

  /** Each event's input and answer. */
  interface Events {
    'session.start': [{ cwd: string; surface: string | null; isInteractive: boolean }, { cwd: string }];
    'session.end': [{ sessionId: string; reason: string }, { sessionId: string }];
    'command.run': [{ command: string; args: string }, { text?: string }];
    'command.register': [CommandSpec, Answer<{ command: string }>];
    'ui.log': [{ text: string; to: 'transcript' | 'debug' }, Answer<undefined>];
    'tool.call': [{ tool: string; tool_use_id: string } & Arguments, ToolAnswer];
    'tool.check': [{ tool: string; tool_use_id: string; input: Arguments }, Verdict];
  }

  interface Api {
    command: { register(spec: CommandSpec): Promise<{ command: string }> };
    ui: { log(text: string, options?: { to?: 'transcript' | 'debug' }): void };
  }

  interface Next<Name extends keyof Events> {
    (e: Events[Name][0]): Promise<Events[Name][1]>;
    readonly event: Name;
    readonly origin: { plugin: string; tier: string };
    readonly budget: { ms: number; remainingMs: number };
    readonly signal: { aborted: boolean; addEventListener(type: 'abort', listener: () => void): void };
    is(pattern: string): boolean;
  }

  type Caught = { readonly called: boolean; readonly error: { kind: 'throw' | 'timeout' | 're-entry'; message: string } };

  type Hook<Name extends keyof Events, More = unknown, Otherwise = never> = (
    $: Api,
    e: Readonly<Events[Name][0]>,
    next: Next<Name> & More,
  ) => Events[Name][1] | Otherwise | Promise<Events[Name][1] | Otherwise>;

  interface Registration<Name extends keyof Events> {
    catch(handler: Hook<Name, Caught, undefined>): void;
  }

  interface On {
    <Name extends keyof Events>(event: Name, hook: Hook<Name>): Registration<Name>;
    <Name extends keyof Events>(event: Name, matcher: object, hook: Hook<Name>): Registration<Name>;
  }

  type Register = (on: On, options: Readonly<Record<string, string | number | boolean | readonly string[]>>) => unknown;
}
