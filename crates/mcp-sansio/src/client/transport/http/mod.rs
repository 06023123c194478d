//! Both HTTP transports: Streamable HTTP, and the HTTP+SSE of 2024-11-05.
//!
//! This file only routes between the parts. An `exchange` pursues one purpose through any number of
//! requests, and `table` holds all of them. `routes` knows where each link's messages go, and
//! `identity` and `credentials` who is asking.

mod credentials;
mod env;
mod exchange;
mod identity;
mod routes;
mod table;

use alloc::collections::VecDeque;
use alloc::string::String;

use credentials::{Credentials, Queued};
use env::{Env, Route, Step, Style};
use exchange::{Exchange, Key};
use identity::Identity;
use routes::Routes;
use table::Exchanges;

use super::interface::Transport;
use crate::base::{Error, Instant};
use crate::client::context::Context;
use crate::client::io::{Action, Credential};
use crate::client::outgoing::{Leave, LinkId, MessageId, Outgoing};
use crate::client::report::{Listening, Properties, Report};
use crate::client::settings::Settings;
use crate::io::{Channel, Input, Signal};
use crate::protocol::{Mirroring, Version};
use crate::secrets::Secrets;
use crate::wire::Url;

pub(crate) struct Http {
    exchanges: Exchanges,
    routes: Routes,
    identity: Identity,
    credentials: Credentials,
    max_calls: Option<usize>,
    /// What the exchange that was last told something needs from the other parts.
    steps: VecDeque<Step>,
}

impl Transport for Http {
    fn properties(&self) -> Properties {
        Properties { has_exchanges: true, mirroring: Some(&Mirroring::HTTP), owns_server: false }
    }

    fn open(&mut self, cx: &mut Context, link: LinkId, over_sse: bool) {
        self.routes.open(link, over_sse);
        if over_sse {
            self.begin(cx, Exchange::events(link));
        } else {
            cx.report(Report::Opened(link));
        }
    }

    fn leave(&mut self, cx: &mut Context, leave: Leave) {
        self.routes.leave(cx.link(), leave);
        self.tell(cx, Key::Listen(cx.link()), Exchange::stop);
    }

    fn abort(&mut self, cx: &mut Context, cause: &Error) {
        for channel in self.exchanges.channels() {
            self.handle_input(cx, Input::failed(channel, cause));
        }
    }

    fn send(&mut self, cx: &mut Context, message: Outgoing) {
        if message.kind.opens_handshake() {
            // An id that came with an error means nothing.
            self.routes.set_session(message.link, None);
        }
        self.begin(cx, Exchange::post(cx, message));
    }

    fn has_room(&self) -> bool {
        self.max_calls.is_none_or(|limit| self.exchanges.calls_out() < limit)
    }

    fn is_taken_up(&self, message: MessageId) -> bool {
        self.exchanges.get(Key::Post(message)).is_some_and(Exchange::is_reading)
    }

    fn withdraw(&mut self, cx: &mut Context, message: MessageId) -> bool {
        self.tell(cx, Key::Post(message), Exchange::withdraw).unwrap_or(false)
    }

    fn abandon(&mut self, cx: &mut Context, message: MessageId) -> bool {
        self.tell(cx, Key::Post(message), Exchange::abandon).unwrap_or(false)
    }

    fn note_use(&mut self, cx: &mut Context, message: MessageId) {
        self.tell(cx, Key::Post(message), |exchange, _| exchange.note_use());
    }

    fn finish(&mut self, cx: &mut Context, message: MessageId) {
        self.tell(cx, Key::Post(message), Exchange::finish);
    }

    fn listen(&mut self, cx: &mut Context) {
        if self.is_one_stream(cx.link()) {
            cx.report(Report::Listening(Listening::Up));
        } else if self.exchanges.get(Key::Listen(cx.link())).is_none() {
            self.begin(cx, Exchange::listen(cx.link()));
        }
    }

    fn stop_listening(&mut self, cx: &mut Context) {
        self.tell(cx, Key::Listen(cx.link()), Exchange::stop);
    }

    fn hurry(&mut self, cx: &mut Context) {
        for key in self.exchanges.posts() {
            self.tell(cx, key, Exchange::hurry);
        }
    }

    fn handle_input(&mut self, cx: &mut Context, Input { channel, signal, .. }: Input) {
        let Some(key) = self.exchanges.on_channel(channel) else { return };
        if let Signal::Head(status, headers) = &signal
            && let Some(exchange) = self.exchanges.get(key).filter(|it| !it.has_head())
            && let Some(route) = self.routes.get(exchange.link())
        {
            let from = exchange.url(route);
            cx.secrets_changed |=
                self.identity.take_head(cx.now, from, *status, headers, exchange.opens_link());
        }
        self.tell(cx, key, |exchange, env| exchange.take_input(env, signal));
    }

    fn handle_timeout(&mut self, cx: &mut Context) {
        while let Some(key) = self.exchanges.first_due(cx.now) {
            self.tell(cx, key, Exchange::expire);
        }
    }

