//! The record of each call: its clocks, what was sent and run for it, and how it ended.

use std::time::Duration;

use mcp_sansio::{CallId, Delivery, Error, ErrorKind, Instant, Json};
use mcp_sansio_testkit::engine::WireId;

use super::{Ledger, require};
use crate::client::scenario::{ENDLESS, Plan, Setup, Tool, What};

/// A call's place in the ledger. Its requests carry it in `_meta`, and its result names it.
pub(crate) type Tag = usize;

const PROMPTLY: Duration = Duration::from_secs(1);
/// Time for a proper response to overtake a spoilt one.
const SOON: Duration = Duration::from_secs(6);
/// The same if that shows no id, and so may be a log.
const LATER: Duration = Duration::from_secs(16);

pub(crate) struct Call {
    pub(crate) id: CallId,
    pub(crate) plan: Plan,
    pub(crate) outcome: Option<Result<(), Error>>,
    /// A fault was aimed at it.
    pub(crate) touched: bool,
    /// The server has sent a response under one of its ids.
    pub(crate) answered: bool,
    /// The host cancelled it, or closed the session after making it.
    pub(crate) dismissed: bool,
    /// The channels on whose loss its response can no longer come.
    pub(crate) carriers: Vec<WireId>,
    /// The wire id of its latest request.
    pub(crate) wire_id: Option<u64>,
    /// For a subscription: the changes heard, and whether the last news was an interruption.
    pub(crate) changes: usize,
    pub(crate) interrupted: bool,
    /// It has been told that its resource is refused.
    pub(crate) is_refused: bool,
    /// A credential was wanted in its time, for another reason than more scope.
    pub(super) met_login: bool,
    pub(super) has_lost_its_session: bool,
    /// How often the latest request, and how many requests with no news between, have gone out.
    pub(super) repeats: usize,
    pub(super) tries: usize,
    pub(super) started: Instant,
    /// It began while no question was open, so it counts against the limit on HTTP calls.
    pub(crate) takes_room: bool,
    /// The time without progress: all that can count as such, and all that must.
    most_quiet: Duration,
    least_quiet: Duration,
    /// How long the server has asked it to wait before the next request.
    pause: Duration,
    /// The client may be sitting on a result, and count it as progress once it takes it.
    has_result_at_hand: bool,
    due: Option<Instant>,
    /// That is only because of a spoilt response, which a question may show to have been a log.
    is_due_by_doubt: bool,
    /// Its requests that were handed out, less those that certainly did nothing.
    exposure: usize,
    /// The input rounds in which the server ran it.
    runs: Vec<u8>,
}

impl Call {
    pub(crate) fn is_pending(&self) -> bool {
        self.outcome.is_none()
    }

    pub(crate) fn is_subscribed(&self) -> bool {
        matches!((self.plan.what, &self.outcome), (What::Subscribe(_), Some(Ok(()))))
            && !self.dismissed
    }

    /// Whether it is a request or a notification, with deadlines of its own.
    fn is_message(&self) -> bool {
        !matches!(self.plan.what, What::Connect | What::Subscribe(_) | What::Close)
    }

    /// Its limits without progress and in all. The other calls take several timed steps.
    fn limits(&self, setup: &Setup) -> (Option<Duration>, Option<Duration>) {
        let closing = Setup::GRACE * 2 + PROMPTLY;
        // A close to wait for, a ping to check the old session, and the handshake.
        let connecting = closing + setup.connect * 2;
        match self.plan.what {
            What::Close => (None, Some(closing)),
            What::Connect => (Some(connecting), None),
            What::Subscribe(_) => {
                (setup.idle.or(setup.total).map(|it| (connecting + it) * 2), None)
            }
            _ => (self.plan.idle.or(setup.idle), self.plan.total.or(setup.total)),
        }
    }
}

