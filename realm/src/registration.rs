//! `on`, its `.catch`, and matchers: copying them out, and testing their regular expressions.

use modrail_bus::Value;
use modrail_bus::catalogue::{CatalogueLookup, MOST_PROVIDED};
use modrail_bus::chain::Role;
use modrail_bus::failure::Failure;
use modrail_bus::hooks::{self, Hook};
use modrail_bus::matcher::{Matcher, MatcherError, NodeCount, Regex};
use modrail_bus::pattern::Pattern;
use modrail_bus::profile::{LimitChecks, Size};
use rquickjs::Exception;
use rquickjs::function::This;
use rustc_hash::FxHashMap;

use super::RealmState;
use super::binding::{self, Function, Js, Object, Result};

#[derive(Default)]
pub struct Registrations {
    pub hooks: Vec<Hook>,
    pub is_closed: bool,
    pub has_changed: bool,
    /// Each hook's function, and its catch.
    functions: Vec<(Function, Option<Function>)>,
    regexes: FxHashMap<Regex, Js>,
    matchers_weight: usize,
}

impl Registrations {
    pub fn function(&self, hook: usize, role: &Role) -> Option<Function> {
        let (function, catch) = self.functions.get(hook)?;
        match role {
            Role::Hook => Some(function.clone()),
            Role::Catch { .. } => catch.clone(),
        }
    }
}

impl RealmState {
    pub(super) fn refuse(&self, why: impl std::fmt::Display) -> rquickjs::Error {
        self.ctx.throw(self.error_or_exception(&Failure::threw(why.to_string())))
    }

    /// Adds a registration, and gives its index.
    pub(super) fn add_hook(
        &self,
        pattern: &Js,
        matcher: Option<&Js>,
        function: &Js,
    ) -> Result<usize> {
        let pattern = match pattern.as_string() {
            Some(_) => {
                Pattern::parse(&binding::to_text(pattern)?).map_err(|why| self.refuse(why))?
            }
            None => return Err(self.refuse("on() needs an event name or pattern first")),
        };
        let refuse = |why: &dyn std::fmt::Display| self.refuse(format!("on('{pattern}'): {why}"));
        let function = function
            .as_function()
            .ok_or_else(|| refuse(&"its last argument must be a function"))?;
        let matcher = match matcher
            .map(|matcher| self.copy_matcher(matcher, 0, &mut NodeCount::default()))
            .transpose()?
        {
            None => None,
            Some(Ok(matcher @ Matcher::Has(_))) => Some(matcher),
            Some(other) => return Err(refuse(&other.err().unwrap_or(MatcherError::NotAnObject))),
        };
        let here = Exception::from_message(self.ctx.clone(), "")?.into_value();
        let weight = matcher.clone().map_or(0, |matcher| Value::from(matcher).weight());
        let hook = Hook {
            pattern: pattern.clone(),
            matcher,
            has_catch: false,
            is_chain_end: false,
            place: self.stack_of(&here).into_iter().next(),
        };
        let admitted = {
            let registrations = self.registrations.borrow();
            if registrations.is_closed && !self.is_starting() {
                Err("hooks can be added only while register() runs".to_owned())
            } else if registrations.matchers_weight + weight > self.limits().heaviest_value() {
                Err(format!(
                    "a plugin's matchers can take at most {}",
                    Size(self.limits().heaviest_value())
                ))
            } else {
                hooks::admit(&registrations.hooks, &hook, &self.shared.profile)
                    .map_err(|why| why.to_string())
            }
        };
        admitted.map_err(|why| refuse(&why))?;
        let mut registrations = self.registrations.borrow_mut();
        registrations.matchers_weight += weight;
        registrations.has_changed = true;
        registrations.hooks.push(hook);
        registrations.functions.push((function.clone(), None));
        Ok(registrations.hooks.len() - 1)
    }

    /// Whether a `session.start` hook is running, and may still register.
    fn is_starting(&self) -> bool {
        let is_start = |event| self.shared.profile.catalogue[event].name == "session.start";
        self.shared.rules().registers_late
            && self.runs.borrow().live.values().any(|(run, _)| is_start(run.event))
    }

