//! The ends of chains that need no authority, and so are served beside the realms.

use modrail_bus::catalogue::End;
use modrail_bus::chain::Request;
use modrail_bus::failure::Failure;
use modrail_bus::state::Snapshot;
use modrail_bus::{Value, record};

use super::router::Router;
use crate::link::FromWorker;

impl Router {
    /// The answer to a request, unless it is for the control side.
    ///
    /// A dispatch reads the state as it was at its first read, which is kept in `snapshot`. A write
    /// of its own, also one that is refused as stale, has it read the state afresh.
    pub fn serve(
        &self,
        request: &Request,
        snapshot: &mut Option<Snapshot>,
    ) -> Option<Result<Value, Failure>> {
        let row = &self.shared.profile.catalogue[request.event];
        let value = match row.end {
            End::ReadState => {
                let now = || self.shared.state.borrow().now().clone();
                Ok(snapshot.get_or_insert_with(now).read(&request.input))
            }
            End::WriteState => {
                *snapshot = None;
                self.write_state(request)
            }
            End::Invalidate => {
                let event = request.input.get("event").as_str()?;
                self.send(FromWorker::Invalidated(event.chars().take(64).collect()));
                Ok(Value::Undefined)
            }
            _ => return None,
        };
        let refusal = |why| Failure::threw(format!("$.{}: {why}", row.name));
        Some(value.map(|value| record! { "value": value }).map_err(refusal))
    }

    fn write_state(&self, Request { input, origin, .. }: &Request) -> Result<Value, String> {
        let shared = &self.shared;
        let owner = input.get("plugin").as_str().unwrap_or_default();
        if origin.is_some_and(|plugin| shared.member(plugin, |member| member.name != owner)) {
            return Err(format!("only {owner} can write its own state; use your plugin's name"));
        }
        let written = shared.state.borrow_mut().write(input, shared.profile.limits.state)?;
        if *written.get("isSet") == Value::Bool(true) && shared.state.borrow().is_drawn(input) {
            self.send(FromWorker::Invalidated("ui.render".to_owned()));
        }
        Ok(written)
    }
}
