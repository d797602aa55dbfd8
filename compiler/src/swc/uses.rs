//! Reads from a module's source what it calls on `$` and `next`, and which tools it names.

use swc_core::ecma::ast::{
    ArrowExpr, AssignPatProp, BindingIdent, CallExpr, Expr, Function, Ident, Lit, MemberExpr, Pat,
    Program, PropName, Regex, Str, TplElement,
};
use swc_core::ecma::visit::{Visit, VisitWith};

use crate::graph::Uses;

const HOST_TOOLS: [&str; 3] = ["run_shell_command", "read_file", "write_file"];
const CLAUDE_TOOLS: &str = "Agent AskUserQuestion Bash Edit Glob Grep MultiEdit NotebookEdit \
    PowerShell Read Skill Task TaskCreate TaskUpdate TodoWrite WebFetch WebSearch Write";

pub(super) fn of(program: &Program) -> Uses {
    let mut uses = Uses::default();
    program.visit_with(&mut uses);
    uses
}

/// The paths that a module imports, and for each whether that is with `type`.
pub(super) fn relative_imports(program: &Program) -> Vec<(String, bool)> {
    let items = program.as_module().into_iter().flat_map(|module| &module.body);
    let imports = items.filter_map(|item| item.as_module_decl()?.as_import());
    let paths = imports.map(|import| (import.src.value.to_string_lossy().into(), import.type_only));
    paths.filter(|(path, _): &(String, _)| path.starts_with('.')).collect()
}

/// The object and the name in `object.name`.
fn member(expression: &Expr) -> Option<(&Expr, &str)> {
    let member = match expression.unwrap_parens() {
        Expr::OptChain(chain) => chain.base.as_member()?,
        other => other.as_member()?,
    };
    Some((member.obj.unwrap_parens(), &member.prop.as_ident()?.sym))
}

/// Bundlers rename `$` to `$2` and the like, and linters to `_$`.
fn is_api(name: &str) -> bool {
    name.trim_matches(|c: char| c == '_' || c.is_ascii_digit()) == "$"
}

fn string_in(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Lit(Lit::Str(text)) => Some(text.value.to_string_lossy().into_owned()),
        _ => None,
    }
}

/// The value of a field in an object literal.
fn field_in<'a>(expression: &'a Expr, name: &str) -> Option<&'a Expr> {
    let fields =
        expression.as_object()?.props.iter().filter_map(|one| one.as_prop()?.as_key_value());
    fields
        .into_iter()
        .find(|field| field.key.as_ident().is_some_and(|key| key.sym == name))
        .map(|field| &*field.value)
}

/// The host and port of a text that begins as a URL does.
fn host_in(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("https://").or(text.strip_prefix("http://"))?;
    let host = rest.split(['/', '?', '#']).next()?;
    let is_plain = host.chars().all(|c| c.is_ascii_alphanumeric() || ".-:".contains(c));
    (is_plain && host.ends_with(char::is_alphanumeric)).then_some(host)
}

fn is_regexp(name: &Ident) -> bool {
    name.sym == "RegExp"
}

/// Looks through one hook for `next.to(…)`.
struct NextTo<'a> {
    next: &'a str,
    is_called: bool,
    bindings: usize,
}

impl Visit for NextTo<'_> {
    fn visit_call_expr(&mut self, call: &CallExpr) {
        let callee = call.callee.as_expr().and_then(|callee| member(callee));
        self.is_called |=
            callee.is_some_and(|(object, name)| name == "to" && object.is_ident_ref_to(self.next));
        call.visit_children_with(self);
    }

    fn visit_binding_ident(&mut self, name: &BindingIdent) {
        self.bindings += usize::from(name.sym == self.next);
    }
}

