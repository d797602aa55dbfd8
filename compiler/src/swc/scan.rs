//! Finds a module's imports, and refuses the ways of loading code that the specification refuses.

use swc_core::common::{Mark, Span};
use swc_core::ecma::ast::{
    ArrowExpr, AwaitExpr, CallExpr, Callee, Constructor, ExportAll, Expr, ForOfStmt, Function,
    ImportDecl, JSXElement, JSXFragment, ModuleDecl, ModuleItem, NamedExport, Program, Str,
    TsModuleRef, UsingDecl,
};
use swc_core::ecma::visit::{Visit, VisitWith};

use super::{fault, offset_of};
use crate::graph::Fault;

const NO_REQUIRE: &str = "require() is not supported; use a static `import`";

/// TypeScript's own spellings of CommonJS, which must be refused before they are transformed.
pub(super) fn refuse_commonjs_syntax(program: &Program) -> Result<(), Fault> {
    let items = program.as_module().into_iter().flat_map(|module| &module.body);
    items.filter_map(ModuleItem::as_module_decl).try_for_each(|declaration| match declaration {
        ModuleDecl::TsImportEquals(import)
            if !import.is_type_only
                && matches!(import.module_ref, TsModuleRef::TsExternalModuleRef(_)) =>
        {
            Err(fault(import.span, NO_REQUIRE))
        }
        ModuleDecl::TsExportAssignment(export) => {
            Err(fault(export.span, "`export =` is not supported; use named exports"))
        }
        _ => Ok(()),
    })
}

/// The specifiers that are left once types are gone, each with its offset.
pub(super) fn imports(
    program: &Program,
    unresolved: Mark,
    is_entry: bool,
) -> Result<Vec<(String, usize)>, Fault> {
    let mut scan = Scan { unresolved, may_await: is_entry, imports: Vec::new(), fault: None };
    program.visit_with(&mut scan);
    scan.fault.map_or(Ok(scan.imports), Err)
}

struct Scan {
    unresolved: Mark,
    may_await: bool,
    imports: Vec<(String, usize)>,
    fault: Option<Fault>,
}

impl Scan {
    fn refuse(&mut self, span: Span, why: &str) {
        self.fault.get_or_insert_with(|| fault(span, why));
    }

    fn import(&mut self, specifier: &Str) {
        self.imports
            .push((specifier.value.to_string_lossy().into_owned(), offset_of(specifier.span.lo)));
    }

    fn note_await(&mut self, span: Span, awaits: bool) {
        if awaits && !self.may_await {
            self.refuse(
                span,
                "an imported module cannot use top-level await; move it into a function",
            );
        }
    }

    fn in_function(&mut self, body: &impl VisitWith<Self>) {
        let outside = std::mem::replace(&mut self.may_await, true);
        body.visit_children_with(self);
        self.may_await = outside;
    }

    fn refuse_jsx(&mut self, span: Span) {
        self.refuse(span, "JSX needs a .jsx or .tsx file, and the full profile");
    }
}

impl Visit for Scan {
    fn visit_import_decl(&mut self, import: &ImportDecl) {
        self.import(&import.src);
    }

    fn visit_export_all(&mut self, export: &ExportAll) {
        self.import(&export.src);
    }

    fn visit_named_export(&mut self, export: &NamedExport) {
        export.src.iter().for_each(|specifier| self.import(specifier));
    }

    fn visit_call_expr(&mut self, call: &CallExpr) {
        match &call.callee {
            Callee::Import(_) => {
                self.refuse(call.span, "import() is not supported; use a static `import`")
            }
            Callee::Expr(callee) => match callee.unwrap_parens() {
                Expr::Ident(name)
                    if name.sym == "require" && name.ctxt.outer() == self.unresolved =>
                {
                    self.refuse(call.span, NO_REQUIRE);
                }
                _ => {}
            },
            Callee::Super(_) => {}
        }
        call.visit_children_with(self);
    }

    fn visit_await_expr(&mut self, node: &AwaitExpr) {
        self.note_await(node.span, true);
        node.visit_children_with(self);
    }

    fn visit_for_of_stmt(&mut self, node: &ForOfStmt) {
        self.note_await(node.span, node.is_await);
        node.visit_children_with(self);
    }

    fn visit_using_decl(&mut self, node: &UsingDecl) {
        self.note_await(node.span, node.is_await);
        node.visit_children_with(self);
    }

    fn visit_function(&mut self, function: &Function) {
        self.in_function(function);
    }

    fn visit_arrow_expr(&mut self, arrow: &ArrowExpr) {
        self.in_function(arrow);
    }

    fn visit_constructor(&mut self, constructor: &Constructor) {
        self.in_function(constructor);
    }

    fn visit_jsx_element(&mut self, element: &JSXElement) {
        self.refuse_jsx(element.span);
    }

    fn visit_jsx_fragment(&mut self, fragment: &JSXFragment) {
        self.refuse_jsx(fragment.span);
    }
}
