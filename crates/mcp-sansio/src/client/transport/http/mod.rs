//! Both HTTP transports, as a table of exchanges.
//!
//! This file keeps the table, and `verbs` is the way in. `request` builds what goes out, `response`
//! reads what comes in, and `message`, `listen` and `link` each decide what the end of a request
//! means for their kind of exchange.

mod body;
mod cookies;
mod date;
mod exchange;
mod gate;
mod link;
mod listen;
mod message;
mod redirect;
mod request;
mod response;
mod verbs;

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use core::time::Duration;
use core::{fmt, mem};

use exchange::{Ending, Exchange, Key, Reading, Stage};
use gate::Gate;
use link::Route;
use request::Identity;

use crate::base::{Error, Instant, Table, Timers};
use crate::client::context::Context;
use crate::client::io::{Action, Channel, Credential};
use crate::client::outgoing::{Kind, LinkId};
use crate::client::settings::Settings;
use crate::wire::{Flaw, Url};

/// Each reply takes a connection, so a server that asks much at once gets its replies in turn.
const MAX_REPLIES_OUT: usize = 64;

pub(crate) struct Http {
    url: Url,
    identity: Identity,
    gate: Gate,
    errand_timeout: Duration,
    /// The current link, and old ones on which requests still run.
    routes: Table<LinkId, Route>,
    exchanges: BTreeMap<Key, Box<Exchange>>,
    queued: BTreeSet<Key>,
    channels: Table<Channel, Key>,
    timers: Timers<Key>,
    /// How many replies have their turn, and the ones that wait for theirs.
    replies: (usize, BTreeSet<Key>),
    lingering: usize,
}

impl Http {
    pub(crate) fn new(url: Url, config: &Settings) -> Self {
        Self {
            url,
            identity: Identity::new(&config.headers),
            gate: Gate::new(config.authorization),
            errand_timeout: config.connect_timeout,
            routes: Table::default(),
            exchanges: BTreeMap::new(),
            queued: BTreeSet::new(),
            channels: Table::default(),
            timers: Timers::default(),
            replies: (0, BTreeSet::new()),
            lingering: 0,
        }
    }

    fn expire_exchanges(&mut self, cx: &mut Context) {
        while let Some(key) = self.timers.first_due(cx.now) {
            self.set_timer(key, None);
            let Some(exchange) = self.exchanges.get(&key) else { break };
            match (&exchange.stage, key) {
                (Stage::Resting, _) => self.enqueue(cx, key),
                (Stage::Reading(_, reading), _) if reading.skipping => {
                    self.conclude(
                        cx,
                        key,
                        Ending::Rejected(cx.settings.limits.breach(Flaw::TooLarge)),
                    );
                }
                (Stage::Reading(_, reading), Key::Listen(_)) if !reading.doomed => {
                    self.assume_listening(cx, key)
                }
                (Stage::Reading(..), _) => self.conclude(cx, key, Ending::Read),
                (_, Key::Listen(_)) => self.assume_listening(cx, key),
                _ => self.conclude(cx, key, Ending::Overdue),
            }
        }
    }

    fn take_credential(&mut self, cx: &mut Context, answer: Result<Credential, Error>) {
        let refusal = answer.as_ref().err().cloned();
        cx.secrets_changed = true;
        let is_outdated = self.gate.open(cx.now, answer.ok());
        if let Some(error) = refusal {
            for key in self.queued.clone().into_iter().filter(|key| !matches!(key, Key::Delete(_)))
            {
                self.conclude(cx, key, Ending::NoCredential(error.clone()));
            }
        } else if is_outdated {
            self.renew_for_queued(cx);
        }
    }

    fn renew_for_queued(&mut self, cx: &mut Context) {
        if self.queued.iter().any(|key| !matches!(key, Key::Delete(_))) {
            self.gate.renew_if_stale(cx);
        }
    }

