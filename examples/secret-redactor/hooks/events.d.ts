// The shared types have only the events of the `core` profile.

declare module 'claude-code' {
  type Block = { type: string; [field: string]: unknown };
  type Message = { type: string; content: Block[] };

  interface Events {
    'session.append': [{ door: string; message: Message }, { message?: Message; deny?: string }];
  }
}
