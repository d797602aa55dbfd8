//! Marketplaces: lists of plugins and their sources, in Claude Code's format.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use modrail::Settings;
use modrail::home::{Home, Origin};
use serde::Deserialize;
use serde_json::Value as Json;

use super::args::MarketplaceAction;
use super::fetch::{describe, fetch, origin_of};
use crate::output::say;

const FILE: &str = ".claude-plugin/marketplace.json";

#[derive(Deserialize)]
struct Marketplace {
    name: String,
    plugins: Vec<Listing>,
    #[serde(default)]
    metadata: Json,
}

#[derive(Deserialize)]
struct Listing {
    name: String,
    #[serde(default)]
    description: String,
    source: Json,
}

fn read(origin: &Origin) -> anyhow::Result<Marketplace> {
    let json = Settings::read_file(&fetch(origin)?.folder.join(FILE));
    let read = json.map_err(|why| format!("it {why}")).and_then(|json| {
        serde_path_to_error::deserialize(json.ok_or("it is missing")?)
            .map_err(|why| why.to_string())
    });
    read.map_err(|why| anyhow!("{FILE} of {} cannot be used: {why}", describe(origin)))
}

fn origin_named(home: &Home, name: &str) -> anyhow::Result<Origin> {
    let origin = home.state()?.marketplaces.remove(name);
    origin.with_context(|| {
        format!("there is no marketplace {name}; see `modrail extensions marketplace add`")
    })
}

/// The format lets `owner/name` stand for a repository on GitHub.
fn repository_url(given: &str) -> String {
    if given.contains(':') { given.to_owned() } else { format!("https://github.com/{given}.git") }
}

/// Where the plugin `name` of a marketplace is.
pub fn resolve(home: &Home, name: &str, marketplace: &str) -> anyhow::Result<Origin> {
    let own = origin_named(home, marketplace)?;
    let Marketplace { plugins, metadata, .. } = read(&own)?;
    let listing = plugins.into_iter().find(|listing| listing.name == name);
    let Listing { source, .. } = listing.with_context(|| {
        format!("{marketplace} has no plugin {name}; see `modrail extensions marketplace list {marketplace}`")
    })?;
    let field = |key: &str| source[key].as_str().map(str::to_owned);
    let origin = match (source.as_str(), source["source"].as_str(), field("repo").or(field("url")))
    {
        (Some(path), ..) => {
            let root = metadata["pluginRoot"].as_str().filter(|_| !path.starts_with('.'));
            let folder = Path::new(own.subfolder.as_deref().unwrap_or_default())
                .join(root.unwrap_or_default());
            Origin { subfolder: Some(folder.join(path).to_string_lossy().into_owned()), ..own }
        }
        (_, Some("github" | "url" | "git-subdir"), Some(repository)) => Origin {
            location: repository_url(&repository),
            is_git: true,
            reference: field("sha").or(field("ref")),
            subfolder: field("path"),
            ..Origin::default()
        },
        _ => bail!(
            "{name} has the source {source}, and modrail takes only a folder or a git repository; fetch it, and install its folder"
        ),
    };
    Ok(Origin {
        marketplace: Some(marketplace.to_owned()),
        listing: Some(name.to_owned()),
        ..origin
    })
}

pub fn manage(home: &Home, action: MarketplaceAction) -> anyhow::Result<()> {
    match action {
        MarketplaceAction::Add(source) => {
            let origin = origin_of(source)?;
            let Marketplace { name, plugins, .. } = read(&origin)?;
            home.update(|state| {
                let is_taken = state
                    .marketplaces
                    .get(&name)
                    .is_some_and(|other| !other.is_same_place(&origin));
                ensure!(!is_taken, "another marketplace is named {name}; remove that first");
                state.marketplaces.insert(name.clone(), origin);
                Ok(())
            })?;
            say(&format!(
                "Added {name}, which lists {}. Install a plugin as NAME@{name}.",
                plugins.len()
            ));
        }
        MarketplaceAction::List { name: None } => {
            for (name, origin) in home.state()?.marketplaces {
                say(&format!("{name}\t{}", describe(&origin)));
            }
        }
        MarketplaceAction::List { name: Some(name) } => {
            for listing in read(&origin_named(home, &name)?)?.plugins {
                say(&format!(
                    "{}@{name}\t{}",
                    listing.name,
                    listing.description.replace('\n', " ")
                ));
            }
        }
        MarketplaceAction::Remove { name } => {
            origin_named(home, &name)?;
            home.update(|state| anyhow::Ok(state.marketplaces.remove(&name)))?;
            say(&format!("Removed {name}."));
        }
    }
    Ok(())
}
