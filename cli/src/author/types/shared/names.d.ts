// The names by which Mods import parts of the other types.

declare module 'claude-code' {
  type ArgumentOf<Method extends (...args: never[]) => unknown, At extends number = 0> = NonNullable<Parameters<Method>[At]>;

  type CommandRunArgs = ArgumentOf<CommandMethods['run']>;
  type ConfigSetArgs = ArgumentOf<ConfigMethods['set']>;
  type PaneCloseArgs = ArgumentOf<UiMethods['close']>;
  type PromptComposeArgs = ArgumentOf<PromptMethods['compose']>;
  type PromptSubmitArgs = ArgumentOf<PromptMethods['submit']>;
  type PromptSuggestArgs = ArgumentOf<PromptMethods['suggest']>;
  type SessionCompactArgs = ArgumentOf<SessionMethods['compact']>;
  type SessionSendArgs = ArgumentOf<SessionMethods['send']>;
  type UiFocusArgs = ArgumentOf<UiMethods['focus']>;
  type UiScrollArgs = ArgumentOf<UiMethods['scroll']>;
  type UiLogOptions = ArgumentOf<UiMethods['log'], 1>;
  type PlayOptions = ArgumentOf<AudioMethods['play'], 1>;
  type SpeakOptions = ArgumentOf<AudioMethods['speak'], 1>;

  type CommandPresentation = CommandRunInput['presentation'];
  type CommandSource = CommandInfo['source'];
  type ConfigKind = ConfigRow['kind'];
  type ContextCategoryKind = ContextCategory['kind'];
  type PromptAutocompleteSuggestion = PromptAutocompleteResult['suggestions'][number];
  type SessionCompactTrigger = SessionCompactInput['trigger'];
  type SessionEndReason = SessionEndInput['reason'];
  type TurnCompleteReason = TurnCompleteInput['reason'];
  type TurnStepToolUse = TurnStepResult['toolUses'][number];
  type TurnStepTextChunk = Extract<TurnStepChunk, { kind: 'text' }>;
  type TurnStepThinkingChunk = Extract<TurnStepChunk, { kind: 'thinking' }>;
  type TurnStepToolChunk = Extract<TurnStepChunk, { kind: 'tool' }>;
  type TurnStepInputChunk = Extract<TurnStepChunk, { kind: 'input' }>;
  type TurnStepStopChunk = Extract<TurnStepChunk, { kind: 'stop' }>;

  type ClassicEventName = Extract<EventName, `classic.${string}`>;
  type ClassicHookInputs = { [N in ClassicEventName as N extends `classic.${infer Name}` ? Name : never]: Args<N> };

  // The module of a `Client` element. modrail does not run one, but a Mod that has one still loads.
  type ClientModule<Props = JsonValue, State = unknown> = (props: Props, surface: ClientSurface<State>) => RenderElement;
  type ClientElements = ElementsBut<'Client' | 'Raster' | 'Image' | 'Progress' | 'Svg' | 'Shader'>;
  type ClientPointerEvent = Omit<ClientKeyEvent, 'key' | 'meta'> & {
    type: 'down' | 'move' | 'up' | 'enter' | 'leave';
    x: number;
    y: number;
    fine?: { x: number; y: number };
    button?: 'left' | 'middle' | 'right';
    alt?: true;
  };
  interface ClientSurface<State = unknown> {
    readonly elements: ClientElements;
    readonly columns: number;
    readonly rows: number;
    readonly beneath: readonly { kind: 'interface' | 'conversation'; x: number; y: number; columns: number; rows: number }[];
    readonly isWindowFocused: boolean;
    readonly isMotionReduced: boolean;
    readonly state: State | undefined;
    setState(state: State): void;
    post(data: JsonValue): void;
    every(ms: number, callback: () => void): () => void;
    onKey(listener: (e: ClientKeyEvent) => void): () => void;
    onPointer(listener: (e: ClientPointerEvent) => void): () => void;
  }
}
