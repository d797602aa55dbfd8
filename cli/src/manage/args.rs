//! The arguments of `modrail extensions`.

use std::path::PathBuf;

use modrail::Grants;

#[derive(Debug, clap::Subcommand)]
pub enum ExtensionAction {
    /// Copy a plugin in, replacing any plugin of the same name
    Install {
        #[command(flatten)]
        source: SourceArgs,
        #[command(flatten)]
        agreement: Agreement,
    },
    /// Install a plugin that Claude Code has installed for you, or without a name list those
    Import {
        name: Option<String>,
        #[command(flatten)]
        agreement: Agreement,
    },
    /// Fetch a plugin again from where it came, and show what more it asks for
    Update {
        name: String,
        /// Replace it without a question. This grants nothing
        #[arg(short, long)]
        yes: bool,
    },
    /// List the installed plugins
    List,
    /// Show a plugin's source, state, hooks, options and grants
    Show { name: String },
    /// Allow a plugin something
    Grant {
        name: String,
        #[command(flatten)]
        grants: GrantArgs,
    },
    /// Take back these grants of a plugin, or all of them if none is named
    Revoke {
        name: String,
        #[command(flatten)]
        grants: GrantArgs,
    },
    /// Set an option of a plugin, or without a value go back to its default
    Config {
        name: String,
        option: String,
        #[arg(allow_hyphen_values = true)]
        values: Vec<String>,
    },
    /// Let an installed plugin load again
    Enable { name: String },
    /// Keep an installed plugin from loading
    Disable { name: String },
    /// Remove an installed plugin
    Uninstall { name: String },
    /// Manage the lists of plugins from which NAME@MARKETPLACE installs
    #[command(subcommand)]
    Marketplace(MarketplaceAction),
}

#[derive(Debug, clap::Subcommand)]
pub enum MarketplaceAction {
    /// Add a marketplace in Claude Code's format, from a folder or a git URL
    Add(SourceArgs),
    /// List the marketplaces, or the plugins of one
    List { name: Option<String> },
    /// Forget a marketplace. Its plugins stay installed
    Remove { name: String },
}

#[derive(Debug, clap::Args)]
pub struct SourceArgs {
    /// A folder, a git URL, or for a plugin NAME@MARKETPLACE
    pub source: String,
    /// The branch, tag or whole commit id of a git repository
    #[arg(long = "ref", value_name = "REF")]
    pub reference: Option<String>,
    /// The folder inside a git repository
    #[arg(long, value_name = "DIR")]
    pub subfolder: Option<String>,
}

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Agreement {
    /// Agree that its hooks may see and change your commands and tool calls
    #[arg(long)]
    pub consent: bool,
    /// Agree to that, switch Mods on, and trust this folder. This grants nothing
    #[arg(short, long)]
    pub yes: bool,
}

#[derive(Debug, clap::Args)]
pub struct GrantArgs {
    /// A file or folder to read. A relative path is in whichever workspace the Mod runs in
    #[arg(long, value_name = "PATH")]
    read: Vec<PathBuf>,
    /// A file or folder to change
    #[arg(long, value_name = "PATH")]
    write: Vec<PathBuf>,
    /// A program to run
    #[arg(long, value_name = "PROGRAM")]
    run: Vec<String>,
    /// A host to fetch from
    #[arg(long, value_name = "HOST")]
    net: Vec<String>,
    /// An environment variable
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// A tool of the agent to call
    #[arg(long, value_name = "TOOL")]
    tool: Vec<String>,
    /// The agent's model
    #[arg(long)]
    model: bool,
}

impl From<GrantArgs> for Grants {
    fn from(args: GrantArgs) -> Self {
        let mut grants = Self::default();
        (grants.read, grants.write, grants.run) = (args.read, args.write, args.run);
        (grants.net, grants.env, grants.tools) = (args.net, args.env, args.tool);
        grants.model = args.model;
        grants
    }
}
