// The Mod API, as modrail's `full` profile has it. `modrail types` writes this file, so do not edit it.
/* eslint-disable */

declare module 'claude-code' {
  interface AgentMethods {
    /** Calls a tool on behalf of an agent. */
    call(input: AgentCallArgs, options?: Abortable): Promise<ToolCallResult>;
    /** Removes a type of subagent that this Mod registered. */
    dispose(input: { name: string }): Promise<void>;
    /** Gives how many subagents may run at once, and how deeply they may nest. */
    limits(): Promise<AgentLimits>;
    /** Lists the session's subagents, with the state of each. */
    list(): Promise<AgentInfo[]>;
    /** Adds a type of subagent. */
    register(agent: AgentSpec): Promise<{ agent: string; dispose(): Promise<void> }>;
    /** A subagent is about to start. A hook can change its prompt or model, or deny it. */
    spawn(input: AgentSpawnArgs): Promise<AgentSpawnResult>;
  }

  interface AudioMethods {
    /** Plays a sound. */
    play(clip: AudioClip, options?: Abortable & { shouldLoop?: boolean; gain?: number }): Promise<void>;
    /** Reads a text aloud. */
    speak(text: string, options?: Abortable & { voice?: string }): Promise<SpeakResult>;
  }

  interface BuiltinToolInputs {
    /** Runs a shell command. */
    Bash: { command: string; description?: string; timeout?: number; run_in_background?: boolean };
    /** Reads a file. */
    Read: { file_path: string; offset?: number; limit?: number };
    /** Creates a file, or replaces its content. */
    Write: { file_path: string; content: string };
    /** Replaces text in a file. */
    Edit: { file_path: string; old_string: string; new_string: string; replace_all?: boolean };
    /** Changes a cell of a notebook. */
    NotebookEdit: { notebook_path: string; new_source: string; cell_id?: string; cell_type?: string; edit_mode?: string };
    /** Finds files by their names. */
    Glob: { pattern: string; path?: string };
    /** Searches the content of files. */
    Grep: { pattern: string; path?: string; glob?: string; type?: string; output_mode?: string; head_limit?: number };
    /** Fetches a web page. */
    WebFetch: { url: string; prompt?: string };
    /** Searches the web. */
    WebSearch: { query: string; allowed_domains?: string[]; blocked_domains?: string[] };
    /** Hands a task to a subagent. */
    Agent: { prompt: string; description?: string; subagent_type?: string; model?: string; run_in_background?: boolean };
    /** Replaces the list of tasks. */
    TodoWrite: { todos: any[] };
    /** Puts questions to the user. */
    AskUserQuestion: { questions: any[] };
  }

  interface BuiltinToolResults {
    Bash: { stdout: string; stderr: string; interrupted: boolean; isImage?: boolean; backgroundTaskId?: string };
    Read: { type: 'text'; file: { filePath: string; content: string; numLines: number; startLine: number; totalLines: number } } | { type: 'image' | 'notebook' | 'pdf' | 'parts' | 'file_unchanged'; file: Fields };
    Write: FileChange & { type: 'create' | 'update'; content: string };
    Edit: FileChange & { oldString: string; newString: string; replaceAll: boolean };
    NotebookEdit: Fields;
    Glob: unknown;
    Grep: unknown;
    WebFetch: { url: string; code: number; codeText: string; bytes: number; result: string; durationMs: number };
    WebSearch: { query: string; results: (string | { tool_use_id: string; content: { title: string; url: string }[] })[]; durationSeconds: number };
    Agent: Fields & { agentId?: string; status?: string; resolvedModel?: string; content?: { type: 'text'; text: string }[] };
    TodoWrite: Record<'oldTodos' | 'newTodos', { content: string; status: 'pending' | 'in_progress' | 'completed'; activeForm: string }[]>;
    AskUserQuestion: { questions: Fields[]; answers: Record<string, string> };
  }

