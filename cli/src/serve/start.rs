//! `session/start`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use modrail::services::{Authority, SqliteStore};
use modrail::{
    Activation, CancellationToken, Consent, Plugin, Profile, Row, Scope, SessionBuilder, Settings,
    Tier, ToolAlias, ToolLane,
};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::sync::mpsc;

use super::{Open, Server, engine_error, failed};
use crate::home::{self, Home};
use crate::live::{Request, forward_to};
use crate::rpc::Answer;
use crate::rules::Rules;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Start {
    session: String,
    #[serde(default)]
    plugins: Vec<Source>,
    cwd: Option<PathBuf>,
    #[serde(default)]
    settings: serde_json::Map<String, Json>,
    store: Option<PathBuf>,
    cache: Option<PathBuf>,
    #[serde(default)]
    profile: ProfileChoices,
    #[serde(default)]
    serves: Vec<String>,
    #[serde(default)]
    tools: Vec<String>,
    #[serde(default)]
    built_in_commands: Vec<String>,
    max_tool_calls: Option<u64>,
    #[serde(default)]
    is_interactive: bool,
    #[serde(default)]
    is_trusted: bool,
    #[serde(default)]
    is_safe_mode: bool,
    #[serde(default)]
    is_bare: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a folder, or { dir, tier?, marketplace?, isInstalled? }")]
enum Source {
    Folder(PathBuf),
    Described(Described),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Described {
    dir: PathBuf,
    tier: Option<String>,
    marketplace: Option<String>,
    #[serde(default)]
    is_installed: bool,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct ProfileChoices {
    is_core: bool,
    /// By the host's name of the tool.
    tool_aliases: BTreeMap<String, Alias>,
    events: Vec<Event>,
    tool_lane: Option<ToolLane>,
    hears_child_agents: Option<bool>,
    root_limit_counts_host_time: Option<bool>,
    layer_ms: Option<u32>,
    root_ms: Option<u32>,
    memory: Option<u32>,
    payload: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Alias {
    name: String,
    #[serde(default)]
    arguments: BTreeMap<String, String>,
    result: Option<(Json, String)>,
}

/// Without an `answer` it is a method of `$`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Event {
    name: String,
    input: String,
    answer: Option<String>,
}

impl Source {
    fn add_to(self, builder: SessionBuilder) -> anyhow::Result<SessionBuilder> {
        let Described { dir, tier, marketplace, is_installed } = match self {
            Self::Folder(folder) => return Ok(builder.plugin_dir(folder)),
            Self::Described(described) => described,
        };
        let tier = Tier::named(tier.as_deref().unwrap_or("user"));
        let tier = tier.context("a tier is prepend, user, append or builtin")?;
        let plugin = Plugin::open(dir).map_err(modrail::Error::from)?.in_tier(tier);
        let plugin = marketplace.into_iter().fold(plugin, Plugin::in_marketplace);
        Ok(builder.plugin(plugin, if is_installed { Consent::Installed } else { Consent::Named }))
    }
}

impl ProfileChoices {
    fn profile(self) -> anyhow::Result<Profile> {
        let mut profile = if self.is_core { Profile::core() } else { Profile::full() };
        for (native, Alias { name, arguments, result }) in self.tool_aliases {
            let renamed = arguments
                .iter()
                .fold(ToolAlias::new(&native, &name), |alias, (from, to)| alias.argument(from, to));
            let alias = result.iter().fold(renamed, |alias, (form, path)| alias.result(form, path));
            profile.tool_aliases.push(alias);
        }
        for Event { name, input, answer } in self.events {
            let row = match answer {
                Some(answer) => Row::engine(&name, &input, &answer),
                None => Row::call(&name, &input),
            };
            row.input.validate().and(row.answer.validate()).context(name)?;
            profile.catalogue.insert(row);
        }
        let (rules, limits) = (&mut profile.rules, &mut profile.limits);
        rules.tool_lane = self.tool_lane.unwrap_or(rules.tool_lane);
        rules.hears_child_agents = self.hears_child_agents.unwrap_or(rules.hears_child_agents);
        rules.root_limit_counts_host_time =
            self.root_limit_counts_host_time.unwrap_or(rules.root_limit_counts_host_time);
        let time = |ms: u32| Duration::from_millis(ms.into());
        limits.layer = self.layer_ms.map_or(limits.layer, time);
        limits.root = self.root_ms.map_or(limits.root, time);
        limits.memory = self.memory.map_or(limits.memory, |bytes| bytes as usize);
        limits.payload = self.payload.map_or(limits.payload, |bytes| bytes as usize);
        Ok(profile)
    }
}

impl Start {
    fn describe(
        self,
        builder: SessionBuilder,
        requests: &mpsc::UnboundedSender<Request>,
    ) -> anyhow::Result<(SessionBuilder, Rules)> {
        let cwd = self.cwd.map_or_else(home::workspace, Ok)?;
        let settings = Settings::default().with(Scope::User, self.settings.into())?;
        let store_files = self.store.iter().flat_map(|path| {
            ["", "-wal", "-shm", "-journal"].map(|end| format!("{}{end}", path.display()).into())
        });
        let authority = (home::system_settings().into_iter())
            .chain([Home::locate()?.path().to_owned()])
            .chain(store_files)
            .chain(self.cache.clone())
            .fold(Authority::new(&cwd, &settings)?, |authority, path| authority.protect(&path));
        let Self { is_trusted, is_safe_mode, is_bare, .. } = self;
        let profile = self.profile.profile()?;
        let rules = Rules::read(&settings, &profile.tool_aliases)?;
        let mut builder = builder
            .profile(profile)
            .settings(settings)
            .activation(Activation { is_trusted, is_safe_mode, is_bare, ..Activation::default() })
            .cwd(cwd)
            .tools(self.tools)
            .built_in_commands(self.built_in_commands)
            .interactive(self.is_interactive)
            .standard_services(&authority);
        builder = self.cache.into_iter().fold(builder, SessionBuilder::cache_dir);
        builder = self.max_tool_calls.into_iter().fold(builder, SessionBuilder::max_tool_calls);
        if let Some(path) = self.store {
            builder = builder.store(Arc::new(SqliteStore::new(path)));
        }
        for event in &self.serves {
            builder = builder.serve(event, forward_to(requests.clone()));
        }
        let add = |builder, source: Source| source.add_to(builder);
        Ok((self.plugins.into_iter().try_fold(builder, add)?, rules))
    }
}

impl Server {
    fn check_name(&self, name: &str) -> Answer {
        if self.sessions.borrow().contains_key(name) {
            return Err(failed(format!("there is a session {name:?} already")));
        }
        Ok(Json::Null)
    }

    pub(super) async fn start(self: &Rc<Self>, start: Start) -> Answer {
        let (name, number) = (start.session.clone(), self.next_number());
        self.check_name(&name)?;
        let (sender, requests) = mpsc::unbounded_channel();
        let mut tools = start.tools.clone();
        let (builder, rules) = start.describe(self.engine.session(), &sender).map_err(|error| {
            error.downcast().map_or_else(|error| failed(format!("{error:#}")), engine_error)
        })?;
        let (session, started) = builder.launch().await.map_err(engine_error)?;
        let attend = Rc::clone(self).attend(name.clone(), number, session.notices(), requests);
        tokio::task::spawn_local(attend);
        started.await.map_err(engine_error)?;
        // Another request may have taken the name meanwhile.
        self.check_name(&name)?;
        self.catch_up(&name, &session);
        if !tools.is_empty() {
            tools.extend(session.tools().into_iter().map(|tool| tool.name));
            for why in rules.without_effect(&tools) {
                self.tell(&name, &modrail::Notice::WithoutEffect(why));
            }
        }
        let answer = json!({ "id": session.id(), "workerProcessId": session.worker_process_id() });
        let open = Open {
            name: name.clone(),
            number,
            session,
            rules: Rc::new(rules),
            ended: CancellationToken::new(),
        };
        self.sessions.borrow_mut().insert(name, open);
        Ok(answer)
    }

    async fn attend(
        self: Rc<Self>,
        name: String,
        number: u64,
        notices: modrail::Notices,
        mut requests: mpsc::UnboundedReceiver<Request>,
    ) {
        loop {
            self.host.room().await;
            tokio::select! {
                biased;
                Some(request) = requests.recv() => {
                    tokio::task::spawn_local(Rc::clone(&self).pass_on(name.clone(), request));
                }
                notice = notices.next() => match notice {
                    Some(notice) => self.tell(&name, &notice),
                    None => return self.report_loss(&name, number),
                },
            }
        }
    }
}
