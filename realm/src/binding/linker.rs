//! Gives QuickJS the modules of one compiled program, and nothing else.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::rc::Rc;

use modrail_compiler::{Module, Program};
use rquickjs::{Exception, qjs};

use super::{Ctx, Js, Result, check_code, own, raw};

pub struct Linker {
    pub program: Rc<Program>,
    /// Whether more realms, or a later start, will run this program, so that its bytecode is worth
    /// keeping.
    keeps_bytecode: bool,
    /// The Mod's folder, if `import.meta` is to say where a module is.
    root: Option<PathBuf>,
    /// Closed while guest code runs, so that an `import()` hidden in `eval` finds nothing.
    is_open: Cell<bool>,
}

/// A module whose body has begun to run.
pub struct Evaluation {
    /// Settles when the body has run.
    pub promise: Js,
    module: Js,
}

impl Evaluation {
    pub fn export(&self, name: &str) -> Result<Js> {
        let ctx = self.module.ctx();
        // SAFETY: the value is a module, whose definition the context keeps alive.
        let namespace = unsafe {
            own(
                ctx,
                qjs::JS_GetModuleNamespace(
                    raw(ctx),
                    qjs::JS_VALUE_GET_PTR(self.module.as_raw()).cast(),
                ),
            )
        }?;
        namespace.get::<super::Object>()?.get(name)
    }
}

/// Parses a module and links its imports.
fn declare(ctx: &Ctx, name: &str, code: &str) -> Result<Js> {
    let name = CString::new(name)?;
    let terminated = [code.as_bytes(), b"\0"].concat();
    let flags = (qjs::JS_EVAL_TYPE_MODULE | qjs::JS_EVAL_FLAG_COMPILE_ONLY).cast_signed();
    // SAFETY: both strings end in a zero, as QuickJS requires, and the module is ours to own.
    unsafe {
        own(
            ctx,
            qjs::JS_Eval(
                raw(ctx),
                terminated.as_ptr().cast(),
                code.len() as qjs::size_t,
                name.as_ptr(),
                flags,
            ),
        )
    }
}

fn evaluate(module: Js) -> Result<Evaluation> {
    let ctx = module.ctx();
    // SAFETY: the call takes over the extra reference, and the promise is ours to own.
    let promise = unsafe {
        own(ctx, qjs::JS_EvalFunction(raw(ctx), qjs::JS_DupValue(raw(ctx), module.as_raw())))
    }?;
    Ok(Evaluation { promise, module })
}

impl Linker {
    pub fn new(program: Rc<Program>, keeps_bytecode: bool) -> Self {
        Self { program, keeps_bytecode, root: None, is_open: Cell::new(false) }
    }

    pub fn located_at(self, root: Option<&Path>) -> Self {
        Self { root: root.map(Path::to_owned), ..self }
    }

    fn fill_import_meta(&self, declared: &Js, module: &Module) -> Result<()> {
        let Some(root) = self.root.as_ref().filter(|_| module.code().contains("import.meta"))
        else {
            return Ok(());
        };
        let ctx = declared.ctx();
        // SAFETY: the value is a module, and the object is ours to own.
        let meta: super::Object = unsafe {
            let definition = qjs::JS_VALUE_GET_PTR(declared.as_raw()).cast();
            own(ctx, qjs::JS_GetImportMeta(raw(ctx), definition))
        }?
        .get()?;
        let file = root.join(module.path());
        let folder = file.parent().unwrap_or(root);
        meta.set("url", url::Url::from_file_path(&file).map(String::from).unwrap_or_default())?;
        let places = [("dir", folder), ("dirname", folder), ("path", &file), ("filename", &file)];
        places.into_iter().try_for_each(|(key, path)| meta.set(key, &*path.to_string_lossy()))
    }

    /// # Safety
    ///
    /// This linker must outlive `runtime`.
    pub(super) unsafe fn attach(self: &Rc<Self>, runtime: *mut qjs::JSRuntime) {
        // SAFETY: by this function's contract.
        unsafe {
            qjs::JS_SetModuleLoaderFunc(
                runtime,
                Some(resolve),
                Some(load),
                Rc::as_ptr(self).cast_mut().cast(),
            )
        }
    }

    /// Parses the module at `path` and all that it imports, which an earlier entry may have done
    /// already.
    pub fn link(&self, ctx: &Ctx, path: &str) -> Result<Js> {
        let importer = format!(
            "import * as entry from {}; export {{ entry }};",
            serde_json::Value::from(path)
        );
        self.is_open.set(true);
        let module = declare(ctx, ENTRY_IMPORTER, &importer);
        self.is_open.set(false);
        module
    }

