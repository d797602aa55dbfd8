//! Turns a JavaScript pattern into one over a [`Subject`](crate::fast::subject::Subject) that matches
//! wherever the first does, and perhaps elsewhere. Only where its matches start has a meaning.
//!
//! Most plain patterns also have an exact form, which finds the very match that QuickJS would.

use std::cell::Cell;

use regex_syntax::hir::{
    Capture, Class, ClassBytes, ClassBytesRange, Hir, HirKind, Look, Repetition,
};
use swc_ecma_regexp::ast::{
    BoundaryAssertionKind as Boundary, CharacterClass, CharacterClassContents as Member,
    CharacterClassContentsKind, CharacterClassEscapeKind as Escape, Disjunction,
    LookAroundAssertionKind as LookAround, Quantifier, Term, UnicodePropertyEscape,
};
use swc_ecma_regexp::{LiteralParser, Options};

use crate::fast::subject::{OTHER, SPACE, TRAIL};

/// This bounds the nesting, on which the parser recurses.
const MOST_GROUPS: usize = 100;
/// A higher count in a quantifier is taken as this many or more.
const HIGHEST_COUNT: u64 = 256;

pub struct Superset {
    pub hir: Hir,
    /// The exact form, for a subject that is not unusual.
    pub exact: Option<Hir>,
    /// The least and the most units of a leading lookbehind, which a match of `hir` begins with.
    pub lead: (usize, usize),
    /// Whether `hir` is for the subject in lower case. A word then has one spelling to look for.
    pub is_lowercase: bool,
    /// Whether it is wrong for a subject that is unusual.
    pub needs_usual_subject: bool,
    /// Whether it leaves something out, so that a search can read on where QuickJS would give up.
    pub is_loose: bool,
}

/// A set of characters, as the bytes that may stand for a member, and those that always do.
#[derive(Clone)]
struct Set {
    may: ClassBytes,
    must: ClassBytes,
}

fn bytes(ranges: &[(u8, u8)]) -> ClassBytes {
    ClassBytes::new(ranges.iter().map(|(first, last)| ClassBytesRange::new(*first, *last)))
}

fn has(class: &ClassBytes, byte: u8) -> bool {
    class.iter().any(|range| (range.start()..=range.end()).contains(&byte))
}

impl Set {
    fn exactly(ranges: &[(u8, u8)]) -> Self {
        Self { may: bytes(ranges), must: bytes(ranges) }
    }

    fn of_range(first: u32, last: u32) -> Self {
        let ascii = (first < 0x80).then(|| (first as u8, last.min(0x7F) as u8));
        let mut set = Self::exactly(ascii.as_slice());
        if last >= 0x80 {
            set.may.push(ClassBytesRange::new(OTHER, TRAIL));
        }
        set
    }

    fn of_escape(kind: Escape) -> Self {
        match kind {
            Escape::D => Self::exactly(&[(b'0', b'9')]),
            Escape::S => Self::exactly(&[(b'\t', b'\r'), (b' ', b' '), (SPACE, SPACE)]),
            Escape::W => Self::exactly(&[(b'0', b'9'), (b'A', b'Z'), (b'_', b'_'), (b'a', b'z')]),
            Escape::NegativeD => Self::of_escape(Escape::D).negated(),
            Escape::NegativeS => Self::of_escape(Escape::S).negated(),
            Escape::NegativeW => Self::of_escape(Escape::W).negated(),
        }
    }

    fn of_property(property: &UnicodePropertyEscape) -> Option<Self> {
        let value = property.value.as_ref().map(|value| format!("={value}")).unwrap_or_default();
        let parsed = regex_syntax::parse(&format!(r"\p{{{}{value}}}", property.name)).ok()?;
        let HirKind::Class(Class::Unicode(members)) = parsed.kind() else { return None };
        let mut set = Self::of_range(0x80, char::MAX.into());
        for range in members.iter().take_while(|range| range.start().is_ascii()) {
            set.add(&Self::of_range(range.start().into(), range.end().into()));
        }
        Some(if property.negative { set.negated() } else { set })
    }

    fn add(&mut self, other: &Self) {
        self.may.union(&other.may);
        self.must.union(&other.must);
    }

    fn negated(mut self) -> Self {
        self.may.negate();
        self.must.negate();
        Self { may: self.must, must: self.may }
    }
}

