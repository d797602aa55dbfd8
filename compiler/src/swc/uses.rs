//! Reads from a module's source what it calls on `$` and `next`.

use modrail_bus::shape::is_name;
use swc_core::ecma::ast::{
    CallExpr, Expr, Lit, MemberExpr, Program, PropName, Regex, Str, TplElement,
};
use swc_core::ecma::visit::{Visit, VisitWith};

use crate::graph::Uses;

pub(super) fn of(program: &Program) -> Uses {
    let mut uses = Uses::default();
    program.visit_with(&mut uses);
    uses
}

/// The object and the name in `object.name`.
fn member(expression: &Expr) -> Option<(&Expr, &str)> {
    let member = match expression.unwrap_parens() {
        Expr::OptChain(chain) => chain.base.as_member()?,
        other => other.as_member()?,
    };
    Some((member.obj.unwrap_parens(), &member.prop.as_ident()?.sym))
}

impl Uses {
    fn note_name(&mut self, text: &str) {
        let is_like_a_tool = text.starts_with(char::is_uppercase) || text.contains('_');
        if is_like_a_tool && is_name(text) && !self.names.contains(text) {
            self.names.insert(text.to_owned());
        }
    }
}

impl Visit for Uses {
    fn visit_str(&mut self, text: &Str) {
        self.note_name(&text.value.to_string_lossy());
    }

    fn visit_tpl_element(&mut self, text: &TplElement) {
        self.note_name(&text.raw);
    }

    fn visit_regex(&mut self, regex: &Regex) {
        let source = regex.exp.replace("\\b", " ");
        source
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .for_each(|word| self.note_name(word));
    }

    fn visit_call_expr(&mut self, call: &CallExpr) {
        call.visit_children_with(self);
        let Some((object, method)) = call.callee.as_expr().and_then(|callee| member(callee)) else {
            return;
        };
        self.calls_next_to |= object.is_ident_ref_to("next") && method == "to";
        let Some((Expr::Ident(root), noun)) = member(object) else { return };
        // Bundlers rename `$` to `$2` and the like.
        if root.sym.trim_matches(|c: char| c == '_' || c.is_ascii_digit()) != "$"
            || noun == "plugin"
        {
            return;
        }
        self.calls.insert(format!("{noun}.{method}"));
        if let ("env", Some(Expr::Lit(Lit::Str(name)))) =
            (noun, call.args.first().map(|arg| &*arg.expr))
        {
            let names = if method == "set" { &mut self.env_writes } else { &mut self.env_reads };
            names.insert(name.value.to_string_lossy().into_owned());
        }
    }

    fn visit_member_expr(&mut self, node: &MemberExpr) {
        self.reads_trace |= node.prop.is_ident_with("trace");
        node.visit_children_with(self);
    }

    fn visit_prop_name(&mut self, name: &PropName) {
        self.reads_trace |= name.as_ident().is_some_and(|name| name.sym == "trace");
        name.as_ident().iter().for_each(|name| self.note_name(&name.sym));
        name.visit_children_with(self);
    }

    fn visit_assign_pat_prop(&mut self, node: &swc_core::ecma::ast::AssignPatProp) {
        self.reads_trace |= node.key.sym == "trace";
        node.visit_children_with(self);
    }
}
