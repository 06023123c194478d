//! The model's own record of a run, and the promises that are checked against it.
//!
//! Nothing here looks inside the relay. It knows what hosts were told, and what handlers were asked.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use mcp_sansio::server::Ticket;
use mcp_sansio::{Change, Delivery, Error, ErrorKind, Instant, Json, Version};
use memchr::memmem;
use serde_json::Value;

use super::scenario::{Host, Reach, Setup};
use crate::Violation;
use crate::caller::watches_resource;
use crate::handler::Handler;
use crate::marks::{self, Tag};
use crate::net::{Peer, ServerId};
use crate::promise::require;
use crate::work::{Reply, Target, What, Work, is_as_planned};

/// How soon a host hears of its server's death, and has its handshake answered.
const SOON: Duration = Duration::from_secs(5);
/// How long work may outlive its caller.
const AFTERLIFE: Duration = Duration::from_secs(2);
/// For this long a cancellation can overtake its request, or cross the task that it has made.
const CROSSING: Duration = Duration::from_millis(200);

pub(super) struct Ledger<'a> {
    setup: &'a Setup,
    pub(super) violation: Option<Violation>,
    pub(super) now: Instant,
    /// The paths that a run has been seen to take, for the tally.
    pub(super) reached: Vec<&'static str>,
    pub(super) calls: Vec<Call>,
    /// The requests that the relay has responded to.
    responses: BTreeSet<(Peer, Vec<u8>)>,
    /// The hosts that have met a fault of their own.
    pub(super) troubled: BTreeSet<Peer>,
    /// The hosts that have had a session of an older revision, as one of 2026 has if its probe fails.
    pub(super) older: BTreeSet<Peer>,
    /// The unfinished line of each host whose handshake the relay has yet to see end.
    pub(super) greetings: BTreeMap<Peer, Vec<u8>>,
    /// A server, or the way to one, has failed.
    pub(super) is_disturbed: bool,
    /// A server has been silent, or a login has kept calls waiting.
    pub(super) is_delayed: bool,
    /// A token has been taken back, and nobody is made to log in for a cancellation's sake.
    pub(super) is_revoked: bool,
    /// When the server last changed its era.
    pub(super) era_changed: Option<Instant>,
}

pub(super) struct Call {
    pub(super) peer: Peer,
    pub(super) what: What,
    began: Instant,
    run: Option<Run>,
    /// Its caller has cancelled it, or closed the session.
    pub(super) is_dismissed: bool,
    /// It has carried another call's question, or another has carried its own. A server on stdio doesn't
    /// say whose a question is, so one of them can wait for the other's answer.
    is_entangled: bool,
    pub(super) has_worked: Option<bool>,
    ended: Instant,
    is_said_not_run: bool,
    /// When its host must know that its server has died.
    due: Option<Instant>,
    /// How many reports of progress its server sent, and how many its host heard.
    pub(super) reported: usize,
    heard: usize,
    /// The changes that a subscriber has yet to hear of.
    unheard: Vec<Change>,
    is_deaf: bool,
}

/// What a server has done of a call.
struct Run {
    server: ServerId,
    began: Instant,
    rounds: u8,
    /// The turn that its handler is taking.
    turn: Option<Ticket>,
    is_done: bool,
    /// Its host is of the server's era, so each round and each poll is a request of the host's own.
    is_direct: bool,
}

impl Call {
    pub(super) fn work(&self) -> Work {
        if let What::Work(work) = self.what { work } else { Work::default() }
    }

    pub(super) fn is_pending(&self) -> bool {
        self.has_worked.is_none()
    }

    pub(super) fn is_subscribed(&self) -> bool {
        self.what == What::Subscribe && self.has_worked == Some(true) && !self.is_dismissed
    }

