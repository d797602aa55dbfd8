//! The command line.

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use modrail::{Capability, Config};

/// Runs Mods: JavaScript and TypeScript plugins that wrap an agent's commands and tool calls.
///
/// Without a prompt, it reads lines from the terminal or from a pipe.
#[derive(Debug, Parser)]
#[command(name = "modrail", version, args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    pub subcommand: Option<Subcommand>,
    #[command(flatten)]
    pub host: HostArgs,
}

#[derive(Debug, clap::Subcommand)]
pub enum Subcommand {
    /// Run a Mod's *.test.ts and *.test.tsx files
    Test(TestArgs),
    /// Report what a Mod hooks and calls, and what would stop it loading
    Validate(ValidateArgs),
    /// Write a new TypeScript Mod, with a test and type declarations
    Init {
        dir: PathBuf,
        /// What the Mod starts as
        #[arg(long, value_enum, default_value = "command")]
        template: crate::author::Template,
    },
    /// Write or refresh a Mod's TypeScript declarations
    Types {
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Raise one event, and print the Mods' answer
    Fire {
        event: String,
        #[arg(default_value = "{}")]
        json: String,
        #[command(flatten)]
        host: HostArgs,
    },
    /// Put Mods into a coding agent, through its hooks
    Attach {
        #[command(flatten)]
        target: AttachTarget,
        /// Also load the plugin in this folder, before the installed ones
        #[arg(long, value_name = "DIR")]
        plugin_dir: Vec<PathBuf>,
    },
    /// Take out what attach has put in
    Detach(AttachTarget),
    /// Say whether Mods really run in each coding agent here
    Doctor,
    /// What an agent's hook runs
    #[command(hide = true)]
    Hook { event: String, attachment: PathBuf },
    /// The process that keeps an attached session's Mods
    #[command(hide = true)]
    Resident { attachment: PathBuf, agent_process: Option<i32> },
    /// Put Mods in front of a stdio MCP server
    Mcp(McpArgs),
    /// Offer the embedding API as JSON-RPC on standard input and output
    Serve {
        /// Where Mods run
        #[arg(long, value_enum, default_value = "process")]
        isolation: IsolationName,
    },
    #[command(name = crate::mcp::EMPTY_SERVER, hide = true)]
    EmptyMcpServer,
    /// Manage installed plugins
    #[command(subcommand)]
    Extensions(crate::manage::ExtensionAction),
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
    /// Trust the current folder and those inside it, so that installed Mods run there
    Trust {
        /// Stop trusting it
        #[arg(long)]
        revoke: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum AgentName {
    Codex,
    Gemini,
    Copilot,
    Opencode,
    Pi,
}

#[derive(Debug, clap::Args)]
pub struct AttachTarget {
    #[arg(value_enum)]
    pub agent: AgentName,
    /// For the project in the current folder, and not for the user
    #[arg(long)]
    pub project: bool,
}

#[derive(Debug, clap::Args)]
pub struct McpArgs {
    /// The SERVER of mcp__SERVER__TOOL, if not the name that the server gives itself
    #[arg(long)]
    pub name: Option<String>,
    /// The server's command. Without one, only the Mods' own tools and commands are offered
    #[arg(last = true)]
    pub server: Vec<String>,
    #[command(flatten)]
    pub session: SessionArgs,
}

#[derive(Debug, clap::Args)]
pub struct TestArgs {
    /// The Mod's folder
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// Run only the tests whose names contain this
    #[arg(short = 't', long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub filter: String,
    /// Run again whenever a source file changes
    #[arg(long)]
    pub watch: bool,
    /// How to write results
    #[arg(long, value_enum, default_value = "plain")]
    pub reporter: Reporter,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Reporter {
    /// A line for each test
    Plain,
    /// JUnit XML
    Junit,
}

#[derive(Debug, clap::Args)]
pub struct ValidateArgs {
    /// The Mod's folder
    pub dir: PathBuf,
    /// Write one JSON object
    #[arg(long)]
    pub json: bool,
    /// Also say what of it will not work in this host
    #[arg(long, value_enum)]
    pub host: Option<HostName>,
    /// Fail on warnings too
    #[arg(long)]
    pub strict: bool,
    /// The profile to check it against
    #[arg(long, value_enum, default_value = "full")]
    pub profile: ProfileName,
}

#[derive(Debug, clap::Args)]
pub struct HostArgs {
    /// Run one prompt or /command, and exit
    #[arg(short, long, conflicts_with = "input_format", allow_hyphen_values = true)]
    pub prompt: Option<String>,
    /// How to read standard input
    #[arg(long, value_enum, default_value = "text")]
    pub input_format: InputFormat,
    /// How to write results
    #[arg(long, value_enum, default_value = "text")]
    pub output_format: OutputFormat,
    /// Which tool calls are approved without asking
    #[arg(long, value_enum, default_value = "default")]
    pub approval_mode: ApprovalMode,
    /// Load the Mods afresh before a turn if their sources have changed
    #[arg(long)]
    pub watch: bool,
    /// Also show debug logs, failures that a catch handled, and stack traces
    #[arg(long)]
    pub debug: bool,
    #[command(flatten)]
    pub session: SessionArgs,
}

#[derive(Debug, clap::Args)]
pub struct SessionArgs {
    /// Load the plugin in this folder; repeat it to chain several, outermost first
    #[arg(long, value_name = "DIR")]
    pub plugin_dir: Vec<PathBuf>,
    /// The events and limits that Mods get
    #[arg(long, value_enum, default_value = "full")]
    pub profile: ProfileName,
    /// Where Mods run
    #[arg(long, value_enum, default_value = "process")]
    pub isolation: IsolationName,
    /// Stop after this many tool calls, counting a Mod's retries
    #[arg(long, value_name = "N")]
    pub max_tool_calls: Option<u64>,
    /// Grant the Mods of --plugin-dir everything, and load no installed ones
    #[arg(long)]
    pub allow_all: bool,
    /// Add a line of JSON to this file for each effect and refusal
    #[arg(long, value_name = "FILE")]
    pub audit: Option<PathBuf>,
    /// Show what each Mod does with each event
    #[arg(long)]
    pub trace: bool,
    /// Load no Mods, and ignore the workspace's settings
    #[arg(long)]
    pub safe_mode: bool,
    /// Load no Mods
    #[arg(long)]
    pub bare: bool,
}

impl SessionArgs {
    pub fn config(&self) -> Config {
        let mut config = Config::default();
        config.uses_home = true;
        config.plugins = self.plugin_dir.iter().map(Into::into).collect();
        config.profile.is_core = self.profile == ProfileName::Core;
        config.max_tool_calls = self.max_tool_calls;
        config.allows_all = self.allow_all;
        config.audit.clone_from(&self.audit);
        config.is_traced = self.trace;
        config.is_safe_mode = self.safe_mode;
        config.is_bare = self.bare;
        config
    }
}

/// A host whose capabilities are known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum HostName {
    /// This command, on a terminal
    Repl,
    /// This command, with -p or a pipe
    Headless,
    /// modrail mcp
    Mcp,
    Codex,
    Gemini,
    Copilot,
    Opencode,
    Pi,
}

impl HostName {
    pub fn capabilities(self) -> Vec<Capability> {
        use Capability::{Commands, ModTools, SystemPrompt, Terminal, ToolCalls, Turns};
        match self {
            Self::Repl => Capability::ALL.to_vec(),
            Self::Headless => Capability::ALL.into_iter().filter(|one| *one != Terminal).collect(),
            Self::Mcp => vec![ToolCalls, ModTools, Commands],
            Self::Codex | Self::Gemini | Self::Copilot => vec![ToolCalls, Turns],
            Self::Opencode | Self::Pi => vec![ToolCalls, ModTools, Commands, Turns, SystemPrompt],
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum InputFormat {
    /// One prompt on each line
    Text,
    /// One JSON message on each line
    StreamJson,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OutputFormat {
    /// The result alone
    Text,
    /// One JSON object for each turn
    Json,
    /// JSON lines, as things happen
    StreamJson,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ProfileName {
    /// Seven events, and two methods of `$`
    Core,
    /// The whole declared API
    Full,
}

impl ProfileName {
    pub fn profile(self) -> modrail::Profile {
        match self {
            Self::Core => modrail::Profile::core(),
            Self::Full => modrail::Profile::full(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum IsolationName {
    /// In a locked-down child process, which can always be stopped
    Process,
    /// On a thread of this process
    Thread,
}

impl IsolationName {
    pub fn isolation(self) -> modrail::Isolation {
        match self {
            Self::Process => modrail::Isolation::Process,
            Self::Thread => modrail::Isolation::Thread,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ApprovalMode {
    /// Only reads inside the workspace, and what the settings allow
    Default,
    /// Also writes and edits inside the workspace
    AutoEdit,
    /// All that is not denied
    Yolo,
}

impl ApprovalMode {
    pub fn name_for_mods(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::AutoEdit => "acceptEdits",
            Self::Yolo => "bypassPermissions",
        }
    }
}
