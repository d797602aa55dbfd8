//! Which of swc's costly passes a module needs. Most need neither.

use swc_core::ecma::ast::{Ident, Program, TsEnumDecl, TsModuleDecl, TsParamProp};
use swc_core::ecma::visit::{Visit, VisitWith};

#[derive(Default)]
pub(super) struct Survey {
    /// Scopes must then be resolved, to tell CommonJS from a function of the author's own.
    pub mentions_require: bool,
    /// The TypeScript that becomes code, whose new names must not clash with the author's.
    pub generates_names: bool,
}

impl Survey {
    pub fn of(program: &Program) -> Self {
        let mut survey = Self::default();
        program.visit_with(&mut survey);
        survey
    }

    fn note_generated(&mut self, node: &impl VisitWith<Self>) {
        self.generates_names = true;
        node.visit_children_with(self);
    }
}

impl Visit for Survey {
    fn visit_ident(&mut self, name: &Ident) {
        self.mentions_require |= name.sym == "require";
    }

    fn visit_ts_enum_decl(&mut self, node: &TsEnumDecl) {
        self.note_generated(node);
    }

    fn visit_ts_module_decl(&mut self, node: &TsModuleDecl) {
        self.note_generated(node);
    }

    fn visit_ts_param_prop(&mut self, node: &TsParamProp) {
        self.note_generated(node);
    }
}