  interface CatalogueRows {
    /** Calls a tool on behalf of an agent. */
    'agent.call': { input: AgentCallArgs; answer: ValueOrDeny<ToolCallResult> };
    /** Removes a type of subagent that this Mod registered. */
    'agent.dispose': { input: { name: string }; answer: ValueOrDeny<void> };
    /** Gives how many subagents may run at once, and how deeply they may nest. */
    'agent.limits': { input: {}; answer: ValueOrDeny<AgentLimits> };
    /** Lists the session's subagents, with the state of each. */
    'agent.list': { input: {}; answer: ValueOrDeny<AgentInfo[]> };
    /** Decides whether the model is offered a type of subagent. Pinned: agent, provider. */
    'agent.offer': { input: AgentOfferInput; answer: AgentOfferResult };
    /** Adds a type of subagent. */
    'agent.register': { input: AgentSpec; answer: ValueOrDeny<{ agent: string }> };
    /** A subagent's report is on its way to its parent. A hook can rewrite it or consume it. */
    'agent.report': { input: AgentReportInput; answer: AgentReportResult };
    /** A subagent is about to start. A hook can change its prompt or model, or deny it. Pinned: tool_use_id, provider, parentModel, parentAgentId. */
    'agent.spawn': { input: AgentSpawnInput; answer: AgentSpawnResult };
    /** Gives the line that credits the agent, as in a commit or a pull request. Pinned: kind. */
    'attribution.text': { input: AttributionTextInput; answer: AttributionTextResult };
    /** Plays a sound. */
    'audio.play': { input: { clip: AudioClip; shouldLoop: boolean; gain?: number }; answer: ValueOrDeny<void> };
    /** Reads a text aloud. */
    'audio.speak': { input: { text: string; voice?: string }; answer: ValueOrDeny<SpeakResult> };
    /** A file of settings has changed. Pinned: hook_event_name, session_id. */
    'classic.ConfigChange': { input: ClassicInput<'ConfigChange'> & { source: string; file_path?: string }; answer: ClassicResult };
    /** The working directory has changed. Pinned: hook_event_name, session_id. */
    'classic.CwdChanged': { input: ClassicInput<'CwdChanged'> & { old_cwd: string; new_cwd: string }; answer: ClassicResult };
    /** A folder has been added to the workspace. Pinned: hook_event_name, session_id. */
    'classic.DirectoryAdded': { input: ClassicInput<'DirectoryAdded'> & { directory: string; source: string }; answer: ClassicResult };
    /** An MCP server is asking the user for input. Pinned: hook_event_name, session_id. */
    'classic.Elicitation': { input: ClassicInput<'Elicitation'> & ClassicElicitation & { message: string; url?: string; requested_schema?: Fields }; answer: ClassicResult };
    /** The user has answered an MCP server's question. Pinned: hook_event_name, session_id. */
    'classic.ElicitationResult': { input: ClassicInput<'ElicitationResult'> & ClassicElicitation & { action: 'accept' | 'decline' | 'cancel'; content?: Fields }; answer: ClassicResult };
    /** A watched file has changed. Pinned: hook_event_name, session_id. */
    'classic.FileChanged': { input: ClassicInput<'FileChanged'> & { file_path: string; event: 'change' | 'add' | 'unlink' }; answer: ClassicResult };
    /** A file of instructions has been read into the context. Pinned: hook_event_name, session_id. */
    'classic.InstructionsLoaded': { input: ClassicInput<'InstructionsLoaded'> & { file_path: string; memory_type: string; load_reason: string; globs?: readonly string[]; trigger_file_path?: string; parent_file_path?: string }; answer: ClassicResult };
    /** A turn has been interrupted. Pinned: hook_event_name, session_id. */
    'classic.Interrupt': { input: ClassicInput<'Interrupt'> & { source: 'user' | 'session' | 'system'; reason: string; via?: 'terminal' | 'client' }; answer: ClassicResult };
    /** A piece of the model's reply is about to be shown. A hook can show another text. Pinned: hook_event_name, session_id. */
    'classic.MessageDisplay': { input: ClassicInput<'MessageDisplay'> & { turn_id: string; message_id: string; index: number; final: boolean; delta: string }; answer: ClassicResult & { displayContent?: string } };
    /** The host is notifying the user. Pinned: hook_event_name, session_id. */
    'classic.Notification': { input: ClassicInput<'Notification'> & { message: string; title?: string; notification_type: string }; answer: ClassicResult };
    /** A call has been refused. Pinned: hook_event_name, session_id. */
    'classic.PermissionDenied': { input: ClassicInput<'PermissionDenied'> & ClassicToolUse & { tool_use_id: string; reason: string }; answer: ClassicResult & { retry?: true } };
    /** The user is about to be asked to approve a call. A hook can deny it first. Pinned: hook_event_name, session_id. */
    'classic.PermissionRequest': { input: ClassicInput<'PermissionRequest'> & ClassicToolUse & { permission_suggestions?: readonly Fields[] }; answer: ClassicResult & { decision?: PermissionRequestDecision } };
    /** The conversation has been compacted. Pinned: hook_event_name, session_id. */
    'classic.PostCompact': { input: ClassicInput<'PostCompact'> & { trigger: 'manual' | 'auto'; compact_summary: string }; answer: ClassicResult };
    /** The session has changed its model. Pinned: hook_event_name, session_id. */
    'classic.PostModelSwitch': { input: ClassicInput<'PostModelSwitch'> & ClassicModelSwitch; answer: ClassicResult };
    /** All the tool calls of one reply have ended. Pinned: hook_event_name, session_id. */
    'classic.PostToolBatch': { input: ClassicInput<'PostToolBatch'> & { tool_calls: readonly (ClassicToolUse & { tool_use_id: string; tool_response?: unknown })[] }; answer: ClassicResult };
    /** A tool has succeeded. A hook can add context or replace the output. Pinned: hook_event_name, session_id. */
    'classic.PostToolUse': { input: ClassicInput<'PostToolUse'> & ClassicToolUse & { tool_use_id: string; tool_response: unknown; duration_ms?: number }; answer: ClassicResult & { updatedToolOutput?: unknown; updatedMCPToolOutput?: unknown } };
    /** A tool has failed. Pinned: hook_event_name, session_id. */
    'classic.PostToolUseFailure': { input: ClassicInput<'PostToolUseFailure'> & ClassicToolUse & { tool_use_id: string; error: string; is_interrupt?: boolean; duration_ms?: number }; answer: ClassicResult };
    /** The conversation is about to be compacted. Pinned: hook_event_name, session_id. */
    'classic.PreCompact': { input: ClassicInput<'PreCompact'> & { trigger: 'manual' | 'auto'; custom_instructions: string | null }; answer: ClassicResult };
    /** The session is about to change its model. Pinned: hook_event_name, session_id. */
    'classic.PreModelSwitch': { input: ClassicInput<'PreModelSwitch'> & ClassicModelSwitch; answer: ClassicResult & { permissionDecision?: ToolCheckDecision; permissionDecisionReason?: string } };
    /** A shell command that a skill contains is about to run. Pinned: hook_event_name, session_id. */
    'classic.PreSkillShellCommand': { input: ClassicInput<'PreSkillShellCommand'> & { tool_name: string; tool_input: { command: string }; tool_use_id: string; command_name: string; command_source?: string; invoked_by: string }; answer: ClassicResult };
    /** A call has passed `tool.call`, and is about to be checked. A hook can deny it, ask about it or change its input. Pinned: tool, tool_use_id, agentId, consent, requestMeta, $shadowed. */
    'classic.PreToolUse': { input: ToolCallInput; answer: PreToolUseResult };
    /** A conversation has ended. Pinned: hook_event_name, session_id. */
    'classic.SessionEnd': { input: ClassicInput<'SessionEnd'> & { reason: ExitReason }; answer: ClassicResult };
    /** A conversation has begun, resumed, or been cleared or compacted. Pinned: hook_event_name, session_id. */
    'classic.SessionStart': { input: ClassicInput<'SessionStart'> & { source: 'startup' | 'resume' | 'clear' | 'compact' | 'fork'; session_title?: string; context_tokens?: number }; answer: ClassicResult & { initialUserMessage?: string; sessionTitle?: string; watchPaths?: readonly string[]; reloadSkills?: true } };
    /** The host has been started to set up or maintain a project. Pinned: hook_event_name, session_id. */
    'classic.Setup': { input: ClassicInput<'Setup'> & { trigger: 'init' | 'maintenance' }; answer: ClassicResult };
    /** The agent is about to end its turn. `block` has the model asked again. Pinned: hook_event_name, session_id. */
    'classic.Stop': { input: ClassicInput<'Stop'> & ClassicStop; answer: ClassicResult };
    /** A turn has ended because a request to the model failed. Pinned: hook_event_name, session_id. */
    'classic.StopFailure': { input: ClassicInput<'StopFailure'> & { error: string; error_details?: string; last_assistant_message?: string }; answer: ClassicResult };
    /** A subagent has started. Pinned: hook_event_name, session_id. */
    'classic.SubagentStart': { input: ClassicInput<'SubagentStart'> & { agent_id: string; agent_type: string }; answer: ClassicResult };
    /** A subagent is about to finish. Pinned: hook_event_name, session_id. */
    'classic.SubagentStop': { input: ClassicInput<'SubagentStop'> & ClassicStop & { agent_id: string; agent_type: string; agent_transcript_path: string }; answer: ClassicResult };
    /** A task is being marked as done. Pinned: hook_event_name, session_id. */
    'classic.TaskCompleted': { input: ClassicInput<'TaskCompleted'> & ClassicTask; answer: ClassicResult };
    /** A task is being added to the list. Pinned: hook_event_name, session_id. */
    'classic.TaskCreated': { input: ClassicInput<'TaskCreated'> & ClassicTask; answer: ClassicResult };
    /** An agent of a team has run out of work. Pinned: hook_event_name, session_id. */
    'classic.TeammateIdle': { input: ClassicInput<'TeammateIdle'> & { teammate_name: string; team_name: string }; answer: ClassicResult };
    /** A command has been expanded into a prompt. Pinned: hook_event_name, session_id. */
    'classic.UserPromptExpansion': { input: ClassicInput<'UserPromptExpansion'> & { expansion_type: 'slash_command' | 'mcp_prompt'; command_name: string; command_args: string; command_source?: string; prompt: string }; answer: ClassicResult & { suppressOriginalPrompt?: true } };
    /** The user has sent a prompt. A hook can block it or add context. Pinned: hook_event_name, session_id. */
    'classic.UserPromptSubmit': { input: ClassicInput<'UserPromptSubmit'> & { prompt: string; source?: string; session_title?: string; attachments?: readonly Fields[] }; answer: ClassicResult & { sessionTitle?: string; suppressOriginalPrompt?: true } };
    /** A worktree is needed. A hook can make it and give its path. Pinned: hook_event_name, session_id. */
    'classic.WorktreeCreate': { input: ClassicInput<'WorktreeCreate'> & { name: string }; answer: ClassicResult & { worktreePath?: string } };
    /** A worktree is being removed. Pinned: hook_event_name, session_id. */
    'classic.WorktreeRemove': { input: ClassicInput<'WorktreeRemove'> & { worktree_path: string }; answer: ClassicResult };
    /** Calls a function once, after some milliseconds. */
    'clock.after': { input: { ms: number }; answer: ValueOrDeny<void> };
    /** Calls a function at an interval, until it is cancelled. The event is raised for each wait. */
    'clock.every': { input: { ms: number }; answer: ValueOrDeny<void> };
    /** Gives the time, in milliseconds since 1970. */
    'clock.now': { input: {}; answer: ValueOrDeny<number> };
    /** Waits for some milliseconds. */
    'clock.sleep': { input: { ms: number }; answer: ValueOrDeny<void> };
    /** Gives how a command appears in the list of commands. Pinned: command, immediate, provider. */
    'command.describe': { input: CommandDescribeInput; answer: CommandDescribeResult };
    /** Removes a command that this Mod registered. */
    'command.dispose': { input: { name: string }; answer: ValueOrDeny<void> };
    /** Lists the session's slash commands. */
    'command.list': { input: {}; answer: ValueOrDeny<CommandInfo[]> };
    /** Adds a slash command. The Mod serves it with a `command.run` hook. */
    'command.register': { input: CommandSpec; answer: ValueOrDeny<{ command: string }> };
    /** A slash command is run. The Mod that registered it answers with the `text` to show. Pinned: command, origin, presentation. */
    'command.run': { input: CommandRunInput; answer: CommandRunResult };
    /** Gives how a setting appears in the list of settings. Pinned: key, provider. */
    'config.describe': { input: ConfigDescribeInput; answer: ConfigDescribeResult };
    /** Lists the settings that this Mod can see, with their values. */
    'config.list': { input: {}; answer: ValueOrDeny<ConfigRow[]> };
    /** A setting is about to change. A hook can change the value or deny it. Pinned: key, origin. */
    'config.set': { input: ConfigSetInput; answer: ConfigSetResult };
    /** `$` is being built. A hook adds a noun to it by returning `{ ...(await next(e)), noun }`. Pinned: every field. */
    'engine.create': { input: EngineCreateInput; answer: EngineCreateResult; isExactOnly: true };
    /** Reads an environment variable. */
    'env.get': { input: { name: string }; answer: ValueOrDeny<string | undefined> };
    /** Sets an environment variable. `undefined` unsets it. */
    'env.set': { input: { name: string; value?: string }; answer: ValueOrDeny<{ deny?: string }> };
    /** Reads the files with these names in a folder and in those above it. */
    'fs.ancestors': { input: FsAncestorsRequest; answer: ValueOrDeny<FsAncestor[]> };
    /** Copies a file. */
    'fs.copy': { input: { from: string; to: string }; answer: ValueOrDeny<void> };
    /** Says whether there is anything at a path. */
    'fs.exists': { input: { path: string }; answer: ValueOrDeny<boolean> };
    /** Lists a folder. */
    'fs.list': { input: { path: string }; answer: ValueOrDeny<FsEntry[]> };
    /** Reads a file, as text or as Base64. */
    'fs.read': { input: FileRange & { path: string; as: 'text' | 'bytes' }; answer: ValueOrDeny<string | FsBytes> };
    /** Removes a file. */
    'fs.remove': { input: { path: string; ifVersion?: number }; answer: ValueOrDeny<void | StoreDeleteResult> };
    /** Moves a file. */
    'fs.rename': { input: { from: string; to: string }; answer: ValueOrDeny<void> };
    /** Gives a file's kind, size and time of change. With `resolve`, it gives the real path too. */
    'fs.stat': { input: { path: string; resolve: boolean }; answer: ValueOrDeny<FsStat> };
    /** Writes a file. With `ifVersion`, it does so only if the file is unchanged. */
    'fs.write': { input: { path: string; text: string; base64?: string; ifVersion?: number }; answer: ValueOrDeny<void | StoreSetResult> };
    /** Streams the body of a response to `$.http.stream`, once its headers have come. */
    'http.body': { input: { token: string; as?: 'text' | 'bytes' }; answer: ValueOrDeny<unknown>; chunk: HttpStreamChunk; isExactOnly: true };
    /** Makes an HTTP request. */
    'http.fetch': { input: { url: string; init?: HttpInit; isStreaming?: boolean }; answer: ValueOrDeny<HttpResponse> };
    /** Calls a tool of an MCP server. */
    'mcp.call': { input: { server: string; tool: string; args: Fields; asApp?: boolean }; answer: ValueOrDeny<McpToolResult> };
    /** Has the host connect to an MCP server that it knows. */
    'mcp.connect': { input: { server: string; provider: Origin }; answer: ValueOrDeny<{ isConnected: true; server: string } | { isConnected: false; reason: string; message: string }> };
    /** Has a model choose one of the labels for a text. */
    'model.classify': { input: { text: string; labels: readonly string[]; options?: { model?: string } }; answer: ValueOrDeny<string | undefined> };
    /** Asks a model for one reply, outside the conversation. */
    'model.complete': { input: ModelCompleteInput; answer: ValueOrDeny<ModelCompleteResult> };
    /** Asks the model about the conversation so far, without adding to it. */
    'model.fork': { input: ModelForkRequest; answer: ValueOrDeny<ModelForkResult> };
    /** Another plugin is about to load. A hook sees what it uses, and can refuse it. Pinned: every field. */
    'plugin.register': { input: PluginRegisterInput; answer: PluginRegisterResult };
    /** Ends an open program, and gives up its token. */
    'process.close': { input: { token: Child }; answer: ValueOrDeny<void> };
    /** Closes the input of an open program. */
    'process.end': { input: { token: Child }; answer: ValueOrDeny<void> };
    /** Gives the variables that the host sets for a command hook. */
    'process.hookEnv': { input: {}; answer: ValueOrDeny<Record<string, string>> };
    /** Starts a program to converse with, and gives a token for it. */
    'process.open': { input: ChildOpenArgs; answer: ValueOrDeny<{ token?: Child; pid?: number }> };
    /** Gives the next piece of an open program's output, or how it ended. */
    'process.read': { input: { token: Child; as?: 'text' | 'bytes' }; answer: ValueOrDeny<ChildPiece> };
    /** Runs a program to its end, without a shell. */
    'process.run': { input: { argv: readonly string[]; init?: ProcessRunInit }; answer: ValueOrDeny<ProcessRunResult> };
    /** Writes to the input of an open program. */
    'process.send': { input: { token: Child; text?: string; base64?: string }; answer: ValueOrDeny<void> };
    /** Sends a signal to an open program. */
    'process.signal': { input: { token: Child; signal: `SIG${string}`; to?: 'child' | 'group' }; answer: ValueOrDeny<void> };
    /** Runs a program, and streams its output. */
    'process.spawn': { input: ProcessSpawnRequest; answer: ValueOrDeny<ProcessSpawnResult>; chunk: ProcessSpawnChunk };
    /** The host is adding a reminder or another note for the model. A `null` text leaves it out. Pinned: type, origin. */
    'prompt.attachment': { input: PromptAttachmentInput; answer: PromptAttachmentResult };
    /** Gives completions for the word at the cursor. */
    'prompt.autocomplete': { input: PromptAutocompleteInput; answer: PromptAutocompleteResult };
    /** Something other than typing, such as the history, has changed the prompt box. */
    'prompt.change': { input: PromptChangeInput; answer: PromptChangeResult };
    /** Builds the system prompt, as a list of sections with the shared ones first. Pinned: model. */
    'prompt.compose': { input: PromptComposeInput; answer: PromptComposeResult };
    /** Gives the blocks of context, such as the project's instructions, that open the conversation. */
    'prompt.context': { input: PromptContextInput; answer: PromptContextResult };
    /** The user is editing the prompt box. The answer is what the box then holds. */
    'prompt.edit': { input: PromptEditInput; answer: PromptEditResult };
    /** Puts text in the prompt box, without sending it. Pinned: origin. */
    'prompt.fill': { input: PromptFillInput; answer: PromptFillResult };
    /** Reads an image or a document that is attached to a prompt. */
    'prompt.media': { input: PromptMediaArgs; answer: ValueOrDeny<PromptMedia> };
    /** A file that the prompt mentions with `@` is about to be attached. */
    'prompt.mention': { input: PromptMentionInput; answer: PromptMentionResult };
    /** Styles ranges of the text in the prompt box. */
    'prompt.paint': { input: PromptPaintArgs; answer: ValueOrDeny<PromptPainted> };
    /** Gives the text of the prompt box, and the place of its cursor. */
    'prompt.read': { input: {}; answer: ValueOrDeny<PromptBox> };
    /** Gives one named section of the system prompt. A `null` text leaves it out. Pinned: name. */
    'prompt.section': { input: PromptSectionInput; answer: PromptSectionResult };
    /** A prompt is about to be sent. A hook can rewrite it, add `context` for the model, or drop it. Pinned: origin, wait. */
    'prompt.submit': { input: PromptSubmitInput; answer: PromptSubmitResult };
    /** Shows a prompt that the user can accept. Pinned: origin. */
    'prompt.suggest': { input: PromptSuggestInput; answer: PromptSuggestResult };
    /** A message is about to join the conversation. `door` says which way it came in. Pinned: door, origin, uuid. */
    'session.append': { input: SessionAppendInput; answer: SessionAppendResult };
    /** A client that can draw has joined the session. Pinned: every field. */
    'session.attach': { input: SessionAttachInput; answer: SessionAttachResult };
    /** Gives a handle to the session's credentials, for `auth` in `$.http.fetch`, or `null`. */
    'session.authorize': { input: {}; answer: ValueOrDeny<SessionAuthorization> };
    /** The conversation is about to be replaced by a shorter one. A hook can supply that, or skip it. Pinned: trigger, agentId. */
    'session.compact': { input: SessionCompactInput; answer: SessionCompactResult };
    /** Gives the working directory. */
    'session.cwd': { input: {}; answer: ValueOrDeny<string> };
    /** A client has left the session. Pinned: every field. */
    'session.detach': { input: SessionDetachInput; answer: SessionDetachResult };
    /** The session is ending, or its Mods are being unloaded. Pinned: every field. */
    'session.end': { input: SessionEndInput; answer: SessionEndResult };
    /** Gives the session's id. */
    'session.id': { input: {}; answer: ValueOrDeny<string> };
    /** Says whose account the session uses. */
    'session.identity': { input: {}; answer: ValueOrDeny<SessionIdentity> };
    /** Gives the session's paths, and facts about where it runs. */
    'session.info': { input: {}; answer: ValueOrDeny<SessionInfo> };
    /** Replaces the conversation with a saved one, or with the given messages. */
    'session.load': { input: SessionLoadInput; answer: SessionLoadResult };
    /** Describes the operating system, and the runtimes that are installed. */
    'session.machine': { input: {}; answer: ValueOrDeny<SessionMachine> };
    /** The use of context, the cost or a rate limit has changed. Pinned: every field. */
    'session.measure': { input: SessionMeasureInput; answer: SessionMeasureResult };
    /** Gives the conversation, summarised or, with `as: 'api'`, as the model gets it. */
    'session.messages': { input: MessageQuery & { as?: 'api' }; answer: ValueOrDeny<SessionMessage[] | ApiMessage[] | { deny: string }> };
    /** Gives the name of the session's model. */
    'session.model': { input: {}; answer: ValueOrDeny<string> };
    /** A message has come from outside the session. A hook can rewrite it or consume it. Pinned: origin. */
    'session.receive': { input: SessionReceiveInput; answer: SessionReceiveResult };
    /** Gives a text with the secrets that the host recognises taken out. */
    'session.redact': { input: { text: string }; answer: ValueOrDeny<string> };
    /** Describes the git repository, or gives `null` outside one. */
    'session.repo': { input: {}; answer: ValueOrDeny<SessionRepo | null> };
    /** Gives the root folder of the project. */
    'session.root': { input: {}; answer: ValueOrDeny<string> };
    /** Sends a message to another session or agent. Pinned: origin. */
    'session.send': { input: SessionSendInput; answer: SessionSendResult };
    /** The session has begun. This is the place to register commands and tools. Pinned: every field. */
    'session.start': { input: SessionStartInput; answer: SessionStartResult };
    /** The session has become busy or idle, or is waiting for the user. */
    'session.state': { input: SessionState; answer: SessionStateResult };
    /** Someone has asked the session to stop what it is doing. */
    'session.stop': { input: SessionStopInput; answer: SessionStopResult };
    /** Gives the kind of screen that the session draws on, or `null` if it has none. */
    'session.surface': { input: {}; answer: ValueOrDeny<RenderSurface | null> };
    /** Lists the kinds of screen that are attached. */
    'session.surfaces': { input: {}; answer: ValueOrDeny<RenderSurface[]> };
    /** Gives the number of turns so far. */
    'session.turns': { input: {}; answer: ValueOrDeny<number> };
    /** Gives the use of context, the cost and the rate limits. */
    'session.usage': { input: SessionUsageArgs; answer: ValueOrDeny<SessionUsage> };
    /** Gives the host's version. */
    'session.version': { input: {}; answer: ValueOrDeny<SessionVersion> };
    /** Tells the host of work that should finish before the session ends. */
    'session.waitUntil': { input: { label?: string }; answer: ValueOrDeny<void> };
    /** Reads the host's settings, merged or from one source. */
    'settings.read': { input: { source?: SettingsSource; layers?: readonly { source: SettingsSource | 'plugin'; settings: Settings }[] }; answer: ValueOrDeny<Settings> };
    /** Gives the text of a skill that the model is about to read. Pinned: skill. */
    'skill.prompt': { input: SkillPromptInput; answer: SkillPromptResult };
    /** Reads a value of the session's state. A drawing that reads it is drawn again when it changes. Pinned: every field. */
    'state.get': { input: StateGetEvent; answer: ValueOrDeny<StateRead> };
    /** Writes a value of the session's state. Pinned: every field but value. */
    'state.set': { input: StateSetEvent; answer: ValueOrDeny<StateSetResult> };
    /** Forgets a stored value. */
    'store.delete': { input: { key: string; ifVersion?: number }; answer: ValueOrDeny<void | StoreDeleteResult> };
    /** Reads a value that this Mod keeps between sessions. */
    'store.get': { input: { key: string; isVersioned?: true }; answer: OneOf<{ value: unknown; version?: number } | { deny: string }> };
    /** Lists the keys of this Mod's store. */
    'store.keys': { input: {}; answer: ValueOrDeny<string[]> };
    /** Keeps a JSON value between sessions. With `ifVersion`, it does so only if the old one is unchanged. */
    'store.set': { input: { key: string; value: unknown; ifVersion?: number }; answer: ValueOrDeny<void | StoreSetResult> };
    /** Records an event in the host's telemetry. */
    'telemetry.log': { input: TelemetryLogInput; answer: ValueOrDeny<void> };
    /** Records in the host's telemetry how the use of a feature went. */
    'telemetry.mark': { input: TelemetryMarkInput; answer: ValueOrDeny<void> };
    /** Undoes this Mod's `theme.set`. */
    'theme.clear': { input: {}; answer: ValueOrDeny<ThemeResult> };
    /** Changes the host's colours, backdrop, type or sounds. */
    'theme.set': { input: ThemeSetArgs; answer: ValueOrDeny<ThemeResult> };
    /** A tool is about to be called, with its arguments as fields of `e`. A hook can change them, deny the call or change the result. Pinned: tool, tool_use_id, agentId, consent, requestMeta, $shadowed. */
    'tool.call': { input: ToolCallInput; answer: ToolCallResult };
    /** Decides whether a call may run, needs the user's approval or is denied. It sees the arguments as they will run. Pinned: every field. */
    'tool.check': { input: ToolCheckInput; answer: ToolCheckResult };
    /** Gives the description of a tool that the model reads. Pinned: tool, provider. */
    'tool.describe': { input: ToolDescribeInput; answer: ToolDescribeResult };
    /** Removes a tool that this Mod registered. */
    'tool.dispose': { input: { name: string }; answer: ValueOrDeny<void> };
    /** Asks for a verdict on a call where the host would otherwise consult its own classifier. Pinned: tool, tool_use_id, agentId, consent, requestMeta, $shadowed. */
    'tool.judge': { input: ToolJudgeInput; answer: ToolJudgeResult };
    /** Lists the session's tools. */
    'tool.list': { input: {}; answer: ValueOrDeny<ToolInfo[]> };
    /** Decides whether the model is offered a tool. Pinned: tool, provider. */
    'tool.offer': { input: ToolOfferInput; answer: ToolOfferResult };
    /** Adds a tool for the model, named `mcp__PLUGIN__NAME`. The Mod serves it with a `tool.call` hook. */
    'tool.register': { input: RegisteredToolSpec; answer: ValueOrDeny<{ tool: string }> };
    /** An approved call is about to run. A hook can run it in the host's place. Pinned: tool, tool_use_id, agentId, consent, requestMeta, $shadowed. */
    'tool.run': { input: ToolCallInput; answer: ToolCallResult };
    /** Stops a turn that is running. */
    'turn.abort': { input: { turnId: string }; answer: ValueOrDeny<void> };
    /** A turn has ended, with an answer or without one. Pinned: turnId, agentId. */
    'turn.complete': { input: TurnCompleteInput; answer: TurnCompleteResult };
    /** The agent has begun to work on a prompt. Pinned: turnId, agentId. */
    'turn.start': { input: TurnStartInput; answer: TurnStartResult };
    /** One request to the model within a turn. Its reply streams through the hook. Pinned: turnId, index, messageCount, agentId. */
    'turn.step': { input: TurnStepInput; answer: TurnStepResult; chunk: TurnStepChunk };
    /** Replaces the content of a `Raster` or an `Image`, without drawing its tree again. */
    'ui.blit': { input: UiBlitArgs; answer: ValueOrDeny<UiBlitResult> };
    /** Withdraws the notification that has this key. */
    'ui.cancelNotify': { input: { key: string }; answer: ValueOrDeny<{ isSent: boolean }> };
    /** Closes a pane. */
    'ui.close': { input: PaneCloseInput; answer: ValueOrDeny<void> };
    /** Copies text to the clipboard. */
    'ui.copy': { input: UiCopyArgs; answer: ValueOrDeny<UiCopyResult> };
    /** The module of a `Client` element has failed. */
    'ui.fault': { input: UiFaultInput; answer: Nothing };
    /** Moves the keyboard's focus to an element. Pinned: origin. */
    'ui.focus': { input: UiFocusInput; answer: UiFocusResult };
    /** The user has changed or submitted a text field. Pinned: plugin, element, component, requestId, surface. */
    'ui.input': { input: UiInputArgument; answer: UiInputResult };
    /** Tells the host that the answers to an event, such as `ui.render`, are out of date. */
    'ui.invalidate': { input: { event: InvalidatableEventName; agentId?: string }; answer: ValueOrDeny<void> };
    /** The user has pressed a key in a pane, above the prompt or in it. */
    'ui.key': { input: UiKeyInput; answer: Nothing };
    /** Writes a line to the transcript or to the debug log. The model does not read it. */
    'ui.log': { input: { text: string; to: 'transcript' | 'debug' }; answer: ValueOrDeny<void> };
    /** The module of a `Client` element has posted data to its Mod. Pinned: plugin, element, component, requestId, surface. */
    'ui.message': { input: UiMessageArgument; answer: UiMessageResult };
    /** Shows a note beside a tool call. `undefined` clears it. */
    'ui.notice': { input: { tool_use_id: string; text: string | undefined }; answer: ValueOrDeny<void> };
    /** Sends a notification to the desktop, now or later. */
    'ui.notify': { input: NotifyOptions & { text: string }; answer: ValueOrDeny<UiNotifyResult> };
    /** Decides whether one of the host's hints or suggestions is shown. */
    'ui.offer': { input: UiOfferInput; answer: UiOfferResult };
    /** Opens a pane, which the Mod draws in a `ui.render` hook for `Pane`. */
    'ui.open': { input: PaneOpenArgs; answer: ValueOrDeny<UiOpenResult> };
    /** Lists this Mod's open panes. */
    'ui.panes': { input: {}; answer: ValueOrDeny<UiPane[]> };
    /** Puts a row in the transcript, which the Mod draws as `Placed`. */
    'ui.place': { input: { id: string }; answer: ValueOrDeny<{ isPlaced: true; requestId: string } | { isPlaced: false; requestId?: string; reason: string }> };
    /** The user has clicked on the backdrop. */
    'ui.pointer': { input: UiPointerInput; answer: Nothing };
    /** The user has pressed a button, or a link in Markdown. Pinned: plugin, element, component, requestId, surface. */
    'ui.press': { input: UiPressArgument; answer: UiPressResult };
    /** A part of the screen, named by `component`, is being drawn. The answer is a tree of elements. Pinned: surface, component, requestId, viewport. */
    'ui.render': { input: RenderInput; answer: RenderElement };
    /** Stands for the choice of a surface's elements. `$.ui.resolve` gives them without raising it. */
    'ui.resolve': { input: ResolveInput; answer: ElementTable };
    /** Scrolls a pane, or the area above the prompt. Pinned: origin. */
    'ui.scroll': { input: UiScrollInput; answer: UiScrollResult };
    /** The user has chosen an option of a list. Pinned: plugin, element, component, requestId, surface. */
    'ui.select': { input: UiSelectArgument; answer: UiSelectResult };
    /** Gives the text that the user has selected, if any. */
    'ui.selection': { input: {}; answer: ValueOrDeny<UiSelection | undefined> };
    /** Sets this Mod's line of status. `undefined` clears it. */
    'ui.status': { input: { text: string | undefined }; answer: ValueOrDeny<void> };
    /** Chooses the tip to show. A `null` id shows none. */
    'ui.tip': { input: UiTipInput; answer: UiTipResult };
    /** Shows a message for a moment. */
    'ui.toast': { input: ToastOptions & { text: string; isRemoval?: true }; answer: ValueOrDeny<void> };
    /** Shows a subagent's transcript, or the main one. */
    'ui.view': { input: SiteView; answer: ValueOrDeny<UiViewResult> };
    /** Finds the working copy that holds a path, under any system of version control. */
    'vcs.detect': { input: VcsDetectInput; answer: VcsDetectResult };
    /** Gives a working copy's changes against its head or its default branch. */
    'vcs.diff': { input: VcsDiffInput; answer: VcsDiffResult };
    /** Makes a separate working copy for an agent or a session. */
    'vcs.isolate': { input: VcsIsolateInput; answer: VcsIsolateResult };
    /** Lists the working copies of a repository. */
    'vcs.list': { input: VcsListInput; answer: VcsListResult };
    /** Removes a separate working copy, or says why it is kept. */
    'vcs.release': { input: VcsReleaseInput; answer: VcsReleaseResult };
    /** Says what a working copy has that is uncommitted or unpublished. */
    'vcs.status': { input: VcsStatusInput; answer: VcsStatusResult };
    /** Would compile WebAssembly. modrail runs none, so the method always rejects. */
    'wasm.compile': { input: { path?: string; base64: string }; answer: ValueOrDeny<FsBytes> };
  }

