//! `session/start`.

use std::rc::Rc;

use modrail::{CancellationToken, Capability, Config, ModsBuilder, UnsupportedEvents};
use serde_json::{Value as Json, json};
use tokio::sync::{mpsc, oneshot};

use super::events::Request;
use super::{Open, Server, engine_error, failed, parse, text};
use crate::rpc::Answer;

/// The configuration, and the methods that the host serves itself.
fn read(mut params: Json) -> Result<(Config, Vec<String>), rmcp::model::ErrorData> {
    let mut take = |key| params.as_object_mut().and_then(|fields| fields.shift_remove(key));
    take("session");
    let serves = take("serves").map(parse).transpose()?.unwrap_or_default();
    let has_capabilities = params.get("capabilities").is_some();
    let mut config: Config = parse(params)?;
    // Such a host may raise any event by hand, so nobody can tell which it never will.
    if !has_capabilities {
        config.capabilities = vec![
            Capability::ToolCalls,
            Capability::ModTools,
            Capability::Commands,
            Capability::Turns,
        ];
        config.unsupported_events = UnsupportedEvents::Ignore;
    }
    Ok((config, serves))
}

impl Server {
    fn check_name(&self, name: &str) -> Answer {
        if self.sessions.borrow().contains_key(name) {
            return Err(failed(format!("there is a session {name:?} already")));
        }
        Ok(Json::Null)
    }

    pub(super) async fn start(self: &Rc<Self>, params: Json) -> Answer {
        let name = text(&params, "session")?.to_owned();
        let number = self.next_number();
        self.check_name(&name)?;
        let (config, serves) = read(params)?;
        let (sender, requests) = mpsc::unbounded_channel();
        let mut builder = ModsBuilder::from(config).engine(&self.engine);
        for event in &serves {
            let sender = sender.clone();
            builder = builder.serve(event, move |call| {
                let (reply, answer) = oneshot::channel();
                let _ = sender.send((call, reply));
                async { answer.await.unwrap_or_else(|_| Err("the session has ended".to_owned())) }
            });
        }
        let (mods, started) = builder.launch().await.map_err(engine_error)?;
        tokio::task::spawn_local(Rc::clone(self).attend(
            name.clone(),
            number,
            mods.notices(),
            requests,
        ));
        started.await.map_err(engine_error)?;
        // Another request may have taken the name meanwhile.
        self.check_name(&name)?;
        self.catch_up(&name, mods.session());
        let answer =
            json!({ "id": mods.id(), "workerProcessId": mods.session().worker_process_id() });
        let open = Open {
            name: name.clone(),
            number,
            mods,
            turns: Rc::default(),
            host: Rc::clone(&self.host),
            watchers: Rc::default(),
            ended: CancellationToken::new(),
        };
        self.sessions.borrow_mut().insert(name, open);
        Ok(answer)
    }

    async fn attend(
        self: Rc<Self>,
        name: String,
        number: u64,
        notices: modrail::Notices,
        mut requests: mpsc::UnboundedReceiver<Request>,
    ) {
        loop {
            self.host.room().await;
            tokio::select! {
                biased;
                Some(request) = requests.recv() => {
                    tokio::task::spawn_local(Rc::clone(&self).pass_on(name.clone(), request));
                }
                notice = notices.next() => match notice {
                    Some(notice) => self.tell(&name, &notice),
                    None => return self.report_loss(&name, number),
                },
            }
        }
    }
}
