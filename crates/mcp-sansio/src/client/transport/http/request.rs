//! Building the next HTTP request, at the moment it is handed out.

use alloc::collections::VecDeque;
use alloc::string::String;
use alloc::vec::Vec;

use bytes::Bytes;

use super::Http;
use super::cookies::Jar;
use super::exchange::{Key, Stage};
use super::link::Style;
use crate::client::context::Context;
use crate::client::io::Action;
use crate::client::outgoing::{Kind, LinkId};
use crate::protocol::header;
use crate::secrets::{Secrets, Source};
use crate::wire::{Headers, HttpRequest};

const USER_AGENT: &str = concat!("mcp-sansio/", env!("CARGO_PKG_VERSION"));

/// The headers that say who is asking. They only ever go to the configured origin.
pub(super) struct Identity {
    /// The user's headers and the defaults that they don't replace, less the two below.
    fixed: Headers,
    authorization: Headers,
    cookie: String,
    pub(super) jar: Jar,
    /// The last few session ids, which an error that was kept may still quote.
    sessions: VecDeque<String>,
}

impl Identity {
    pub(super) fn new(own: &Headers) -> Self {
        let (mut fixed, mut authorization) = (Headers::default(), Headers::default());
        for (name, value) in own.iter() {
            match name.to_ascii_lowercase().as_str() {
                // Each request says for itself what it sends and takes.
                "accept" | "content-type" | "cookie" => {}
                "authorization" => authorization.push(name, value),
                _ => fixed.push(name, value),
            }
        }
        for (name, value) in [("User-Agent", USER_AGENT), ("Accept-Encoding", "identity")] {
            if own.get(name).is_none() {
                fixed.push(name, value);
            }
        }
        let cookie = own.all("cookie").collect::<Vec<_>>().join("; ");
        Self { fixed, authorization, cookie, jar: Jar::default(), sessions: VecDeque::new() }
    }

    pub(super) fn remember_session(&mut self, id: &str) {
        self.sessions.truncate(3);
        self.sessions.push_front(id.into());
    }
}

impl Http {
    pub(super) fn next_request(&self) -> Option<Key> {
        if self.gate.is_shut() {
            return self.queued.first().copied().filter(|key| matches!(key, Key::Delete(_)));
        }
        self.queued
            .iter()
            .copied()
            .find(|key| !self.exchanges.get(key).is_some_and(|it| self.is_skipping(it.link)))
    }

    /// Whether a link's one stream is inside a message that may never end, where a response would be lost.
    fn is_skipping(&self, link: LinkId) -> bool {
        self.exchanges
            .get(&Key::Events(link))
            .is_some_and(|events| matches!(&events.stage, Stage::Reading(_, it) if it.skipping))
    }

    pub(super) fn poll_request(&mut self, cx: &mut Context) -> Option<Action> {
        let key = self.next_request()?;
        self.queued.remove(&key);
        let exchange = self.exchanges.get_mut(&key)?;
        let route = self.routes.get(exchange.link)?;

        let mut headers = Headers::with_room();
        let (method, body) = match (&exchange.post, key) {
            (Some((body, mirrored)), _) => {
                headers.push("Content-Type", "application/json");
                headers.push("Accept", "application/json, text/event-stream");
                headers.append(mirrored);
                ("POST", body.clone())
            }
            (None, Key::Delete(_)) => ("DELETE", Bytes::new()),
            (None, _) => {
                headers.push("Accept", "text/event-stream");
                if let Some(id) = &exchange.stream.last_event_id {
                    headers.push("Last-Event-ID", id);
                }
                ("GET", Bytes::new())
            }
        };
        if let Some(session) = &route.session {
            headers.push(header::SESSION_ID, session);
        }
        if let Some(version) = route.version.filter(|_| route.style == Style::Streamable) {
            headers.push(header::PROTOCOL_VERSION, version.as_str());
        }
        let identity = &self.identity;
        headers.append(&identity.fixed);
        headers.append(if self.gate.header.is_empty() {
            &identity.authorization
        } else {
            &self.gate.header
        });
        identity.jar.add_to(&mut headers, cx.now, &identity.cookie);
        let url = exchange.redirected.as_ref().unwrap_or(&route.endpoint).clone();

        let channel = cx.new_channel();
        self.channels.insert(channel, key);
        (exchange.stage, exchange.may_have_run, exchange.epoch) =
            (Stage::Sent(channel), true, self.gate.epoch);
        match key {
            Key::Listen(_) => self.await_listen_head(cx, key),
            Key::Message(_) if exchange.kind == Some(Kind::Reply) => {
                self.set_timer(key, Some(cx.now + self.errand_timeout));
            }
            Key::Message(_)
                if exchange.post.is_none() && exchange.kind != Some(Kind::BestEffort) =>
            {
                self.await_resumption(cx, key);
            }
            _ => {}
        }
        Some(Action::Http(channel, HttpRequest { method, url, headers, body }))
    }

    pub(super) fn add_given_secrets(&self, mut secrets: Secrets) -> Secrets {
        let routes = || self.routes.iter().map(|(_, route)| route);
        for route in routes().filter(|route| route.endpoint != self.url) {
            secrets = secrets.with_target(route.endpoint.target());
        }
        let sessions =
            routes().filter_map(|route| route.session.as_ref()).chain(&self.identity.sessions);
        let issued = sessions.map(String::as_str).chain(self.identity.jar.values());
        let secrets =
            issued.fold(secrets, |all, value| all.with(Source::Issued, value.trim_matches('"')));
        self.gate.secrets().fold(secrets, Secrets::value)
    }
}
