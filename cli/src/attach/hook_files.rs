//! Putting modrail's hooks or plugin into an agent's file, and taking exactly that out again.

use std::path::Path;

use anyhow::{Context, ensure};
use clap::ValueEnum as _;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use modrail::home::{Home, save_atomically};
use serde_json::{Value as Json, json};

use super::agents::{Agent, Entry};
use super::attachment::Attachment;
use super::event::{Moment, Outcome};

const CLIENT: &str = include_str!("plugins/client.js");
const NO_BINARY: &str = "its program did not run";
const BYTE_ORDER_MARK: char = '\u{feff}';

fn quoted(text: &str) -> anyhow::Result<String> {
    Ok(shlex::try_quote(text)?.into_owned())
}

fn as_text(path: &Path) -> anyhow::Result<&str> {
    path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))
}

/// The agents go on when a hook fails, so the shell gives the denial if modrail cannot.
fn command(agent: &Agent, moment: Moment, binary: &Path, record: &Path) -> anyhow::Result<String> {
    let failure = (agent.write)(moment, &Outcome::failure(moment, NO_BINARY)).to_string();
    let [binary, record, failure] = [as_text(binary)?, as_text(record)?, &failure].map(quoted);
    Ok(format!("{} hook {} {} || printf %s {}", binary?, moment.name(), record?, failure?))
}

fn plugin_source(
    agent: &Agent,
    source: &str,
    binary: &Path,
    record: &Path,
) -> anyhow::Result<String> {
    let failure = |moment: &Moment| {
        (moment.name(), (agent.write)(*moment, &Outcome::failure(*moment, NO_BINARY)))
    };
    let failures: Json = Moment::value_variants().iter().map(failure).collect();
    let setup =
        json!({ "binary": as_text(binary)?, "attachment": as_text(record)?, "failures": failures });
    // It must be one file, and opencode takes each of its exports for a plugin.
    let client = CLIENT.replace("\nexport ", "\n").replace("JSON.parse('{}')", &setup.to_string());
    Ok(client + source.split_once('\n').map_or(source, |(_import, rest)| rest))
}

fn input_of(json: &Json) -> CstInputValue {
    match json {
        Json::Null => CstInputValue::Null,
        Json::Bool(flag) => CstInputValue::Bool(*flag),
        Json::Number(number) => CstInputValue::Number(number.to_string()),
        Json::String(text) => CstInputValue::String(text.clone()),
        Json::Array(items) => CstInputValue::Array(items.iter().map(input_of).collect()),
        Json::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), input_of(value))).collect(),
        ),
    }
}

fn read(file: &Path) -> anyhow::Result<Option<String>> {
    match std::fs::read_to_string(file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        text => Ok(Some(text.with_context(|| format!("{} cannot be read", file.display()))?)),
    }
}

fn write(file: &Path, text: &str) -> anyhow::Result<()> {
    let real = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    save_atomically(&real, text.as_bytes())
        .with_context(|| format!("{} cannot be written", file.display()))
}

/// Edits a file of JSON with comments. All that `change` leaves alone stays as it is.
fn edit(
    file: &Path,
    text: &str,
    change: impl FnOnce(&CstRootNode) -> Option<()>,
) -> anyhow::Result<String> {
    let body = text.trim_start_matches(BYTE_ORDER_MARK);
    let root = CstRootNode::parse(body, &Default::default());
    let root = root.map_err(|why| {
        anyhow::anyhow!("{} is not valid JSON, so it stays as it is: {why}", file.display())
    })?;
    change(&root).with_context(|| {
        format!("`hooks` in {} is not an object of lists, so it stays as it is", file.display())
    })?;
    Ok(format!("{}{root}", &text[..text.len() - body.len()]))
}