struct Translator {
    /// Whether to make the exact form, with its groups and its order of preference.
    is_exact: bool,
    last_group: Cell<u32>,
    ignores_case: bool,
    is_multiline: bool,
    dot_is_all: bool,
    is_unicode: bool,
    is_loose: Cell<bool>,
}

fn repeated(min: u32, max: Option<u32>, sub: Hir) -> Hir {
    // A lazy one has the same starts, and lets the search end sooner.
    Hir::repetition(Repetition { min, max, greedy: false, sub: Box::new(sub) })
}

fn any_of(looks: &[Look]) -> Hir {
    Hir::alternation(looks.iter().copied().map(Hir::look).collect())
}

/// Each function gives `None` for what has no useful superset, or no exact form.
impl Translator {
    fn folded(&self, mut set: Set) -> Set {
        if self.ignores_case {
            // A letter that is not ASCII, such as the Kelvin sign, can have a case that is.
            if has(&set.may, OTHER) && !has(&set.must, OTHER) {
                set.may.union(&bytes(&[(b'i', b'i'), (b'k', b'k'), (b's', b's')]));
            }
            set.may.case_fold_simple();
            set.must.case_fold_simple();
        }
        set
    }

    fn class(&self, class: &CharacterClass) -> Option<Set> {
        if class.kind != CharacterClassContentsKind::Union {
            return None;
        }
        let mut all = Set::exactly(&[]);
        for member in &class.body {
            let set = self.folded(match member {
                Member::Character(one) => Set::of_range(one.value, one.value),
                Member::CharacterClassRange(range) => {
                    Set::of_range(range.min.value, range.max.value)
                }
                Member::CharacterClassEscape(escape) => Set::of_escape(escape.kind),
                Member::UnicodePropertyEscape(property) => Set::of_property(property)?,
                Member::NestedCharacterClass(nested) => self.class(nested)?,
                Member::ClassStringDisjunction(_) => return None,
            });
            all.add(&set);
        }
        Some(if class.negative { all.negated() } else { all })
    }

    fn one_of(&self, mut set: Set) -> Hir {
        self.is_loose.update(|is_loose| is_loose || set.may != set.must);
        if self.ignores_case && !self.is_exact {
            set.may.difference(&bytes(&[(b'A', b'Z')]));
        }
        let may_be_pair = self.is_unicode && has(&set.may, OTHER);
        let unit = Hir::class(Class::Bytes(set.may));
        if !may_be_pair {
            return unit;
        }
        Hir::concat(vec![unit, repeated(0, Some(1), Hir::literal([TRAIL]))])
    }

    fn quantified(&self, quantifier: &Quantifier) -> Option<Hir> {
        let max = quantifier.max.filter(|max| *max <= HIGHEST_COUNT).map(|max| max as u32);
        let (min, groups_before) =
            (quantifier.min.min(HIGHEST_COUNT) as u32, self.last_group.get());
        let sub = self.term(&quantifier.body)?;
        if !self.is_exact {
            return Some(repeated(min, max, sub));
        }
        // JavaScript refuses a round that takes nothing, and each round clears the groups inside.
        let own_group = u32::from(matches!(quantifier.body, Term::CapturingGroup(_)));
        let clears_groups = max != Some(1) && self.last_group.get() > groups_before + own_group;
        let repetition = Repetition { min, max, greedy: quantifier.greedy, sub: Box::new(sub) };
        (repetition.sub.properties().minimum_len() > Some(0) && !clears_groups)
            .then(|| Hir::repetition(repetition))
    }

    fn group(&self, body: &Disjunction) -> Option<Hir> {
        self.last_group.update(|last| last + 1);
        let (index, sub) = (self.last_group.get(), self.choice(body)?);
        Some(match self.is_exact {
            true => Hir::capture(Capture { index, name: None, sub: Box::new(sub) }),
            false => sub,
        })
    }

