//! Runs the examples in the README and the book.
//!
//! A block tagged `file=PATH` is written to the workspace. In a `console` block each `$` line is
//! run there, and must print what follows it. A `rust` block must be an example's source.

use std::path::Path;

use modrail::{Catalogue, Kind, Row};
use modrail_tests::checkout;
use modrail_tests::cli::finish;

use crate::declarations::{generated, meaning_of};
use crate::{BINARY, machine};

/// Gives how many commands were run.
fn run_page(page: &Path) -> usize {
    let machine = machine();
    std::fs::create_dir(machine.scratch.path("bin")).unwrap();
    std::os::unix::fs::symlink(BINARY, machine.scratch.path("bin/modrail")).unwrap();
    std::os::unix::fs::symlink(
        checkout().join("examples"),
        machine.scratch.path("workspace/examples"),
    )
    .unwrap();
    let package = checkout().join("packages/python/src/modrail");
    std::os::unix::fs::symlink(package, machine.scratch.path("modrail")).unwrap();
    let (text, mut commands) = (std::fs::read_to_string(page).unwrap(), 0);
    for (tag, body) in
        text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
    {
        if let Some((_, path)) = tag.split_once("file=") {
            machine.scratch.write(&format!("workspace/{path}"), body);
        } else if tag == "rust" && !body.starts_with("{{#include") {
            assert_eq!(
                body,
                std::fs::read_to_string(checkout().join("examples/src/embed.rs")).unwrap()
            );
        } else if tag == "console" {
            for (command, expected) in format!("\n{body}")
                .split("\n$ ")
                .skip(1)
                .map(|step| step.split_once('\n').unwrap_or((step, "")))
            {
                let script = format!(
                    "export PYTHONPATH=${{HOME%/*}}; PATH=${{HOME%/*}}/bin:$PATH; exec 2>&1; {}",
                    command.replace("cargo run --release --", "modrail")
                );
                let printed = finish(machine.program("bash").args(["-c", &script]), "").out;
                let printed = printed.replace(machine.scratch.path("").to_str().unwrap(), "/…/");
                assert_eq!(
                    printed.trim_end(),
                    expected.trim_end(),
                    "{}: {command}",
                    page.display()
                );
                commands += 1;
            }
        }
    }
    commands
}

#[test]
fn the_examples_in_the_docs_do_what_they_say() {
    let book = checkout().join("book/src").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let commands: usize =
        book.chain([checkout().join("README.md")]).map(|page| run_page(&page)).sum();
    assert!(commands >= 8, "only {commands} commands were found");
}

#[test]
fn the_table_of_events_is_the_catalogue() {
    let (core, full) = (Catalogue::core(), Catalogue::full());
    let declarations = generated();
    let code = |text: &str| {
        format!("`{}`", text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|"))
    };
    let mut rows: Vec<_> = full.rows().map(|(_, row)| row).collect();
    rows.sort_by_key(|row| &row.name);
    let line = |row: &Row| {
        let (raiser, answer) = match row.kind {
            Kind::Engine => ("host", code(row.answer.source())),
            Kind::Shared => ("host, `$`", code(row.answer.source())),
            Kind::Call => ("`$`", "value or deny".to_owned()),
            Kind::Notification => ("`$`, void", "value or deny".to_owned()),
        };
        let profiles = if core.find(&row.name).is_some() { "both" } else { "full" };
        let streams = if row.chunk.is_some() { ", streams" } else { "" };
        let gate = if row.is_gate { ", gate" } else { "" };
        format!(
            "| `{}` | {} | {profiles} | {raiser}{streams}{gate} | {} | {answer} |\n",
            row.name,
            meaning_of(&declarations, &row.name),
            code(row.input.source())
        )
    };
    let table = format!(
        "| Event | Meaning | Profile | Raised by | Checked in `e` | Answer |\n{}|\n{}",
        "|---".repeat(6),
        rows.into_iter().map(line).collect::<String>()
    );
    let path = checkout().join("book/src/events.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let (introduction, written) = page.split_at(page.find("| Event |").unwrap());
    if std::env::var_os("MODRAIL_REWRITE").is_some() {
        return std::fs::write(path, format!("{introduction}{table}")).unwrap();
    }
    assert!(
        written == table,
        "book/src/events.md is out of date; run this test with MODRAIL_REWRITE=1"
    );
}