    fn tidy(&mut self, cx: &mut Context) {
        while let Some((link, needs_delete)) =
            self.routes.next_unused(|link| self.exchanges.uses(link))
        {
            if needs_delete {
                self.begin(cx, Exchange::delete(cx, link));
            } else {
                self.tell(cx, Key::Events(link), Exchange::stop);
                self.routes.remove(link);
            }
        }
    }

    fn poll_timeout(&self) -> Option<Instant> {
        self.exchanges.deadline()
    }

    /// A request is built only now, so that it has the latest session id, credential and cookies.
    fn poll_action(&mut self, cx: &mut Context) -> Option<Action> {
        let key = self.exchanges.next_queued(self.credentials.is_awaited())?;
        let (channel, mut request) = self.tell(cx, key, Exchange::hand_out)?;
        self.identity.add_to(&mut request, cx.now, self.credentials.header());
        Some(Action::Http(channel, request))
    }

    fn has_action(&self) -> bool {
        self.exchanges.next_queued(self.credentials.is_awaited()).is_some()
    }

    fn peek_write(&self) -> Option<(Channel, &[u8])> {
        None
    }

    fn is_quiet(&self) -> bool {
        self.routes.is_empty()
    }

    fn clue(&self, cx: &Context, message: Option<MessageId>) -> Option<String> {
        let exchange = self.exchanges.get(message.map_or(Key::Events(cx.link()), Key::Post))?;
        exchange.clue(self.routes.url(), self.credentials.is_awaited())
    }

    fn agree(&mut self, link: LinkId, version: Version) {
        self.routes.agree(link, version);
    }

    fn authorize(&mut self, cx: &mut Context, answer: Result<Credential, Error>) {
        let refusal = answer.as_ref().err().cloned();
        let queued = self.credentials.take_answer(cx, answer.ok());
        let mut keys = self.exchanges.awaiting_scope();
        if matches!(queued, Queued::Fail) {
            keys.extend(self.exchanges.needing_credential());
        }
        if let Queued::MayNeed(challenge) = queued
            && self.exchanges.needing_credential().next().is_some()
        {
            match challenge {
                Some(_) => self.credentials.ask(cx, challenge),
                None => self.credentials.renew_if_stale(cx),
            }
        }
        for key in keys {
            self.tell(cx, key, |exchange, env| match &refusal {
                Some(error) => exchange.lack_credential(env, error.clone()),
                None => exchange.take_turn(),
            });
        }
    }

    fn forget_credential(&mut self, cx: &mut Context) {
        self.credentials.forget(cx);
        if self.exchanges.needing_credential().next().is_some() {
            self.credentials.renew_if_stale(cx);
        }
    }

    fn is_one_stream(&self, link: LinkId) -> bool {
        self.routes.get(link).is_some_and(|route| route.style == Style::Sse)
    }

    fn is_stateful(&self, link: LinkId) -> bool {
        self.routes.get(link).is_some_and(Route::is_stateful)
    }

    fn add_secrets(&self, secrets: Secrets) -> Secrets {
        self.credentials.add_secrets(self.identity.add_secrets(self.routes.add_secrets(secrets)))
    }
}

impl Http {
    pub(crate) fn new(url: Url, settings: &Settings) -> Self {
        Self {
            exchanges: Exchanges::default(),
            identity: Identity::new(&settings.headers),
            routes: Routes::new(url),
            credentials: Credentials::new(settings.authorization),
            max_calls: settings.limits.http_calls,
            steps: VecDeque::new(),
        }
    }

    fn begin(&mut self, cx: &mut Context, exchange: Exchange) {
        if self.routes.get(exchange.link()).is_some() {
            self.exchanges.insert(exchange);
            self.follow_steps(cx);
        }
    }

    /// Tells an exchange something, if there is one under this key.
    #[inline]
    fn tell<T>(
        &mut self,
        cx: &mut Context,
        key: Key,
        news: impl FnOnce(&mut Exchange, &mut Env<'_>) -> T,
    ) -> Option<T> {
        let (may_linger, is_full) = (self.exchanges.has_room_to_linger(), !self.has_room());
        let outcome = self.exchanges.change(key, |exchange| {
            let (url, route) = (self.routes.url(), self.routes.get(exchange.link())?);
            let credential = self.credentials.facts();
            let steps = &mut self.steps;
            Some(news(
                exchange,
                &mut Env { cx, url, route, credential, may_linger, is_full, steps },
            ))
        });
        self.follow_steps(cx);
        outcome?
    }

    fn follow_steps(&mut self, cx: &mut Context) {
        while let Some(step) = self.steps.pop_front() {
            match step {
                Step::Accepted => self.credentials.note_accepted(),
                Step::RefusedAgain => self.credentials.note_refused_again(),
                Step::AskForCredential(challenge) => self.credentials.ask(cx, Some(challenge)),
                Step::AskForScope(message, challenge) => {
                    self.credentials.ask_for_scope(cx, challenge);
                    cx.report(Report::Held(message));
                }
                Step::Session(link, id) => {
                    self.routes.set_session(link, id);
                    cx.secrets_changed = true;
                }
                Step::Endpoint(link, url) => {
                    self.routes.set_endpoint(link, url);
                    cx.secrets_changed = true;
                }
            }
        }
        if self.exchanges.take_has_new_request() {
            self.credentials.renew_if_stale(cx);
        }
    }
}
