//! The two forms of a test run's results.

use std::time::Duration;

use modrail::authoring::{FileReport, TestReport};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::output::say;

fn details(test: &TestReport) -> Option<String> {
    let lines = std::iter::once(test.failure.as_ref()?).chain(&test.failed_hooks);
    Some(lines.map(String::as_str).collect::<Vec<_>>().join("\n"))
}

pub fn print_file(path: &str, report: &FileReport) {
    say(&format!("\n{path}:"));
    for test in &report.tests {
        let verdict = if test.failure.is_some() { "fail" } else { "pass" };
        // A name has one line, so that it cannot pass for the result of another test.
        say(&format!(
            "({verdict}) {} [{:.2}ms]",
            test.name.replace('\n', "\\n"),
            test.time.as_secs_f64() * 1e3
        ));
        details(test)
            .iter()
            .flat_map(|text| text.lines())
            .for_each(|line| say(&format!("  {line}")));
    }
}

pub fn print_totals(files: &[(String, FileReport)], time: Duration) {
    let tests = || files.iter().flat_map(|(_, report)| &report.tests);
    let (all, failed) = (tests().count(), tests().filter(|test| test.failure.is_some()).count());
    let counted =
        |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    say(&format!("\n {} pass\n {failed} fail", all - failed));
    say(&format!(
        "Ran {} across {}. [{:.2}s]",
        counted(all, "test"),
        counted(files.len(), "file"),
        time.as_secs_f64()
    ));
}

pub fn junit(name: &str, files: &[(String, FileReport)]) -> anyhow::Result<String> {
    let mut report = Report::new(name);
    for (path, file) in files {
        let mut suite = TestSuite::new(path);
        for test in &file.tests {
            let mut status = TestCaseStatus::success();
            if let Some(details) = details(test) {
                status = TestCaseStatus::non_success(NonSuccessKind::Failure);
                status
                    .set_message(details.lines().next().unwrap_or_default())
                    .set_description(&details);
            }
            let mut case = TestCase::new(&test.name, status);
            case.set_classname(path).set_time(test.time);
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    Ok(report.to_string()?)
}
