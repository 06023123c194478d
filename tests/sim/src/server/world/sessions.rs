//! The real clients, and their callers.

use std::collections::BTreeMap;
use std::time::Duration;

use mcp_sansio::{CallId, Config, Event, Input, Instant, Interest, Json, Question, QuestionId};
use mcp_sansio::{QuestionKind, Request, RpcError, Session};
use serde_json::json;

use super::servers::WATCHED;
use super::{Alarm, World};
use crate::net::Peer;
use crate::promise::require;
use crate::server::ledger::Ledger;
use crate::server::marks::{self, Tag, mark};
use crate::server::scenario::{Reply, Target, What};
use crate::tally::Count;
use crate::trace::trace;

pub(super) struct Client {
    session: Session,
    tags: BTreeMap<CallId, Tag>,
    pub(super) timeout: Option<Instant>,
    is_fed: bool,
    pub(super) is_closed: bool,
    /// How the last of its calls that failed did so.
    pub(super) error: Option<mcp_sansio::Error>,
}

impl Client {
    pub(super) fn new(config: Config) -> Self {
        let (tags, timeout, is_fed, is_closed, error) = Default::default();
        Self { session: Session::new(config), tags, timeout, is_fed, is_closed, error }
    }
}

impl World<'_> {
    fn client(&mut self, peer: Peer) -> &mut Client {
        let client = self.sessions.get_mut(&peer).expect("a peer that is not rude");
        client.is_fed = true;
        client
    }

    pub(super) fn call(&mut self, peer: Peer, what: What) -> Tag {
        if what == What::Close {
            let theirs = self.ledger.calls.iter_mut().filter(|call| call.peer == peer);
            theirs.for_each(|call| call.is_dismissed = true);
        }
        let (now, tag) = (self.now(), self.ledger.began(peer, what));
        trace!(self, "peer {peer}   begins call {tag}");
        let Client { session, tags, is_closed, .. } = self.client(peer);
        if std::mem::replace(is_closed, what == What::Close) && what != What::Close {
            session.connect(now);
        }
        let id = match what {
            // A task that is polled for long costs much, and shows nothing more.
            What::Work(work) if work.target == Target::Task && work.is_endless() => session
                .request(now, request(work.target, tag).total_timeout(Duration::from_secs(2))),
            What::Work(work) => session.request(now, request(work.target, tag)),
            What::List => session.request(now, Request::list_tools()),
            What::Subscribe if Ledger::watches_resource(tag) => {
                session.subscribe(now, Interest::new().tools().resource(WATCHED))
            }
            What::Subscribe => session.subscribe(now, Interest::new().tools()),
            What::Close => session.close(now),
        };
        tags.insert(id, tag);
        tag
    }

    pub(super) fn cancel(&mut self, peer: Peer, index: usize) {
        let is_open = |(_, tag): &(CallId, Tag)| {
            let call = &self.ledger.calls[*tag];
            call.what != What::Close && (call.is_pending() || call.is_subscribed())
        };
        let all = self.sessions[&peer].tags.iter().map(|(&id, &tag)| (id, tag));
        let open: Vec<_> = all.filter(is_open).collect();
        if let Some(&(id, tag)) = open.get(index % open.len().max(1)) {
            let now = self.now();
            self.fault("cancel");
            self.ledger.calls[tag].is_dismissed = true;
            self.client(peer).session.cancel(now, id);
        }
    }

    pub(super) fn reach_session(&mut self, peer: Peer, input: Input) {
        let now = self.now();
        self.client(peer).session.handle_input(now, input);
    }

    pub(super) fn answer(&mut self, peer: Peer, id: QuestionId, answer: Result<Json, RpcError>) {
        let now = self.now();
        self.client(peer).session.answer(now, id, answer);
    }

    pub(super) fn drive_session(&mut self, peer: Peer) {
        let (now, client) = (self.now(), &self.sessions[&peer]);
        if !client.is_fed && client.timeout.is_none_or(|at| at > now) {
            return;
        }
        self.client(peer).session.handle_timeout(now);
        while let Some(event) = self.client(peer).session.poll_event() {
            trace!(self, "peer {peer}   {event:?}");
            self.take_news(peer, event);
        }
        while let Some(action) = self.client(peer).session.poll_action() {
            let is_request = matches!(action, mcp_sansio::Action::Http(..));
            if let Some(link) = self.net.perform(peer, action).filter(|_| is_request) {
                self.overhear(link);
            }
        }
        let client = self.client(peer);
        (client.timeout, client.is_fed) =
            (client.session.poll_timeout().map(|at| at.max(now)), false);
    }

    fn take_news(&mut self, peer: Peer, event: Event) {
        let tag_of = |id| self.sessions[&peer].tags.get(&id).copied();
        match event {
            Event::Completed(id, outcome) => {
                let Some(tag) = tag_of(id) else { return };
                self.ledger.ended(tag, &outcome);
                self.tally.add(match &outcome {
                    Ok(_) => Count::Success,
                    Err(error) => Count::Failure(error.kind(), error.delivery()),
                });
                self.client(peer).error = outcome.err();
            }
            Event::Notification(news) if news.method() == "notifications/progress" => {
                if let Some(tag) = news.call().and_then(tag_of) {
                    self.ledger.progressed(tag, marks::tag_in(news.params().as_bytes()));
                }
            }
            Event::Changed(id, change) => {
                tag_of(id).into_iter().for_each(|tag| self.ledger.heard(tag, &change));
            }
            Event::Question(question) => self.take_question(peer, &question),
            _ => {}
        }
    }

    fn take_question(&mut self, peer: Peer, question: &Question) {
        let params = question.params().as_bytes();
        let call = marks::tag_in(params).map(|tag| &self.ledger.calls[tag]);
        let (reply, is_own) =
            (call.map(|it| it.work().reply), call.is_none_or(|it| it.peer == peer));
        require!(self.ledger, KeepsApart, is_own, "peer {peer} is asked {}", question.params());
        let answer = match question.kind() {
            QuestionKind::Sampling => {
                let content =
                    json!({"type": "text", "text": marks::string(params, "systemPrompt")});
                json!({"role": "assistant", "model": "parrot", "content": content})
            }
            QuestionKind::Roots => json!({"roots": []}),
            _ => json!({"action": "accept", "content": {}}),
        };
        let answer = Ok(Json::encode(&answer).expect("JSON"));
        let (millis, answer) = match reply.unwrap_or_default() {
            Reply::AtOnce => (0, answer),
            Reply::Slowly => (1700, answer),
            Reply::Error => (0, Err(RpcError::new(-1, "declined"))),
            Reply::Never => return self.fault("question unanswered"),
        };
        self.net.after(Duration::from_millis(millis), Alarm::Answer(peer, question.id(), answer));
    }
}

fn request(target: Target, tag: Tag) -> Request {
    let arguments = json!({"mark": mark(tag)});
    match target {
        Target::Tool => Request::call_tool("plain", arguments).raw(),
        Target::Task => Request::call_tool("task", arguments).raw(),
        Target::Passing => Request::call_tool("passing", arguments).raw(),
        Target::Prompt => Request::get_prompt("prompt", arguments).raw(),
        Target::Resource => Request::read_resource(format!("sim://work/{}", mark(tag))).raw(),
        Target::Method => Request::new("sim/work", arguments),
    }
}
