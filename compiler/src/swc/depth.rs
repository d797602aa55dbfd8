//! Refuses a syntax tree that is too deep for swc's transforms, which recurse without a limit.

use swc_core::common::{Span, Spanned};
use swc_core::ecma::ast::{
    Expr, JSXElementChild, JSXObject, Pat, Program, Stmt, TsEntityName, TsNamespaceBody, TsType,
};
use swc_core::ecma::visit::{Visit, VisitWith};

use super::fault;
use crate::graph::Fault;

const MAX_DEPTH: usize = 1000;

pub(super) const TOO_DEEP: &str =
    "the code is nested too deeply to compile; break it into smaller expressions";

pub(super) fn check(program: &Program) -> Result<(), Fault> {
    let mut gauge = Gauge::default();
    program.visit_with(&mut gauge);
    gauge.too_deep_at.map_or(Ok(()), |span| Err(fault(span, TOO_DEEP)))
}

#[derive(Default)]
struct Gauge {
    depth: usize,
    too_deep_at: Option<Span>,
}

macro_rules! count_levels {
    ($($visit:ident($node:ty)),*) => {$(
        fn $visit(&mut self, node: &$node) {
            if self.depth == MAX_DEPTH {
                self.too_deep_at.get_or_insert_with(|| node.span());
            } else {
                self.depth += 1;
                node.visit_children_with(self);
                self.depth -= 1;
            }
        }
    )*};
}

impl Visit for Gauge {
    count_levels!(
        visit_expr(Expr),
        visit_stmt(Stmt),
        visit_pat(Pat),
        visit_ts_type(TsType),
        visit_ts_entity_name(TsEntityName),
        visit_ts_namespace_body(TsNamespaceBody),
        visit_jsx_element_child(JSXElementChild),
        visit_jsx_object(JSXObject)
    );
}
