//! Telling the client that a Mod has changed its tools or commands.

use std::cell::{Cell, RefCell};

use serde_json::{Value as Json, json};

use super::lists::List;
use crate::rpc::Peer;

const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

struct Subscription {
    id: Json,
    lists: Vec<List>,
    is_acknowledged: bool,
}

#[derive(Default)]
pub struct Changes {
    /// The lists for which the client has been told `listChanged`.
    promised: RefCell<Vec<List>>,
    /// After `initialize` a client hears of changes without subscribing.
    is_initialized: Cell<bool>,
    subscriptions: RefCell<Vec<Subscription>>,
}

fn filter_key(list: List) -> String {
    format!("{}ListChanged", list.key())
}

impl Changes {
    pub fn note_capabilities(&self, offered: &Json, is_initialize: bool) {
        let promised =
            List::ALL.into_iter().filter(|list| offered[list.key()]["listChanged"] == true);
        self.promised.replace(promised.collect());
        self.is_initialized.update(|was| was || is_initialize);
    }

    pub fn is_promised(&self, list: List) -> bool {
        self.promised.borrow().contains(&list)
    }

    pub fn note_request(&self, request: &Json) {
        if request["method"] == "subscriptions/listen" {
            let is_wanted =
                |list: &List| request["params"]["notifications"][filter_key(*list)] == true;
            self.subscriptions.borrow_mut().push(Subscription {
                id: request["id"].clone(),
                lists: List::ALL.into_iter().filter(is_wanted).collect(),
                is_acknowledged: false,
            });
        }
    }

    /// Adds the Mods' lists to those that the server has agreed to report on.
    pub fn note_acknowledgement(&self, message: &mut Json) {
        if message["method"] != "notifications/subscriptions/acknowledged" {
            return;
        }
        let mut subscriptions = self.subscriptions.borrow_mut();
        let id = &message["params"]["_meta"][SUBSCRIPTION_ID];
        let Some(subscription) = subscriptions.iter_mut().find(|open| open.id == *id) else {
            return;
        };
        subscription.is_acknowledged = true;
        if let Some(Json::Object(agreed)) = message.pointer_mut("/params/notifications") {
            agreed.extend(subscription.lists.iter().map(|list| (filter_key(*list), true.into())));
        }
    }

    pub fn forget(&self, id: &Json) {
        self.subscriptions.borrow_mut().retain(|open| open.id != *id);
    }

    pub fn announce(&self, invalidated: &str, client: &Peer) {
        let list = match invalidated {
            "tool.list" => List::Tools,
            "command.list" => List::Prompts,
            _ => return,
        };
        let method = format!("notifications/{}/list_changed", list.key());
        if self.is_initialized.get() && self.is_promised(list) {
            client.notify(&method, json!({}));
        }
        for open in self.subscriptions.borrow().iter() {
            if open.is_acknowledged && open.lists.contains(&list) {
                client.notify(&method, json!({ "_meta": { SUBSCRIPTION_ID: open.id } }));
            }
        }
    }
}
