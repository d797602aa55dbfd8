//! The module graph of one Mod: every file that its entries reach, compiled.

mod module;
mod resolve;

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::Path;

use modrail_bus::failure::Place;
use modrail_bus::profile::{Profile, Size};
use serde::{Deserialize, Serialize};

pub use self::module::Module;
pub(crate) use self::module::Translation;
#[cfg(feature = "swc")]
pub(crate) use self::module::{Dialect, Fault};
pub(crate) use self::resolve::{can_resolve, is_module_name};
use crate::cache::{Cache, Draft};
use crate::error::{LoadError, LoadStage};
use crate::manifest::Entry;
use crate::reader::Reader;

/// Where a Mod's code is.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sources {
    pub(crate) plugin: String,
    /// Not a `PathBuf`, which can be serialised only if it is UTF-8.
    pub(crate) root: OsString,
    pub(crate) entries: Vec<Entry>,
}

/// An import that is gone once the types are, so that no run looks for its file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ErasedImport {
    /// The file that has it.
    pub file: String,
    /// What it imports.
    pub path: String,
    /// Whether it is an `import type`.
    pub is_of_types: bool,
}

/// What a Mod's source shows that it does. It is a guide, and no limit rests on it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Uses {
    /// The methods of `$`, such as `fs.read`.
    pub calls: BTreeSet<String>,
    /// The variables that it reads.
    pub env_reads: BTreeSet<String>,
    /// The variables that it sets.
    pub env_writes: BTreeSet<String>,
    /// The imports of which it uses at most types.
    pub erased_imports: BTreeSet<ErasedImport>,
    /// The programs that its calls of `$.process` name.
    pub programs: BTreeSet<String>,
    /// The host of each URL among its strings.
    pub hosts: BTreeSet<String>,
    /// The tools that its calls of `$.tool.call` name.
    pub tools: BTreeSet<String>,
    /// Whether it has the name of one of Qwen Code's tools as a string.
    pub names_host_tool: bool,
    /// Whether it has the name of one of Claude Code's.
    pub names_claude_tool: bool,
    /// Whether it draws a `Client`.
    pub names_client: bool,
    /// Whether it has a regular expression.
    pub has_regexp: bool,
    /// Whether it reads `RegExp.$1` or the like.
    pub reads_last_match: bool,
    /// Whether a hook calls `to` on its `next`.
    pub calls_next_to: bool,
    /// Whether it reads a property named `trace`.
    pub reads_trace: bool,
}

impl Uses {
    fn add(&mut self, other: Self) {
        self.calls.extend(other.calls);
        self.erased_imports.extend(other.erased_imports);
        self.programs.extend(other.programs);
        self.hosts.extend(other.hosts);
        self.tools.extend(other.tools);
        self.names_host_tool |= other.names_host_tool;
        self.names_claude_tool |= other.names_claude_tool;
        self.env_reads.extend(other.env_reads);
        self.env_writes.extend(other.env_writes);
        self.names_client |= other.names_client;
        self.has_regexp |= other.has_regexp;
        self.reads_last_match |= other.reads_last_match;
        self.calls_next_to |= other.calls_next_to;
        self.reads_trace |= other.reads_trace;
    }
}

/// A Mod's code, as JavaScript modules.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Program {
    modules: Vec<Module>,
    by_path: HashMap<String, usize>,
    entries: Vec<usize>,
    /// What its modules do.
    pub uses: Uses,
    has_jsx: bool,
    source_bytes: usize,
    #[serde(skip)]
    pub(crate) draft: Option<Draft>,
}

impl Program {
    /// A program of one JavaScript module that imports nothing.
    pub fn of_source(plugin: &str, source: String) -> Result<Self, LoadError> {
        let mut program = Self { entries: vec![0], ..Self::default() };
        let at = program.add(format!("{plugin}.js"), source);
        let translated =
            program.modules[at].translate(true, &mut program.uses, &mut Cache::default());
        translated.map_err(|fault| LoadError::new(plugin, LoadStage::Compile, fault.message))?;
        Ok(program)
    }

    fn add(&mut self, path: String, source: String) -> usize {
        *self.by_path.entry(path.clone()).or_insert_with(|| {
            self.source_bytes += source.len();
            self.modules.push(Module::new(path, source));
            self.modules.len() - 1
        })
    }