/// What tells modrail's hooks from the user's own.
fn mark_of(record: &Path) -> String {
    record.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The text that the agent's file should have.
fn wanted(
    attachment: &mut Attachment,
    record: &Path,
    present: Option<&str>,
) -> anyhow::Result<String> {
    let agent = attachment.agent()?;
    let Attachment { file, binary, created, .. } = attachment;
    let mut note_created = |key: &str, is_new: bool| {
        if is_new && !created.iter().any(|noted| noted == key) {
            created.push(key.to_owned());
        }
    };
    note_created("", present.is_none());
    let (names, item, version) = match agent.entry {
        Entry::Hooks { names, item, version } => (names, item, version),
        Entry::Plugin(source) => {
            let is_ours = present.is_none_or(|text| text.lines().next() == CLIENT.lines().next());
            ensure!(is_ours, "{} is not modrail's; move it away first", file.display());
            return plugin_source(agent, source, binary, record);
        }
    };
    let items = names
        .iter()
        .map(|(moment, name)| Ok((name, item(*moment, &command(agent, *moment, binary, record)?))));
    let items = items.collect::<anyhow::Result<Vec<_>>>()?;
    edit(file, present.unwrap_or("{}\n"), |root| {
        let top = root.object_value_or_create()?;
        if let Some(version) = version.filter(|_| top.get("version").is_none()) {
            note_created("version", true);
            top.append("version", input_of(&version.into()));
        }
        note_created("hooks", top.get("hooks").is_none());
        let hooks = top.object_value_or_create("hooks")?;
        for (name, item) in items {
            note_created(name, hooks.get(name).is_none());
            let list = hooks.array_value_or_create(name)?;
            let ours = list
                .elements()
                .into_iter()
                .find(|hook| hook.to_string().contains(&mark_of(record)));
            match ours {
                Some(hook) if hook.to_serde_value().as_ref() == Some(&item) => {}
                Some(hook) => drop(hook.as_object()?.replace_with(input_of(&item))),
                None => drop(list.append(input_of(&item))),
            }
        }
        Some(())
    })
}

/// Tells whether anything has changed.
pub fn install(attachment: &mut Attachment, home: &Home) -> anyhow::Result<bool> {
    let record = attachment.record(home);
    let present = read(&attachment.file)?;
    let text = wanted(attachment, &record, present.as_deref())?;
    let recorded = serde_json::to_string_pretty(attachment)?;
    let mut has_changed = false;
    // The record comes first, since the hooks read it.
    for (file, present, text) in
        [(&record, read(&record)?, recorded), (&attachment.file, present, text)]
    {
        if present.as_ref() != Some(&text) {
            write(file, &text)?;
            has_changed = true;
        }
    }
    Ok(has_changed)
}

/// Whether the agent's file still has all that `attach` put there.
pub fn is_intact(attachment: &Attachment, home: &Home) -> anyhow::Result<bool> {
    let present = read(&attachment.file)?;
    Ok(Some(wanted(&mut attachment.clone(), &attachment.record(home), present.as_deref())?)
        == present)
}

/// Tells whether there was anything to take out.
pub fn remove(attachment: &Attachment, home: &Home) -> anyhow::Result<bool> {
    let record = attachment.record(home);
    let file = &attachment.file;
    let mark = mark_of(&record);
    let present = read(file)?.filter(|text| text.contains(&mark));
    let was_created = |key: &str| attachment.created.iter().any(|created| created == key);
    let take_out = |root: &CstRootNode| {
        let top = root.object_value()?;
        let hooks = top.object_value("hooks")?;
        for event in hooks.properties() {
            let Some(list) = event.array_value() else { continue };
            for hook in list.elements().into_iter().filter(|hook| hook.to_string().contains(&mark))
            {
                hook.remove();
            }
            if list.elements().is_empty() && was_created(&event.name()?.decoded_value().ok()?) {
                event.remove();
            }
        }
        let is_empty = hooks.properties().is_empty();
        if is_empty && was_created("hooks") {
            top.get("hooks")?.remove();
        }
        // Hooks that were added to modrail's own file still need it.
        if was_created("version") && (is_empty || !was_created("")) {
            top.get("version")?.remove();
        }
        Some(())
    };
    match (&present, &attachment.agent()?.entry) {
        (None, _) => {}
        (Some(_), Entry::Plugin(_)) => std::fs::remove_file(file)?,
        (Some(text), Entry::Hooks { .. }) => match edit(file, text, take_out)? {
            rest if was_created("") && rest.split_whitespace().collect::<String>() == "{}" => {
                std::fs::remove_file(file)?
            }
            rest => write(file, &rest)?,
        },
    }
    Ok(std::fs::remove_file(record).is_ok() || present.is_some())
}