impl Ledger<'_> {
    pub(crate) fn began(&mut self, id: CallId, plan: Plan) {
        let is_new = self.tags.insert(id, self.calls.len()).is_none();
        require!(self, EndsOnce, is_new, "{id:?} is given out twice");
        self.calls.push(Call {
            id,
            plan,
            outcome: None,
            touched: false,
            answered: false,
            dismissed: false,
            carriers: Vec::new(),
            wire_id: None,
            changes: 0,
            interrupted: false,
            is_refused: false,
            has_lost_its_session: false,
            met_login: self.login.is_some() && !self.is_step_up,
            repeats: 0,
            tries: 0,
            started: self.now,
            takes_room: self.questions.is_empty(),
            most_quiet: Duration::ZERO,
            least_quiet: Duration::ZERO,
            pause: Duration::ZERO,
            has_result_at_hand: false,
            due: None,
            is_due_by_doubt: false,
            exposure: 0,
            runs: Vec::new(),
        });
    }

    pub(crate) fn advance(&mut self, now: Instant) {
        let passed = now - self.now;
        self.now = self.now.max(now);
        if self.login.is_some() || !self.questions.is_empty() {
            self.excuse_replies();
        }
        let may_be_for_any = self.login.is_some() || self.questions.values().any(Option::is_none);
        for (tag, call) in self.calls.iter_mut().enumerate().filter(|(_, it)| it.is_pending()) {
            if (self.login.is_none() || self.is_step_up)
                && !self.questions.values().any(|&of| of == Some(tag))
            {
                call.most_quiet += passed;
                call.least_quiet += if may_be_for_any { Duration::ZERO } else { passed };
            }
        }
    }

    /// What takes several timed steps can't take them while the machine or the driver sleeps.
    pub(crate) fn overslept(&mut self) {
        self.excuse_replies();
        for call in &mut self.calls {
            call.due = call.due.map(|due| due.max(self.now + PROMPTLY));
            if call.has_result_at_hand {
                call.least_quiet = Duration::ZERO;
            }
            if !call.is_message() {
                (call.started, call.least_quiet) = (self.now, Duration::ZERO);
            }
        }
    }

    /// A question that a late host feeds in gives an overdue call its idle time anew.
    pub(super) fn forgive_lateness(&mut self, asker: Option<Tag>) {
        for (tag, call) in self.calls.iter_mut().enumerate() {
            let is_overdue = call.limits(self.setup).0.is_some_and(|idle| call.most_quiet > idle);
            call.due.take_if(|_| std::mem::take(&mut call.is_due_by_doubt));
            if is_overdue && asker.is_none_or(|asker| asker == tag) {
                call.least_quiet = Duration::ZERO;
            }
        }
    }

    /// When some call or login will have outstayed its deadline, if nothing happens until then.
    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        let pending = self.calls.iter().enumerate().filter(|(_, call)| call.is_pending());
        let calls = pending.flat_map(|(tag, call)| {
            let (idle, total) = call.limits(self.setup);
            let is_held = self.login.is_some()
                || self.questions.values().any(|of| of.is_none_or(|of| of == tag));
            let left = |limit: Duration| (limit + call.pause).saturating_sub(call.least_quiet);
            let idle = idle.filter(|_| !is_held && !self.forged).map(|it| self.now + left(it));
            [idle, total.map(|limit| call.started + limit), call.due]
        });
        calls.chain([self.login.map(|(_, since)| since + self.setup.login)]).flatten().min()
    }

    /// To be called when the session has been given the time and its events have been read.
    pub(crate) fn check_deadlines(&mut self) {
        if self.next_deadline().is_some_and(|deadline| deadline <= self.now) {
            let overdue =
                |call: &Call| call.is_pending() && call.due.is_some_and(|at| at <= self.now);
            let orphan = self.calls.iter().position(overdue);
            require!(self, EndsPromptly, orphan.is_none(), "call {orphan:?} waits for nothing");
            require!(
                self,
                EndsInTime,
                false,
                "the login or a call of {:?} is late",
                self.pending()
            );
        }
        self.check_replies();
        self.check_tasks();
        let is_counted = |call: &&Call| call.is_pending() && call.plan.what != What::Close;
        let count = self.calls.iter().filter(is_counted).count();
        require!(self, BoundedMemory, count <= self.setup.room(), "{count} calls are under way");
    }

    pub(crate) fn pending(&self) -> Vec<Tag> {
        (0..self.calls.len()).filter(|&tag| self.calls[tag].is_pending()).collect()
    }

    /// A request of the call was handed to the network.
    pub(crate) fn sent(&mut self, tag: Tag, wire_id: Option<u64>, carriers: Vec<WireId>) {
        self.sent_for(tag);
        self.count_try(tag, wire_id, carriers.is_empty());
        if self.may_be_queued(tag) {
            self.may_have_progressed(tag);
        }
        let call = &mut self.calls[tag];
        (call.wire_id, call.carriers, call.has_result_at_hand) = (wire_id, carriers, false);
        call.exposure += 1;
    }

    pub(crate) fn sent_for(&mut self, tag: Tag) {
        let is_pending = self.calls[tag].is_pending();
        require!(self, SilentAfterEnd, is_pending, "call {tag} has ended, and is still pursued");
        let call = &self.calls[tag];
        let total = call.limits(self.setup).1.filter(|_| call.is_message());
        let is_overdue = total.is_some_and(|limit| call.started + limit <= self.now);
        require!(self, SilentAfterEnd, !is_overdue, "call {tag} is overdue, and is still pursued");
    }

    /// The client has been told that the latest request did nothing, and may send it again.
    pub(crate) fn refused(&mut self, tag: Tag, beyond_doubt: bool) {
        let call = &mut self.calls[tag];
        (call.carriers, call.due) = (Vec::new(), None);
        call.exposure = call.exposure.saturating_sub(beyond_doubt.into());
    }

    /// The client has been given something that may count as progress.
    pub(crate) fn may_have_progressed(&mut self, tag: Tag) {
        self.calls[tag].least_quiet = Duration::ZERO;
    }

    /// A call ahead may have been heard of, or have left its place to one that waits.
    pub(crate) fn queue_may_have_moved(&mut self) {
        for tag in self.pending() {
            if self.may_be_queued(tag) {
                self.may_have_progressed(tag);
            }
        }
    }

    fn may_be_queued(&self, tag: Tag) -> bool {
        let call = &self.calls[tag];
        self.setup.http_calls().is_some() && call.takes_room && call.carriers.is_empty()
    }

    /// The session has passed progress on to the host.
    pub(crate) fn progressed(&mut self, tag: Tag) {
        self.calls[tag].most_quiet = Duration::ZERO;
    }

    /// The client has been given a page, a round or news of a task, and is to go on after `pause`.
    pub(crate) fn continued(&mut self, tag: Tag, pause: Duration) {
        self.refused(tag, false);
        let call = &mut self.calls[tag];
        (call.least_quiet, call.tries) = (Duration::ZERO, 0);
        call.pause = call.pause.max(pause);
    }

    pub(crate) fn may_continue(&mut self, tag: Tag, pause: Duration) {
        self.continued(tag, pause + PROMPTLY * 2);
        self.calls[tag].has_result_at_hand = true;
    }

    /// The client has been given the response to a request on a channel that still carries it.
    pub(crate) fn responded(&mut self, tag: Tag, wire_id: u64) {
        let call = &mut self.calls[tag];
        if call.wire_id == Some(wire_id) && !call.carriers.is_empty() && !self.forged {
            call.due = Some(self.now);
        }
    }

    /// The same for a response that is spoilt. Without its id, it can be known only as a lone call's.
    pub(crate) fn garbled(&mut self, tag: Tag, wire_id: u64, shows_id: bool) {
        let is_known = (shows_id || self.calls.len() == 1) && !self.forged;
        let call = &mut self.calls[tag];
        // The others may be sent again.
        let is_final = call.plan.what.has_side_effects() && !call.carriers.is_empty();
        if call.wire_id == Some(wire_id) && is_known && is_final && call.due.is_none() {
            let wait = if shows_id { SOON } else { LATER };
            (call.due, call.is_due_by_doubt) = (Some(self.now + wait), true);
        }
    }

    /// The client has been told that nothing more will come on a channel.
    pub(crate) fn lost(&mut self, wire: WireId) {
        let carried = |call: &&mut Call| call.carriers.contains(&wire) && !self.forged;
        for call in self.calls.iter_mut().filter(carried) {
            call.carriers.clear();
            // The others may be sent again.
            if matches!(call.plan.what, What::Tool(_)) && call.plan.what.has_side_effects() {
                call.due.get_or_insert(self.now + PROMPTLY);
            }
        }
    }

    pub(crate) fn ran(&mut self, tag: Tag, round: u8) {
        let call = &mut self.calls[tag];
        let twice = call.plan.what.has_side_effects() && call.runs.contains(&round);
        call.runs.push(round);
        let denied =
            matches!(&call.outcome, Some(Err(error)) if error.delivery() == Delivery::NotRun);
        require!(self, RunsOnce, !twice || self.forged, "call {tag} runs twice");
        require!(self, TruthfulDelivery, !denied || self.perjured, "call {tag} runs after NotRun");
    }

    pub(crate) fn ended(&mut self, tag: Tag, outcome: &Result<Json, Error>) {
        require!(self, EndsOnce, self.calls[tag].is_pending(), "call {tag} ends twice");
        self.calls[tag].outcome = Some(outcome.as_ref().map(drop).map_err(Error::clone));
        self.queue_may_have_moved();
        match outcome {
            Ok(result) if !self.forged => self.check_result(tag, result),
            Ok(_) => {}
            Err(error) => {
                self.shown(error);
                self.check_cause(tag, error);
                self.check_delivery(tag, error);
            }
        }
    }

    fn check_result(&mut self, tag: Tag, result: &Json) {
        let (call, text) = (&self.calls[tag], result.to_string());
        let is_own = match call.plan.what {
            _ if text.contains("\"tag\":") => text.contains(&format!("\"tag\":{tag},")),
            What::Tool(work) if work.tool == Tool::DetachedTask && text.contains("taskId") => true,
            What::Tool(_) | What::Read(_) | What::AwaitTask => call.touched,
            _ => true,
        };
        require!(self, OwnResult, is_own, "call {tag} gets {text}");
        if let What::List(pages, _) = call.plan.what
            && pages != ENDLESS
            && !call.touched
        {
            let items = text.matches("\"item-").count();
            require!(self, OwnResult, items == usize::from(pages) + 1, "call {tag} lists {text}");
        }
    }

    fn check_cause(&mut self, tag: Tag, error: &Error) {
        use ErrorKind::{ConnectionClosed, Http, InvalidReply, Timeout, Unreachable};
        let (call, message) = (&self.calls[tag], error.to_string());
        let is_collateral = !self.disturbed
            && !call.touched
            && matches!(error.kind(), ConnectionClosed | Http | InvalidReply | Unreachable);
        require!(self, SparesOthers, !is_collateral, "call {tag} met no fault, and fails: {error}");
        let has_good_token = call.is_message()
            && !(call.touched || call.met_login || self.has_refused_a_token || self.forged)
            && call.plan.what.work().tool != Tool::Guarded;
        let is_denied = has_good_token && error.kind() == ErrorKind::Unauthorized;
        require!(self, SparesOthers, !is_denied, "call {tag} has a good token, and fails: {error}");
        let is_hasty = self.is_catching_up && error.kind() == Timeout;
        require!(self, AnswersComeFirst, !is_hasty, "call {tag} fails unjudged: {error}");
        if call.is_message() && error.kind() == Timeout {
            let (idle, total) = call.limits(self.setup);
            let short_of = |limit: Option<Duration>, spent| limit.is_none_or(|limit| spent < limit);
            let early = message.contains("idle_timeout") && short_of(idle, call.most_quiet)
                || message.contains("total_timeout") && short_of(total, self.now - call.started);
            require!(self, GetsItsTime, !early, "call {tag} fails early: {error}");
        }
    }

    fn check_delivery(&mut self, tag: Tag, error: &Error) {
        let (call, delivery) = (&self.calls[tag], error.delivery());
        let is_true = match delivery {
            _ if !call.is_message() || call.plan.what == What::AwaitTask => true,
            Delivery::NotRun => call.runs.is_empty() || self.perjured,
            Delivery::Answered => call.answered || self.forged,
            _ => call.exposure > 0 || self.forged,
        };
        let runs = call.runs.len();
        require!(
            self,
            TruthfulDelivery,
            is_true,
            "call {tag} ran {runs} times, and says {delivery:?}"
        );
    }
}