    /// Adds an exchange and queues its first request.
    fn begin(&mut self, cx: &mut Context, key: Key, exchange: Exchange) {
        let Some(route) = self.routes.get_mut(exchange.link) else { return };
        route.users += usize::from(!matches!(key, Key::Events(_)));
        let is_reply = exchange.kind == Some(Kind::Reply);
        self.exchanges.insert(key, Box::new(exchange));
        if is_reply {
            self.replies.1.insert(key);
            self.start_replies(cx);
        } else {
            self.enqueue(cx, key);
        }
    }

    fn start_replies(&mut self, cx: &mut Context) {
        while self.replies.0 < MAX_REPLIES_OUT
            && let Some(key) = self.replies.1.pop_first()
        {
            self.replies.0 += 1;
            self.enqueue(cx, key);
        }
    }

    fn enqueue(&mut self, cx: &mut Context, key: Key) {
        let Some(exchange) = self.exchanges.get_mut(&key) else { return };
        exchange.stage = Stage::Queued;
        self.queued.insert(key);
        if !matches!(key, Key::Delete(_)) {
            self.gate.renew_if_stale(cx);
        }
    }

    fn set_timer(&mut self, key: Key, at: Option<Instant>) {
        if let Some(exchange) = self.exchanges.get_mut(&key) {
            self.timers.set(key, &mut exchange.timer, at);
        }
    }

    /// Ends the exchange's current request, if it has one, and returns what was read of the reply.
    fn hang_up(&mut self, cx: &mut Context, key: Key) -> Option<Box<Reading>> {
        let (channel, reading) =
            match mem::replace(&mut self.exchanges.get_mut(&key)?.stage, Stage::Resting) {
                Stage::Sent(channel) => (channel, None),
                Stage::Reading(channel, reading) => (channel, Some(reading)),
                Stage::Queued | Stage::Resting | Stage::Accepted => {
                    self.queued.remove(&key);
                    return None;
                }
            };
        self.channels.remove(channel);
        cx.act(Action::Release(channel));
        reading
    }

    fn remove(&mut self, cx: &mut Context, key: Key) -> Option<Box<Exchange>> {
        self.hang_up(cx, key);
        let mut exchange = self.exchanges.remove(&key)?;
        self.timers.set(key, &mut exchange.timer, None);
        if exchange.kind == Some(Kind::Reply) && !self.replies.1.remove(&key) {
            self.replies.0 -= 1;
            self.start_replies(cx);
        }
        self.lingering -= usize::from(exchange.done);
        if let Some(route) = self.routes.get_mut(exchange.link) {
            route.users -= usize::from(!matches!(key, Key::Events(_)));
        }
        Some(exchange)
    }

    /// Ends the exchange's current request, and lets its kind decide what follows.
    fn conclude(&mut self, cx: &mut Context, key: Key, ending: Ending) {
        // A redirect that says where to is taken at its word, even if its body can't be read.
        if let Some(reading) = self.reading(key)
            && let Some(headers) = reading.deferred_head.take()
            && let status = reading.status
            && (reading.is_no_answer()
                || status != 401 && !reading.is_answer() && headers.get("location").is_some())
            && self.follow_head(cx, key, status, &headers)
        {
            return;
        }
        let reading = self.hang_up(cx, key);
        let Some(exchange) = self.exchanges.get_mut(&key) else { return };
        if exchange.done {
            self.remove(cx, key);
            return;
        }
        (exchange.redirected, exchange.redirects) = (None, 0);
        if let Some(reading) = &reading {
            exchange.stream.learn(reading);
        }
        let reading = reading.as_deref();
        match key {
            Key::Message(id) => self.conclude_message(cx, id, &ending, reading),
            Key::Listen(_) => self.conclude_listen(cx, key, &ending, reading),
            Key::Events(link) => self.lose_events(cx, link, ending.explain(reading, &self.url)),
            Key::Delete(_) => drop(self.remove(cx, key)),
        }
    }
}

/// Shows no session id, cookie or message.
impl fmt::Debug for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Http")
            .field("url", &self.url)
            .field("exchanges", &self.exchanges.keys())
            .finish_non_exhaustive()
    }
}