  interface ClockMethods {
    /** Calls a function once, after some milliseconds. */
    after(ms: number, callback: () => void): Timer;
    /** Calls a function at an interval, until it is cancelled. The event is raised for each wait. */
    every(ms: number, callback: () => void): Timer;
    /** Gives the time, in milliseconds since 1970. */
    now(): Promise<number>;
    /** Waits for some milliseconds. */
    sleep(ms: number, options?: Abortable): Promise<void>;
  }

  interface CommandMethods {
    /** Removes a command that this Mod registered. */
    dispose(input: { name: string }): Promise<void>;
    /** Lists the session's slash commands. */
    list(): Promise<CommandInfo[]>;
    /** Adds a slash command. The Mod serves it with a `command.run` hook. */
    register(command: CommandSpec): Promise<{ command: string; dispose(): Promise<void> }>;
    /** A slash command is run. The Mod that registered it answers with the `text` to show. */
    run(input: { command: string; args?: string }): Promise<CommandRunResult>;
  }

  interface ConfigMethods {
    /** Lists the settings that this Mod can see, with their values. */
    list(): Promise<ConfigRow[]>;
    /** A setting is about to change. A hook can change the value or deny it. */
    set(input: { key: string; value: ConfigValue }): Promise<ConfigSetResult>;
  }

  interface CoreEngineInterface {
    readonly agent: AgentMethods;
    readonly audio: AudioMethods;
    readonly clock: ClockMethods;
    readonly command: CommandMethods;
    readonly config: ConfigMethods;
    readonly env: EnvMethods;
    readonly fs: FsMethods;
    readonly http: HttpMethods;
    readonly mcp: McpMethods;
    readonly model: ModelMethods;
    readonly process: ProcessMethods;
    readonly prompt: PromptMethods;
    readonly session: SessionMethods;
    readonly settings: SettingsMethods;
    readonly state: StateMethods;
    readonly store: StoreMethods;
    readonly telemetry: TelemetryMethods;
    readonly theme: ThemeMethods;
    readonly tool: ToolMethods;
    readonly turn: TurnMethods;
    readonly ui: UiMethods;
    readonly vcs: VcsMethods;
    readonly wasm: WasmMethods;
  }

  interface EnvMethods {
    /** Reads an environment variable. */
    get(name: string): Promise<string | undefined>;
    /** Sets an environment variable. `undefined` unsets it. */
    set(name: string, value: string | undefined): Promise<{ deny?: string }>;
  }

  interface FsMethods {
    /** Reads the files with these names in a folder and in those above it. */
    ancestors(input: FsAncestorsRequest): Promise<FsAncestor[]>;
    /** Copies a file. */
    copy(from: string, to: string): Promise<void>;
    /** Says whether there is anything at a path. */
    exists(path: string): Promise<boolean>;
    /** Lists a folder. */
    list(path?: string): Promise<FsEntry[]>;
    /** Reads a file, as text or as Base64. */
    read(path: string, options: FileRange & { as: 'bytes' }): Promise<FsBytes>;
    /** Reads a file, as text or as Base64. */
    read(path: string, options?: FileRange & { as?: 'text' }): Promise<string>;
    /** Reads a file, as text or as Base64. */
    read(path: string, options: FileRange & { as?: 'text' | 'bytes' }): Promise<string | FsBytes>;
    /** Removes a file. */
    remove(path: string): Promise<void>;
    /** Removes a file. */
    remove(path: string, options: StoreCondition): Promise<StoreDeleteResult>;
    /** Moves a file. */
    rename(from: string, to: string): Promise<void>;
    /** Gives a file's kind, size and time of change. With `resolve`, it gives the real path too. */
    stat(path: string, options?: { resolve?: boolean }): Promise<FsStat>;
    /** Writes a file. With `ifVersion`, it does so only if the file is unchanged. */
    write(path: string, data: string | FsBytes): Promise<void>;
    /** Writes a file. With `ifVersion`, it does so only if the file is unchanged. */
    write(path: string, data: string | FsBytes, options: StoreCondition): Promise<StoreSetResult>;
  }

  interface HttpMethods {
    /** Streams the body of a response to `$.http.stream`, once its headers have come. */
    body(input: { token: string; as?: 'text' | 'bytes' }): HookStream<HttpStreamChunk, unknown>;
    /** Makes an HTTP request. */
    fetch(url: string | URL, init?: HttpInit & Abortable): Promise<HttpResponse>;
  }

  interface McpMethods {
    /** Calls a tool of an MCP server. */
    call(server: string, tool: string, args?: Fields, options?: { asApp?: boolean }): Promise<McpToolResult>;
    /** Has the host connect to an MCP server that it knows. */
    connect(server: string): Promise<{ isConnected: true; server: string } | { isConnected: false; reason: string; message: string }>;
  }

  interface ModelMethods {
    /** Has a model choose one of the labels for a text. */
    classify(text: string, labels: readonly string[], options?: { model?: string }): Promise<string | undefined>;
    /** Asks a model for one reply, outside the conversation. */
    complete(request: ModelCompleteRequest, options?: Abortable): Promise<ModelCompleteResult>;
    /** Asks the model about the conversation so far, without adding to it. */
    fork(request: ModelForkRequest, options?: Abortable): Promise<ModelForkResult>;
  }

  interface ProcessMethods {
    /** Ends an open program, and gives up its token. */
    close(input: { token: Child }): Promise<void>;
    /** Closes the input of an open program. */
    end(input: { token: Child }): Promise<void>;
    /** Gives the variables that the host sets for a command hook. */
    hookEnv(): Promise<Record<string, string>>;
    /** Starts a program to converse with, and gives a token for it. */
    open(request: ChildOpenArgs): Promise<{ token: Child; pid?: number }>;
    /** Gives the next piece of an open program's output, or how it ended. */
    read(input: { token: Child; as?: 'text' | 'bytes' }): Promise<ChildPiece>;
    /** Runs a program to its end, without a shell. */
    run(argv: readonly string[], init?: ProcessRunInit & Abortable): Promise<ProcessRunResult>;
    /** Writes to the input of an open program. */
    send(input: { token: Child; text?: string; base64?: string }): Promise<void>;
    /** Sends a signal to an open program. */
    signal(input: { token: Child; signal: `SIG${string}`; to?: 'child' | 'group' }): Promise<void>;
    /** Runs a program, and streams its output. */
    spawn(input: ProcessSpawnRequest): HookStream<ProcessSpawnChunk, ProcessSpawnResult>;
  }

  interface PromptMethods {
    /** Builds the system prompt, as a list of sections with the shared ones first. */
    compose(input?: Partial<PromptComposeInput>): Promise<PromptComposeResult>;
    /** Puts text in the prompt box, without sending it. */
    fill(input: PromptFillArgs): Promise<PromptFillResult & PromptBox>;
    /** Reads an image or a document that is attached to a prompt. */
    media(input: PromptMediaArgs): Promise<PromptMedia>;
    /** Styles ranges of the text in the prompt box. */
    paint(input: PromptPaintArgs): Promise<PromptPainted>;
    /** Gives the text of the prompt box, and the place of its cursor. */
    read(): Promise<PromptBox>;
    /** A prompt is about to be sent. A hook can rewrite it, add `context` for the model, or drop it. */
    submit(input: { text: string; attachments?: readonly PromptSubmitAttachment[]; asUser?: true; wait?: boolean; consent?: string }): Promise<PromptSubmitResult>;
    /** Shows a prompt that the user can accept. */
    suggest(input: { text: string }): Promise<PromptSuggestResult>;
  }

  interface SessionMethods {
    /** A message is about to join the conversation. `door` says which way it came in. */
    append(input: { message: { type: 'user' | 'system'; content: readonly ApiContentBlock[]; name?: string; data?: JsonValue }; agentId?: string }): Promise<SessionAppendResult>;
    /** Gives a handle to the session's credentials, for `auth` in `$.http.fetch`, or `null`. */
    authorize(): Promise<SessionAuthorization>;
    /** The conversation is about to be replaced by a shorter one. A hook can supply that, or skip it. */
    compact(input?: { instructions?: string }): Promise<SessionCompactResult>;
    /** Gives the working directory. */
    cwd(): Promise<string>;
    /** Gives the session's id. */
    id(): Promise<string>;
    /** Says whose account the session uses. */
    identity(): Promise<SessionIdentity>;
    /** Gives the session's paths, and facts about where it runs. */
    info(): Promise<SessionInfo>;
    /** Replaces the conversation with a saved one, or with the given messages. */
    load(input: SessionLoadInput): Promise<SessionLoadResult>;
    /** Describes the operating system, and the runtimes that are installed. */
    machine(): Promise<SessionMachine>;
    /** Gives the conversation, summarised or, with `as: 'api'`, as the model gets it. */
    messages(): Promise<SessionMessage[]>;
    /** Gives the conversation, summarised or, with `as: 'api'`, as the model gets it. */
    messages(query: { as: 'api'; last?: number; agentId?: undefined }): Promise<ApiMessage[]>;
    /** Gives the conversation, summarised or, with `as: 'api'`, as the model gets it. */
    messages(query: MessageQuery & { as: 'api' }): Promise<ApiMessage[] | { deny: string }>;
    /** Gives the conversation, summarised or, with `as: 'api'`, as the model gets it. */
    messages(query: MessageQuery): Promise<SessionMessage[] | { deny: string }>;
    /** Gives the name of the session's model. */
    model(): Promise<string>;
    /** Gives a text with the secrets that the host recognises taken out. */
    redact(text: string): Promise<string>;
    /** Describes the git repository, or gives `null` outside one. */
    repo(): Promise<SessionRepo | null>;
    /** Gives the root folder of the project. */
    root(): Promise<string>;
    /** Sends a message to another session or agent. */
    send(input: { to: string | { sessionId: string } | { agentId: string }; text: string }): Promise<SessionSendResult>;
    /** Gives the kind of screen that the session draws on, or `null` if it has none. */
    surface(): Promise<RenderSurface | null>;
    /** Lists the kinds of screen that are attached. */
    surfaces(): Promise<RenderSurface[]>;
    /** Gives the number of turns so far. */
    turns(): Promise<number>;
    /** Gives the use of context, the cost and the rate limits. */
    usage(options?: SessionUsageArgs): Promise<SessionUsage>;
    /** Gives the host's version. */
    version(): Promise<SessionVersion>;
    /** Tells the host of work that should finish before the session ends. */
    waitUntil(work: PromiseLike<unknown>, options?: { label?: string }): void;
  }