    pub(crate) fn compile(
        sources: &Sources,
        profile: &Profile,
        cache: Option<&Path>,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Self, LoadError> {
        let fail = |why: String| LoadError::new(&sources.plugin, LoadStage::Compile, why);
        let limits = profile.limits.source;
        let reader = Reader::open(Path::new(&sources.root), limits.file)
            .map_err(|error| fail(format!("its folder cannot be opened: {error}")))?;
        let mut cache = Cache::open(cache, Path::new(&sources.root));
        let mut program = Self { has_jsx: profile.rules.has_jsx, ..Self::default() };
        for Entry { named_by, specifier } in &sources.entries {
            let found = program.find(&reader, named_by, specifier);
            let at =
                found.map_err(|why| fail(format!("{named_by} names {specifier:?}, but {why}")))?;
            if !program.entries.contains(&at) {
                program.entries.push(at);
            }
        }
        let (mut at, mut compiled) = (0, 0);
        while at < program.modules.len() {
            if is_cancelled() {
                return Err(fail("compiling was cancelled".to_owned()));
            }
            let is_entry = program.entries.contains(&at);
            let module = &mut program.modules[at];
            let imports = module
                .translate(is_entry, &mut program.uses, &mut cache)
                .map_err(|fault| fail(fault.message).at(Some(module.place_of(fault.offset))))?;
            compiled += module.code().len();
            let importer = module.path().to_owned();
            for (specifier, offset) in imports {
                let found = match resolve::built_in(&specifier)
                    .filter(|_| profile.rules.has_runtime_modules)
                {
                    Some((path, source)) => Ok(program.add(path, source)),
                    None => resolve::check_relative(&specifier)
                        .and_then(|()| program.find(&reader, &importer, &specifier)),
                };
                let place = || Some(program.modules[at].place_of(offset));
                let target = found.map_err(|why| {
                    fail(format!("it imports {specifier:?}, but {why}")).at(place())
                })?;
                program.modules[at].imports.insert(specifier, target);
                program.check_size(profile).map_err(fail)?;
            }
            if compiled > limits.total {
                return Err(fail(format!(
                    "its compiled code is larger than {}",
                    Size(limits.total)
                )));
            }
            at += 1;
        }
        program.check_size(profile).map_err(fail)?;
        program.draft = cache.draft(compiled);
        Ok(program)
    }

    /// Resolves a path from the file `from`, and reads the module if it is new.
    fn find(&mut self, reader: &Reader, from: &str, specifier: &str) -> Result<usize, String> {
        let target = resolve::target(from, specifier)?;
        for path in resolve::candidates(&target, specifier, self.has_jsx) {
            if let Some(at) = self.by_path.get(&path) {
                return Ok(*at);
            }
            if let Some(source) = reader.read(&path)? {
                return Ok(self.add(path, source));
            }
        }
        Err(resolve::explain_miss(reader, &target))
    }

    fn check_size(&self, profile: &Profile) -> Result<(), String> {
        let limits = profile.limits.source;
        if self.modules.len() > limits.files {
            return Err(format!(
                "it imports more than {} files; bundle some of them",
                limits.files
            ));
        }
        if self.source_bytes > limits.total {
            return Err(format!("its sources together are larger than {}", Size(limits.total)));
        }
        Ok(())
    }

    /// Whether the cache is waiting for [`Self::save`].
    pub fn is_unsaved(&self) -> bool {
        self.draft.is_some()
    }

    /// Writes the program to the cache, with the bytecode that its modules have, and closes the file.
    pub fn save(&mut self) {
        let Some(mut draft) = self.draft.take() else { return };
        let mut write = |modules: &[Module]| {
            draft.write(&modules.iter().filter_map(Module::cache_entry).collect::<Vec<_>>())
        };
        if !write(&self.modules) {
            self.modules.iter_mut().for_each(Module::forget_bytecode);
            write(&self.modules);
        }
    }

    /// The modules that export `register`, in order.
    pub fn entries(&self) -> impl Iterator<Item = &Module> {
        self.entries.iter().map(|at| &self.modules[*at])
    }

    /// The module at a path from the plugin's root.
    pub fn module(&self, path: &str) -> Option<&Module> {
        self.by_path.get(path).map(|at| &self.modules[*at])
    }

    /// The module that `importer` means by `specifier`.
    pub fn imported(&self, importer: &str, specifier: &str) -> Option<&Module> {
        self.module(importer)?.imports.get(specifier).map(|at| &self.modules[*at])
    }

    /// Where the module at `path` is imported by one that mentions `name`.
    pub fn place_of_import(&self, path: &str, name: &str) -> Option<Place> {
        let target = *self.by_path.get(path)?;
        self.modules.iter().find_map(|module| module.place_of_import(target, name))
    }

    /// The author's position for one in the compiled code, whose column counts bytes from 1.
    pub fn locate(&self, path: &str, line: u32, column: u32) -> Option<Place> {
        self.module(path)?.locate(line, column)
    }
}
