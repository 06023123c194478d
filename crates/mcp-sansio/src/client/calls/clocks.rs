//! Stopping the calls' clocks, and acting on those that run out.

use alloc::format;
use core::mem;

use super::call::{Phase, Provisional, Sent};

use crate::base::{Error, ErrorKind, Remedy, excerpt};
use crate::client::clock::{Clock, Expiry};
use crate::client::context::Context;
use crate::client::event::CallId;
use crate::client::outgoing::MessageId;

use super::Calls;
use super::call::Owner;
use super::step::{Recall, Step};

impl Calls {
    /// Stops or restarts the clocks of calls for which a person is being asked.
    pub(crate) fn hold_for_question(&mut self, cx: &Context, ids: &[CallId], hold: bool) {
        for &id in ids.iter().filter(|_| hold) {
            self.drop_provisional(id);
            self.table.adjust_clock(id, |clock| clock.forgive(cx.now));
        }
        self.hold(cx, ids, hold);
        if !hold && self.set_up.is_some_and(|set_up| ids.contains(&set_up)) {
            for id in self.table.select(|_, phase| phase == Phase::Waiting) {
                self.table.adjust_clock(id, |clock| clock.progress(cx.now));
            }
        }
    }

    /// Whether a call waits for the set-up, and that for a person.
    fn is_behind_question(&self, id: CallId) -> bool {
        let set_up = self.set_up.and_then(|set_up| self.table.clock(set_up));
        set_up.is_some_and(Clock::is_held) && self.table.phase(id) == Some(Phase::Waiting)
    }

    /// The call's request is over, and another may follow. Only a task goes on meanwhile.
    pub(super) fn leave_server(&mut self, cx: &Context, id: CallId) {
        if self.table.get(id).is_some_and(|call| call.flow.task().is_none()) {
            self.table.adjust_clock(id, |clock| clock.stop_server_limit(cx.now));
        }
    }

    fn hold(&mut self, cx: &Context, ids: &[CallId], hold: bool) {
        for &id in ids {
            self.table.catch_up(id);
            self.table.adjust_clock(id, |clock| {
                if hold { clock.hold(cx.now) } else { clock.release(cx.now) }
            });
        }
    }

    /// The same for a call that waits for a credential, or for all calls.
    pub(crate) fn begin_login(&mut self, cx: &Context, only: Option<CallId>) {
        if let Some(id) = only {
            self.awaiting_scope.push(id);
            self.hold(cx, &[id], true);
        } else if !mem::replace(&mut self.awaits_login, true) {
            self.hold(cx, &self.table.select(|_, _| true), true);
        }
    }

    pub(crate) fn end_login(&mut self, cx: &Context) {
        let mut held = mem::take(&mut self.awaiting_scope);
        if mem::take(&mut self.awaits_login) {
            held.extend(self.table.select(|_, _| true));
        }
        self.hold(cx, &held, false);
    }

    /// The call is a subscription's stream, which may stay open for ever.
    pub(crate) fn lift_limits(&mut self, id: CallId) {
        self.table.adjust_clock(id, Clock::lift_limits);
    }

    /// Acts on one call's clock. Says whether any was due.
    pub(crate) fn expire(&mut self, cx: &Context) -> bool {
        self.table
            .pop_expired(cx.now)
            .map(|(id, expiry)| self.take_expiry(cx, id, expiry))
            .is_some()
    }

    fn take_expiry(&mut self, cx: &Context, id: CallId, expiry: Expiry) {
        if matches!(expiry, Expiry::Idle(_)) && self.table.catch_up(id) {
            return;
        }
        if matches!(expiry, Expiry::Idle(limit) if !limit.is_zero()) && self.is_behind_question(id)
        {
            return self.table.adjust_clock(id, |clock| clock.progress(cx.now));
        }
        let suspected = match self.take_provisional(id) {
            Some(Provisional::Logged(response)) => {
                return self.steps.push_back(Step::Response(id, response));
            }
            Some(Provisional::Suspected(error)) => Some((error, Recall::Suspected as fn(_) -> _)),
            Some(Provisional::Elsewhere(error)) => Some((error, Recall::Unanswered as _)),
            None => None,
        };
        let (limit, which, setting) = match (expiry, self.table.sent(id)) {
            (Expiry::Idle(limit), _) => (limit, "without progress", "Config::idle_timeout"),
            (Expiry::Server(limit), _) => (limit, "at the server", "Config::server_timeout"),
            (Expiry::Total(limit), _) => (limit, "in all", "Config::total_timeout"),
            (Expiry::Alarm, None) => return self.table.set_phase(id, Phase::Waiting),
            (Expiry::Alarm, Some(Sent { message, .. })) => {
                return match suspected {
                    Some((error, recall)) => {
                        self.steps.push_back(Step::Recall(id, message, recall(error)))
                    }
                    None => self.repeat_poll(cx, id, message),
                };
            }
        };
        let Some(call) = self.table.get(id) else { return };
        let message =
            format!("{} timed out after {limit:?} {which}", excerpt(call.method.as_bytes()));
        let error = Error::new(ErrorKind::Timeout, message)
            .with_clue(suspected.as_ref().map(|(error, _)| error.message()))
            .with_remedy(Remedy::longer(setting));
        // The silence of a ping is judged where it ends.
        if let Some(sent) = self.table.sent(id).filter(|_| call.owner != Owner::HealthCheck) {
            self.steps.push_back(Step::Silence(sent.link));
        }
        self.end(cx, id, Err(error));
    }

    /// Sets the alarm for when a task's request should have been answered.
    pub(super) fn watch_poll(&mut self, cx: &Context, id: CallId) {
        let task = self.table.get(id).and_then(|call| call.flow.task());
        let timeout = task
            .zip(self.table.clock(id))
            .and_then(|(task, clock)| task.request_timeout(clock.idle_limit()));
        if let Some(timeout) = timeout {
            self.table.adjust_clock(id, |clock| clock.set_alarm(cx.now + timeout));
        }
    }

    /// That alarm has rung. The task is polled again, unless a person is being asked.
    fn repeat_poll(&mut self, cx: &Context, id: CallId, message: MessageId) {
        if self.table.clock(id).is_some_and(Clock::is_held) {
            return self.watch_poll(cx, id);
        }
        if let Some(task) = self.table.get_mut(id).and_then(|call| call.flow.task_mut()) {
            task.take_silence();
            self.steps.push_back(Step::Withdraw(message));
            self.note_unawaited(message);
            self.table.set_phase(id, Phase::Waiting);
        }
    }
}