    pub(super) fn is_at_work(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.turn.is_some())
    }

    /// Of a 2026 host's call.
    pub(super) fn has_older_server(&self) -> bool {
        self.run.as_ref().is_some_and(|run| !run.is_direct)
    }

    /// Its host polls the server's own task, for as long as it likes.
    fn is_polled_by_host(&self) -> bool {
        self.work().target == Target::Task && self.run.as_ref().is_some_and(|run| run.is_direct)
    }
}

impl<'a> Ledger<'a> {
    pub(super) fn new(setup: &'a Setup) -> Self {
        let (violation, reached, calls, responses, troubled, older, greetings, era_changed) =
            Default::default();
        let (now, is_disturbed, is_delayed, is_revoked) = (Instant::ZERO, false, false, false);
        Self {
            setup,
            violation,
            now,
            reached,
            calls,
            responses,
            troubled,
            older,
            greetings,
            is_disturbed,
            is_delayed,
            is_revoked,
            era_changed,
        }
    }

    pub(super) fn began(&mut self, peer: Peer, what: What) -> Tag {
        for call in self.calls.iter_mut().filter(|call| call.peer == peer) {
            call.is_dismissed |= what == What::Close;
        }
        self.calls.push(Call {
            peer,
            what,
            began: self.now,
            run: None,
            is_dismissed: false,
            is_entangled: false,
            has_worked: None,
            ended: self.now,
            is_said_not_run: false,
            due: None,
            reported: 0,
            heard: 0,
            unheard: Vec::new(),
            is_deaf: false,
        });
        self.calls.len() - 1
    }

    /// Over HTTP, nothing says that two requests of 2026 are one host's. One whose probe was cut may have
    /// fallen back to a session.
    pub(super) fn is_in_crowd(&self, peer: Peer) -> bool {
        let Host { version, is_http, .. } = self.setup.hosts[peer];
        let has_left = self.troubled.contains(&peer) || self.older.contains(&peer);
        is_http && version == Version::V2026_07_28 && !has_left
    }

    /// Whether nothing but a server's failure can have kept it waiting.
    fn is_unhindered(&self, call: &Call) -> bool {
        !self.troubled.contains(&call.peer) && !self.is_delayed && !call.is_entangled
    }
}

