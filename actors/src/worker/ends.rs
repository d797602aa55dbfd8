//! The ends of chains that need no authority, and so are served beside the realms.

use modrail_bus::catalogue::End;
use modrail_bus::chain::Request;
use modrail_bus::failure::Failure;
use modrail_bus::{Value, record};

use super::router::Router;
use crate::link::FromWorker;

impl Router {
    /// The answer to a request, unless it is for the control side.
    pub fn serve(&self, request: &Request) -> Option<Result<Value, Failure>> {
        let (row, input) = (&self.shared.profile.catalogue[request.event], &request.input);
        let value = match row.end {
            End::ReadState => Ok(self.shared.state.borrow().read(input)),
            End::WriteState => self.write_state(request),
            End::Invalidate => {
                self.send(FromWorker::Invalidated(
                    input.get("event").as_str()?.chars().take(64).collect(),
                ));
                Ok(Value::Undefined)
            }
            _ => return None,
        };
        let refusal = |why| Failure::threw(format!("$.{}: {why}", row.name));
        Some(value.map(|value| record! { "value": value }).map_err(refusal))
    }

    fn write_state(&self, Request { input, origin, .. }: &Request) -> Result<Value, String> {
        let owner = input.get("plugin").as_str().unwrap_or_default();
        if origin.is_some_and(|plugin| self.shared.member(plugin, |member| member.name != owner)) {
            return Err(format!("only {owner} can write its own state; use your plugin's name"));
        }
        let written =
            self.shared.state.borrow_mut().write(input, self.shared.profile.limits.state)?;
        if *written.get("isSet") == Value::Bool(true) && self.shared.state.borrow().is_drawn(input)
        {
            self.send(FromWorker::Invalidated("ui.render".to_owned()));
        }
        Ok(written)
    }
}