  interface SettingsMethods {
    /** Reads the host's settings, merged or from one source. */
    read(options: { key: string; source?: SettingsSource }): Promise<unknown>;
    /** Reads the host's settings, merged or from one source. */
    read(options?: { source?: SettingsSource }): Promise<Settings>;
  }

  interface StateMethods {
    /** Reads a value of the session's state. A drawing that reads it is drawn again when it changes. */
    get<P extends string, K extends StateKey<P>>(ref: StateRef<P, K>): Promise<StateRead<StateValue<P, K>>>;
    /** Writes a value of the session's state. */
    set<P extends string, K extends StateKey<P>>(ref: StateRef<P, K>, value: StateValue<P, K>, options?: StateSetOptions): Promise<StateSetResult>;
  }

  interface StoreMethods {
    /** Forgets a stored value. */
    delete(key: string): Promise<void>;
    /** Forgets a stored value. */
    delete(key: string, options: StoreCondition): Promise<StoreDeleteResult>;
    /** Reads a value that this Mod keeps between sessions. */
    get(key: string): Promise<unknown>;
    /** Reads a value that this Mod keeps between sessions. */
    get(key: string, options: { isVersioned: true }): Promise<StateRead>;
    /** Lists the keys of this Mod's store. */
    keys(): Promise<string[]>;
    /** Keeps a JSON value between sessions. With `ifVersion`, it does so only if the old one is unchanged. */
    set(key: string, value: unknown): Promise<void>;
    /** Keeps a JSON value between sessions. With `ifVersion`, it does so only if the old one is unchanged. */
    set(key: string, value: unknown, options: StoreCondition): Promise<StoreSetResult>;
  }

  interface TelemetryMethods {
    /** Records an event in the host's telemetry. */
    log(input: TelemetryLogInput): Promise<void>;
    /** Records in the host's telemetry how the use of a feature went. */
    mark(input: TelemetryMarkInput): Promise<void>;
  }

  interface ThemeMethods {
    /** Undoes this Mod's `theme.set`. */
    clear(): Promise<ThemeResult>;
    /** Changes the host's colours, backdrop, type or sounds. */
    set(input: ThemeSetArgs): Promise<ThemeResult>;
  }

  interface ToolMethods {
    /** A tool is about to be called, with its arguments as fields of `e`. A hook can change them, deny the call or change the result. */
    call<Name extends string>(input: ToolCallArgs<Name>): Promise<ToolCallResult<Name>>;
    /** Decides whether a call may run, needs the user's approval or is denied. It sees the arguments as they will run. */
    check(input: { tool: string; input: unknown }): Promise<ToolCheckResult>;
    /** Removes a tool that this Mod registered. */
    dispose(input: { name: string }): Promise<void>;
    /** Lists the session's tools. */
    list(): Promise<ToolInfo[]>;
    /** Adds a tool for the model, named `mcp__PLUGIN__NAME`. The Mod serves it with a `tool.call` hook. */
    register(tool: ToolSpec): Promise<{ tool: string; dispose(): Promise<void> }>;
  }

  interface TurnMethods {
    /** Stops a turn that is running. */
    abort(input: { turnId: string }): Promise<void>;
  }

  interface UiMethods {
    /** Replaces the content of a `Raster` or an `Image`, without drawing its tree again. */
    blit(input: UiBlitArgs): Promise<UiBlitResult>;
    /** Withdraws the notification that has this key. */
    cancelNotify(key: string): Promise<{ isSent: boolean }>;
    /** Closes a pane. */
    close(pane: { id: string; value?: unknown }): Promise<void>;
    /** Copies text to the clipboard. */
    copy(input: UiCopyArgs): Promise<UiCopyResult>;
    /** Moves the keyboard's focus to an element. */
    focus(input: { requestId: string; key: string }): Promise<UiFocusResult>;
    /** Tells the host that the answers to an event, such as `ui.render`, are out of date. */
    invalidate(event: InvalidatableEventName, options?: { agentId?: string }): void;
    /** Writes a line to the transcript or to the debug log. The model does not read it. */
    log(text: string, options?: { to?: 'transcript' | 'debug' }): void;
    /** Shows a note beside a tool call. `undefined` clears it. */
    notice(tool_use_id: string, text: string | undefined): void;
    /** Sends a notification to the desktop, now or later. */
    notify(text: string, options?: NotifyOptions): Promise<UiNotifyResult>;
    /** Opens a pane, which the Mod draws in a `ui.render` hook for `Pane`. */
    open(input: PaneOpenArgs): Promise<UiOpenResult>;
    /** Lists this Mod's open panes. */
    panes(): Promise<UiPane[]>;
    /** Puts a row in the transcript, which the Mod draws as `Placed`. */
    place(input: { id: string }): Promise<{ isPlaced: true; requestId: string } | { isPlaced: false; requestId?: string; reason: string }>;
    /** A part of the screen, named by `component`, is being drawn. The answer is a tree of elements. */
    render(site: { plugin: string; component: string; requestId?: string; props: object }): Promise<RenderElement>;
    /** Scrolls a pane, or the area above the prompt. */
    scroll(input: { to: 'start' | 'end' | { requestId: string } | { key: string }; in?: string; block?: 'start' | 'center' | 'end' | 'nearest' }): Promise<UiScrollResult>;
    /** Gives the text that the user has selected, if any. */
    selection(): Promise<UiSelection | undefined>;
    /** Sets this Mod's line of status. `undefined` clears it. */
    status(text: string | undefined): void;
    /** Shows a message for a moment. */
    toast(text: string | undefined, options?: ToastOptions): void;
    /** Shows a subagent's transcript, or the main one. */
    view(input: SiteView): Promise<UiViewResult>;
  }

  interface VcsMethods {
    /** Finds the working copy that holds a path, under any system of version control. */
    detect(input: VcsDetectInput): Promise<VcsDetectResult>;
    /** Gives a working copy's changes against its head or its default branch. */
    diff(input: VcsDiffInput): Promise<VcsDiffResult>;
    /** Makes a separate working copy for an agent or a session. */
    isolate(input: VcsIsolateInput): Promise<VcsIsolateResult>;
    /** Lists the working copies of a repository. */
    list(input: VcsListInput): Promise<VcsListResult>;
    /** Removes a separate working copy, or says why it is kept. */
    release(input: VcsReleaseInput): Promise<VcsReleaseResult>;
    /** Says what a working copy has that is uncommitted or unpublished. */
    status(input: VcsStatusInput): Promise<VcsStatusResult>;
  }

  interface WasmMethods {
    /** Would compile WebAssembly. modrail runs none, so the method always rejects. */
    compile(source: string | ArrayBuffer | ArrayBufferView): Promise<never>;
  }

  type AgentCallArgs = { tool: string; input: Fields; agentId?: string };
  type AgentLimits = { concurrent: number; depth: number; isBackgroundEnabled: boolean };
  type AgentOfferInput = { agent: string; description: string; source: string; provider: Origin; agentId?: string };
  type AgentOfferResult = { isOffered: boolean };
  type AgentReportInput = { agentId: string; parentAgentId?: string; copiedTo?: readonly string[]; subagentType: string; provider: Origin; status: 'completed' | 'failed' | 'stopped'; text: string };
  type AgentReportResult = OneOf<{ text: string; review?: string; warning?: string } | { consumed: string }>;
  type AgentSpawnInput = AgentSpawnArgs & { tool_use_id: string; description: string; subagentType: string; provider: Origin; parentModel: string; permissionMode?: string; background: boolean; fork: boolean; isTeammate?: true; workflow?: { runId: string; agentIndex: number }; resume?: { agentId: string } };
  type AgentSpawnResult = OneOf<{ model: string; agentId?: string; teammateId?: string } | { deny: string }>;
  type AttributionTextInput = { kind: 'commit' | 'pr' | 'exemption' | 'remedy'; text: string };
  type AttributionTextResult = { text: string };
  type SpeakResult = { via: 'system' };
  type PreToolUseResult = { allow?: true; ask?: string; deny?: string; updatedInput?: Fields; additionalContext?: readonly string[] };
  type CommandDescribeInput = CommandDescribeResult & { command: string; immediate: boolean; provider: Origin };
  type CommandDescribeResult = { description: string; argumentHint?: string; isHidden: boolean };
  type CommandSpec = { name: string; description: string; argumentHint?: string; aliases?: readonly string[]; immediate?: true; isHidden?: true; isTerminalOnly?: true; isWorkspaceFree?: true };
  type CommandRunInput = { command: string; args: string; origin: PromptOrigin; presentation: { isFullscreen: boolean; columns: number; isColorless?: true } };
  type CommandRunResult = { text?: string; context?: readonly string[]; exitCode?: number; isTextDisplayOnly?: true; ref?: number };
  type ConfigDescribeInput = ConfigDescribeResult & { key: string; provider: Origin };
  type ConfigDescribeResult = { label: string; description?: string; isHidden: boolean };
  type ConfigSetInput = { key: string; value: ConfigValue; previous: ConfigValue; provider: Origin; origin: Cause<'composer' | 'bridge'> };
  type ConfigSetResult = ValueOrDeny<ConfigValue>;
  type EngineCreateInput = { plugins: readonly string[] };
  type EngineCreateResult = Partial<EngineInterface> & Fields;
  type FsAncestorsRequest = { names: readonly string[]; of?: string; below?: string };
  type FsStat = FileFacts & { realPath?: string; version?: number };
  type HttpStreamChunk = OneOf<{ text: string } | { base64: string }>;
  type HttpResponse = { status: number; ok: boolean; headers: Record<string, string>; text: string; isStreaming?: true; sendIndex?: number };
  type McpToolResult = { content: McpContentBlock[]; isError: boolean; structuredContent?: unknown; serverContent?: McpContentBlock[]; _meta?: Fields };
  type ModelCompleteInput = ModelSettings & { model: string; prompt: string; system?: string; promptBlocks?: readonly ModelTextBlock[]; promptMessages?: readonly ApiMessage[]; systemBlocks?: readonly ModelTextBlock[] };
  type ModelForkRequest = { prompt: string; effort?: ModelEffort };
  type ModelForkResult = ModelCompleteResult | { isAnswered: false; reason: 'nothing-to-fork' };
  type PluginRegisterInput = { name: string; tier: Exclude<Tier, 'core'>; root: string; version?: string; provenance: string; requiredByOrganization?: true; uses: PluginRegisterUses; provides: Record<string, readonly unknown[]>; unread: readonly string[]; hosts: Fields };
  type PluginRegisterResult = OneOf<{ allow: true } | { refuse: string }>;
  type ChildOpenArgs = { argv: readonly string[]; cwd?: string; env?: Record<string, string>; sandbox?: true };
  type ChildPiece = ProcessSpawnChunk | { stream: 'stdout' | 'stderr'; base64: string } | { exit: ProcessSpawnResult };
  type ProcessRunResult = { exitCode: number; stdout: string; stderr: string; isStdoutTruncated: boolean; isStderrTruncated: boolean };
  type ProcessSpawnRequest = ChildOpenArgs & { input?: string };
  type ProcessSpawnResult = { code: number | null; signal: string | null };
  type ProcessSpawnChunk = { stream: 'stdout' | 'stderr'; text: string };
  type PromptAttachmentInput = { type: string; text: string; origin: PromptAttachmentOrigin; agentId?: string; detail?: { planFilePath: string; hasPlan?: boolean; reminder?: 'full' | 'sparse' } };
  type PromptAttachmentResult = { text: string | null };
  type PromptAutocompleteInput = PromptBox & { token: string; start: number };
  type PromptAutocompleteResult = { suggestions: readonly { text: string; label?: string; description?: string }[] };
  type PromptChangeInput = PromptBox & { origin: Cause<'history' | 'clear' | 'undo' | 'app' | 'engine'> };
  type PromptChangeResult = { text: string };
  type PromptComposeInput = { model: string; promptModel: string; surfaces: readonly RenderSurface[]; tools: readonly string[]; traits: readonly string[]; outputStyle: { name: string; isKeepingCodingInstructions: boolean } | null };
  type PromptComposeResult = { sections: readonly PromptComposeSection[] };
  type PromptContextInput = { blocks: readonly PromptContextBlock[]; instructionFiles?: readonly InstructionFile[] };
  type PromptContextResult = PromptContextInput;
  type PromptEditInput = PromptBox & { origin: { kind: 'composer' }; key?: ClientKeyEvent; start: number; end: number; inputText: string };
  type PromptEditResult = PromptBox & { decorations?: readonly PromptDecoration[] };
  type PromptFillInput = PromptFillArgs & { mode: PromptFillMode; origin: Cause<'engine'> };
  type PromptFillResult = { isFilled: boolean; refusal?: 'no_composer' | 'dialog' | 'unanswered' };
  type PromptMediaArgs = { id: string; offset?: number };
  type PromptMedia = OneOf<{ type: 'image' | 'document'; mediaType: string; base64: string; size: number; next?: number } | { unreadable: string } | { deny: string }>;
  type PromptMentionInput = { mention: string; path: string; offset?: number; limit?: number; agentId?: string };
  type PromptMentionResult = OneOf<{ type: 'file' | 'already_read_file' | 'pdf_reference' | null; context?: readonly string[] } | { deny: string }>;
  type PromptPaintArgs = { text?: string; decorations: readonly PromptDecoration[] };
  type PromptPainted = PromptBox & { isPainted: boolean };
  type PromptBox = { text: string; cursor: number };
  type PromptSectionInput = { name: string; text: string | null };
  type PromptSectionResult = { text: string | null; breakPromptCache?: boolean };
  type PromptSubmitInput = { text: string; context?: readonly string[]; origin: PromptOrigin; wait: boolean; turnId?: string; isMeta?: true; command?: { name: string; args: string }; attachments?: readonly PromptSubmitAttachment[] };
  type PromptSubmitResult = OneOf<{ text: string; context?: readonly string[]; origin?: PromptOrigin } | { drop: string }>;
  type PromptSuggestInput = { text: string; origin: Cause<'suggestion'> };
  type PromptSuggestResult = { isShown: boolean };
  type SessionAppendInput = { message: SessionAppendMessage; door: SessionAppendDoor; origin: SessionAppendOrigin; uuid: string; agentId?: string };
  type SessionAppendResult = OneOf<{ message: SessionAppendMessage; uuid: string } | { deny: string }>;
  type SessionAttachInput = { surface: RenderSurface; clientId: string; viewport?: RenderViewport };
  type SessionAttachResult = { clientId: string };
  type SessionAuthorization = { handle: string; kind: 'bearer' | 'api-key' } | null;
  type SessionCompactInput = { trigger: 'manual' | 'auto' | 'plugin' | 'precompute'; messages: readonly SessionMessage[]; instructions?: string; agentId?: string };
  type SessionCompactResult = OneOf<{ messages: readonly SessionMessage[]; tokensBefore?: number; tokensAfter?: number; usage?: ModelUsage } | { skip: string }>;
  type SessionDetachInput = { surface: RenderSurface; clientId: string; reason: 'detach' | 'end' };
  type SessionDetachResult = { clientId: string };
  type SessionEndInput = { sessionId: string; reason: ExitReason | 'unload'; resume: { id: string } };
  type SessionEndResult = { sessionId: string };
  type SessionIdentity = OneOf<{ kind: string; isVerified: boolean; email?: string; contextEmail?: string; accountId?: string; accountCreatedAt?: string; organizationId?: string; organizationType?: string } | { deny: string }>;
  type SessionInfo = { transcriptPath: string; scratchpadDir?: string; draftsDir?: string; configRoot?: string; promptId?: string; agentType?: string; platform?: 'macos' | 'windows' | 'wsl' | 'linux' | 'unknown'; isHosted?: boolean; isScreenReader?: boolean; isWorkspaceRemote?: boolean; dataRules?: string[]; state?: SessionState };
  type SessionLoadInput = { id?: string; messages?: readonly SessionMessage[] };
  type SessionLoadResult = OneOf<{ id: string } | { skip: string }>;
  type SessionMachine = { sysname: string; release: string; machine: string; packageManagers: string[]; runtimes: string[] };
  type SessionMeasureInput = Measures & { changed: UsageUnit[] };
  type SessionMeasureResult = { changed: readonly UsageUnit[] };
  type SessionReceiveInput = { text: string; agentId?: string; origin: { kind: string; plugin?: string; teammate?: string; isVerified?: boolean }; event?: { source: string; kind: string; from?: string; data: Fields; untrustedKeys: readonly string[] } };
  type SessionReceiveResult = OneOf<{ text: string } | { consumed: string }>;
  type SessionSendInput = { to: string; text: string; origin: Cause<'model'>; agentId?: string };
  type SessionSendResult = OneOf<{ isDelivered: true } | { isDelivered: false; reason: string }>;
  type SessionStartInput = { cwd: string; surface: RenderSurface | null; isInteractive: boolean };
  type SessionStartResult = { cwd: string };
  type SessionState = SessionStateResult & { waitingFor?: string };
  type SessionStateResult = { status: 'busy' | 'waiting' | 'idle' };
  type SessionStopInput = { isTurnRunning: boolean; source?: 'user' | 'session' | 'system'; via?: 'terminal' | 'client' };
  type SessionStopResult = { isTurnRunning: boolean };
  type SessionUsageArgs = { breakdown?: 'summary' | 'full'; columns?: number };
  type SessionUsage = Measures & { startedAt: number };
  type SessionVersion = { version: string; base?: string; builtAt?: string };
  type Settings = Readonly<Fields>;
  type SkillPromptInput = { skill: string; text: string; frontmatter: Fields; frontmatterProblem?: string; source: string; pluginName?: string; path?: string };
  type SkillPromptResult = { text: string };
  type StateGetEvent = StateAddress;
  type StateSetResult = StoreSetResult;
  type TelemetryLogInput = { to?: string; event: string; props?: Fields; attributes?: Fields; loggedAt?: string; span?: Fields };
  type TelemetryMarkInput = { feature: string; kind: 'ok' | 'sad' | 'bad'; reason?: string; props?: Fields };
  type ThemeSetArgs = { backdrop?: object; colors?: object; sound?: object; style?: object; overrideColorScheme?: 'light' | 'dark' };
  type ThemeResult = { isDrawn: true; requestId: string } | { isDrawn: false; requestId?: string; reason: string };
  type ToolCheckResult = { decision: ToolCheckDecision; reason?: string; rule?: string; hook?: string; setting?: string; plugin?: string; ceiling?: ToolCheckDecision };
  type ToolDescribeInput = { tool: string; description: string; provider: Origin; isDeferred?: true; mcpServer?: { type: string; origin?: string; connectorId?: string } };
  type ToolDescribeResult = { description: string; isDeferred?: boolean; breakPromptCache?: boolean };
  type ToolJudgeInput = ToolCheckInput & { tool_use_id: string };
  type ToolJudgeResult = { decision: ToolCheckDecision; reason?: string; plugin?: string };
  type ToolOfferInput = { tool: string; provider: Origin; for: 'list' | 'call'; agentId?: string; subagentType?: string };
  type ToolOfferResult = { isOffered: boolean; breakPromptCache?: boolean };
  type RegisteredToolSpec = ToolSpec & { inputSchema: Fields };
  type TurnCompleteInput = { turnId: string; answer: string; durationMs: number; isAborted: boolean; agentId?: string; usage?: TurnUsage } & ({ reason: 'answer' | 'aborted' | 'error' } | { reason: 'refusal'; refusal: { category: string | null; explanation: string | null } });
  type TurnCompleteResult = { text: string; usage?: TurnUsage; by?: readonly string[] };
  type TurnStartInput = { text: string; turnId: string; agentId?: string };
  type TurnStartResult = { turnId: string };
  type TurnStepInput = { turnId: string; index: number; model: string; effort?: ModelEffort | number; messageCount: number; agentId?: string };
  type TurnStepResult = { turnId: string; index: number; answer: string; toolUses: readonly { name: string; input: unknown }[]; serverToolUses?: readonly { id: string; name: string; input: unknown; startedAt: number; endedAt?: number }[]; stopReason: TurnStopReason; usage: TurnUsage | null };
  type UiBlitArgs = { requestId: string; key: string; columns?: number; rows?: number } & ({ cells: string } | { source: ImageSource });
  type UiBlitResult = { deny?: string; fix?: string };
  type PaneCloseInput = { id: string; origin: PaneCloseOrigin; value?: unknown };
  type UiCopyArgs = { text: string; surface?: RenderSurface };
  type UiCopyResult = { isCopied: true } | { isCopied: false; reason: 'no-surface' | 'no-clipboard' | 'unanswered' | 'refused' };
  type UiFaultInput = ElementSite & { module: string; phase: 'load' | 'render' | 'run'; reason: string };
  type UiFocusInput = { component: 'Pane' | 'AbovePrompt'; requestId: string; plugin?: string; element?: string; origin: Cause<'person'> };
  type UiFocusResult = { deny?: string };
  type UiInputArgument = ElementSite & { plugin: string; kind: 'change' | 'submit'; value: string };
  type UiInputResult = { element: string; value: string };
  type UiKeyInput = ClientKeyEvent & { component: 'Pane' | 'AbovePrompt' | 'Prompt'; requestId: string; plugin?: string; action?: string };
  type UiMessageArgument = ElementSite & { module: string; data: unknown };
  type UiMessageResult = { props?: unknown };
  type UiNotifyResult = { isSent: true; channel: string } | { isSent: false; reason: 'disabled' | 'no-channel' | 'no-surface' | 'refused' };
  type UiOfferInput = { id: string; kind: 'upsell' | 'hint' | 'suggestion'; place: 'toast' | 'prompt' };
  type UiOfferResult = { isShown: boolean };
  type PaneOpenArgs = { id: string; title?: string; focus?: true; closeOnEscape?: true; holdToasts?: true; wait?: true; backgroundColor?: Color; rows?: number; columns?: number; placement?: 'widget' | 'full' };
  type UiOpenResult = { isPlaced: true; origin?: PaneCloseOrigin; value?: unknown } | { isPlaced: false; reason: string };
  type UiPointerInput = { surface: RenderSurface; component: 'Backdrop'; requestId: string; scene: string; type: 'click'; x: number; y: number };
  type UiPressArgument = ElementSite & { plugin: string; link?: PressedLink };
  type UiPressResult = { element: string };
  type ResolveInput = { surface: RenderSurface; component: RenderComponent };
  type UiScrollInput = { component: 'Pane' | 'AbovePrompt'; requestId: string; offset: number; by: number; bodyRows: number; contentRows: number; origin: Cause<'person'>; pointer?: { column: number; row: number } };
  type UiScrollResult = { deny?: string };
  type UiSelectArgument = ElementSite & { plugin: string; value: string };
  type UiSelectResult = { element: string; value: string };
  type UiTipInput = { candidates: readonly { id: string; source: string; priority: number; label?: string; sessionsSinceShown: number | null }[] };
  type UiTipResult = { id: string | null; text?: string; label?: string };
  type UiViewResult = { deny?: string };
  type VcsDetectInput = { path: string };
  type VcsDetectResult = VcsWorkingCopy | null;
  type VcsDiffInput = { path: string; vcs: string; base: 'head' | 'default'; paths?: readonly string[]; isStatOnly?: boolean };
  type VcsDiffResult = OneOf<{ base: string; files: readonly VcsDiffFile[] } | { unknown: string | null }>;
  type VcsIsolateInput = { name: string; from: string; for: 'agent' | 'session'; base: 'fresh' | 'head'; agentId?: string; parentAgentId?: string };
  type VcsIsolateResult = OneOf<(VcsListedCopy & { revision?: string }) | { deny: string }>;
  type VcsListInput = { path: string };
  type VcsListResult = readonly VcsListedCopy[];
  type VcsReleaseInput = { path: string; name: string; vcs: string; isDiscard: boolean; reason: string; agentId?: string };
  type VcsReleaseResult = OneOf<{ isReleased: true; note?: string } | { kept: string }>;
  type VcsStatusInput = { path: string; name?: string; vcs?: string; since?: string; agentId?: string };
  type VcsStatusResult = OneOf<{ changes: readonly VcsChange[]; unpublished: number; revision?: string } | { unknown: string }>;
}

