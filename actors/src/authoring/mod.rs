//! Tools for a Mod's author: running its tests, and checking it without a session.

mod inspect;
mod test_file;

use modrail_bus::profile::Profile;

pub use self::inspect::{HookSummary, Inspection};
pub use self::test_file::{FileReport, TestReport};
use crate::control::{Control, HostSide};
use crate::engine::Engine;
use crate::error::Error;
use crate::link::{Setup, Trial, TrialNews};

impl Engine {
    /// Runs a worker through a trial. Gives what it said, and why it stopped early if it did.
    async fn try_out(
        &self,
        mut profile: Profile,
        cwd: &std::path::Path,
        trial: Trial,
    ) -> (Vec<TrialNews>, Option<Error>) {
        profile.catalogue.remove_host();
        let setup = Setup {
            cwd: cwd.to_string_lossy().into_owned(),
            trial: Some(trial),
            ..Setup::new(profile)
        };
        let (sender, news) = crossbeam_channel::unbounded();
        let host = HostSide { trial_news: Some(sender), ..HostSide::default() };
        let error = Control::start(self, setup, host).await.err();
        (news.try_iter().collect(), error)
    }
}
