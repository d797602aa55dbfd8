//! The parts of `RegExp` that its methods look up at each call, as they were before any guest code.

use rquickjs::atom::PredefinedAtom::LastIndex;
use rquickjs::function::This;

use super::SourceAndFlags;
use crate::binding::{self, Ctx, Function, Js, Object, OwnedKey, PlainData, Result, address_of};

const FLAGS: [(char, &str); 8] = [
    ('g', "global"),
    ('d', "hasIndices"),
    ('i', "ignoreCase"),
    ('m', "multiline"),
    ('s', "dotAll"),
    ('u', "unicode"),
    ('v', "unicodeSets"),
    ('y', "sticky"),
];

/// A property, with its method or its getter.
struct Original {
    owner: Object,
    key: OwnedKey,
    function: Function,
    is_getter: bool,
}

impl Original {
    fn take(owner: &Object, key: OwnedKey) -> Result<Self> {
        let (function, is_getter) = key.look_up(owner)?.ok_or(rquickjs::Error::Unknown)?;
        Ok(Self { owner: owner.clone(), key, function: function.get()?, is_getter })
    }

    fn is_in_place(&self) -> Result<bool> {
        let Some((found, is_getter)) = self.key.look_up(&self.owner)? else { return Ok(false) };
        let is_same = found.is_object() && address_of(&found) == address_of(&self.function);
        Ok(is_same && is_getter == self.is_getter)
    }

    fn is_set_on(&self, regexp: &Js) -> Result<bool> {
        Ok(binding::call_on(&self.function, regexp)?.as_bool() == Some(true))
    }
}

pub struct Originals {
    prototype: Object,
    source: Function,
    exec: Original,
    /// In the order of `FLAGS`.
    flags: Vec<Original>,
    others: [Original; 4],
}

impl Originals {
    pub fn take(ctx: &Ctx) -> Result<Self> {
        let constructor: Object = ctx.globals().get("RegExp")?;
        let prototype: Object = constructor.get("prototype")?;
        let named = |name| Original::take(&prototype, OwnedKey::named(ctx, name)?);
        Ok(Self {
            source: named("source")?.function,
            exec: named("exec")?,
            flags: FLAGS.iter().map(|(_, name)| named(name)).collect::<Result<_>>()?,
            others: [
                named("flags")?,
                named("constructor")?,
                Original::take(&prototype, OwnedKey::of_symbol(ctx, "match")?)?,
                Original::take(&constructor, OwnedKey::of_symbol(ctx, "species")?)?,
            ],
            prototype,
        })
    }

    /// Whether this is an ordinary regular expression, for which every lookup finds the original.
    pub fn are_used_by(&self, value: &Js) -> Result<bool> {
        let Some(regexp) = value.as_object().filter(|_| binding::is_regexp(value)) else {
            return Ok(false);
        };
        if regexp.get_prototype().as_ref() != Some(&self.prototype)
            || PlainData::count_all_keys(regexp)? != 1
            || last_index_of(regexp)?.is_none()
        {
            return Ok(false);
        }
        for original in self.flags.iter().chain(&self.others).chain([&self.exec]) {
            if !original.is_in_place()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn is_global(&self, regexp: &Js) -> Result<bool> {
        self.flags[0].is_set_on(regexp)
    }

    pub fn exec(&self, regexp: &Js, text: &Js) -> Result<Js> {
        self.exec.function.call((This(regexp), text))
    }

    pub fn describe(&self, regexp: &Js) -> Result<SourceAndFlags> {
        let mut flags = String::new();
        for ((flag, _), getter) in FLAGS.iter().zip(&self.flags) {
            flags.extend(getter.is_set_on(regexp)?.then_some(flag));
        }
        Ok((binding::to_text(&binding::call_on(&self.source, regexp)?)?, flags))
    }
}

/// `lastIndex`, if it is an integer. Any other value could run code as it is converted.
#[inline]
pub fn last_index_of(regexp: &Object) -> Result<Option<usize>> {
    // A regular expression's own `lastIndex` can be neither deleted nor given a getter.
    let index = regexp.get::<_, Js>(LastIndex)?.as_int();
    Ok(index.map(|index| usize::try_from(index).unwrap_or(0)))
}
