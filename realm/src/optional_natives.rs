//! The native functions that a realm has only if a rule of the profile needs them.
//! Their types are in `guest/engine.d.ts`.

use std::rc::Rc;
use std::time::Duration;

use modrail_bus::catalogue::{CatalogueLookup, EventId};
use modrail_bus::chain::{Act, Ticket};
use modrail_bus::hooks::Tier;
use modrail_bus::{Value, tree};
use rquickjs::{Exception, IntoJs, TypedArray};

use super::binding::{self, Bytes, Charge, Js, Result};
use super::natives::{Arguments, Native};
use super::promises::Awaited;
use super::run::Next;
use super::{RealmState, web};
use crate::runner::TestOrder;

fn ticket(state: &RealmState, serial: &Js) -> Result<Ticket> {
    Ok(Ticket {
        plugin: state.plugin,
        serial: serial.get::<Option<f64>>()?.unwrap_or_default() as u64,
    })
}

fn out_of_range(state: &RealmState) -> impl Fn(String) -> rquickjs::Error {
    |why| Exception::throw_range(&state.ctx, &why)
}

/// A function that holds one of icu4x's formatters, which lies outside the heap but counts against it.
fn charged_native(
    state: &Rc<RealmState>,
    body: impl Fn(&Rc<RealmState>, &Arguments) -> Result<Js> + 'static,
) -> Result<Js> {
    const FORMATTER_SIZE: usize = 2 << 10;
    let charge = Charge::new(&state.watch, FORMATTER_SIZE);
    let function = state.native(move |state, args| {
        let _kept = &charge;
        body(state, args)
    });
    function.map(Into::into)
}

pub const NATIVES: &[(&str, Native)] = &[
    ("nextTo", |state, args| match Tier::named(&binding::to_text(&args[2])?) {
        Some(floor) => state.call_next(&Next::target(&args[0])?, &args[1], floor.max(Tier::User)),
        None => state.rejection("next.to", "the tiers are prepend, user, append, builtin and core"),
    }),
    ("addChainEnd", |state, args| {
        state
            .add_chain_end(
                &binding::to_text(&args[0])?,
                args[1].get()?,
                args[2].as_bool() == Some(true),
            )?
            .into_js(&state.ctx)
    }),
    ("streams", |state, args| {
        let row = state.shared.profile.catalogue.get(EventId(args[0].get()?));
        row.is_some_and(|row| row.chunk.is_some()).into_js(&state.ctx)
    }),
    ("serialOf", |state, args| {
        state.serial_of(&args[0]).map(|serial| serial as f64).into_js(&state.ctx)
    }),
    ("pull", |state, args| {
        state.pull(ticket(state, &args[0])?, args[1].get()?).into_js(&state.ctx)
    }),
    ("withdraw", |state, args| {
        state.withdraw(
            ticket(state, &args[0])?,
            Some(args[1].clone()).filter(|reason| !reason.is_undefined()),
        );
        Ok(state.undefined())
    }),
    ("offer", |state, args| {
        let (call, has_chunk) = (Next::target(&args[0])?.call, args[1].get::<bool>()?);
        state.promise_for(call, Awaited::Turn, state.outward(&args[2]), |ticket, chunk| {
            Some(Act::Offer { call, ticket, chunk: has_chunk.then_some(chunk) })
        })
    }),
    ("sleep", |state, args| {
        let delay =
            Duration::try_from_secs_f64(args[0].get::<f64>()?.clamp(1.0, 2_f64.powi(31)) / 1e3);
        let (call, time) = (state.standing(), state.shared.clock.now() + delay.unwrap_or_default());
        state.promise_for(call, Awaited::Turn, Ok(Value::Undefined), |ticket, _| {
            Some(Act::Sleep(call, ticket, time))
        })
    }),
    ("print", |state, args| {
        let text: String =
            binding::to_text(&args[0])?.chars().take(state.limits().log_length).collect();
        if state.promises.borrow_mut().admit_notification(text.len(), state.limits()) {
            state.shared.runner.print(state.plugin, text);
        }
        Ok(state.undefined())
    }),
    ("noteUnhandled", |state, args| {
        if state.shared.runner.rejections().is_none() {
            state.note_rejection(&state.undefined(), &args[0]);
        }
        Ok(state.undefined())
    }),
    ("elements", |state, args| {
        let surface = binding::to_text(&args[0])?;
        state.converter.inward(&Value::record(
            tree::elements(&surface).map(|(name, is_on)| (name, is_on.into())),
        ))
    }),
    ("heapShare", |state, _| state.watch.heap_share().into_js(&state.ctx)),
    ("checkTree", |state, args| {
        tree::check(&state.outward(&args[0])?, &binding::to_text(&args[1])?)
            .err()
            .into_js(&state.ctx)
    }),
    ("encode", |state, args| {
        TypedArray::<u8>::new_copy(state.ctx.clone(), binding::utf8_of(&args[0])?)?
            .into_js(&state.ctx)
    }),
    ("decode", |state, args| {
        let is_valid = |bytes: &[u8]| encoding_rs::Encoding::utf8_valid_up_to(bytes) == bytes.len();
        if args[1].get()? && !binding::with_bytes_of(&args[0], is_valid)? {
            return Err(Exception::throw_type(&state.ctx, "the data is not valid UTF-8"));
        }
        binding::with_bytes_of(&args[0], |bytes| binding::string_of_utf8(&state.ctx, bytes))?
    }),
    ("clonePlain", |state, args| state.fast.clone_plain(&args[0])?.into_js(&state.ctx)),
    ("collator", |state, args| {
        let compare = web::collator(&state.outward(&args[0])?).map_err(out_of_range(state))?;
        charged_native(state, move |state, args| {
            let (one, other) = (binding::flattened(&args[0])?, binding::flattened(&args[1])?);
            let (one, other) = (Bytes::of(&one)?, Bytes::of(&other)?);
            (compare(&one, &other) as i32).into_js(&state.ctx)
        })
    }),
    ("formatter", |state, args| {
        let format = web::formatter(&binding::to_text(&args[0])?, &state.outward(&args[1])?);
        let format = format.map_err(out_of_range(state))?;
        charged_native(state, move |state, args| {
            state.converter.loose(&format(&state.outward(&args[0])?).map_err(out_of_range(state))?)
        })
    }),
    ("digest", |state, args| {
        let algorithm = binding::to_text(&args[0])?;
        binding::with_bytes_of(&args[1], |bytes| web::digest(&algorithm, bytes))?
            .map(|bytes| TypedArray::<u8>::new_copy(state.ctx.clone(), bytes))
            .transpose()?
            .into_js(&state.ctx)
    }),
    ("random", |state, args| {
        let mut bytes = vec![0; args[0].get::<usize>()?.min(1 << 16)];
        getrandom::fill(&mut bytes).map_err(|why| state.refuse(why))?;
        TypedArray::<u8>::new_copy(state.ctx.clone(), bytes)?.into_js(&state.ctx)
    }),
    ("compute", |state, args| {
        let result = web::compute(&binding::to_text(&args[0])?, &state.outward(&args[1])?);
        state.converter.loose(&result.map_err(out_of_range(state))?)
    }),
    ("order", |state, args| {
        if !state.plays_host {
            return Err(state.refuse("only a test file can use claude-code/testing"));
        }
        let verb = binding::to_text(&args[0])?.to_string();
        state.promise_for(
            state.standing(),
            Awaited::Turn,
            state.outward(&args[1]),
            |ticket, argument| {
                state.shared.runner.take_order(TestOrder { ticket, verb, argument });
                None
            },
        )
    }),
];