// Hooks: `register`, `on`, `next` and `$`.

declare module 'claude-code' {
  type Fields = Record<string, unknown>;
  type Nothing = Record<string, never>;
  type JsonValue = string | number | boolean | null | readonly JsonValue[] | { readonly [key: string]: JsonValue };
  type Abortable = { signal?: AbortSignal };
  type KeysOf<Union> = Union extends unknown ? keyof Union : never;

  /** A union in which each member lacks the others' fields, so that a test of one field tells them apart. */
  type OneOf<Member, All = Member> = Member extends unknown
    ? Member & { [K in Exclude<KeysOf<All>, keyof Member>]?: undefined }
    : never;

  type ValueOrDeny<Value> = { value: Value; deny?: undefined } | { deny: string; value?: undefined };

  /** An event cannot be changed in place. Pass a changed copy to `next`. */
  type Frozen<T> = T extends string | ((...args: never[]) => unknown)
    ? T
    : T extends readonly unknown[]
      ? { [K in keyof T]: Frozen<T[K]> }
      : T extends object
        ? { readonly [K in keyof T]: Frozen<T[K]> }
        : T;

  /** What the entry module exports as `register`. `options` has the values of the manifest's `userConfig`. */
  type Register = (on: On, options: PluginOptions) => unknown;
  type PluginOptions = Readonly<Record<string, string | number | boolean | readonly string[]>>;
  type HooksModule = { register: Register };

  interface On {
    /** Adds a hook for an event, or for those that a pattern such as `fs.*` or `!ui.render` selects. */
    <P extends Pattern>(pattern: P, hook: NoInfer<HookFor<P>>): Registration<HookFor<P>>;
    /** Adds a hook for the events that fit the matcher, which also narrows the type of `e`. */
    <P extends Pattern, const M extends MatcherFor<P>>(
      pattern: P,
      matcher: M & NoInfer<WithoutStrayFields<P, M>>,
      hook: NoInfer<MatchedHook<P, M>>,
    ): Registration<MatchedHook<P, M>>;
  }

  interface Registration<F> {
    /** Says what to answer when the hook throws or runs out of time. */
    catch(handler: CatchHandler<F>): void;
  }
  type HookFailure = { kind: 'throw' | 'timeout' | 're-entry'; message?: string; budget: number };
  type Caught = { readonly error: HookFailure; readonly called: boolean };
  type CatchHandler<F> = F extends ($: infer Api, e: infer E, next: infer N) => infer Answer
    ? ($: Api, e: E, next: N & Caught) => Answer | undefined | Promise<Awaited<Answer> | undefined>
    : never;

  /** `$`. A Mod that adds a noun in `engine.create` declares it here, and its methods become events. */
  interface EngineInterface extends CoreEngineInterface {}
  interface CoreEngineInterface {
    /** This Mod's name and folder. */
    readonly plugin: { readonly name: string; readonly root: string };
  }

  type AddedNoun = Exclude<keyof EngineInterface, keyof CoreEngineInterface>;
  type AddedRow<Name, Method> = Method extends (...args: infer Given) => infer Result
    ? { name: Name; input: Given extends [] ? object : Given[0] } & (Result extends AsyncGenerator<infer Piece, infer Value>
        ? { answer: ValueOrDeny<Value>; chunk: Piece; isExactOnly: true }
        : { answer: ValueOrDeny<Awaited<Result>> })
    : never;
  type AddedRows = {
    [N in AddedNoun]: { [M in keyof EngineInterface[N] & string]: AddedRow<`${N}.${M}`, EngineInterface[N][M]> }[keyof EngineInterface[N] & string];
  }[AddedNoun];
  type Rows = CatalogueRows & { [Row in AddedRows as Row['name']]: Row };
  type NamesWith<Trait> = { [N in EventName]: Rows[N] extends Trait ? N : never }[EventName];

  type EventName = keyof Rows;
  type StreamingEventName = NamesWith<{ chunk: unknown }>;
  /** The `e` of an event. */
  type Args<N extends EventName = EventName> = Rows[N]['input'];
  /** What a hook answers to an event. */
  type EventResult<N extends EventName = EventName> = Rows[N]['answer'];
  /** What a hook yields on an event that streams. */
  type Chunk<N extends EventName = StreamingEventName> = Rows[N] extends { chunk: infer Piece } ? Piece : never;
  type EventOf = { [N in EventName]: Args<N> };
  type ResultOf = { [N in EventName]: EventResult<N> };

  type NounOf<Name> = Name extends `${infer Noun}.${string}` ? Noun : never;
  type Glob = '*' | `${NounOf<EventName>}.*`;
  type Pattern = EventName | Glob | `!${Exclude<EventName | Glob, '*'>}`;
  type WildcardName = Exclude<EventName, NamesWith<{ isExactOnly: true }>>;
  /** The events that a pattern selects. */
  type Selected<P> = P extends EventName
    ? P
    : P extends `!${infer Others}`
      ? Exclude<WildcardName, Selected<Others>>
      : P extends `${infer Start}*`
        ? Extract<WildcardName, `${Start}${string}`>
        : never;

  /** The chain runs through the tiers in this order. `core` is the host. */
  type Tier = 'prepend' | 'user' | 'append' | 'builtin' | 'core';
  type TargetTier = Exclude<Tier, 'prepend'>;
  type Origin = { plugin: string; tier: Tier };
  type NextOrigin = Origin & { agentId?: string; tool_use_id?: string };
  type NextBudget = { readonly ms: number; readonly remainingMs: number };
  /** What caused an event: one of these kinds, or a plugin. */
  type Cause<Kind> = (Kind extends unknown ? { kind: Kind } : never) | { kind: 'plugin'; name: string };
  type TraceOutcome = 'caught' | 'expired' | 'kept' | 'passed' | 'rejected' | 'returned' | 'skipped';
  type TraceEntry<N extends EventName = EventName> = Origin & {
    index: number;
    event: N;
    outcome: TraceOutcome;
    reason?: string;
    ms: number;
    chunks?: number;
    received: Args<N>;
    returned: EventResult<N> | undefined;
  };

  interface NextFacts<N extends EventName> {
    /** The name of this event. */
    readonly event: N;
    /** Who raised it. */
    readonly origin: NextOrigin;
    /** Aborts when nobody waits for this hook's answer any more. */
    readonly signal: AbortSignal;
    /** The time that this hook has. */
    readonly budget: NextBudget;
    /** What each plugin beneath did during the last `next`. */
    readonly trace: readonly TraceEntry<N>[];
    /** Whether the pattern selects this event, which narrows `e`. */
    is<P extends Pattern>(pattern: P, e: unknown): e is Frozen<Args<Extract<Selected<P>, N>>>;
  }

  type Passing<E, Result> = {
    (e: E): Result;
    /** Passes the event straight to a later tier. A plugin of the `user` tier may not. */
    to(e: E, tier: TargetTier): Result;
  };
  type PassingTool<E> = <Name extends string>(e: E & { tool: Name }) => Promise<ToolCallResult<Name>>;
  type Built<N extends EventName> = N extends 'engine.create' ? EngineInterface & Fields : EventResult<N>;

