//! The chain's state machine, against Mods that act at random and in any order.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use modrail_bus::chain::{
    Act, Chain, ConversationId, Delivery, Finish, Id, Output, Payer, Report, Resource, Root, Ticket,
};
use modrail_bus::failure::Failure;
use modrail_bus::hooks::{Hook, Member, Roster, Tier};
use modrail_bus::pattern::Pattern;
use modrail_bus::profile::Profile;
use modrail_bus::{Value, record};

fn roster(rng: &mut Rng, profile: &Profile) -> Roster {
    let hook = |rng: &mut Rng| Hook {
        is_chain_end: false,
        pattern: Pattern::parse(
            rng.choice(["tool.call", "tool.call", "*", "ui.log", "command.*"]).unwrap(),
        )
        .unwrap(),
        matcher: None,
        has_catch: rng.bool(),
        place: None,
    };
    let member = |at| Member {
        tier: Tier::User,
        reads_trace: false,
        is_optional: false,
        tool_names: Default::default(),
        name: format!("m{at}"),
        is_required: rng.u8(..8) == 0,
        hooks: (0..rng.usize(1..4)).map(|_| hook(rng)).collect(),
    };
    Roster::new((0..4).map(member).collect(), &profile.catalogue)
}

struct World {
    rng: Rng,
    profile: Arc<Profile>,
    chain: Chain,
    now: Duration,
    mail: Vec<Delivery>,
    live: HashMap<Id, Value>,
    tickets: HashMap<Ticket, Id>,
    last_ticket: u64,
    asks: HashSet<Id>,
    settled: usize,
}

impl World {
    fn collect(&mut self) {
        while let Some(output) = self.chain.poll() {
            assert_eq!(self.settled, 0, "an output after the conversation settled: {output:?}");
            match output {
                Output::Deliver(_, delivery) => self.mail.push(delivery),
                Output::Report(Report::Ask(ask, _)) => assert!(self.asks.insert(ask)),
                Output::Report(Report::Withdraw(ask)) => assert!(self.asks.remove(&ask)),
                Output::Report(Report::Settled(_)) => self.settled += 1,
                Output::Report(_) => {}
            }
        }
    }

    fn ticket(&mut self, call: Id) -> Ticket {
        self.last_ticket += 1;
        self.tickets.insert(Ticket { plugin: 0, serial: self.last_ticket }, call);
        Ticket { plugin: 0, serial: self.last_ticket }
    }

    /// One slice of a hook that may pass, rewrite, call `$`, answer, throw, hang, or several of these.
    fn slice(&mut self, call: Option<Id>, payer: Payer) {
        while let Some((call, input)) =
            call.and_then(|call| Some((call, self.live.get(&call)?.clone())))
        {
            let event = |name| self.profile.catalogue.find(name).unwrap();
            let (log, register) = (event("ui.log"), event("command.register"));
            let act = match self.rng.u8(..if self.last_ticket < 200 { 13 } else { 6 }) {
                0..=2 => break,
                3 => Act::Finish { call, finish: Finish::Returned(record! { "deny": "no" }) },
                4 => Act::Finish { call, finish: Finish::Failed(Failure::threw("boom")) },
                5 => Act::Finish {
                    call,
                    finish: if self.rng.bool() {
                        Finish::Missed
                    } else {
                        Finish::Returned(Value::Undefined)
                    },
                },
                6..=8 => Act::Next { floor: Tier::Prepend, call, ticket: self.ticket(call), input },
                9 => Act::Next {
                    floor: Tier::Prepend,
                    call,
                    ticket: self.ticket(call),
                    input: input.with(self.rng.choice(["tool", "text"]).unwrap(), "x"),
                },
                10 => Act::Api {
                    caller: None,
                    call,
                    ticket: Some(self.ticket(call)),
                    event: register,
                    input: Ok(record! { "name": "a", "description": "d" }),
                },
                11 => Act::Api {
                    caller: None,
                    call,
                    ticket: None,
                    event: log,
                    input: Ok(record! { "text": "a", "to": "debug" }),
                },
                _ => break,
            };
            if matches!(act, Act::Finish { .. }) {
                self.live.remove(&call);
            }
            self.chain.act(act, self.now);
        }
        self.chain.act(
            Act::SliceEnded {
                payer,
                spent: Duration::from_millis(self.rng.u64(..300)),
                exhausted: [Resource::Time, Resource::Memory].get(self.rng.usize(..60)).copied(),
            },
            self.now,
        );
    }

    fn deliver(&mut self) {
        match self.mail.remove(0) {
            Delivery::Invoke(invocation) => {
                assert!(self.live.insert(invocation.call, invocation.input).is_none());
                self.slice(Some(invocation.call), invocation.payer);
            }
            Delivery::Resolve { ticket, payer, .. } => {
                let call = self.tickets.remove(&ticket);
                assert!(call.is_some(), "a promise was settled twice");
                self.slice(call, payer.expect("in `core`, every promise has a payer"));
            }
            Delivery::Chunk { .. } => panic!("`core` has no streams"),
            Delivery::Abort { call, .. } => drop(self.live.remove(&call)),
        }
    }

    fn step(&mut self) {
        let ask = self
            .asks
            .iter()
            .min()
            .copied()
            .filter(|_| self.mail.is_empty() || self.rng.u8(..4) == 0);
        if self.rng.u16(..500) == 0 {
            self.chain.cancel(self.now);
        } else if let Some(ask) = ask {
            self.asks.remove(&ask);
            self.chain.reply(
                ask,
                if self.rng.bool() {
                    Ok(record! { "result": 1.0 })
                } else {
                    Err(Failure::threw("no"))
                },
                self.now,
            );
        } else if self.mail.is_empty() {
            self.now = self
                .chain
                .deadline()
                .expect("a conversation that waits for nothing must have a deadline");
            self.chain.tick(self.now);
        } else {
            self.deliver();
        }
        self.collect();
    }
}

#[test]
fn every_dispatch_settles_once_and_leaves_nothing_running() {
    let profile = Arc::new(Profile::core());
    for seed in 0..3000 {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let root = Root {
            event: profile.catalogue.find("tool.call").unwrap(),
            input: record! { "tool": "t" },
            end: modrail_bus::chain::RootEnd::OfRow,
        };
        let chain = Chain::open(
            ConversationId(7),
            Arc::clone(&profile),
            Arc::new(roster(&mut rng, &profile)),
            Some(root),
            false,
            Duration::ZERO,
        );
        let mut world = World {
            rng,
            profile: Arc::clone(&profile),
            chain,
            now: Duration::ZERO,
            mail: Vec::new(),
            live: HashMap::new(),
            tickets: HashMap::new(),
            last_ticket: 0,
            asks: HashSet::new(),
            settled: 0,
        };
        world.collect();
        while world.settled == 0 {
            world.step();
        }
        while !world.mail.is_empty() {
            world.deliver();
            world.collect();
        }
        assert!(world.live.is_empty() && world.asks.is_empty() && world.chain.deadline().is_none());
    }
}
