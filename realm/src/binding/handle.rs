//! Objects that stand for something in Rust. `next` and `$` are one allocation each this way, with
//! all their members on a shared prototype.

use std::rc::Rc;

use rquickjs::class::{Class, ClassKind, JsCell, JsClass, Readable, Trace, Tracer};
use rquickjs::function::{Constructor, Params};
use rquickjs::{Exception, JsLifetime};

use super::{Ctx, Js, Object, Result};

/// What a handle stands for. It must hold no JavaScript value, since the collector cannot see in.
pub trait Handled: 'static {
    /// Runs when a callable handle is called.
    fn call(self: &Rc<Self>, ctx: &Ctx, argument: Js) -> Result<Js>;
}

pub struct Handle<T, const IS_CALLABLE: bool>(Rc<T>);

impl<T: Handled, const IS_CALLABLE: bool> Handle<T, IS_CALLABLE> {
    pub fn make(target: &Rc<T>, prototype: &Object) -> Result<Js> {
        Class::instance_proto(Self(Rc::clone(target)), prototype.clone()).map(Class::into_value)
    }

    pub fn target(handle: &Js) -> Result<Rc<T>> {
        let class = handle.as_object().and_then(Class::<Self>::from_object);
        let target = class.map(|class| Rc::clone(&class.borrow().0));
        target.ok_or_else(|| {
            Exception::throw_type(handle.ctx(), "this is not the `$` or `next` of a hook")
        })
    }
}

impl<T, const IS_CALLABLE: bool> Trace<'static> for Handle<T, IS_CALLABLE> {
    fn trace<'a>(&self, _: Tracer<'a, 'static>) {}
}

// SAFETY: the type has no JavaScript lifetime to change.
unsafe impl<T: 'static, const IS_CALLABLE: bool> JsLifetime<'static> for Handle<T, IS_CALLABLE> {
    type Changed<'to> = Self;
}

impl<T: Handled, const IS_CALLABLE: bool> JsClass<'static> for Handle<T, IS_CALLABLE> {
    const NAME: &'static str = "Handle";
    const KIND: ClassKind = if IS_CALLABLE { ClassKind::Callable } else { ClassKind::Plain };

    type Mutable = Readable;

    fn constructor(_: &Ctx) -> Result<Option<Constructor<'static>>> {
        Ok(None)
    }

    fn call<'a>(this: &JsCell<'static, Self>, params: Params<'a, 'static>) -> Result<Js> {
        let argument = params.arg(0).unwrap_or_else(|| Js::new_undefined(params.ctx().clone()));
        this.borrow().0.call(params.ctx(), argument)
    }
}