  /** Passes an event to the hooks beneath and at last to the host, and gives their answer. */
  type Next<N extends EventName = EventName, E = Args<N>> = NextFacts<N> &
    ([N] extends ['tool.call' | 'tool.run'] ? PassingTool<E> : unknown) &
    Passing<E, Promise<Built<N>>>;

  /** Pieces to iterate over. `result` resolves once they have ended. */
  type HookStream<Piece, Result> = AsyncGenerator<Piece, Result> & { readonly result: Promise<Result> };
  type StreamNext<N extends EventName = StreamingEventName> = NextFacts<N> & Passing<Args<N>, HookStream<Chunk<N>, EventResult<N>>>;
  type StreamHook<N extends EventName, E = Args<N>> = (
    $: EngineInterface,
    e: Frozen<E>,
    next: StreamNext<N>,
  ) => AsyncGenerator<Chunk<N>, EventResult<N> | void>;

  type PlainHook<N extends EventName, E> = (
    $: EngineInterface,
    e: Frozen<E>,
    next: Next<N, Args<N> | E>,
  ) => EventResult<N> | Promise<EventResult<N>>;
  type Hook<N extends EventName = EventName, E = Args<N>> = [N] extends [StreamingEventName] ? StreamHook<N, E> : PlainHook<N, E>;
  type HookOf<N extends EventName> = Hook<N>;
  type Events = { [N in EventName]: Hook<N> };
  type AnyEventHook = ($: EngineInterface, e: unknown, next: NextFacts<EventName> & Passing<unknown, Promise<unknown>>) => unknown;
  type HookFor<P extends Pattern> = P extends '*' ? AnyEventHook : Hook<Selected<P>>;
}

// Matchers, and how one narrows the type of `e`.

declare module 'claude-code' {
  type NamedKeys<T> = T extends unknown ? keyof { [K in keyof T as string extends K ? never : K]: 0 } : never;
  type FieldOf<T, K> = T extends unknown ? (K extends NamedKeys<T> ? T[K & keyof T] : never) : never;

  /** A field matches a value that it equals, a regular expression, a matcher of its own fields, or any of a list. */
  type Matcher<E> = { readonly [K in NamedKeys<E>]?: Wanted<FieldOf<E, K>> | readonly Wanted<FieldOf<E, K>>[] } &
    (string extends KeysOf<E> ? Readonly<Fields> : unknown);
  type Wanted<Value> = unknown extends Value
    ? unknown
    : Value extends readonly (infer Item)[]
      ? Wanted<Item>
      : Value extends object
        ? Matcher<Value>
        : Value extends undefined
          ? never
          : Value | RegExp;

  /** A matcher may name any tool, and the sites that other plugins draw. */
  type Matchable<N extends EventName> = N extends ToolEventName
    ? Args<N> | UnknownToolCall<string>
    : N extends 'ui.render'
      ? Args<N> | PluginRenderInput
      : Args<N>;
  type MatcherFor<P extends Pattern> = Matcher<Matchable<Selected<P>>>;
  /** A misspelt field would make a hook that never runs. */
  type WithoutStrayFields<P, M> = { [K in Exclude<keyof M, KeysOf<Matchable<Selected<P>>>>]: never };

  /** The values of a field that can match. */
  type Fitting<Value, Want> = unknown extends Value
    ? Value
    : Want extends readonly (infer Option)[]
      ? Fitting<Value, Option>
      : Want extends RegExp | '*'
        ? Value
        : Value extends readonly unknown[]
          ? Value
          : Want extends object
            ? Narrowed<Extract<Value, object>, Want>
            : Value extends Want
              ? Value
              : Extract<Want, Value>;
  type Misfits<E, M> = { [K in keyof M]-?: K extends keyof E ? ([Fitting<E[K], M[K]>] extends [never] ? K : never) : K }[keyof M];

  /** The members of a union of events that can fit a matcher. */
  type Narrowed<E, M> = E extends unknown
    ? [Misfits<E, M>] extends [never]
      ? { [K in keyof E]: K extends keyof M ? Fitting<E[K], M[K]> : E[K] }
      : never
    : never;

  type ToolEventName = 'tool.call' | 'tool.run' | 'classic.PreToolUse';
  type ToolsIn<M> = M extends { tool: infer Want } ? (Want extends readonly (infer Option)[] ? Option : Want) : never;
  type UnknownCalls<Name> = Name extends string
    ? string extends Name
      ? never
      : Name extends ToolCallInput['tool']
        ? never
        : UnknownToolCall<Name>
    : never;

  /** Where an event holds a tool's arguments in one field, a standard tool's name gives that field its type. */
  type WithArguments<E, NameField extends string, Field extends string> = E extends Record<NameField, infer Name> & Record<Field, unknown>
    ? [Name] extends [BuiltinToolName]
      ? Name extends BuiltinToolName
        ? Omit<E, NameField | Field> & Record<NameField, Name> & Record<Field, BuiltinToolInputs[Name]>
        : never
      : E
    : E;

  type MatchedEvent<N extends EventName, M> = N extends ToolEventName
    ? Narrowed<Args<N> | UnknownCalls<ToolsIn<M>>, M>
    : N extends 'ui.render'
      ? Narrowed<'plugin' extends keyof M ? Matchable<N> : Args<N>, M>
      : WithArguments<WithArguments<Narrowed<Args<N>, M>, 'tool', 'input'>, 'tool_name', 'tool_input'>;
  type MatchedHook<P extends Pattern, M> = Hook<Selected<P>, MatchedEvent<Selected<P>, M>>;
}

// Tool calls, subagents and requests to a model.

declare module 'claude-code' {
  /** A Mod can declare the arguments of MCP tools here, its own among them, by their full names. */
  interface McpToolInputs {}
  type BuiltinToolName = keyof BuiltinToolInputs;
  type McpToolName = `mcp__${string}__${string}`;
  type ToolInputs = BuiltinToolInputs & McpToolInputs;

  type Letters<Text> = Text extends `${infer First}${infer Rest}` ? First | Letters<Rest> : never;
  /**
   * The name of a tool that is not a standard one. TypeScript cannot say "any other string", and with
   * `string` a test of `e.tool` would narrow nothing, so these are beginnings that no standard name has.
   */
  type OtherToolName = `${
    | Letters<'abcdefghijklmnopqrstuvwxyzCDFHIJKLMOPQSUVXYZ'>
    | 'Ar' | 'BashO' | 'En' | 'Ex' | 'Ge' | 'Gi' | 'ReadM' | 'Rem' | 'Rep' | 'Ta' | 'Te' | 'Too' | 'Wa' | 'Wo'}${string}`;

  type CallIdentity<Name> = { tool: Name; tool_use_id: string; agentId?: string; requestMeta?: Record<string, string> };
  type UnknownToolCall<Name> = CallIdentity<Name> & Fields;
  type ToolCallInput = { [Name in keyof ToolInputs]: CallIdentity<Name> & ToolInputs[Name] }[keyof ToolInputs] | UnknownToolCall<OtherToolName>;
  type ToolCallArgs<Name extends string = string> = { tool: Name; tool_use_id?: string; agentId?: string; consent?: string } & Fields &
    (Name extends keyof ToolInputs ? ToolInputs[Name] : unknown);

  type ToolResultOf<Name extends string> = Name extends keyof BuiltinToolResults ? BuiltinToolResults[Name] : unknown;
  type BesideResult = {
    /** What the model reads of the result. */
    text?: string;
    /** Notes for the model, which follow the result. */
    context?: readonly string[];
    /** Stands for the host's own result. */
    ref?: number;
    isReadOnly?: true;
  };
  type ToolCallResult<Name extends string = string> = OneOf<
    | { deny: string }
    | (BesideResult & { result: ToolResultOf<Name>; isError?: false; content?: readonly ApiContentBlock[]; isEnd?: boolean })
    | (BesideResult & { result: unknown; isError: true })
  >;
  type FileChange = {
    filePath: string;
    originalFile: string | null;
    structuredPatch: { oldStart: number; oldLines: number; newStart: number; newLines: number; lines: string[] }[];
    userModified?: boolean;
  };

  type ToolCheckDecision = 'allow' | 'ask' | 'deny';
  type ToolCheckInput = {
    tool: string;
    input: Fields;
    tool_use_id?: string;
    agentId?: string;
    ceiling?: ToolCheckDecision;
    op?: string;
    approver?: 'host' | 'person';
    isReadOnly?: true;
  };

  type ToolSpec = {
    name: string;
    description: string;
    /** The JSON Schema of its arguments. */
    inputSchema?: Fields;
    title?: string;
    searchHint?: string;
    whenToUse?: string;
    isDeferred?: boolean;
  } & Partial<Record<'isReadOnly' | 'isConcurrencySafe' | 'isDestructive' | 'runsCode', true>>;
  type ToolInfo = ToolSpec & { mcp: boolean; registeredBy?: Origin };
  type McpContentBlock = ApiContentBlock & { text?: string; uri?: string; mimeType?: string };

  type AgentSpawnArgs = { prompt: string } & Partial<Record<'description' | 'subagentType' | 'model' | 'name' | 'cwd' | 'parentAgentId', string>>;
  type AgentStatus = 'pending' | 'running' | 'waiting' | 'idle' | 'completed' | 'failed' | 'killed';
  type AgentInfo = Record<'id' | 'type' | 'kind' | 'label' | 'description' | 'taskStatus' | 'cwd', string> &
    Partial<Record<'name' | 'model' | 'parentId' | 'teammateId' | 'spawnedBy', string>> & {
      status: AgentStatus;
      startTime: number;
      tokenCount: number;
      tokenSamples: number[];
      contextWindowSize?: number;
      effort?: ModelEffort | number;
      lastRequest?: { at: number; model: string; effort?: ModelEffort | number; cacheTtl?: '5m' | '1h' };
      usage?: TurnUsage[];
      cost?: SessionCost;
      hasRow: boolean;
    };
  type AgentSpec = { name: string; description: string; prompt: string } &
    Partial<Record<'tools' | 'disallowedTools' | 'skills', readonly string[]>> &
    Partial<Record<'model' | 'permissionMode' | 'initialPrompt' | 'memory' | 'isolation', string>> & {
      effort?: string | number;
      maxTurns?: number;
      autoCompactWindow?: number;
      mcpServers?: readonly (string | Fields)[];
      hooks?: Fields;
      background?: true;
      omitClaudeMd?: true;
    };

  type ApiContentBlock = { type: string; [field: string]: unknown };
  type ApiMessage = { role: 'user' | 'assistant'; content: ApiContentBlock[] };
  type ModelEffort = 'low' | 'medium' | 'high' | 'xhigh' | 'max';
  type ModelTextBlock = { text: string; cache?: true };
  type ModelUsage = Record<'input_tokens' | 'output_tokens' | 'cache_read_input_tokens' | 'cache_creation_input_tokens', number>;
  type ModelSettings = {
    maxTokens?: number;
    timeoutMs?: number;
    effort?: ModelEffort;
    thinking?: boolean;
    /** A JSON Schema for the reply. */
    schema?: Fields;
    tools?: readonly { name: string; description: string; inputSchema: Fields }[];
    from?: { agentId?: string; upTo?: string };
  };
  type ModelCompleteRequest = ModelSettings & {
    model: string;
    prompt: string | readonly ModelTextBlock[] | readonly ApiMessage[];
    system?: string | readonly ModelTextBlock[];
  };
  type ModelCompleteResult = { usage: ModelUsage; model?: string; effort?: ModelEffort } & (
    | { isAnswered: true; text: string; content?: ApiContentBlock[]; isSchemaApplied?: boolean }
    | { isAnswered: false; reason: 'api-error'; status: number | null; error: string }
    | { isAnswered: false; reason: 'empty-reply' | 'aborted' }
  );

  interface ModelMethods {
    /** Like `complete`, with the reply as a stream. */
    stream(request: ModelCompleteRequest, options?: Abortable): HookStream<{ text: string }, ModelCompleteResult>;
  }
}

// The conversation, its prompts and its settings.

declare module 'claude-code' {
  type PromptOrigin =
    | { kind: 'composer' | 'bridge' | 'sdk' | 'task-notification' | 'scheduled-trigger' | 'auto-continuation' | 'unclassified' }
    | { kind: 'peer' | 'peer-send-message' | 'projects-relay' | 'coordinator' | 'observer' | 'observer-activity' | 'slack-ping' }
    | { kind: 'channel'; server: string }
    | { kind: 'plugin'; name: string; asUser?: true };
  type PromptAttachmentOrigin = { kind: 'engine' } | { kind: 'hook' | 'plugin'; event: string };
  type PromptSubmitAttachment = { type: 'image' | 'audio' | 'document'; id?: string; mediaType?: string; filename?: string };
  type PromptDecoration = TextStyle & { start: number; end: number; virtualText?: string };
  type PromptFillMode = 'replace' | 'append' | 'insert';
  type PromptFillArgs = { text: string; mode?: PromptFillMode; cursor?: number; decorations?: readonly PromptDecoration[] };
  type PromptComposeSection = { id: string; text: string; scope: 'shared' | 'session' };
  type PromptContextBlock = { name: string; text: string };
  type InstructionFile = { path: string; content: string; kind: 'managed' | 'user' | 'project' | 'local' | 'memory'; parent?: string };
  type CommandInfo = { name: string; description: string; source: 'builtin' | 'plugin' | 'user' | 'mcp'; plugin?: string };

  type SessionAppendMessage = {
    type: 'user' | 'assistant' | 'attachment' | 'system';
    content: ApiContentBlock[];
    role?: 'user' | 'assistant';
    name?: string;
    isMeta?: true;
    data?: unknown;
  };
  type SessionAppendDoor =
    | 'prompt' | 'command' | 'response' | 'tool-result' | 'tool-message' | 'delivery'
    | 'attachment' | 'hook-context' | 'note' | 'compaction' | 'notice' | 'queue';
  type SessionAppendOrigin = PromptOrigin | PromptAttachmentOrigin | { kind: 'model'; model: string } | { kind: 'tool'; tool: string };

  type MessageQuery = { id?: string; agentId?: string; last?: number; after?: string; name?: string };
  type ToolResultSummary = { tool_use_id: string; text: string; isError: boolean; result?: unknown; meta?: Fields };
  type ToolUseSummary = Partial<ToolResultSummary> & { tool_use_id: string; tool: string; input: Fields; agentId?: string; durationMs?: number };
  type SessionMessage = {
    role: 'user' | 'assistant';
    text: string;
    toolUses: ToolUseSummary[];
    toolResults?: ToolResultSummary[];
    uuid?: string;
    name?: string;
    handle?: string;
    data?: unknown;
  };
  type SessionRepo = { root: string; name: string | null; remote: string | null; internal: boolean };
  type ExitReason = 'clear' | 'resume' | 'logout' | 'prompt_input_exit' | 'other';

  type Measures = { context: SessionContextUsage; rateLimits: SessionRateLimit[]; cost?: SessionCost; promptCache?: SessionPromptCache };
  type UsageUnit = keyof Measures;
  type SessionContextUsage = { window: number; tokens?: number; percent?: number; breakdown?: SessionContextBreakdown };
  type SessionRateLimit = { kind: string; percentUsed: number; resetsAt?: string };
  type SessionCost = { usd: number; hasUnknownPrice?: true };
  type SessionPromptCache = { isWarm: boolean; ttl: '5m' | '1h'; expiresAt?: number; lastMissCauses?: string[]; recacheTokens?: number };
  type ContextCategory = { id?: string; name: string; tokens: number; color: string; isDeferred: boolean; kind: 'used' | 'free' | 'buffer' | 'deferred' };
  type SessionContextBreakdown = Fields & Record<'totalTokens' | 'maxTokens' | 'rawMaxTokens' | 'percentage', number> & {
    model: string;
    categories: ContextCategory[];
    memoryFiles: { path: string; type: string; tokens: number }[];
    mcpTools: { name: string; serverName: string; tokens: number; isLoaded: boolean }[];
    agents: { agentType: string; source: string; tokens: number }[];
    isAutoCompactEnabled: boolean;
    autoCompactThreshold?: number;
    apiUsage: ModelUsage | null;
  };

