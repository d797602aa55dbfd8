//! Finds, in linear time, the first place at which a pattern may match.

use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::captures::Captures;
use regex_automata::{Anchored, Input, hybrid, meta};
use regex_syntax::hir::{Hir, HirKind};

use super::superset::Superset;
use crate::fast::subject::Subject;

const MOST_STATES: usize = 5_000;
const CACHE_SIZE: usize = 512 << 10;
/// Nothing can interrupt a search. At worst the general engine takes a step for each state and byte,
/// so past this many a lazy DFA searches alone, which gives up before it gets slow.
const MOST_STEPS: usize = 50_000_000;

pub enum Finding {
    /// No match starts before `start`. The search has read up to `end`.
    Candidate {
        start: usize,
        end: usize,
    },
    Nothing,
    Unknown,
}

pub struct Automaton {
    superset: Superset,
    states: usize,
    general: Option<(meta::Regex, meta::Cache)>,
    lazy: Option<(hybrid::regex::Regex, hybrid::regex::Cache)>,
    exact: Option<(meta::Regex, meta::Cache)>,
}

fn count_states(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(repetition) => {
            let copies = repetition.max.unwrap_or(repetition.min).max(1) as usize;
            count_states(&repetition.sub).saturating_add(1).saturating_mul(copies)
        }
        kind => kind.subs().iter().map(count_states).fold(1, usize::saturating_add),
    }
}

fn general_engine(hir: &Hir, captures: WhichCaptures) -> Option<(meta::Regex, meta::Cache)> {
    let config = meta::Config::new()
        .utf8_empty(false)
        .which_captures(captures)
        .hybrid_cache_capacity(CACHE_SIZE);
    let regex = meta::Builder::new().configure(config).build_from_hir(hir).ok()?;
    let cache = regex.create_cache();
    Some((regex, cache))
}

fn lazy_engine(hir: &Hir) -> Option<(hybrid::regex::Regex, hybrid::regex::Cache)> {
    use regex_automata::MatchKind;
    use regex_automata::util::prefilter::Prefilter;
    let dfa = |is_reverse: bool| {
        let nfa = thompson::Config::new().utf8(false).which_captures(WhichCaptures::None);
        let nfa = thompson::Compiler::new().configure(nfa.reverse(is_reverse)).build_from_hir(hir);
        let config = hybrid::dfa::Config::new()
            .cache_capacity(CACHE_SIZE)
            .minimum_cache_clear_count(Some(3))
            .minimum_bytes_per_state(Some(200));
        let config = if is_reverse {
            config.match_kind(MatchKind::All)
        } else {
            let prefilter = Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, hir);
            config.prefilter(prefilter.filter(Prefilter::is_fast))
        };
        hybrid::dfa::Builder::new().configure(config).build_from_nfa(nfa.ok()?).ok()
    };
    let regex = hybrid::regex::Builder::new().build_from_dfas(dfa(false)?, dfa(true)?);
    let cache = regex.create_cache();
    Some((regex, cache))
}

impl Automaton {
    pub fn of(source: &str, flags: &str) -> Option<Self> {
        let superset = Superset::of(source, flags)?;
        let states = count_states(&superset.hir);
        // One that matches the empty string anywhere rules nothing out.
        let properties = superset.hir.properties();
        let is_useless = properties.minimum_len() == Some(0)
            && properties.look_set().is_empty()
            && superset.exact.is_none();
        (states <= MOST_STATES && !is_useless).then_some(Self {
            superset,
            states,
            general: None,
            lazy: None,
            exact: None,
        })
    }

    pub fn is_loose(&self) -> bool {
        self.superset.is_loose
    }

    pub fn memory_usage(&self) -> usize {
        let general = self.general.iter().chain(&self.exact);
        let general = general.map(|(regex, cache)| regex.memory_usage() + cache.memory_usage());
        general.chain(self.lazy.iter().map(|(_, cache)| cache.memory_usage())).sum()
    }

    fn search(&mut self, input: &Input<'_>) -> Option<Option<regex_automata::Match>> {
        let hir = &self.superset.hir;
        if input.get_span().len().saturating_mul(self.states) <= MOST_STEPS {
            if self.general.is_none() {
                self.general = general_engine(hir, WhichCaptures::Implicit);
            }
            let (regex, cache) = self.general.as_mut()?;
            return Some(regex.search_with(cache, input));
        }
        if self.lazy.is_none() {
            self.lazy = lazy_engine(hir);
        }
        let (regex, cache) = self.lazy.as_mut()?;
        regex.try_search(cache, input).ok()
    }

    /// The groups of the match that starts here, if the pattern has an exact form and that is quick.
    pub fn exact_match(&mut self, subject: &Subject, start: usize) -> Option<Captures> {
        let hir = self.superset.exact.as_ref().filter(|_| !subject.is_unusual)?;
        if (subject.bytes.len() - start).saturating_mul(self.states) > MOST_STEPS {
            return None;
        }
        if self.exact.is_none() {
            self.exact = general_engine(hir, WhichCaptures::All);
        }
        let (regex, cache) = self.exact.as_mut()?;
        let mut groups = regex.create_captures();
        let input = Input::new(&*subject.bytes).range(start..).anchored(Anchored::Yes);
        regex.search_captures_with(cache, &input, &mut groups);
        groups.is_match().then_some(groups)
    }

    pub fn find(&mut self, subject: &Subject, from: usize) -> Finding {
        if subject.is_unusual && self.superset.needs_usual_subject {
            return Finding::Unknown;
        }
        let (least, most) = self.superset.lead;
        let bytes = if self.superset.is_lowercase { subject.lowercase() } else { &subject.bytes };
        match self.search(&Input::new(bytes).range(from.saturating_sub(most)..)) {
            Some(Some(found)) => {
                Finding::Candidate { start: from.max(found.start() + least), end: found.end() }
            }
            Some(None) => Finding::Nothing,
            None => Finding::Unknown,
        }
    }
}