    fn term(&self, term: &Term) -> Option<Hir> {
        let is_loose = match term {
            Term::LookAroundAssertion(_) | Term::IndexedReference(_) | Term::NamedReference(_) => {
                true
            }
            Term::Quantifier(quantifier) => {
                quantifier.max.unwrap_or(quantifier.min) > HIGHEST_COUNT
            }
            _ => false,
        };
        self.is_loose.update(|was_loose| was_loose || is_loose);
        Some(match term {
            Term::Character(one) => self.one_of(self.folded(Set::of_range(one.value, one.value))),
            Term::CharacterClass(class) => self.one_of(self.class(class)?),
            Term::CharacterClassEscape(escape) => self.one_of(Set::of_escape(escape.kind)),
            Term::UnicodePropertyEscape(property) => {
                self.one_of(self.folded(Set::of_property(property)?))
            }
            Term::Dot(_) if self.dot_is_all => self.one_of(Set::exactly(&[]).negated()),
            Term::Dot(_) => self.one_of(Set::exactly(&[(b'\n', b'\n'), (b'\r', b'\r')]).negated()),
            Term::BoundaryAssertion(assertion) => match (&assertion.kind, self.is_multiline) {
                (Boundary::Boundary, _) => Hir::look(Look::WordAscii),
                (Boundary::NegativeBoundary, _) => Hir::look(Look::WordAsciiNegate),
                (Boundary::Start, false) => Hir::look(Look::Start),
                (Boundary::End, false) => Hir::look(Look::End),
                (Boundary::Start, true) if self.is_exact => return None,
                // JavaScript also has an empty line between CR and LF.
                (Boundary::Start, true) => any_of(&[Look::StartCRLF, Look::EndLF]),
                (Boundary::End, true) => any_of(&[Look::EndCRLF, Look::EndLF]),
            },
            Term::Quantifier(quantifier) => self.quantified(quantifier)?,
            Term::CapturingGroup(group) => self.group(&group.body)?,
            Term::IgnoreGroup(group) if group.modifiers.is_none() => self.choice(&group.body)?,
            Term::LookAroundAssertion(_) => Hir::empty(),
            Term::IndexedReference(_) | Term::NamedReference(_) => {
                repeated(0, None, Hir::class(Class::Bytes(bytes(&[(0, u8::MAX)]))))
            }
            _ => return None,
        })
    }

    fn sequence(&self, terms: &[Term]) -> Option<Hir> {
        terms.iter().map(|term| self.term(term)).collect::<Option<_>>().map(Hir::concat)
    }

    fn choice(&self, choice: &Disjunction) -> Option<Hir> {
        let options = choice.body.iter().map(|option| self.sequence(&option.body));
        let mut options: Vec<_> = options.collect::<Option<_>>()?;
        // The library lifts out a start that all options share, which changes the one that wins. An
        // option that never matches keeps it from that.
        if self.is_exact && options.len() > 1 {
            options.push(Hir::fail());
        }
        Some(Hir::alternation(options))
    }

    /// The body of a term that is a lookaround of this kind.
    fn looked_for(&self, term: Option<&Term>, kind: LookAround) -> Option<Hir> {
        match term? {
            Term::LookAroundAssertion(look) if look.kind == kind => self.choice(&look.body),
            _ => None,
        }
    }
}

impl Superset {
    pub fn of(source: &str, flags: &str) -> Option<Self> {
        if source.matches('(').count() > MOST_GROUPS || (flags.contains('v') && flags.contains('i'))
        {
            return None;
        }
        let pattern = LiteralParser::new(source, Some(flags), Options::default()).parse().ok()?;
        let translator = |is_exact| Translator {
            is_exact,
            last_group: Cell::new(0),
            ignores_case: flags.contains('i'),
            is_multiline: flags.contains('m'),
            dot_is_all: flags.contains('s'),
            is_unicode: flags.contains(['u', 'v']),
            is_loose: Cell::new(false),
        };
        let (loose, exact) = (translator(false), translator(true));
        let mut parts = vec![loose.choice(&pattern.body)?];
        let mut lead = (0, 0);
        // A lookaround at either end can be matched as text, which rules out far more places.
        if let [only] = &pattern.body.body[..] {
            parts.extend(loose.looked_for(only.body.last(), LookAround::Lookahead));
            if let Some(behind) = loose.looked_for(only.body.first(), LookAround::Lookbehind)
                && let Some(lengths) =
                    behind.properties().minimum_len().zip(behind.properties().maximum_len())
            {
                lead = lengths;
                parts.insert(0, behind);
            }
        }
        let needs_usual_subject = loose.ignores_case || loose.is_multiline;
        let has_exact_form = !loose.is_loose.get() && !loose.is_unicode;
        Some(Self {
            hir: Hir::concat(parts),
            exact: has_exact_form.then(|| exact.choice(&pattern.body)).flatten(),
            lead,
            is_lowercase: loose.ignores_case,
            needs_usual_subject,
            is_loose: loose.is_loose.get(),
        })
    }
}