  type TurnUsage = ModelUsage & { model: string; ephemeral_5m_input_tokens?: number; ephemeral_1h_input_tokens?: number };
  type TurnStopReason =
    | 'end_turn' | 'max_tokens' | 'stop_sequence' | 'tool_use' | 'pause_turn'
    | 'compaction' | 'refusal' | 'model_context_window_exceeded' | null;
  type TurnStepChunk = { ref?: number } & (
    | { kind: 'text'; index: number; text: string }
    | { kind: 'thinking'; index: number; text: string }
    | { kind: 'tool'; index: number; id: string; name: string }
    | { kind: 'input'; index: number; json: string }
    | { kind: 'stop'; stopReason: TurnStopReason; usage: TurnUsage | null }
    | { kind: 'engine'; ref: number }
  );

  type ConfigValue = string | number | boolean | readonly string[];
  type ConfigRow = {
    key: string;
    label: string;
    description?: string;
    kind: 'boolean' | 'choice' | 'text' | 'number';
    value: ConfigValue;
    options?: readonly string[];
    provider: Origin;
    isLocked: boolean;
  };
  type SettingsSource = 'user' | 'project' | 'local' | 'flag' | 'policy';
  type PluginRegisterUses = {
    events: readonly string[];
    calls: readonly string[];
    env?: Record<'reads' | 'writes', readonly string[]>;
    state?: Record<'reads' | 'writes', readonly StateAddress[]>;
    hosts?: Record<'named' | 'unread', readonly string[]>;
    registers?: Record<'command' | 'tool' | 'agent' | 'unread', readonly string[]>;
  };

  type ClassicInput<Name> = { hook_event_name: Name; session_id: string; transcript_path: string; cwd: string } &
    Partial<Record<'prompt_id' | 'permission_mode' | 'agent_id' | 'agent_type' | 'model', string>> &
    { effort?: { level: string }; context_window?: { context_window_size: number } };
  type ClassicResult = { block?: string; additionalContext?: readonly string[]; preventContinuation?: true; stopReason?: string };
  type ClassicToolUse = { tool_name: string; tool_input: unknown; mcp_server?: { name: string; source: string } };
  type ClassicStop = { stop_hook_active: boolean; last_assistant_message?: string; background_tasks?: readonly Fields[]; session_crons?: readonly Fields[] };
  type ClassicTask = { task_id: string; task_subject: string; task_description?: string; teammate_name?: string; team_name?: string };
  type ClassicElicitation = { mcp_server_name: string; elicitation_id?: string; mode?: 'form' | 'url' };
  type ClassicModelSwitch = Record<'from_model' | 'to_model' | 'source' | 'cache_ttl' | 'pricing', string> &
    { requested_model: string | null; context_tokens: number; prompt_cache_warm: boolean; estimated_cache_write_usd: number };
  type PermissionRequestDecision =
    | { behavior: 'allow'; updatedInput?: Fields; updatedPermissions?: readonly Fields[] }
    | { behavior: 'deny'; message?: string; interrupt?: true };
}

// Files, programs, the network and version control.

declare module 'claude-code' {
  type FsBytes = { base64: string };
  type FileRange = { offset?: number; length?: number };
  type FileFacts = { kind: 'file' | 'dir' | 'other'; size: number; mtimeMs: number; isLink: boolean };
  type FsEntry = FileFacts & { name: string };
  type FsAncestor = { dir: string; name: string; content: string; parts: { path: string; content: string }[] };

  type StoreCondition = { ifVersion: number };
  type StoreSetResult = { isSet: boolean; version: number };
  type StoreDeleteResult = { isDeleted: boolean; version: number };
  type Timer = { cancel(): void };

  /** The token of a program that `$.process.open` started. */
  type Child = string;
  type ProcessRunInit = { cwd?: string; env?: Record<string, string>; stdin?: string; timeoutMs?: number; terminal?: true; sandbox?: true };

  type HttpInit = {
    method?: string;
    headers?: Record<string, string>;
    body?: string | FsBytes;
    timeoutMs?: number;
    redirect?: 'follow' | 'manual';
    auth?: string;
    socketPath?: string;
    compress?: boolean | string | { encoding: string; level?: number };
  };

  interface HttpMethods {
    /** Like `fetch`, with the body as a stream. */
    stream(url: string | URL, init?: HttpInit, options?: Abortable & { as?: 'text' | 'bytes' }): HookStream<HttpStreamChunk, HttpResponse>;
  }

  type VcsWorkingCopy = { vcs: string; root: string } & Record<'mainRoot' | 'revision' | 'branch' | 'defaultBranch' | 'remote', string | null>;
  type VcsListedCopy = { path: string; vcs: string; branch?: string };
  type VcsChange = { path: string; state: 'modified' | 'added' | 'deleted' | 'untracked' | 'conflict' };
  type VcsDiffFile = { path: string; renamedFrom: string | null; added: number; removed: number; isBinary: boolean; isUntracked: boolean; patch?: string };
}

// The session's state, and the helpers that `claude-code` exports for it.

declare module 'claude-code' {
  /** A Mod declares its state here, as `'my-mod': { count: number }`. The state of any other is `unknown`. */
  interface PluginState {}
  /** Declares a key that has one value for each `id`. */
  type StateFamily<T> = { byId: T };
  /** Declares a value that is kept with the name of its shape, so that another version of the Mod ignores it. */
  type Shaped<T> = { shape: string; value: T };

  type StateAddress = { readonly plugin: string; readonly key: string; readonly id?: string };
  type StateKey<P> = P extends keyof PluginState ? keyof PluginState[P] & string : string;
  type StateRef<P extends string, K extends string> = { readonly plugin: P; readonly key: K; readonly id?: string };
  type StateValue<P, K> = P extends keyof PluginState
    ? PluginState[P][K & keyof PluginState[P]] extends infer Declared
      ? Declared extends StateFamily<infer Member> ? Member : Declared
      : never
    : unknown;
  type StateRead<T = unknown> = { value: T | undefined; version: number };
  type StateSetOptions = { ifVersion?: number; lasts?: 'transcript' };

  type StateWrite<P extends string = string, K extends string = string> = StateRef<P, K> & StateSetOptions & {
    value: StateValue<P, K>;
    previous?: StateValue<P, K>;
  };
  type DeclaredWrites = { [P in keyof PluginState]: { [K in StateKey<P>]: StateWrite<P, K> }[StateKey<P>] }[keyof PluginState];
  type StateSetEvent = [DeclaredWrites] extends [never] ? StateWrite : DeclaredWrites;

  type Atom<T> = { readonly ref: StateAddress; readonly initial: T; readonly shape?: string };
  type Derived<T> = { readonly sources: readonly unknown[]; readonly compute: (...values: never[]) => T };
  type StateDollar = Pick<CoreEngineInterface, 'state'>;
  type Unshaped<Value> = Value extends Shaped<infer T> ? T : never;
  type ValueOfSource<Source> = Source extends Atom<infer T> | Derived<infer T>
    ? T
    : Source extends { plugin: infer P; key: infer K }
      ? StateValue<P, K> | undefined
      : never;

  /** Names a value of the state, with what it is until it is first written. */
  function atom<P extends keyof PluginState, K extends StateKey<P>>(ref: StateRef<P, K>, initial: StateValue<P, K>): Atom<StateValue<P, K>>;
  function atom<P extends keyof PluginState, K extends StateKey<P>>(
    ref: StateRef<P, K>,
    initial: Unshaped<StateValue<P, K>>,
    options: { shape: string },
  ): Atom<Unshaped<StateValue<P, K>>>;
  function atom<P extends string, T>(
    ref: StateRef<P, P extends keyof PluginState ? never : string>,
    initial: T,
    options?: { shape: string },
  ): Atom<T>;

  /** A value that is computed from others, and again only when one of them changes. */
  function derive<const Sources extends readonly unknown[], T>(
    sources: Sources,
    compute: (...values: { -readonly [I in keyof Sources]: ValueOfSource<Sources[I]> }) => T,
  ): Derived<T>;

  /** The member of a family that belongs to the site that is being drawn. */
  function memberOf<T>(family: Atom<T>, e: { requestId: string }): Atom<T>;
  function memberOf<P extends string, K extends string>(family: StateRef<P, K>, e: { requestId: string }): StateRef<P, K> & { id: string };

  /** Gives the present value. */
  function read<T>($: StateDollar, source: Atom<T> | Derived<T>): Promise<T>;
  function read<P extends string, K extends StateKey<P>>($: StateDollar, source: StateRef<P, K>): Promise<StateValue<P, K> | undefined>;

  /** Changes a value, and tries again if another write came between. */
  function update<T>($: StateDollar, target: Atom<T>, change: (value: T) => NoInfer<T>, options?: StateSetOptions): Promise<T>;
  function update<P extends string, K extends StateKey<P>>(
    $: StateDollar,
    target: StateRef<P, K>,
    change: (value: StateValue<P, K> | undefined) => StateValue<P, K>,
    options?: StateSetOptions,
  ): Promise<StateValue<P, K>>;
}

// The sites that a Mod can draw, and the elements that it draws with.

declare module 'claude-code' {
  type RenderSurface = keyof Elements;
  type RenderComponent = keyof RenderPropsOf;
  type RenderViewport = { columns: number; rows: number; isFullscreen?: boolean };
  type RenderInputOf<Component, Surface, Props = RenderPropsOf[Component & RenderComponent]> = {
    surface: Surface;
    component: Component;
    /** Tells this site from others of its component. For a pane, it is the pane's id. */
    requestId: string;
    plugin?: string;
    viewport?: RenderViewport;
    props: Props;
  };
  type RenderInput<Component extends RenderComponent = RenderComponent, Surface extends RenderSurface = RenderSurface> =
    Component extends unknown ? (Surface extends unknown ? RenderInputOf<Component, Surface> : never) : never;
  /** A site that a plugin offers with `$.ui.render`. Its name starts with a small letter. */
  type PluginRenderInput = RenderInputOf<Uncapitalize<string>, RenderSurface, Fields> & { plugin: string };
  type ElementSite = { surface: RenderSurface; component: RenderComponent; requestId: string; element: string };

  type SiteScroll = { offset: number; bodyRows: number };
  type SiteView = { agentId?: string; isScrolledBack?: boolean };
  type InTranscript = { onScreen?: { first: number; last: number; of: number } | null };
  type ToolGroupCall = { tool_use_id?: string; tool: string; input: unknown; output?: unknown } &
    Record<'isRunning' | 'isErrored' | 'isInterrupted', boolean>;
  type AbovePromptProps = Record<'hasSurvey' | 'isCollapsed' | 'isWorking', boolean> &
    { isFocused?: boolean; maxRows: number; bodyColumns: number; scroll: SiteScroll; view: SiteView };

  /** The `props` of each site. */
  interface RenderPropsOf {
    Pane: {
      title: string;
      isFocused: boolean;
      isPromptCovered?: true;
      bodyColumns: number;
      placement: 'dock' | 'inline' | 'widget' | 'full';
      anchoredEdges?: readonly ('top' | 'right' | 'bottom' | 'left')[];
      scroll: SiteScroll;
      view: SiteView;
    };
    AbovePrompt: AbovePromptProps;
    AbovePromptList: AbovePromptProps & { rows: readonly { plugin: string; tree: RenderElement }[] };
    BesidePrompt: { maxColumns: number; floatRows: number; floatColumns: number; isWorking: boolean; view: SiteView };
    BesidePromptList: { plugins: readonly string[] };
    StatusLine: { text: string | null; isManaged: boolean; isWorking: boolean; maxRows: number; columns: number };
    PromptHint: { hint: string; tail?: string; isDraft: boolean; isWorking: boolean; isShellMode?: true };
    Placeholder: { text: string | null; sessionId: string; file: string | null };
    SessionMode: { modes: readonly string[] };
    Spinner: { word: string; message: string | null; suffix: string; mode: 'requesting' | 'responding' | 'thinking' | 'tool-input' | 'tool-use' };
    Welcome: { version: string; model: string; plan: string; cwd: string; agent: string | null; isLive: boolean };

    UserMessage: InTranscript & { text: string; origin: PromptOrigin; isExpanded: boolean; task?: Fields; from?: { name: string } };
    AssistantMessage: InTranscript & { text: string; isFirstOfReply: boolean; isSummary?: true };
    CodeBlock: { language: string; source: string; isClosed: boolean };
    ToolUse: InTranscript & ToolGroupCall & { tool_use_id: string; isExpanded?: boolean };
    ToolResult: InTranscript & { tool_use_id: string; tool: string; output: unknown; isErrored: boolean; isExpanded?: boolean };
    ToolGroup: InTranscript & { calls: readonly ToolGroupCall[]; isActive: boolean; isExpanded: boolean; isCallsOnly?: boolean };
    ToolProgress: { tool_use_id: string; kind: 'background_hint'; hint: string };
    CommandOutput: InTranscript & { command: string; args: string; text: string; isErrored: boolean };
    TurnDuration: InTranscript & { word: string; durationMs: number; isExpanded?: boolean; waitingFor?: { agents: readonly Fields[]; workflows: number } };
    InfoNotice: InTranscript & { text: string; command: string | null };
    Placed: InTranscript & { id: string; plugin: string };

    Ask: { tool: string; input: unknown; tool_use_id: string; reason?: string; plugin?: string };
    AskUserQuestion: { tool: string; questions: readonly unknown[]; tool_use_id?: string; metadataSource?: string };
    AgentRow: AgentInfo & { rowIds: readonly string[]; columns?: number; body?: string; isHidden: boolean };
    CommandRow: CommandInfo;
    ContextMenu: {
      row?: { component: RenderComponent; requestId: string };
      link?: { href: string; text?: string };
      code?: { text: string; isBlock: boolean };
      selection?: UiSelection;
    };
    Backdrop: { scene: string; plugin: string; glass: { blur: number; opacity: number; tint?: string } | false; overrideColorScheme?: 'light' | 'dark' };
    Underlay: { columns: number; rows: number; isWorking: boolean; view: SiteView };
    UnderlayList: { plugins: readonly string[] };
  }

  /** A colour that follows the user's theme. */
  type ThemeKey =
    | 'text' | 'inverseText' | 'inactive' | 'subtle' | 'success' | 'warning' | 'error' | 'suggestion' | 'remember' | 'merged'
    | 'claude' | 'permission' | 'planMode' | 'autoAccept' | 'promptBorder' | 'bashBorder' | 'ide'
    | `diff${'Added' | 'Removed'}${'' | 'Dimmed' | 'Word'}`;
  type Color = ThemeKey | (string & {});
  type Space = number | 'xs' | 'sm' | 'md' | 'lg' | 'xl';
  type Alignment = 'flex-start' | 'center' | 'flex-end';
  type Spacing = `${'margin' | 'padding'}${'' | 'X' | 'Y' | 'Top' | 'Right' | 'Bottom' | 'Left'}` | 'gap' | 'rowGap' | 'columnGap';

  type TextStyle = { color?: Color; backgroundColor?: Color } &
    Partial<Record<'bold' | 'italic' | 'underline' | 'strikethrough' | 'inverse' | 'dimColor', boolean>>;
  type TextHoverProps = TextStyle & { scope?: string };
  type TextProps = TextStyle & {
    wrap?: 'wrap' | 'end' | 'middle' | 'clip' | `truncate${'' | '-start' | '-middle' | '-end'}`;
    maxLines?: number;
    size?: 'caption' | 'footnote' | 'body' | 'heading' | 'title';
    weight?: 'regular' | 'medium' | 'semibold' | 'bold';
    mono?: boolean;
    tabular?: boolean;
    dir?: 'ltr' | 'rtl';
    hover?: TextHoverProps;
  };

