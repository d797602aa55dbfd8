//! Parsing and TypeScript stripping, with fixed options. No type is checked and no config is read.

mod depth;
mod guard;
mod scan;
mod survey;
mod uses;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc;

use swc_core::common::comments::NoopComments;
use swc_core::common::errors::{DiagnosticBuilder, Emitter as DiagnosticEmitter, HANDLER, Handler};
use swc_core::common::sync::Lrc;
use swc_core::common::{
    BytePos, FileName, GLOBALS, Globals, Mark, SourceFile, SourceMap, Span, Spanned,
};
use swc_core::ecma::ast::{EsVersion, Program};
use swc_core::ecma::codegen::text_writer::JsWriter;
use swc_core::ecma::codegen::{Config, Emitter};
use swc_core::ecma::parser::{EsSyntax, Lexer, Parser, StringInput, Syntax, TsSyntax};
use swc_core::ecma::transforms::base::fixer::fixer;
use swc_core::ecma::transforms::base::hygiene::hygiene;
use swc_core::ecma::transforms::base::resolver;
use swc_core::ecma::transforms::{react, typescript};

use self::guard::{Guarded, Tripped};
use self::survey::Survey;
use crate::graph::{Dialect, ErasedImport, Fault, Translation};

/// Each source has a `SourceMap` of its own, in which it starts at position 1.
fn offset_of(position: BytePos) -> usize {
    position.0.saturating_sub(1) as usize
}

fn fault(span: Span, message: impl Into<String>) -> Fault {
    Fault { offset: offset_of(span.lo), message: message.into() }
}

pub(crate) fn translate(source: &str, dialect: Dialect) -> Result<Translation, Fault> {
    let Dialect { is_typescript, has_jsx, is_entry } = dialect;
    let files = Lrc::new(SourceMap::default());
    let file = files.new_source_file(FileName::Anon.into(), source.to_owned());
    let (faults, reported) = mpsc::channel();
    let handler = Handler::with_emitter(false, false, Box::new(Collector(faults)));
    let translation = GLOBALS.set(&Globals::new(), || {
        HANDLER.set(&handler, || {
            let mut program = parse(&file, dialect)?;
            depth::check(&program)?;
            scan::refuse_commonjs_syntax(&program)?;
            let (survey, unresolved, top_level) = (Survey::of(&program), Mark::new(), Mark::new());
            let written = uses::relative_imports(&program);
            // First, so that the names that JSX uses are resolved, and their imports kept.
            if has_jsx {
                let options = react::Options {
                    runtime: Some(react::Runtime::Classic),
                    pragma: Some("h".into()),
                    pragma_frag: Some("Fragment".into()),
                    ..Default::default()
                };

                program.mutate(react::jsx(
                    files.clone(),
                    None::<NoopComments>,
                    options,
                    top_level,
                    unresolved,
                ));
            }
            if is_typescript || survey.mentions_require {
                program.mutate(resolver(unresolved, top_level, is_typescript));
            }
            if is_typescript {
                let config = typescript::Config {
                    native_class_properties: true,
                    no_empty_export: true,
                    ..Default::default()
                };
                program.mutate(typescript::typescript(config, unresolved, top_level));
            }
            let imports = scan::imports(&program, unresolved, is_entry)?;
            let mut uses = uses::of(&program);
            let erased = written
                .into_iter()
                .filter(|(path, _)| imports.iter().all(|(kept, _)| kept != path));
            uses.erased_imports.extend(erased.map(|(path, is_of_types)| ErasedImport {
                file: String::new(),
                path,
                is_of_types,
            }));
            if survey.generates_names {
                program.mutate(hygiene());
            }
            let translation = if is_typescript || has_jsx {
                emit(program, &files)?
            } else {
                Translation::default()
            };
            Ok(Translation { imports, uses, ..translation })
        })
    });
    reported.try_recv().map_or(translation, Err)
}

fn parse(file: &SourceFile, dialect: Dialect) -> Result<Program, Fault> {
    let syntax = if dialect.is_typescript {
        Syntax::Typescript(TsSyntax { tsx: dialect.has_jsx, ..Default::default() })
    } else {
        // In a file that may have no JSX, it is parsed so that its refusal can say what it is.
        Syntax::Es(EsSyntax {
            jsx: true,
            explicit_resource_management: true,
            import_attributes: true,
            ..Default::default()
        })
    };
    let lexer = Lexer::new(syntax, EsVersion::latest(), StringInput::from(file), None);
    let parsed = catch_unwind(AssertUnwindSafe(|| {
        let mut parser = Parser::new_from(Guarded::new(lexer, file.src.len()));
        let module = parser.parse_module();
        let recovered = parser.take_errors().into_iter().next();
        module.and_then(|module| recovered.map_or(Ok(module), Err))
    }));
    match parsed.map_err(|panic| panic.downcast::<Tripped>()) {
        Ok(Ok(module)) => Ok(Program::Module(module)),
        Ok(Err(error)) => Err(fault(error.span(), format!("syntax error: {}", error.kind().msg()))),
        Err(Ok(tripped)) => Err(fault(tripped.0, depth::TOO_DEEP)),
        Err(Err(panic)) => resume_unwind(panic),
    }
}

fn emit(mut program: Program, files: &Lrc<SourceMap>) -> Result<Translation, Fault> {
    program.mutate(fixer(None));
    let (mut code, mut positions) = (Vec::new(), Vec::new());
    let mut writer = JsWriter::new(files.clone(), "\n", &mut code, Some(&mut positions));
    // Indentation would make deep nesting quadratic.
    writer.set_indent_str("");
    let cfg = Config::default().with_target(EsVersion::latest());
    let emitted =
        Emitter { cfg, cm: files.clone(), comments: None, wr: writer }.emit_program(&program);
    emitted.map_err(|error| fault(program.span(), error.to_string()))?;
    let authored = positions
        .iter()
        .filter(|(position, _)| !position.is_dummy() && !position.is_reserved_for_comments());
    Ok(Translation {
        code: Some(String::from_utf8_lossy(&code).into_owned()),
        mappings: authored
            .map(|(position, at)| ((at.line, at.col), offset_of(*position) as u32))
            .collect(),
        ..Default::default()
    })
}

/// Takes the errors that swc's transforms report on the side.
struct Collector(mpsc::Sender<Fault>);

impl DiagnosticEmitter for Collector {
    fn emit(&mut self, diagnostic: &mut DiagnosticBuilder<'_>) {
        let span = diagnostic.span.primary_span().unwrap_or_default();
        let _ = self.0.send(fault(span, diagnostic.message()));
    }
}