/// What servers do.
impl Ledger<'_> {
    pub(super) fn entered(&mut self, server: ServerId, tag: Tag, handler: &Handler) {
        let (call, request) = (&mut self.calls[tag], &handler.request);
        let (host, is_modern) =
            (self.setup.hosts[call.peer], request.version() == Version::V2026_07_28);
        let is_host_modern = host.version == Version::V2026_07_28;
        // A host that has lost its own connection reads again.
        let only_reads = matches!(call.work().target, Target::Prompt | Target::Resource);
        let may_repeat = only_reads && self.troubled.contains(&call.peer);
        let is_next = handler.round == call.run.as_ref().map_or(0, |run| run.rounds);
        require!(
            self,
            RunsOnce,
            is_next || may_repeat,
            "call {tag} runs round {} again",
            handler.round
        );
        require!(self, TruthfulDelivery, !call.is_said_not_run, "call {tag} runs after all");
        require!(self, OwnResult, handler.has_own_answers(tag), "call {tag} has wrong answers");
        let told = request.client_capabilities();
        let is_true = told.elicitation.is_some() == host.has_forms && told.sampling.is_some();

        // A call that is sent before a new era is known stays in the session where it is. Only a child's
        // end is seen without a call.
        let is_misplaced = self.era_changed.is_some_and(|at| {
            self.setup.reach != Reach::Child || call.began < at + CROSSING || self.is_delayed
        });
        require!(
            self,
            TellsCapabilities,
            is_true || is_misplaced,
            "call {tag} comes with {told:?}"
        );
        call.run = Some(Run {
            server,
            began: call.run.as_ref().map_or(self.now, |run| run.began),
            rounds: handler.round + 1,
            turn: Some(request.ticket()),
            is_done: call.run.as_ref().is_some_and(|run| run.is_done),
            is_direct: is_modern == is_host_modern || !is_modern && self.older.contains(&call.peer),
        });
        self.reached.push(match (is_host_modern, is_modern, handler.round > 0) {
            (false, false, false) => "call from 2025 to 2025",
            (false, true, false) => "call from 2025 to 2026",
            (true, false, false) => "call from 2026 to 2025",
            (true, true, false) => "call from 2026 to 2026",
            (false, false, true) => "answer from 2025 to 2025",
            (false, true, true) => "answer from 2025 to 2026",
            (true, false, true) => "answer from 2026 to 2025",
            (true, true, true) => "answer from 2026 to 2026",
        });
    }

    /// A handler's turn is over.
    pub(super) fn left(&mut self, server: ServerId, ticket: Ticket) {
        for run in self.calls.iter_mut().filter_map(|call| call.run.as_mut()) {
            if run.server == server && run.turn == Some(ticket) {
                run.turn = None;
            }
        }
    }

    /// Its handler has given a last outcome.
    pub(super) fn finished(&mut self, tag: Tag) {
        if let Some(run) = &mut self.calls[tag].run {
            run.is_done = true;
        }
    }

    /// The server is gone, and owes nothing more.
    pub(super) fn lost(&mut self, server: ServerId) {
        for call in &mut self.calls {
            let Some(run) = call.run.as_mut().filter(|run| run.server == server) else { continue };
            run.turn = None;
            let is_asked_in_time = call.work().rounds == 0 || call.work().reply == Reply::AtOnce;
            if is_asked_in_time && !call.is_polled_by_host() {
                call.due.get_or_insert(self.now + SOON);
            }
        }
    }

    /// Every server has announced this.
    pub(super) fn announced(&mut self, change: &Change) {
        for (tag, call) in self.calls.iter_mut().enumerate() {
            let is_wanted = *change == Change::Tools || watches_resource(tag);
            // Until its handshake is over, an older host can have listed nothing.
            let is_early = *change == Change::Tools
                && self.older.contains(&call.peer)
                && self.greetings.contains_key(&call.peer);
            if is_wanted && !is_early && call.is_subscribed() && !call.is_deaf {
                call.unheard.push(change.clone());
            }
        }
    }

    pub(super) fn check_work(&mut self) {
        let is_overdue = |call: &Call| {
            let Some(run) = call.run.as_ref().filter(|run| run.turn.is_some()) else {
                return false;
            };
            let (host, work) = (self.setup.hosts[call.peer], call.work());
            let can_cross =
                host.is_http || self.setup.reach != Reach::Child || work.target == Target::Task;
            let has_crossed = can_cross && call.ended < run.began + CROSSING;
            // A 2026 host that has a question in hand has no request to cancel.
            let may_be_parked = host.version == Version::V2026_07_28 && work.rounds > 0;
            let has_way = self.is_unhindered(call) && !self.is_disturbed && !self.is_revoked;
            // Such a task keeps no upstream, and a full relay refuses its cancellation.
            let may_lack_room = call.is_polled_by_host() && self.setup.is_crowded();
            let is_told = has_way && !has_crossed && !may_be_parked && !may_lack_room;
            !call.is_pending() && is_told && self.now > call.ended + AFTERLIFE
        };
        let overdue = self.calls.iter().position(is_overdue);
        require!(self, WorkStops, overdue.is_none(), "call {overdue:?} is at work for nobody");
    }
}

