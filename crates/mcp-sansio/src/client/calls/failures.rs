//! What follows when a call's request fails, or its link is lost.

use alloc::vec::Vec;
use core::time::Duration;

use super::call::{Phase, Provisional};

use crate::base::{Delivery, Error};
use crate::client::context::Context;
use crate::client::event::CallId;
use crate::client::outgoing::LinkId;
use crate::client::policy::{Decision, LinkFacts, Retry};
use crate::client::report::{Cause, Fault};

use super::Calls;
use super::call::{Failure, Owner};
use super::step::{Recall, Step};

/// How long a response may take on another stream once the call's own has ended without it.
const OTHER_STREAM_WAIT: Duration = Duration::from_millis(500);

impl Calls {
    /// The transport has given up on the call's request. If the server has a stream for messages
    /// outside any request, it may yet send the response there.
    pub(crate) fn take_fault(
        &mut self,
        cx: &Context,
        id: CallId,
        fault: Fault,
        has_other_stream: bool,
    ) {
        let Fault { cause, mut error, .. } = fault;
        if let Some(Provisional::Suspected(suspected)) = self.take_provisional(id)
            && cause == Cause::Unanswered
        {
            error = suspected;
        }
        if error.status().is_some() {
            self.move_queue(cx, id);
        }
        if cause == Cause::Unanswered && has_other_stream {
            self.keep_provisional(id, Provisional::Elsewhere(error), cx.now + OTHER_STREAM_WAIT);
        } else if let Some(sent) = self.table.unsend(id) {
            self.steps.push_back(Step::Failed(id, Failure { sent, cause, error }));
        }
    }

    /// Every response that was to come over a link is lost.
    pub(crate) fn lose_link(&mut self, link: LinkId, error: &Error) {
        let lost: Vec<_> =
            self.table.sent_on(link).map(|(id, _, sent)| (id, sent.message)).collect();
        for (id, message) in lost {
            let step = match self.take_provisional(id) {
                Some(Provisional::Logged(response)) => Step::Response(id, response),
                _ => Step::Recall(id, message, Recall::LinkLost(error.clone())),
            };
            self.steps.push_back(step);
        }
    }

    /// A request has been taken back from the transport. Gives the failure to judge, if it is one.
    pub(crate) fn take_recalled(
        &mut self,
        id: CallId,
        recall: Recall,
        was_unsent: bool,
    ) -> Option<Failure> {
        let sent = self.table.unsend(id)?;
        let (cause, error) = match (recall, was_unsent) {
            (Recall::LinkLost(error), true) => {
                (Cause::Unsent, error.with_delivery(Delivery::NotRun))
            }
            (Recall::LinkLost(error), false) => {
                (Cause::Broken, error.with_delivery(Delivery::MayHaveRun))
            }
            (Recall::Unanswered(error) | Recall::Suspected(error), false) => {
                (Cause::Unanswered, error)
            }
            // An error that names no call can't be for one that has not left.
            (Recall::Unanswered(_) | Recall::Suspected(_), true) => {
                self.table.set_phase(id, Phase::Waiting);
                return None;
            }
        };
        Some(Failure { sent, cause, error })
    }

    /// Applies [`policy::decide`] to a failure. Nothing changes for the call until [`retry_or_end`](Self::retry_or_end).
    pub(crate) fn judge(
        &mut self,
        cx: &Context,
        id: CallId,
        failure: Failure,
        link: LinkFacts,
    ) -> Option<(Decision, Error)> {
        Some(self.table.get_mut(id)?.judge(cx, failure, link))
    }

    /// Sends a failed request again, or ends its call, unless it was only a task's poll.
    pub(crate) fn retry_or_end(
        &mut self,
        cx: &mut Context,
        id: CallId,
        retry: Option<Retry>,
        error: Error,
    ) {
        self.leave_server(cx, id);
        let Some(call) = self.table.get_mut(id) else { return };
        match (retry, call.flow.task_mut()) {
            (Some(Retry::Catalog), _) => self.await_catalog(id),
            (Some(_), _) if call.owner == Owner::HealthCheck => {
                self.steps.push_back(Step::Resend(id))
            }
            (Some(_), _) => self.table.set_phase(id, Phase::Waiting),
            (None, Some(task)) => {
                let next = task.take_failure(cx, error);
                self.follow(cx, id, next);
            }
            (None, None) => self.end(cx, id, Err(error)),
        }
    }

    /// No connection can be had for the calls that wait for one.
    pub(crate) fn fail_waiting(&mut self, cx: &mut Context, error: &Error) {
        for id in self.table.select(|_, phase| phase == Phase::Waiting) {
            self.retry_or_end(cx, id, None, error.clone().with_delivery(Delivery::NotRun));
        }
    }
}
