//! The notification `notice`.

use modrail::{LogLevel, Notice, Session};
use serde_json::{Value as Json, json};

use super::Server;

fn fields_of(notice: &Notice) -> Json {
    match notice {
        Notice::Log { plugin, text, level } => {
            json!({ "kind": "log", "plugin": plugin, "text": text, "isDebug": *level == LogLevel::Debug })
        }
        Notice::HookFailed { plugin, event, failure, handling } => json!({
            "kind": "hookFailed",
            "plugin": plugin,
            "event": event,
            "place": failure.place(),
            "handling": handling,
        }),
        Notice::Ungranted { plugin, event, grant } => {
            json!({ "kind": "ungranted", "plugin": plugin, "event": event, "grant": grant })
        }
        Notice::Status { plugin, text } => {
            json!({ "kind": "status", "plugin": plugin, "text": text })
        }
        Notice::Toast { plugin, text, .. } => {
            json!({ "kind": "toast", "plugin": plugin, "text": text })
        }
        Notice::Inactive { plugin, hooks, methods } => {
            json!({ "kind": "inactive", "plugin": plugin, "hooks": hooks, "methods": methods })
        }
        Notice::Invalidated(event) => json!({ "kind": "invalidated", "event": event }),
        Notice::ModLeftOut(error) => json!({ "kind": "modLeftOut", "plugin": error.plugin }),
        Notice::Step(step) => json!({ "kind": "step", "from": step.from, "to": step.to }),
        _ => json!({ "kind": "other" }),
    }
}

impl Server {
    fn notify(&self, session: &str, mut fields: Json, message: String) {
        (fields["session"], fields["message"]) = (session.into(), message.into());
        self.host.notify("notice", fields);
    }

    pub(super) fn tell(&self, name: &str, notice: &Notice) {
        self.notify(name, fields_of(notice), notice.to_string());
    }

    /// Sends the notices that are due, so that they come before a result.
    pub(super) fn catch_up(&self, name: &str, session: &Session) {
        let notices = session.notices();
        std::iter::from_fn(|| notices.try_next()).for_each(|notice| self.tell(name, &notice));
    }

    /// Frees the name of a session that has ended by itself, and says so.
    pub(super) fn report_loss(&self, name: &str, number: u64) {
        let mut sessions = self.sessions.borrow_mut();
        let held = sessions.get(name).filter(|open| open.number == number);
        if let Some(error) = held.and_then(|open| open.mods.session().ended()) {
            if let Some(open) = sessions.remove(name) {
                open.ended.cancel();
            }
            self.notify(name, json!({ "kind": "ended" }), error.to_string());
        }
    }
}