    pub fn evaluate(&self, ctx: &Ctx, path: &str) -> Result<Evaluation> {
        evaluate(self.link(ctx, path)?)
    }

    /// Runs one of the engine's own modules, from the bytecode that the build script made.
    pub fn evaluate_own(ctx: &Ctx, bytecode: &'static [u8]) -> Result<Evaluation> {
        let module = read(ctx, bytecode)?;
        // SAFETY: the value is a module of this context.
        check_code(unsafe { qjs::JS_ResolveModule(raw(ctx), module.as_raw()) })?;
        evaluate(module)
    }

    fn declare(&self, ctx: &Ctx, module: &Module) -> Result<Js> {
        if let Some(bytecode) = module.bytecode().get() {
            return read(ctx, bytecode);
        }
        let declared = declare(ctx, module.path(), module.code())?;
        if self.keeps_bytecode {
            let _ = module.bytecode().set(write(&declared)?);
        }
        Ok(declared)
    }
}

/// A module that is not yet linked.
fn read(ctx: &Ctx, bytecode: &[u8]) -> Result<Js> {
    let (length, flags) = (bytecode.len() as qjs::size_t, qjs::JS_READ_OBJ_BYTECODE.cast_signed());
    // SAFETY: this same QuickJS wrote the bytes. Those from the cache have passed its checksum.
    unsafe { own(ctx, qjs::JS_ReadObject(raw(ctx), bytecode.as_ptr(), length, flags)) }
}

fn write(module: &Js) -> Result<Vec<u8>> {
    let (ctx, flags, mut length) = (raw(module.ctx()), qjs::JS_WRITE_OBJ_BYTECODE.cast_signed(), 0);
    // SAFETY: QuickJS gives `length` bytes at the pointer, and they are copied before they are freed.
    unsafe {
        let bytes = qjs::JS_WriteObject(ctx, &raw mut length, module.as_raw(), flags);
        if bytes.is_null() {
            return Err(rquickjs::Error::Exception);
        }
        let bytecode = std::slice::from_raw_parts(bytes, length as usize).to_vec();
        qjs::js_free(ctx, bytes.cast());
        Ok(bytecode)
    }
}

/// No file can have this name, since it has no module suffix.
const ENTRY_IMPORTER: &str = "modrail:entry";

/// The arguments that both of QuickJS's callbacks get.
///
/// # Safety
///
/// They must be the ones that QuickJS passed.
unsafe fn arguments<'a>(
    ctx: *mut qjs::JSContext,
    name: *const c_char,
    linker: *mut c_void,
) -> (Ctx, &'a str, &'a Linker) {
    // SAFETY: QuickJS passes a live context, a terminated string, and the pointer given to `attach`.
    unsafe {
        let name = CStr::from_ptr(name).to_str().unwrap_or_default();
        (Ctx::from_raw(std::ptr::NonNull::new_unchecked(ctx)), name, &*linker.cast())
    }
}

unsafe extern "C" fn resolve(
    ctx: *mut qjs::JSContext,
    importer: *const c_char,
    specifier: *const c_char,
    linker: *mut c_void,
) -> *mut c_char {
    // SAFETY: these are QuickJS's arguments.
    let ((ctx, importer, linker), specifier) =
        unsafe { (arguments(ctx, importer, linker), CStr::from_ptr(specifier).to_string_lossy()) };
    let module = match importer {
        _ if !linker.is_open.get() => None,
        ENTRY_IMPORTER => linker.program.module(&specifier),
        _ => linker.program.imported(importer, &specifier),
    };
    let Some(path) = module.map(Module::path) else {
        Exception::throw_reference(
            &ctx,
            &format!("{specifier:?} cannot be imported; bundle it into the Mod"),
        );
        return null_mut();
    };
    // SAFETY: it copies `len` bytes into a string that QuickJS will free.
    unsafe { qjs::js_strndup(raw(&ctx), path.as_ptr().cast(), path.len() as qjs::size_t) }
}

unsafe extern "C" fn load(
    ctx: *mut qjs::JSContext,
    path: *const c_char,
    linker: *mut c_void,
) -> *mut qjs::JSModuleDef {
    // SAFETY: these are QuickJS's arguments.
    let (ctx, path, linker) = unsafe { arguments(ctx, path, linker) };
    // `resolve` gives only the paths of the program's modules.
    let Some(module) = linker.program.module(path) else { return null_mut() };
    let declared = linker
        .declare(&ctx, module)
        .and_then(|declared| linker.fill_import_meta(&declared, module).map(|()| declared));
    // SAFETY: the value is a module, whose definition the context keeps alive after it is dropped.
    declared.map_or(null_mut(), |module| unsafe { qjs::JS_VALUE_GET_PTR(module.as_raw()) }.cast())
}
