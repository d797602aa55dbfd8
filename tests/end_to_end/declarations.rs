//! `modrail types`, the templates of `modrail init`, and the declarations that both write.
//!
//! `npm run check` has `tsc` read the same declarations.

use std::collections::BTreeSet;

use modrail::{Catalogue, Standard};
use modrail_tests::checkout;

use crate::{assert_has, machine};

const DECLARATIONS: &str = ".claude-plugin/modrail.d.ts";

/// The catalogue checks a record's fields, and those of the records in them.
const DEEPEST_CHECK: usize = 2;

/// Generating fails if a row or a standard tool lacks an entry, or an entry lacks its row.
pub fn generated() -> String {
    let machine = machine();
    let run = machine.run(&["init", "new"]);
    assert_eq!(run.code, Some(0), "{}", run.err);
    std::fs::read_to_string(machine.scratch.path("workspace/new").join(DECLARATIONS)).unwrap()
}

/// The comment on an event's row, and the row.
fn row_of<'a>(declarations: &'a str, event: &str) -> (&'a str, &'a str) {
    let (before, after) = declarations
        .split_once(&format!(" */\n    '{event}': {{ "))
        .unwrap_or_else(|| panic!("{event} is not declared"));
    (before.rsplit_once("/** ").unwrap().1, after.split_once(" };\n").unwrap().0)
}

pub fn meaning_of<'a>(declarations: &'a str, event: &str) -> &'a str {
    row_of(declarations, event).0.split(" Pinned: ").next().unwrap()
}

/// What follows `type NAME`, up to the semicolon that ends it.
fn definition_of<'a>(declarations: &'a str, name: &str) -> Option<&'a str> {
    let after = |next: char| declarations.split_once(&format!("\n  type {name}{next}"));
    let (_, rest) = after(' ').or_else(|| after('<'))?;
    let mut depth = 0;
    rest.split(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ';' && depth == 0
    })
    .next()
}

/// Each field of a shape with its depth, through the named types that it refers to.
fn fields_of<'a>(shape: &'a str, declarations: &'a str) -> BTreeSet<(usize, &'a str)> {
    let (mut fields, mut seen) = (BTreeSet::new(), BTreeSet::new());
    let mut pending = vec![(0, shape)];
    while let Some((mut depth, text)) = pending.pop() {
        let is_boundary =
            |character: char| !character.is_alphanumeric() && !"_?".contains(character);
        for piece in text.split_inclusive(is_boundary) {
            let word = piece.trim_end_matches(is_boundary).trim_end_matches('?');
            if piece.ends_with(':') && !word.is_empty() {
                fields.insert((depth, word));
            } else if word.starts_with(char::is_uppercase)
                && depth < DEEPEST_CHECK
                && seen.insert((depth, word))
            {
                pending.extend(definition_of(declarations, word).map(|named| (depth, named)));
            }
            depth = depth + usize::from(piece.ends_with('{')) - usize::from(piece.ends_with('}'));
        }
    }
    fields
}

#[test]
fn fields_are_found_through_named_types_at_their_own_depth() {
    let declarations = "\n  type Outer = Base & { inner?: Inner[] };\n  type Base<T> = { id: T; n: 1 };\n  type Inner = { text: string };";
    let expected = [(1, "id"), (1, "inner"), (1, "n"), (2, "text")];
    assert_eq!(fields_of("Outer", declarations), expected.into());
}

#[test]
fn every_field_that_the_catalogue_checks_is_declared() {
    let (declarations, catalogue) = (generated(), Catalogue::full());
    let mut missing = Vec::new();
    for (_, row) in catalogue.rows() {
        let declared = row_of(&declarations, &row.name).1;
        let (input, rest) = declared.split_once("; answer: ").unwrap();
        let (answer, chunk) = rest.split_once("; chunk: ").unwrap_or((rest, ""));
        // A hook on `engine.create` answers with nouns, of which only the names pass along the chain.
        let checked_answer = (row.name != "engine.create").then_some(&row.answer);
        for (part, checked, declared) in [
            ("input", Some(&row.input), input),
            ("answer", checked_answer, answer),
            ("chunk", row.chunk.as_ref(), chunk),
        ] {
            let checked = fields_of(checked.map_or("", |shape| shape.source()), "");
            let declared = fields_of(declared, &declarations);
            let describe = |(_, field): &(usize, &str)| format!("{} {part}: {field}", row.name);
            missing.extend(checked.difference(&declared).map(describe));
        }
    }
    assert!(missing.is_empty(), "these are not declared: {missing:#?}");
}

#[test]
fn every_event_has_a_sentence_of_meaning_and_every_standard_tool_its_arguments() {
    let declarations = generated();
    for (_, row) in Catalogue::full().rows() {
        let meaning = meaning_of(&declarations, &row.name);
        assert!(
            meaning.ends_with('.') && !meaning.contains(['\n', '|']),
            "{}: {meaning}",
            row.name
        );
    }
    for tool in Standard::ALL {
        let first = tool.parameters().next().unwrap();
        assert_has(&declarations, &format!("{}: {{ {}: {}", tool.name(), first.name, first.kind));
    }
}

#[test]
fn the_declarations_of_the_examples_are_current() {
    let path = checkout().join("examples/claude-code.d.ts");
    if std::env::var_os("MODRAIL_REWRITE").is_some() {
        std::fs::write(&path, generated()).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == generated(),
        "examples/claude-code.d.ts is out of date; run this test with MODRAIL_REWRITE=1"
    );
}

#[test]
fn each_template_validates_and_passes_its_tests() {
    let machine = machine();
    for (template, event, passes) in
        [("command", "command.run", 1), ("guard", "tool.check", 2), ("drawing", "ui.render", 1)]
    {
        assert_eq!(machine.run(&["init", template, "--template", template]).code, Some(0));
        let validated = machine.run(&["validate", template]);
        assert_eq!(validated.code, Some(0), "{template}: {}{}", validated.out, validated.err);
        assert_has(&validated.out, event);
        assert_has(&machine.run(&["test", template]).out, &format!("{passes} pass\n 0 fail"));
    }
}

#[test]
fn types_refreshes_the_declarations_and_keeps_the_authors_tsconfig() {
    let machine = machine();
    let read =
        |path: &str| std::fs::read_to_string(machine.scratch.path("workspace").join(path)).unwrap();
    assert_has(&machine.run(&["types"]).err, "is not a Mod's folder");

    machine.scratch.write("workspace/.claude-plugin/plugin.json", r#"{"name": "old"}"#);
    assert_has(&machine.run(&["types"]).out, "Wrote ./tsconfig.json");
    assert_has(&read("tsconfig.json"), DECLARATIONS);

    machine.scratch.write(&format!("workspace/{DECLARATIONS}"), "stale");
    machine.scratch.write("workspace/tsconfig.json", "{}");
    assert_has(&machine.run(&["types", "."]).out, "to `files` in tsconfig.json");
    assert_eq!(read("tsconfig.json"), "{}");
    assert!(read(DECLARATIONS) == generated());
}