/// Whether a function is a hook that calls `to` on its own `next`. If the name is bound again
/// inside it, that is left for the call itself to tell.
fn calls_next_to<'a>(parameters: &[&'a Pat], function: &impl VisitWith<NextTo<'a>>) -> bool {
    let [Pat::Ident(api), _, Pat::Ident(next)] = parameters else { return false };
    if !is_api(&api.sym) && api.sym != "_" {
        return false;
    }
    let mut search = NextTo { next: &next.sym, is_called: false, bindings: 0 };
    function.visit_children_with(&mut search);
    search.is_called && search.bindings == 1
}

impl Uses {
    fn note_name(&mut self, text: &str) {
        self.hosts.extend(host_in(text).map(str::to_lowercase));
        self.names_client |= text == "Client";
        self.names_host_tool |= HOST_TOOLS.contains(&text);
        self.names_claude_tool |= text.starts_with(char::is_uppercase)
            && CLAUDE_TOOLS.split_whitespace().any(|tool| tool == text);
    }
}

impl Visit for Uses {
    fn visit_str(&mut self, text: &Str) {
        self.note_name(&text.value.to_string_lossy());
    }

    fn visit_tpl_element(&mut self, text: &TplElement) {
        self.note_name(&text.raw);
    }

    fn visit_ident(&mut self, name: &Ident) {
        self.has_regexp |= is_regexp(name);
    }

    fn visit_regex(&mut self, regex: &Regex) {
        self.has_regexp = true;
        let source = regex.exp.replace("\\b", " ");
        for word in source.split(|c: char| !c.is_alphanumeric() && c != '_') {
            self.note_name(word);
        }
    }

    fn visit_arrow_expr(&mut self, arrow: &ArrowExpr) {
        let parameters: Vec<_> = arrow.params.iter().collect();
        self.calls_next_to |= calls_next_to(&parameters, arrow);
        arrow.visit_children_with(self);
    }

    fn visit_function(&mut self, function: &Function) {
        let parameters: Vec<_> = function.params.iter().map(|parameter| &parameter.pat).collect();
        self.calls_next_to |= calls_next_to(&parameters, function);
        function.visit_children_with(self);
    }

    fn visit_call_expr(&mut self, call: &CallExpr) {
        call.visit_children_with(self);
        let Some((object, method)) = call.callee.as_expr().and_then(|callee| member(callee)) else {
            return;
        };
        let Some((Expr::Ident(root), noun)) = member(object) else { return };
        if !is_api(&root.sym) || noun == "plugin" {
            return;
        }
        self.calls.insert(format!("{noun}.{method}"));
        let Some(first) = call.args.first().map(|argument| &*argument.expr) else { return };
        match (noun, method) {
            ("env", "set") => self.env_writes.extend(string_in(first)),
            ("env", _) => self.env_reads.extend(string_in(first)),
            ("process", _) => {
                let words = field_in(first, "argv").unwrap_or(first).as_array();
                let program = words.and_then(|words| words.elems.first()?.as_ref());
                self.programs.extend(program.and_then(|program| string_in(&program.expr)));
            }
            ("tool", "call") => self.tools.extend(field_in(first, "tool").and_then(string_in)),
            _ => {}
        }
    }

    fn visit_member_expr(&mut self, node: &MemberExpr) {
        self.reads_trace |= node.prop.is_ident_with("trace");
        self.names_client |= node.prop.is_ident_with("Client");
        self.reads_last_match |= node.obj.as_ident().is_some_and(is_regexp)
            && !["prototype", "escape"].iter().any(|name| node.prop.is_ident_with(name));
        node.visit_children_with(self);
    }

    fn visit_prop_name(&mut self, name: &PropName) {
        if let Some(name) = name.as_ident() {
            self.reads_trace |= name.sym == "trace";
            self.note_name(&name.sym);
        }
        name.visit_children_with(self);
    }

    fn visit_assign_pat_prop(&mut self, node: &AssignPatProp) {
        self.reads_trace |= node.key.sym == "trace";
        self.names_client |= node.key.sym == "Client";
        node.visit_children_with(self);
    }
}
