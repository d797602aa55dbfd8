//! The one spelling of a standard tool's path that the checks see.

use std::path::{Component, Path};
use std::sync::Arc;

use modrail_bus::tool::Standard;
use serde_json::Value as Json;

use crate::services::normalised;

fn respelt(
    tool: &str,
    input: &Arc<Json>,
    workspace: &Path,
    needs_it: fn(&Path) -> bool,
) -> Arc<Json> {
    let respell = || {
        let key = Standard::named(tool)?.path_parameter()?;
        let given = Path::new(input[key].as_str()?);
        let normal = match given.strip_prefix("~") {
            _ if !needs_it(given) => return None,
            Ok(rest) => normalised(&dirs::home_dir()?, rest),
            Err(_) => normalised(workspace, given),
        };
        let normal = normal.to_str().filter(|normal| input[key] != *normal)?;
        let mut input = Json::clone(input);
        input[key] = normal.into();
        Some(Arc::new(input))
    };
    respell().unwrap_or_else(|| Arc::clone(input))
}

/// The input with its path absolute and normalised.
pub fn for_checks(tool: &str, input: &Arc<Json>, workspace: &Path) -> Arc<Json> {
    respelt(tool, input, workspace, |_| true)
}

/// Tools differ on `~`, and on `..` after a link. They get such a path as the checks saw it.
pub fn for_tool(tool: &str, input: &Arc<Json>, workspace: &Path) -> Arc<Json> {
    let is_ambiguous = |path: &Path| {
        path.starts_with("~") || path.components().any(|part| part == Component::ParentDir)
    };
    respelt(tool, input, workspace, is_ambiguous)
}
