//! One handler for every revision, which does what its call's plan says.

use std::time::Duration;

use mcp_sansio::model::{CreateMessageRequest, ElicitRequest, LogLevel, LogMessage, Progress};
use mcp_sansio::server::{Endpoint, Incoming, Outcome, Questions, Ticket};
use mcp_sansio::{Instant, Json, RpcError};

use super::servers::LINK;
use super::{Alarm, World};
use crate::net::ServerId;
use crate::promise::require;
use crate::server::ledger::Ledger;
use crate::server::marks::{self, Tag, mark};
use crate::server::scenario::{Bulk, Ending, Setup, Target, Work};
use crate::trace::trace;

pub(super) struct Handler {
    request: Incoming,
    /// A request that has no mark is met with `NotFound`.
    tag: Option<Tag>,
    work: Work,
    round: u8,
    beat: u8,
}

fn json(text: &str) -> Json {
    serde_json::from_str(text).expect("JSON")
}

impl World<'_> {
    pub(super) fn enter(&mut self, server: ServerId, request: Incoming) {
        let tag = marks::tag_in(request.params().as_bytes()).filter(|_| request.entry().is_some());
        let work = tag.map(|tag| self.ledger.calls[tag].work()).unwrap_or_default();
        let round = request
            .state()
            .and_then(|state| marks::member(state.as_bytes(), "round")?.parse().ok());
        let (round, link) =
            (round.unwrap_or(0), request.header(LINK).and_then(|it| it.parse().ok()));
        self.ledger.entered(server, &request, tag.map(|tag| (tag, round)), link);
        if let Some(tag) = tag.filter(|&tag| !Setup::is_rude(self.ledger.calls[tag].peer)) {
            for earlier in 0..round {
                // A session's caller repeats the question in its answer.
                let words = format!("{} {earlier}", mark(tag));
                let answer = request.answer(&format!("first-{earlier}"));
                let is_own = answer.is_some_and(|it| marks::contains(it.as_bytes(), &words));
                let has_both =
                    request.answer(&format!("second-{earlier}")).is_some() == (earlier > 0);
                require!(
                    self.ledger,
                    OwnResult,
                    is_own && has_both,
                    "{words} has the answer {answer:?}"
                );
                self.ledger.reached.push("handler given its answers");
            }
        }
        self.net.after(Duration::ZERO, Alarm::Step(server, request.ticket()));
        self.handlers
            .insert((server, request.ticket()), Handler { request, tag, work, round, beat: 0 });
    }

    pub(super) fn stop(&mut self, server: ServerId, ticket: Ticket) {
        self.ledger.was_cancelled(server, ticket);
        if self.handlers.get(&(server, ticket)).is_some_and(|it| !it.work.is_stubborn) {
            self.handlers.remove(&(server, ticket));
        }
    }

    pub(super) fn step(&mut self, server: ServerId, ticket: Ticket) {
        let handler = self.handlers.remove(&(server, ticket));
        let Some((mut handler, host)) = handler.zip(self.servers.get_mut(&server)) else { return };
        let (endpoint, ledger, work) = (host.feed(), &mut self.ledger, handler.work);
        let (now, is_out) = (ledger.now, ledger.is_out(server, ticket));
        let Some(tag) = handler.tag else {
            ledger.responded(server, ticket);
            return endpoint.respond(now, ticket, Outcome::NotFound);
        };
        let mut has_effect = false;
        if handler.beat == 0 && work.target == Target::Task && endpoint.detach(now, ticket) {
            has_effect = true;
            ledger.became_task(tag);
        }
        if handler.beat == work.beats.min(1) && work.disconnects && endpoint.disconnect(now, ticket)
        {
            has_effect = true;
            ledger.disconnected(tag);
        }
        let is_over = handler.beat >= work.beats;
        if !is_over || !is_out {
            let sent = handler.report(now, endpoint, tag);
            has_effect |= sent > 0;
            ledger.calls[tag].reported += sent;
            ledger.reached.extend((sent > 0).then_some("progress"));
        }
        require!(ledger, TicketsEnd, is_out || !has_effect, "{ticket:?} is spent, and still works");
        let outcome = is_over.then(|| handler.outcome(tag)).flatten();
        if let Some(outcome) = outcome {
            ledger.calls[tag].is_done |= is_out && !matches!(outcome, Outcome::Ask(_));
            ledger.responded(server, ticket);
            trace!(self, "server {server} {ticket:?} is given {outcome:?}");
            // What a spent ticket is given must reach nobody.
            endpoint.respond(
                now,
                ticket,
                if is_out { outcome } else { Outcome::Result(json(r#"{"late":1}"#)) },
            );
        }
        if !is_over || work.is_stubborn && is_out && work.ending != Ending::Never {
            handler.beat += 1;
            self.net.after(work.gap, Alarm::Step(server, ticket));
            self.handlers.insert((server, ticket), handler);
        }
    }
}

impl Handler {
    /// Logs, and reports progress twice: once in earnest and once with less. Gives how many of those were sent.
    fn report(&self, now: Instant, endpoint: &mut Endpoint, tag: Tag) -> usize {
        let (ticket, value) = (self.request.ticket(), f64::from(10 * self.round + self.beat));
        let mut report = |value| {
            let mut progress = Progress::default();
            (progress.progress, progress.message) = (value, Some(mark(tag)));
            usize::from(endpoint.progress(now, ticket, progress))
        };
        let sent = report(value) + report(value - f64::from(self.beat % 2));
        let (count, padding) = match self.work.bulk {
            Some(Bulk::Logs) => (5, 800 << 10),
            _ => (usize::from(self.beat == 1), 0),
        };
        if count > 0 {
            let mut log = LogMessage::default();
            (log.level, log.data) =
                (LogLevel::Error, json(&format!("\"{}{}\"", mark(tag), " ".repeat(padding))));
            (0..count).for_each(|_| _ = endpoint.log(now, ticket, &log));
        }
        sent
    }

    fn outcome(&self, tag: Tag) -> Option<Outcome> {
        if self.round < self.work.rounds {
            return Some(Outcome::Ask(self.questions(tag)));
        }
        let padding = if self.work.bulk == Some(Bulk::Result) { 300 << 10 } else { 0 };
        let text = format!(r#""text":"{}{}""#, mark(tag), " ".repeat(padding));
        Some(match self.work.ending {
            Ending::Result => Outcome::Result(json(&match self.work.target {
                Target::Prompt => format!(
                    r#"{{"messages":[{{"role":"user","content":{{"type":"text",{text}}}}}]}}"#
                ),
                Target::Resource => format!(r#"{{"contents":[{{"uri":"sim://work",{text}}}]}}"#),
                // With a line break, which must not reach the wire.
                _ => format!("{{\n\"content\":[{{\"type\":\"text\",{text}}}]}}"),
            })),
            Ending::Failure => Outcome::Failed(mark(tag)),
            Ending::Error => Outcome::Error(RpcError::new(Ledger::ERROR_CODE, mark(tag))),
            Ending::Crash => Outcome::Crashed,
            Ending::Malformed => Outcome::Result(json("[]")),
            Ending::Never => return None,
        })
    }

    /// The first round has one, and later rounds two.
    fn questions(&self, tag: Tag) -> Questions {
        let (round, words) = (self.round, format!("{} {}", mark(tag), self.round));
        let (mut sampling, mut form) = (CreateMessageRequest::default(), ElicitRequest::default());
        (sampling.system_prompt, form.message) = (Some(words.clone()), words);
        form.requested_schema = Some(json(r#"{"type":"object","properties":{}}"#));
        let state = json(&format!(r#"{{"of":"{}","round":{}}}"#, mark(tag), round + 1));
        let first = Questions::new().sample(format!("first-{round}"), &sampling).state(state);
        let key = format!("second-{round}");
        match Questions::new().elicit(&key, &form) {
            _ if round == 0 => first,
            form if self.request.can_ask(&form) => first.and(form),
            _ => first.roots(key),
        }
    }
}
