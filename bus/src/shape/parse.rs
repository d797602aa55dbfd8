//! The parser of shapes. Their text comes from the catalogue or the host, never from a Mod.

use super::{BadShape, Member, Node, is_name};
use crate::Value;

pub(super) fn parse(source: &str) -> Result<Node, BadShape> {
    let mut parser = Parser { rest: source };
    let node = parser.union().filter(|_| parser.rest.trim().is_empty());
    node.ok_or_else(|| BadShape(parser.rest.trim().to_owned()))
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let end = text.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '$');
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        self.rest = rest;
        word
    }

    fn union(&mut self) -> Option<Node> {
        let mut alternatives = vec![self.list()?];
        while self.eat("|") {
            alternatives.push(self.list()?);
        }
        if alternatives.len() == 1 { alternatives.pop() } else { Some(Node::Union(alternatives)) }
    }

    fn list(&mut self) -> Option<Node> {
        let mut node = self.atom()?;
        while self.eat("[]") {
            node = Node::List(Box::new(node));
        }
        Some(node)
    }

    fn atom(&mut self) -> Option<Node> {
        if self.eat("{") {
            self.record()
        } else if self.eat("(") {
            self.union().filter(|_| self.eat(")"))
        } else if self.eat("'") {
            let (literal, rest) = self.rest.split_once('\'')?;
            self.rest = rest;
            Some(Node::Literal(literal.to_owned()))
        } else {
            word(self.word())
        }
    }

    fn record(&mut self) -> Option<Node> {
        let (mut members, mut is_open) = (Vec::new(), false);
        while !self.eat("}") {
            if self.eat("...") {
                is_open = true;
                continue;
            }
            let key = self.word().to_owned();
            let is_optional = self.eat("?");
            self.eat(":").then_some(())?;
            members.push(Member { key, is_optional, shape: self.union()? });
            self.eat(",");
        }
        Some(Node::Record { members, is_open })
    }
}

fn word(word: &str) -> Option<Node> {
    let (described, fits): (_, fn(&Value) -> bool) = match word {
        "any" => ("anything", |_| true),
        "defined" => ("a value", |value| !value.is_undefined()),
        "undefined" => ("undefined", Value::is_undefined),
        "null" => ("null", |value| matches!(value, Value::Null)),
        "true" => ("true", |value| matches!(value, Value::Bool(true))),
        "false" => ("false", |value| matches!(value, Value::Bool(false))),
        "boolean" => ("a boolean", |value| matches!(value, Value::Bool(_))),
        "number" => ("a number", |value| value.as_number().is_some()),
        "string" => ("a string", |value| value.as_str().is_some()),
        "text" => ("a nonempty string", |value| value.as_str().is_some_and(|s| !s.is_empty())),
        "name" => {
            ("1 to 64 letters, digits, `_` or `-`", |value| value.as_str().is_some_and(is_name))
        }
        _ => return None,
    };
    Some(Node::Word { described, fits })
}