/// What hosts are told.
impl Ledger<'_> {
    /// The relay has written this to a host, whose ids are all different.
    pub(super) fn written(&mut self, peer: Peer, bytes: &[u8]) {
        const START: &[u8] = br#"{"jsonrpc":"2.0","id":"#;
        for at in memmem::find_iter(bytes, START) {
            let rest = &bytes[at + START.len()..];
            let (id, rest) =
                rest.split_at(rest.iter().take_while(|it| it.is_ascii_digit()).count());
            if rest.starts_with(br#","result""#) || rest.starts_with(br#","error""#) {
                // A stream that is resumed can bring one again.
                let is_first =
                    self.responses.insert((peer, id.into())) || self.troubled.contains(&peer);
                require!(
                    self,
                    AnswersOnce,
                    is_first,
                    "host {peer} gets two responses to {}",
                    id.escape_ascii()
                );
                self.reached.push("response");
            }
        }
    }

    /// These bytes of a host's lines have reached the relay. `initialized` ends a handshake, and so does any
    /// message that can only follow one.
    pub(super) fn arrived(&mut self, peer: Peer, bytes: &[u8]) {
        let Some(unread) = self.greetings.get_mut(&peer) else { return };
        unread.extend(bytes);
        let whole = unread.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let lines = Vec::from_iter(unread.drain(..whole));
        let mut messages = serde_json::Deserializer::from_slice(&lines).into_iter::<Value>();
        let is_later = |name: &str| {
            !matches!(name, "initialize" | "server/discover" | "ping" | "notifications/cancelled")
        };
        if messages.any(|it| it.is_ok_and(|it| it["method"].as_str().is_some_and(is_later))) {
            self.greetings.remove(&peer);
        }
    }

    /// A host's handshake has ended, one way or another.
    pub(super) fn greeted(&mut self, peer: Peer, began: Instant) {
        let has_excuse =
            self.troubled.contains(&peer) || self.is_disturbed || self.setup.is_crowded();
        require!(
            self,
            KeepsHosts,
            has_excuse || self.now <= began + SOON,
            "host {peer} is greeted late"
        );
    }

    pub(super) fn ended(&mut self, tag: Tag, outcome: &Result<Json, Error>) {
        let call = &mut self.calls[tag];
        let is_first = call.has_worked.replace(outcome.is_ok()).is_none();
        require!(self, EndsOnce, is_first, "call {tag} ends twice");
        call.ended = self.now;
        if let (What::Work(_), Ok(result)) = (call.what, outcome) {
            let is_done = call.run.as_ref().is_some_and(|run| run.is_done);
            let is_own = is_done && marks::tag_in(result.as_bytes()) == Some(tag);
            require!(self, OwnResult, is_own, "call {tag} gets {result}");
        }
        if let Err(error) = outcome {
            self.check_delivery(tag, error);
        }
        let call = &self.calls[tag];
        if self.is_unhindered(call) && !call.is_dismissed {
            self.check_promptness(tag, outcome);
            if !self.is_disturbed && !self.setup.is_crowded() {
                self.check_plan(tag, outcome);
            }
        }
    }

    fn check_delivery(&mut self, tag: Tag, error: &Error) {
        let call = &mut self.calls[tag];
        // That is about one request, and the call may have had others.
        let has_others = call.is_polled_by_host()
            || call.work().rounds > 0 && call.run.as_ref().is_some_and(|run| run.is_direct)
            || self.troubled.contains(&call.peer);
        let says_not_run = error.message().contains("the call was not run") && !has_others;
        call.is_said_not_run = says_not_run || error.delivery() == Delivery::NotRun;
        let is_true = !call.is_said_not_run || call.run.is_none();
        require!(self, TruthfulDelivery, is_true, "call {tag} has run, but: {error:?}");
        self.reached.extend(says_not_run.then_some("told that it was not run"));
        let may_have_run = error.message().contains("the call may have run");
        self.reached.extend(may_have_run.then_some("told that it may have run"));
        let is_cut_off = error.kind() == ErrorKind::ConnectionClosed && error.rpc().is_none();
        let has_excuse = self.troubled.contains(&call.peer) || call.is_dismissed;
        require!(self, KeepsHosts, !is_cut_off || has_excuse, "call {tag} ends in {error:?}");
    }

    fn check_promptness(&mut self, tag: Tag, outcome: &Result<Json, Error>) {
        let call = &self.calls[tag];
        let timed_out = outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Timeout);
        let may_time_out =
            call.work().is_endless() || call.is_polled_by_host() || is_long_task(call.work());
        require!(self, EndsPromptly, !timed_out || may_time_out, "call {tag} gets no response");
        if let Some(due) = call.due {
            require!(
                self,
                EndsPromptly,
                self.now <= due,
                "call {tag} hears late of its server's death"
            );
            self.reached.push("server's death told in time");
        }
    }

    fn check_plan(&mut self, tag: Tag, outcome: &Result<Json, Error>) {
        let call = &self.calls[tag];
        let is_task = call.work().target == Target::Task;
        let is_older = self.setup.hosts[call.peer].version < Version::V2026_07_28;
        let timed_out = outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Timeout);
        if is_older && timed_out && is_long_task(call.work()) {
            return;
        }
        let is_right = is_as_planned(call.work(), outcome);
        require!(self, ServesTheHealthy, is_right, "call {tag} ends in {outcome:?}");
        let has_all = call.heard == call.reported || is_task || outcome.is_err();
        require!(self, ServesTheHealthy, has_all, "call {tag} has lost progress");
        self.reached.push(if is_task { "healthy task judged" } else { "healthy call judged" });
    }

    /// A host hears of progress, which has this mark.
    pub(super) fn progressed(&mut self, tag: Tag, marked: Option<Tag>) {
        self.calls[tag].heard += 1;
        require!(self, KeepsApart, marked == Some(tag), "call {tag} hears of {marked:?}");
    }

    /// A host is sent a log of the call `marked`, in the course of the call `carrier`.
    pub(super) fn logged(&mut self, peer: Peer, carrier: Option<Tag>, marked: Option<Tag>) {
        let Some(tag) = marked else { return };
        let is_own = self.calls[tag].peer == peer
            && (carrier.is_none_or(|it| it == tag) || !self.is_in_crowd(peer));
        require!(self, KeepsApart, is_own, "host {peer} hears call {tag}'s log in {carrier:?}");
        self.reached.extend(self.is_in_crowd(peer).then_some("log in a crowd"));
    }

    /// A host is asked the question of the call `marked`, in the course of the call `carrier`.
    pub(super) fn asked(&mut self, peer: Peer, carrier: Option<Tag>, marked: Option<Tag>) {
        let Some(tag) = marked else {
            // Roots are nobody's in particular.
            return;
        };
        require!(
            self,
            KeepsApart,
            self.calls[tag].peer == peer,
            "host {peer} is asked for call {tag}"
        );
        if let Some(carrier) = carrier.filter(|&carrier| carrier != tag) {
            let is_crowd = self.is_in_crowd(peer);
            require!(self, KeepsApart, !is_crowd, "call {carrier} is asked for call {tag}");
            self.calls[tag].is_entangled = true;
            self.calls[carrier].is_entangled = true;
        }
    }

    pub(super) fn heard(&mut self, tag: Tag, change: &Change) {
        let call = &mut self.calls[tag];
        let is_end = matches!(change, Change::Interrupted(_) | Change::Refused(_));
        call.is_deaf |= is_end;
        call.unheard.retain(|it| it != change && !is_end && *change != Change::Missed);
        self.reached.push("subscriber told");
    }

    /// A subscriber that has yet to hear of some change.
    pub(super) fn uninformed(&self) -> Option<Tag> {
        // A session that has had to begin again has lost its subscriptions to resources.
        self.calls.iter().position(|call| {
            let is_owed = |it: &Change| *it == Change::Tools || !self.troubled.contains(&call.peer);
            call.is_subscribed() && call.unheard.iter().any(is_owed)
        })
    }
}

/// A 2026 task reports no progress, so it can outlast the 8 s of an older host that waits for it.
fn is_long_task(work: Work) -> bool {
    let length = work.gap * u32::from(work.beats) * (u32::from(work.rounds) + 1);
    work.target == Target::Task && length > Duration::from_secs(6)
}
