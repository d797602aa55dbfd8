//! Stops swc's parser, which has no limit of its own, before it overflows the stack or backtracks
//! for ever. It watches the tokens that the parser asks for.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::rc::Rc;

use swc_core::atoms::Atom;
use swc_core::common::{BytePos, Span};
use swc_core::ecma::ast::EsVersion;
use swc_core::ecma::parser::error::Error;
use swc_core::ecma::parser::input::Tokens;
use swc_core::ecma::parser::unstable::{TokenAndSpan, TokenFlags, TokenValue};
use swc_core::ecma::parser::{Context, SyntaxFlags};

/// Unoptimised frames are several times larger.
const STACK_ALLOWANCE: usize = if cfg!(debug_assertions) { 16 << 20 } else { 2 << 20 };

/// The payload with which the guard unwinds out of the parser.
pub(super) struct Tripped(pub Span);

#[derive(Clone)]
pub(super) struct Guarded<I> {
    inner: I,
    stack_base: usize,
    /// SessionShared with clones, which the parser makes in order to backtrack.
    tokens_left: Rc<Cell<usize>>,
}

fn stack_position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

impl<I> Guarded<I> {
    pub fn new(inner: I, source_length: usize) -> Self {
        Self {
            inner,
            stack_base: stack_position(),
            tokens_left: Rc::new(Cell::new(4 * source_length + 10_000)),
        }
    }

    fn admit(&self, token: TokenAndSpan) -> TokenAndSpan {
        match self.tokens_left.get().checked_sub(1) {
            Some(left) if self.stack_base.abs_diff(stack_position()) <= STACK_ALLOWANCE => {
                self.tokens_left.set(left)
            }
            // Unlike `panic!`, this runs no panic hook and so prints nothing.
            _ => resume_unwind(Box::new(Tripped(token.span))),
        }
        token
    }
}

macro_rules! delegate {
    (&self $($name:ident($($arg:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($arg: $type),*) -> $result { self.inner.$name($($arg),*) }
    )*};
    (&mut self $($name:ident($($arg:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, $($arg: $type),*) -> $result { self.inner.$name($($arg),*) }
    )*};
    (guarded $($name:ident($($arg:ident: $type:ty),*);)*) => {$(
        fn $name(&mut self, $($arg: $type),*) -> TokenAndSpan {
            let token = self.inner.$name($($arg),*);
            self.admit(token)
        }
    )*};
}

impl<I: Tokens> Tokens for Guarded<I> {
    type Checkpoint = I::Checkpoint;

    delegate! { &self
        ctx() -> Context;
        syntax() -> SyntaxFlags;
        target() -> EsVersion;
        checkpoint_save() -> Self::Checkpoint;
        read_string(span: Span) -> &str;
        read_atom(span: Span) -> Atom;
        start_pos() -> BytePos;
        end_pos() -> BytePos;
        has_errors() -> bool;
        diagnostic_checkpoint_save() -> (usize, usize);
        token_flags() -> TokenFlags;
        clone_token_value() -> Option<TokenValue>;
        get_token_value() -> Option<&TokenValue>;
    }

    delegate! { &mut self
        set_ctx(ctx: Context) -> ();
        ctx_mut() -> &mut Context;
        checkpoint_load(checkpoint: Self::Checkpoint) -> ();
        try_load_lookahead(checkpoint: Self::Checkpoint) -> bool;
        set_expr_allowed(allow: bool) -> ();
        set_next_regexp(start: Option<BytePos>) -> ();
        add_error(error: Error) -> ();
        add_module_mode_error(error: Error) -> ();
        take_errors() -> Vec<Error>;
        diagnostic_checkpoint_load(checkpoint: (usize, usize)) -> ();
        take_script_module_errors() -> Vec<Error>;
        set_defer_comments(defer: bool) -> ();
        swap_defer_comments(defer: bool) -> Option<bool>;
        finalize_comments() -> ();
        update_token_flags(update: impl FnOnce(&mut TokenFlags)) -> ();
        take_token_value() -> Option<TokenValue>;
        set_token_value(value: Option<TokenValue>) -> ();
    }

    delegate! { guarded
        first_token();
        next_token();
        scan_jsx_token();
        scan_jsx_open_el_terminal_token();
        rescan_jsx_open_el_terminal_token(reset: BytePos);
        rescan_jsx_token(reset: BytePos);
        rescan_type_gt(span: Span);
        scan_jsx_identifier(start: BytePos);
        scan_jsx_attribute_value();
        rescan_template_token(start: BytePos, start_with_back_tick: bool);
    }
}
