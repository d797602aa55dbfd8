/** Why something failed. `ended` means that the session is gone, and `dropped` that a Mod kept a prompt back. */
export type ErrorKind =
  'load' | 'timedOut' | 'cancelled' | 'rejected' | 'badInput' | 'unknownCommand' | 'dropped' | 'ended' | 'other';

/** The Mods could not do what was asked. */
export class ModrailError extends Error {
  override readonly name = 'ModrailError';

  constructor(
    readonly kind: ErrorKind,
    message: string,
  ) {
    super(message);
  }
}

/** A call that was denied or refused, or whose failure a Mod has worded. The message is for the model. */
export class ToolCallError extends Error {
  override readonly name = 'ToolCallError';

  constructor(
    readonly kind: 'supplied' | 'denied' | 'refused' | 'failed',
    message: string,
    /** The Mod that answered, if one did. */
    readonly by?: string,
  ) {
    super(message);
  }

  /** Frameworks give this to the model, which has no use for the name of a class. */
  override toString(): string {
    return this.message;
  }
}

export function messageOf(error: unknown): string {
  if (error instanceof Error) return error.message;
  if (typeof error === 'string') return error;
  try {
    return JSON.stringify(error) ?? 'unknown error';
  } catch {
    return 'unknown error';
  }
}
