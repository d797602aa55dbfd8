//! Reads from a module's source what it calls on `$` and `next`.

use swc_core::ecma::ast::{CallExpr, Expr, Lit, MemberExpr, Program, PropName};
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

impl Visit for Uses {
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
        name.visit_children_with(self);
    }

    fn visit_assign_pat_prop(&mut self, node: &swc_core::ecma::ast::AssignPatProp) {
        self.reads_trace |= node.key.sym == "trace";
        node.visit_children_with(self);
    }
}
