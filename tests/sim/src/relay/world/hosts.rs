//! The hosts, which are real sessions.

use mcp_sansio::model::LogLevel;
use mcp_sansio::{Event, Request, State};

use super::{Alarm, World};
use crate::caller;
use crate::marks::{self, Tag};
use crate::net::Peer;
use crate::run::Run;
use crate::tally::Count;
use crate::trace::trace;
use crate::work::What;

impl World<'_> {
    pub(super) fn ask_for_logs(&mut self) {
        for host in &mut self.hosts {
            host.feed().request(self.ledger.now, Request::set_log_level(LogLevel::Info));
        }
    }

    pub(super) fn call(&mut self, peer: Peer, what: What) -> Tag {
        let tag = self.ledger.began(peer, what);
        trace!(self, "host {peer}   begins call {tag}");
        self.hosts[peer].begin(self.ledger.now, tag, what);
        tag
    }

    pub(super) fn cancel(&mut self, peer: Peer, index: usize) {
        let is_open = |tag: Tag| {
            let call = &self.ledger.calls[tag];
            call.what != What::Close && (call.is_pending() || call.is_subscribed())
        };
        if let Some(tag) = self.hosts[peer].cancel(self.ledger.now, index, is_open) {
            self.fault("cancel");
            self.ledger.calls[tag].is_dismissed = true;
        }
    }

    pub(super) fn drive_host(&mut self, peer: Peer) {
        let now = self.now();
        if !self.hosts[peer].is_due(now) {
            return;
        }
        self.hosts[peer].feed().handle_timeout(now);
        while let Some(event) = self.hosts[peer].feed().poll_event() {
            trace!(self, "host {peer}   {event:?}");
            self.take_news(peer, event);
        }
        while let Some(action) = self.hosts[peer].feed().poll_action() {
            self.net.perform(peer, action);
        }
        self.hosts[peer].rest(now);
    }

    fn take_news(&mut self, peer: Peer, event: Event) {
        let tag_of = |id| self.hosts[peer].tags.get(&id).copied();
        match event {
            Event::Completed(id, outcome) => {
                let Some(tag) = tag_of(id) else { return };
                self.ledger.ended(tag, &outcome);
                self.tally.add(Count::of(&outcome));
                self.hosts[peer].error = outcome.err();
            }
            Event::Notification(news) if news.method() == "notifications/progress" => {
                if let Some(tag) = news.call().and_then(tag_of) {
                    self.ledger.progressed(tag, marks::tag_in(news.params().as_bytes()));
                }
            }
            Event::Notification(news) if news.method() == "notifications/message" => {
                let marked = marks::tag_in(news.params().as_bytes());
                self.ledger.logged(peer, news.call().and_then(tag_of), marked);
            }
            Event::Changed(id, change) => {
                if let Some(tag) = tag_of(id) {
                    self.ledger.heard(tag, &change);
                }
            }
            Event::Question(question) => {
                let marked = marks::tag_in(question.params().as_bytes());
                self.ledger.asked(peer, question.call().and_then(tag_of), marked);
                let reply = marked.map(|tag| self.ledger.calls[tag].work().reply);
                match caller::answer(&question, reply.unwrap_or_default()) {
                    Some((delay, answer)) => {
                        self.net.after(delay, Alarm::Answer(peer, question.id(), answer))
                    }
                    None => self.fault("question unanswered"),
                }
            }
            Event::State(State::Connecting) => {
                self.handshakes.insert(peer, self.ledger.now);
                self.ledger.greetings.insert(peer, Vec::new());
            }
            Event::State(_) => {
                let info = self.hosts[peer].feed().server_info();
                if info.is_some_and(|it| !it.to_string().contains(r#"Version":"2026"#)) {
                    self.ledger.older.insert(peer);
                }
                if let Some(began) = self.handshakes.remove(&peer) {
                    self.ledger.greeted(peer, began);
                }
            }
            _ => {}
        }
    }
}
