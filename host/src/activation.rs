//! The one decision on whether Mods may run.

use modrail_compiler::Settings;

use crate::Gate;

/// What the host knows about its own invocation. The default is an untrusted workspace.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Activation {
    /// The user has trusted the workspace.
    pub is_trusted: bool,
    /// The host runs in safe mode.
    pub is_safe_mode: bool,
    /// The host runs in bare mode.
    pub is_bare: bool,
    /// The host was started in a way in which it does not support Mods.
    pub is_unsupported_entry_point: bool,
}

/// How a plugin came to be in a session.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    /// The user named it for this invocation, which is consent by itself.
    Named,
    /// It is installed, so it also needs the opt-in setting and a trusted workspace.
    Installed,
}

impl Activation {
    /// Whether a Mod may run, or else the first gate that is shut.
    pub fn decide(&self, settings: &Settings, consent: Consent) -> Result<(), Gate> {
        let is_installed = consent == Consent::Installed;
        let gates = [
            (self.is_safe_mode, Gate::SafeMode),
            (self.is_bare, Gate::Bare),
            (settings.disables_all_hooks(), Gate::AllHooksDisabled),
            (self.is_unsupported_entry_point, Gate::UnsupportedEntryPoint),
            (is_installed && !settings.opts_in(), Gate::NotOptedIn),
            (is_installed && !self.is_trusted, Gate::UntrustedWorkspace),
        ];
        gates.into_iter().find(|(is_shut, _)| *is_shut).map_or(Ok(()), |(_, gate)| Err(gate))
    }
}
