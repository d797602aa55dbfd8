//! Running one file of `claude-code/testing` tests.

use std::time::Duration;

use modrail_actors::link::{AuthoringJob, AuthoringReport};
use modrail_bus::profile::Profile;
use modrail_compiler::{ModUnderTest, Plugin};

use crate::Error;
use crate::engine::Engine;

/// How one test went. Its text comes from the Mod, so escape it for wherever it goes.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct TestReport {
    /// Its groups and its name, as `group > name`.
    pub name: String,
    /// How long it took.
    pub time: Duration,
    /// Why it failed, if it did.
    pub failure: Option<String>,
    /// The hooks that failed while it ran.
    pub failed_hooks: Vec<String>,
}

/// How one file went. A fault of the file itself is a failed test of its own.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct FileReport {
    /// The tests, in order.
    pub tests: Vec<TestReport>,
    /// What was written to `console`.
    pub printed: Vec<String>,
}

impl FileReport {
    fn fail(&mut self, name: &str, why: impl ToString) {
        self.tests.push(TestReport {
            name: name.to_owned(),
            failure: Some(why.to_string()),
            ..TestReport::default()
        });
    }
}

const NOT_LOADED: &str = "the file did not load";

impl Engine {
    /// Runs the tests whose names contain `filter` in `file`, a path from the plugin's root.
    pub async fn test(
        &self,
        plugin: &Plugin,
        file: &str,
        filter: &str,
    ) -> Result<FileReport, Error> {
        let (subject, file) = (ModUnderTest::of(plugin)?, Some(file.to_owned()));
        let mut job = AuthoringJob { subject, file, filter: filter.to_owned(), skip: 0 };
        let (mut report, mut unhandled) = (FileReport::default(), Vec::new());
        loop {
            let (news, error) =
                self.run_authoring_job(Profile::full(), plugin.root(), job.clone()).await;
            let mut running = None;
            for news in news {
                match news {
                    AuthoringReport::NotLoaded(error) => report.fail(NOT_LOADED, error),
                    AuthoringReport::Declared(0) => report.fail(NOT_LOADED, "it declares no test"),
                    AuthoringReport::Began { at, name, timeout } => {
                        running = Some((at, name, timeout))
                    }
                    AuthoringReport::Ended { time, failure, failed_hooks } => {
                        let ended = running.take().map(|(_, name, _)| TestReport {
                            name,
                            time,
                            failure,
                            failed_hooks,
                        });
                        report.tests.extend(ended);
                    }
                    AuthoringReport::Unhandled(failure) => {
                        unhandled.push(format!("unhandled rejection: {failure}"))
                    }
                    AuthoringReport::Printed(text) => report.printed.push(text),
                    AuthoringReport::Declared(_) | AuthoringReport::Inspected(..) => {}
                }
            }
            // A test that takes its worker down fails, and a new worker runs those after it.
            match (error, running.filter(|(at, ..)| *at >= job.skip)) {
                (None, _) => break,
                (Some(error), None) => break report.fail(NOT_LOADED, error),
                (Some(error), Some((at, name, timeout))) => {
                    match error {
                        Error::StartUpTimedOut { .. } => report.fail(
                            &name,
                            format!("it did not finish within {timeout:?}, and had to be killed"),
                        ),
                        error => report.fail(&name, error),
                    }
                    job.skip = at + 1;
                }
            }
        }
        if !unhandled.is_empty() {
            report.fail("the file ran to its end", unhandled.join("\n"));
        }
        Ok(report)
    }
}
