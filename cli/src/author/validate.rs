//! `modrail validate`.

use modrail::Plugin;
use modrail::home::Home;
use serde_json::json;

use crate::args::ValidateArgs;
use crate::inspect::inspect;
use crate::output;

/// Tells whether the Mod would load.
pub async fn validate(args: &ValidateArgs) -> anyhow::Result<bool> {
    let profile = args.profile.profile();
    // A Mod can be validated on a machine that has no home, or whose settings are being mended.
    let settings =
        Home::locate().ok().and_then(|home| home.settings(None).ok()).unwrap_or_default();
    let plugin = Plugin::open(&args.dir);
    let required_options =
        plugin.iter().flat_map(Plugin::required_options).map(str::to_owned).collect();
    let mut inspected = async { inspect(&plugin?, profile.clone(), &settings).await }.await;
    if let (Ok(inspection), Some(host)) = (&mut inspected, args.host) {
        let inactive = inspection.inactive_in(&profile, &host.capabilities());
        inspection
            .warnings
            .extend(inactive.hooks.iter().map(|hook| format!("that host never raises {hook}")));
        inspection.warnings.extend(
            inactive.methods.iter().map(|call| format!("that host does not serve $.{call}")),
        );
    }
    let errors = inspected
        .as_ref()
        .map_or_else(|error| vec![error.to_string()], |found| found.errors.clone());
    let has_warnings = inspected.as_ref().is_ok_and(|inspection| !inspection.warnings.is_empty());
    let passes = errors.is_empty() && !(args.strict && has_warnings);
    if args.json {
        let mut report = json!(inspected.clone().unwrap_or_default());
        report["loads"] = errors.is_empty().into();
        report["errors"] = errors.into();
        output::write_json(&report);
        return Ok(passes);
    }
    let inspection = inspected?;
    let hooks: Vec<_> = inspection.hooks.iter().map(ToString::to_string).collect();
    for (title, mut names) in [
        ("hooks", hooks),
        ("calls", inspection.calls),
        ("provides", inspection.provides),
        ("needs the options", required_options),
        ("asks for", inspection.asks),
        ("programs", inspection.wanted.run),
        ("hosts", inspection.wanted.net),
        ("tools", inspection.wanted.tools),
    ] {
        names.sort();
        names.dedup();
        if !names.is_empty() {
            output::say(&format!("{title}: {}", names.join(", ")));
        }
    }
    inspection.warnings.iter().for_each(|warning| output::say(&format!("warning: {warning}")));
    errors.iter().for_each(|error| output::warn(error));
    if errors.is_empty() {
        output::say(&format!("It loads in the {} profile.", profile.name));
    }
    Ok(passes)
}