    /// Makes `function` the end of an event's chain: of a method of the plugin's own noun, or of an
    /// act on its own elements. A test may end any chain.
    pub(super) fn add_chain_end(
        &self,
        name: &str,
        function: Function,
        streams: bool,
    ) -> Result<()> {
        let (profile, pattern) =
            (&self.shared.profile, Pattern::parse(name).map_err(|why| self.refuse(why))?);
        let catalogue = &profile.catalogue;
        let is_allowed = match catalogue.find(name) {
            _ if pattern.exact().is_none() => false,
            Some(event) if catalogue.has_noun_of(name) => {
                self.plays_host || catalogue[event].is_private
            }
            _ if catalogue.has_noun_of(name) => false,
            _ => catalogue
                .provide(name, streams)
                .is_some_and(|event| self.shared.roster.borrow().chain_ends(event).is_empty()),
        };
        if !is_allowed {
            let why = format!("its name is taken, or the session has {MOST_PROVIDED} such methods");
            return Err(self.refuse(format!("$.{name} cannot be added: {why}")));
        }
        let hook =
            Hook { pattern, matcher: None, has_catch: false, is_chain_end: true, place: None };
        let admitted = hooks::admit(&self.registrations.borrow().hooks, &hook, profile);
        admitted.map_err(|why| self.refuse(why))?;
        let mut registrations = self.registrations.borrow_mut();
        registrations.has_changed = true;
        registrations.hooks.push(hook);
        registrations.functions.push((function, None));
        Ok(())
    }

    pub(super) fn add_catch(&self, index: usize, function: &Js) -> Result<()> {
        let why = {
            let registrations = &mut *self.registrations.borrow_mut();
            match (registrations.functions.get_mut(index), function.as_function()) {
                _ if registrations.is_closed && !self.is_starting() => {
                    "a catch can be added only while register() runs"
                }
                (Some((_, catch @ None)), Some(function)) => {
                    *catch = Some(function.clone());
                    (registrations.hooks[index].has_catch, registrations.has_changed) =
                        (true, true);
                    return Ok(());
                }
                (_, None) => ".catch() needs a function",
                _ => "a registration can have only one catch",
            }
        };
        Err(self.refuse(why))
    }

    fn copy_matcher(
        &self,
        value: &Js,
        level: usize,
        nodes: &mut NodeCount,
    ) -> Result<std::result::Result<Matcher, MatcherError>> {
        let is_regex = binding::is_regexp(value);
        if let Err(error) = nodes.add(level, value.is_object() && !is_regex) {
            return Ok(Err(error));
        }
        let Some(object) = value.as_object().filter(|_| !value.is_function()) else {
            let is_literal =
                value.is_string() || value.is_number() || value.is_bool() || value.is_null();
            return Ok(if is_literal {
                Ok(Matcher::Is(self.outward(value)?))
            } else {
                Err(MatcherError::NotData)
            });
        };
        if is_regex {
            let text = |key| binding::to_text(&object.get(key)?);
            return Ok(Regex::new(&text("source")?, &text("flags")?).map(Matcher::Regex));
        }
        let mut parts = Vec::new();
        for key in object.keys::<String>() {
            let key = key?;
            match self.copy_matcher(&object.get(&key)?, level + 1, nodes)? {
                Ok(part) => parts.push((key, part)),
                refused => return Ok(refused),
            }
        }
        Ok(Ok(if value.is_array() {
            Matcher::AnyOf(parts.into_iter().map(|(_, part)| part).collect())
        } else {
            Matcher::Has(parts)
        }))
    }

    /// Tests a matcher that has regular expressions, which the watch can interrupt.
    pub(super) fn matches(&self, hook: usize, event: &Value) -> Result<bool> {
        let matcher = self.registrations.borrow().hooks[hook].matcher.clone();
        matcher.map_or(Ok(true), |matcher| self.test(&matcher, event))
    }

    pub(super) fn matches_any_tool(&self, hook: usize, names: &[String]) -> Result<bool> {
        let hooks = self.registrations.borrow();
        let matcher = hooks.hooks.get(hook).and_then(Hook::tool_matcher).cloned();
        drop(hooks);
        let names = Value::list(names.iter().map(|name| name.as_str().into()));
        matcher.map_or(Ok(true), |matcher| self.test(&matcher, &names))
    }

    fn test(&self, matcher: &Matcher, event: &Value) -> Result<bool> {
        let mut failure = None;
        let is_match = matcher.matches(event, &mut |regex, value| {
            failure.is_none()
                && self.search(regex, value).map_err(|error| failure = Some(error)).unwrap_or(false)
        });
        failure.map_or(Ok(is_match), Err)
    }

    fn search(&self, regex: &Regex, value: &Value) -> Result<bool> {
        let Some(prelude) = self.prelude.get() else { return Ok(true) };
        let known = self.registrations.borrow().regexes.get(regex).cloned();
        let compiled = match known {
            Some(compiled) => compiled,
            None => {
                let compiled: Js = prelude.regexp.call((regex.source(), regex.flags()))?;
                self.registrations.borrow_mut().regexes.insert(regex.clone(), compiled.clone());
                compiled
            }
        };
        let text = if value.depth() == 0 { value.clone() } else { "[object Object]".into() };
        let found: Option<Object> =
            prelude.exec.call((This(compiled), self.converter.inward(&text)?))?;
        Ok(found.is_some())
    }
}