  type BoxStyle = { borderStyle?: string; borderColor?: Color; borderDimColor?: boolean; backgroundColor?: Color } &
    Partial<Record<'top' | 'right' | 'bottom' | 'left', number>>;
  type BoxHoverProps = BoxStyle & { scope?: string; display?: 'flex' };
  type BoxProps = BoxStyle & Partial<Record<Spacing, Space>> & Partial<Record<'width' | 'height' | 'minWidth' | 'minHeight', number | string>> & {
    key?: string;
    flexDirection?: `${'row' | 'column'}${'' | '-reverse'}`;
    flexGrow?: number;
    flexShrink?: number;
    flexWrap?: 'nowrap' | 'wrap' | 'wrap-reverse';
    alignItems?: Alignment | 'stretch';
    alignSelf?: Alignment | 'auto';
    justifyContent?: Alignment | `space-${'between' | 'around' | 'evenly'}`;
    display?: 'flex' | 'none';
    position?: 'relative' | 'absolute';
    anchor?: 'above';
    overflow?: 'visible' | 'hidden';
    overflowX?: 'visible' | 'scroll';
    overflowY?: 'scroll';
    mono?: boolean;
    blur?: number;
    hover?: BoxHoverProps;
  };

  type Control = { label?: string; autoFocus?: true };
  type ButtonProps = Control & {
    key?: string;
    onPress: (e: UiPressArgument) => unknown;
    hotkey?: string;
    action?: string;
    variant?: 'primary' | 'secondary';
    role?: 'dismiss';
    plain?: true;
    dimColor?: boolean;
    hover?: TextHoverProps;
  };
  type InputProps = Control & {
    key: string;
    onSubmit: (value: string, e: UiInputArgument) => unknown;
    onInput?: (value: string, e: UiInputArgument) => unknown;
    value?: string;
    placeholder?: string;
    submitLabel?: string;
    rows?: number;
  };
  type SelectOption = { value: string; label?: string };
  type SelectProps = Control & { key: string; options: readonly SelectOption[]; value?: string; onSelect: (value: string, e: UiSelectArgument) => unknown };
  type PressedLink = { href: string };
  type LinkProps = { href: string; label?: string };
  type CodeProps = { source: string; language?: string; path?: string; startLine?: number; format?: 'source' | 'diff'; wrap?: 'wrap' | 'truncate-end' };
  type MarkdownProps = {
    key?: string;
    text: string;
    dimColor?: boolean;
    pressableLinks?: readonly string[];
    onLinkPress?: (link: PressedLink, e: UiPressArgument) => unknown;
  };
  type ProgressProps = { label: string; value?: number; max?: number; valueText?: string; color?: Color };
  type ImageSource =
    | { png: string }
    | { rgba: string; width: number; height: number }
    | (({ file: string } | { shm: string }) & { format: 'png' | 'rgb' | 'rgba'; width?: number; height?: number; generation?: number });
  type ImageProps = { key?: string; source: ImageSource; columns: number; rows: number; alt: string };
  type RasterProps = { key: string; columns: number; rows: number; cells: string };
  type SvgProps = { source: string; alt: string; width?: number; height?: number; isInteractive?: boolean };
  type ShaderProps = { module: string; values?: Record<string, number> };
  type ClientProps = { key: string; module: string; props?: unknown; width?: number | string; height?: number | string; flexGrow?: number; autoFocus?: true };
  type ClientKeyEvent = { key: string; ctrl?: true; shift?: true; meta?: true };

  /** An element is plain data. One of the type `engine` stands for what the host would have drawn. */
  type RenderElement =
    | { type: ElementName; props?: Fields; children?: readonly RenderNode[]; hover?: Fields; press?: { plugin: string; handle: number } }
    | { type: 'engine'; ref: number };
  type RenderNode = RenderElement | string;
  type RenderChildren = RenderNode | number | boolean | null | undefined | readonly RenderChildren[];
  type ElementConstructor<Props> = (props: Props & { children?: RenderChildren }) => RenderElement;

  interface ElementProps {
    Box: BoxProps;
    Text: TextProps;
    Button: ButtonProps;
    Input: InputProps;
    Select: SelectProps;
    Link: LinkProps;
    Code: CodeProps;
    Markdown: MarkdownProps;
    Progress: ProgressProps;
    Image: ImageProps;
    Raster: RasterProps;
    Svg: SvgProps;
    Shader: ShaderProps;
    Client: ClientProps;
  }
  type ElementName = keyof ElementProps;
  type ElementsBut<Missing> = { [Name in Exclude<ElementName, Missing>]: ElementConstructor<ElementProps[Name]> };
  /** The elements that each surface can show. */
  interface Elements {
    terminal: ElementsBut<'Svg' | 'Shader'>;
    desktop: ElementsBut<'Raster'>;
    mobile: ElementsBut<'Raster' | 'Client'>;
    vscode: ElementsBut<'Raster' | 'Client' | 'Shader'>;
  }
  type ElementTable<Surface extends RenderSurface = RenderSurface> = Elements[Surface];

  type InvalidatableEventName =
    | `ui.${'render' | 'offer'}` | `prompt.${'section' | 'context' | 'attachment'}`
    | `tool.${'describe' | 'list' | 'offer'}` | `${'command' | 'config'}.describe`;
  type ToastOptions = { key?: string; timeoutMs?: number; place?: 'bar'; position?: 'top' | 'bottom'; priority?: 'low' | 'medium' };
  type NotifyOptions = { key?: string; title?: string; delayMs?: number; at?: number; untilBack?: boolean };
  type AskOptions = { options?: readonly string[]; header?: string; multiSelect?: true };
  type PaneCloseOrigin = { kind: 'plugin' | 'person' | 'unload' };
  type UiPane = { id: string; title: string; isShown: boolean; isFocused: boolean; isPlaced: boolean };
  type UiSelection = { text: string; requestId?: string };
  type AudioClip = OneOf<{ asset: string } | { url: string } | { base64: string; mime: string }>;

  interface UiMethods {
    /** Gives the constructors of the elements for the site that is being drawn. */
    resolve<E extends { surface: RenderSurface; component: string }>(e: E): Elements[E['surface']];
    /** Asks the user a question, through the tool `AskUserQuestion`, and gives the answer. */
    ask(question: string, options?: readonly string[] | AskOptions): Promise<string>;
  }
}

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

// The kit for the tests that `modrail test` runs.

declare module 'claude-code/testing' {
  import type * as Api from 'claude-code';

  /** Declares a test. With `$` it raises events as the host would, and its hooks stand in for the host's answers. */
  function test(name: string, body: TestBody): void;
  function test(name: string, options: TestOptions, body: TestBody): void;
  /** Groups the tests that `body` declares. */
  function describe(name: string, body: () => void): void;
  /** Sets the tier in which this file's tests load the Mod. */
  function tier(tier: PluginTier): void;
  const expect: Expect;
  const mock: Mock;

  type TestBody = ($: Engine, on: Api.On) => unknown;
  type PluginTier = Exclude<Api.Tier, 'core'>;
  /** Another plugin to load. Its `register` is taken as text, so it can use nothing from around it. */
  type Plugin = { name: string; tier?: PluginTier; register: Api.Register };
  type TestOptions = { options?: Api.PluginOptions; plugins?: readonly Plugin[]; timeoutMs?: number };

  /** A test gives only the fields that matter to it. */
  type Sparse<E> = E extends { props: infer Props } ? Partial<Omit<E, 'props'>> & { props?: Partial<Props> } : Partial<E>;
  type EngineCall<N extends Api.EventName> = N extends 'tool.call' | 'tool.run'
    ? <Name extends string>(e: Api.ToolCallArgs<Name>) => Promise<Api.ToolCallResult<Name>>
    : N extends 'classic.PreToolUse'
      ? <Name extends string>(e: Api.ToolCallArgs<Name>) => Promise<Api.EventResult<N>>
      : N extends Api.StreamingEventName
        ? (e: Sparse<Api.Args<N>>) => Api.HookStream<Api.Chunk<N>, Api.EventResult<N>>
        : (e?: Sparse<Api.Args<N>>) => Promise<Api.EventResult<N>>;
  type EngineNoun<Noun extends string> = {
    [N in Exclude<Api.EventName, `ui.${keyof Screen}`> as N extends `${Noun}.${infer Method}` ? Method : never]: EngineCall<N>;
  };
  /** A test's `$`. Each method raises its event, and gives the answer as it is. */
  type Engine = { [Noun in Api.NounOf<Api.EventName>]: EngineNoun<Noun> } & { ui: Screen };

  type Acts<Where> = {
    press(target: Where & { key: string; link?: Api.PressedLink }): Promise<Api.UiPressResult | undefined>;
    input(target: Where & { key: string; text: string; kind?: 'change' | 'submit' }): Promise<Api.UiInputResult | undefined>;
    select(target: Where & { key: string; value: string }): Promise<Api.UiSelectResult | undefined>;
  };
  interface Screen extends Acts<{ plugin?: string; requestId?: string; surface?: Api.RenderSurface }> {
    resolve: Api.UiMethods['resolve'];
    /** Draws a site, and keeps the drawing up to date. */
    mount<Surface extends Api.RenderSurface, Component extends Api.RenderComponent>(
      target: MountTarget<Surface, Component>,
    ): Promise<Mounted<Surface, Component>>;
  }
  type MountTarget<Surface = Api.RenderSurface, Component extends Api.RenderComponent = Api.RenderComponent> = {
    plugin?: string;
    surface: Surface;
    component: Component;
    props: Partial<Api.RenderPropsOf[Component]>;
    requestId?: string;
    viewport?: Api.RenderViewport;
  };
  type ElementQuery = { type?: string; key?: string; text?: string | RegExp };
  type FoundElement = { type: string; key: string | undefined; text: string; props: Api.Fields; children: unknown[] };
  interface Mounted<Surface = Api.RenderSurface, Component extends Api.RenderComponent = Api.RenderComponent> extends Acts<{ plugin?: string }> {
    readonly surface: Surface;
    drawn(): Promise<Api.RenderElement>;
    /** The outermost element that fits. */
    find(query: ElementQuery): Promise<FoundElement | undefined>;
    findAll(query?: ElementQuery): Promise<FoundElement[]>;
    /** Whether the tree still has what the host would have drawn. */
    keepsBeneath(): Promise<boolean>;
    redraw(props?: Partial<Api.RenderPropsOf[Component]>): Promise<void>;
    unmount(): Promise<void>;
  }

  /** Hooks that stand in for the host's services. */
  interface Mock {
    clock(on: Api.On, options?: { now?: number }): MockClock;
    store(on: Api.On, entries?: Readonly<Api.Fields>): void;
    env(on: Api.On, variables: Readonly<Record<string, string>>): void;
    session(on: Api.On): MockSession;
  }
  type MockSession = { appended(): Api.SessionAppendInput[] };
  /** A clock that moves only when the test moves it. */
  interface MockClock {
    now(): number;
    advance(ms: number): Promise<void>;
    set(ms: number): Promise<void>;
    sleep(ms: number): Promise<void>;
    /** Waits until the Mods have nothing left to do at this time. */
    settle(): Promise<void>;
  }

  type Constructor = abstract new (...args: never[]) => unknown;
  type Matchers<Done = void> = Record<`toBe${'Undefined' | 'Defined' | 'Null' | 'Truthy' | 'Falsy' | 'NaN'}`, () => Done> &
    Record<`toBe${'Greater' | 'Less'}Than${'' | 'OrEqual'}`, (bound: number | bigint) => Done> &
    Record<'toBe' | 'toEqual' | 'toStrictEqual' | 'toContain' | 'toContainEqual', (expected: unknown) => Done> &
    Record<'toStartWith' | 'toEndWith', (text: string) => Done> & {
      toMatch(pattern: string | RegExp): Done;
      toMatchObject(part: object): Done;
      toHaveLength(length: number): Done;
      toHaveProperty(path: string | readonly string[], value?: unknown): Done;
      toBeInstanceOf(type: Constructor): Done;
      toThrow(expected?: string | RegExp | Constructor | { message: string }): Done;
    };
  type Checks<Done> = Matchers<Done> & { not: Matchers<Done> };
  type Expectation = Checks<void> & Record<'resolves' | 'rejects', Checks<Promise<void>>>;
  /** Stands, in an expected value, for any value that fits. */
  type AsymmetricMatcher = object;
  interface Expect {
    (received: unknown, message?: string): Expectation;
    any(type: Constructor): AsymmetricMatcher;
    anything(): AsymmetricMatcher;
    stringContaining(text: string): AsymmetricMatcher;
    stringMatching(pattern: string | RegExp): AsymmetricMatcher;
    objectContaining(part: object): AsymmetricMatcher;
    arrayContaining(items: readonly unknown[]): AsymmetricMatcher;
  }
}

// The globals that a Mod has beside ECMAScript's. There is no DOM and no Node.js.

/** What JSX compiles to. */
declare function h(tag: string | JSX.ElementType, props?: object | null, ...children: unknown[]): JSX.Element;
declare function Fragment(props: { children?: import('claude-code').RenderChildren }): JSX.Element;
declare namespace JSX {
  type Element = import('claude-code').RenderElement;
  type ElementType = (props: never) => Element | string | null | undefined;
  interface ElementChildrenAttribute {
    children: unknown;
  }
  interface IntrinsicAttributes {
    key?: string;
  }
}

/** It writes to the debug log. */
declare const console: Record<'log' | 'info' | 'warn' | 'error' | 'debug', (...values: unknown[]) => void>;
declare function setTimeout<Given extends unknown[]>(callback: (...args: Given) => void, ms?: number, ...args: Given): number;
declare function setInterval<Given extends unknown[]>(callback: (...args: Given) => void, ms?: number, ...args: Given): number;
declare function clearTimeout(id: number | undefined): void;
declare function clearInterval(id: number | undefined): void;
declare function atob(base64: string): string;
declare function btoa(bytes: string): string;
declare function structuredClone<T>(value: T): T;
declare const performance: { now(): number };
declare const crypto: {
  randomUUID(): string;
  getRandomValues<T extends ArrayBufferView>(array: T): T;
  subtle: { digest(algorithm: string | { name: string }, data: ArrayBuffer | ArrayBufferView): Promise<ArrayBuffer> };
};

declare class AbortSignal {
  private constructor();
  static abort(reason?: unknown): AbortSignal;
  static timeout(ms: number): AbortSignal;
  static any(signals: Iterable<AbortSignal>): AbortSignal;
  readonly aborted: boolean;
  readonly reason: unknown;
  throwIfAborted(): void;
  addEventListener(type: 'abort', listener: () => void, options?: { once?: boolean }): void;
  removeEventListener(type: 'abort', listener: () => void): void;
}

declare class AbortController {
  readonly signal: AbortSignal;
  abort(reason?: unknown): void;
}

declare class TextEncoder {
  readonly encoding: string;
  encode(text?: string): Uint8Array<ArrayBuffer>;
}

declare class TextDecoder {
  constructor(label?: string, options?: { fatal?: boolean; ignoreBOM?: boolean });
  readonly encoding: string;
  decode(bytes?: ArrayBuffer | ArrayBufferView, options?: { stream?: boolean }): string;
}

declare class URLSearchParams {
  constructor(init?: string | Record<string, string> | Iterable<readonly string[]>);
  readonly size: number;
  get(name: string): string | null;
  getAll(name: string): string[];
  has(name: string, value?: string): boolean;
  set(name: string, value: string): void;
  append(name: string, value: string): void;
  delete(name: string, value?: string): void;
  sort(): void;
  forEach(visit: (value: string, name: string) => void): void;
  keys(): IterableIterator<string>;
  values(): IterableIterator<string>;
  entries(): IterableIterator<[string, string]>;
  [Symbol.iterator](): IterableIterator<[string, string]>;
}

declare class URL {
  constructor(url: string | URL, base?: string | URL);
  static canParse(url: string, base?: string): boolean;
  static parse(url: string, base?: string): URL | null;
  readonly origin: string;
  readonly searchParams: URLSearchParams;
  href: string;
  protocol: string;
  username: string;
  password: string;
  host: string;
  hostname: string;
  port: string;
  pathname: string;
  search: string;
  hash: string;
  toJSON(): string;
}
