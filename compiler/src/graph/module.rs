//! One module, and the way back from its compiled code to its author's source.

use std::collections::HashMap;
use std::sync::OnceLock;

use modrail_bus::failure::Place;

use super::Uses;
use crate::cache::{Cache, Key};

/// Something wrong at a byte offset of a source.
#[derive(Debug)]
pub(crate) struct Fault {
    pub offset: usize,
    pub message: String,
}

/// What the compiler made of a source.
#[derive(Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Translation {
    /// `None` if the source runs as it is.
    pub code: Option<String>,
    /// A line and UTF-16 column of `code`, both from 0, and the source's byte offset. Sorted.
    pub mappings: Vec<((u32, u32), u32)>,
    /// Each specifier, with its byte offset.
    pub imports: Vec<(String, usize)>,
    pub uses: Uses,
    pub bytecode: Bytecode,
}

#[derive(Debug, Default)]
pub(crate) struct Bytecode(OnceLock<Vec<u8>>);

impl serde::Serialize for Bytecode {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0.get().map_or(&[], Vec::as_slice))
    }
}

impl<'de> serde::Deserialize<'de> for Bytecode {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = <&[u8]>::deserialize(deserializer)?;
        Ok(Self(if bytes.is_empty() { OnceLock::new() } else { bytes.to_vec().into() }))
    }
}

/// How a source is to be read.
#[derive(Debug, Clone, Copy)]
#[cfg_attr(not(feature = "swc"), expect(dead_code))]
pub(crate) struct Dialect {
    pub is_typescript: bool,
    pub has_jsx: bool,
    pub is_entry: bool,
}

/// One file of a [`Program`](super::Program).
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Module {
    path: String,
    source: String,
    translation: Translation,
    pub(super) imports: HashMap<String, usize>,
    cache_key: Option<Key>,
}

fn utf16_length(text: &str) -> u32 {
    text.encode_utf16().count() as u32
}

impl Module {
    pub(super) fn new(path: String, source: String) -> Self {
        Self {
            path,
            source,
            translation: Translation::default(),
            imports: HashMap::new(),
            cache_key: None,
        }
    }

    /// The file's path from the plugin's root.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The JavaScript to run.
    pub fn code(&self) -> &str {
        self.translation.code.as_ref().unwrap_or(&self.source)
    }

    /// Where a realm may keep what its engine made of the code, for the next realm and for the cache.
    pub fn bytecode(&self) -> &OnceLock<Vec<u8>> {
        &self.translation.bytecode.0
    }

    pub(super) fn forget_bytecode(&mut self) {
        self.translation.bytecode.0.take();
    }

    pub(super) fn cache_entry(&self) -> Option<(Key, &Translation)> {
        Some((self.cache_key?, &self.translation))
    }

    /// Compiles the source, adds to `uses`, and gives its imports.
    pub(super) fn translate(
        &mut self,
        is_entry: bool,
        uses: &mut Uses,
        cache: &mut Cache,
    ) -> Result<Vec<(String, usize)>, Fault> {
        if self.path.starts_with("modrail:claude-code") {
            return Ok(Vec::new());
        }
        let stem = self.path.trim_end_matches('x');
        let dialect = Dialect {
            is_typescript: stem.ends_with("ts"),
            has_jsx: stem.len() < self.path.len(),
            is_entry,
        };
        let manner = format!("{} {dialect:?}", self.path);
        (self.cache_key, self.translation) =
            cache.get_or(&manner, &self.source, || translate(&self.source, dialect))?;
        let mut own = self.translation.uses.clone();
        let erased = std::mem::take(&mut own.erased_imports).into_iter();
        own.erased_imports
            .extend(erased.map(|import| super::ErasedImport { file: self.path.clone(), ..import }));
        uses.add(own);
        Ok(self.translation.imports.clone())
    }

    pub(super) fn place_of(&self, offset: usize) -> Place {
        let before = &self.source[..self.source.floor_char_boundary(offset)];
        let line = before.rsplit('\n').next().unwrap_or_default();
        Place {
            file: self.path.clone(),
            line: before.split('\n').count() as u32,
            column: utf16_length(line) + 1,
        }
    }

    pub(super) fn place_of_import(&self, target: usize, name: &str) -> Option<Place> {
        let mut imports = self.translation.imports.iter();
        let (_, offset) =
            imports.find(|(specifier, _)| self.imports.get(specifier) == Some(&target))?;
        (name == "default" || self.source.contains(name)).then(|| self.place_of(*offset))
    }

    pub(super) fn locate(&self, line: u32, column: u32) -> Option<Place> {
        let text = self.code().split('\n').nth(line.checked_sub(1)? as usize)?;
        let column =
            utf16_length(&text[..text.floor_char_boundary(column.saturating_sub(1) as usize)]);
        if self.translation.code.is_none() {
            return Some(Place { file: self.path.clone(), line, column: column + 1 });
        }
        let mappings = &self.translation.mappings;
        let after = mappings.partition_point(|(generated, _)| *generated <= (line - 1, column));
        Some(self.place_of(mappings.get(after.saturating_sub(1))?.1 as usize))
    }
}

#[cfg(feature = "swc")]
use crate::swc::translate;

/// Without swc nothing finds a module's imports, so the realm refuses them when it links.
#[cfg(not(feature = "swc"))]
fn translate(_source: &str, dialect: Dialect) -> Result<Translation, Fault> {
    if dialect.is_typescript || dialect.has_jsx {
        let message = "this host was built without the `swc` feature; bundle the Mod into one JavaScript file";
        return Err(Fault { offset: 0, message: message.to_owned() });
    }
    // Nothing has looked, so it may have one.
    Ok(Translation { uses: Uses { has_regexp: true, ..Uses::default() }, ..Translation::default() })
}
