//! What follows for a call from a response, an answer, progress or news of its task.

use alloc::vec::Vec;
use core::time::Duration;

use super::Calls;
use super::call::{Failure, Phase};
use super::flow::Flow;
use super::next::Next;
use super::step::Step;
use crate::base::{Delivery, Json, scan};
use crate::client::context::Context;
use crate::client::event::CallId;
use crate::client::report::Cause;
use crate::protocol::{Page, code};
use crate::wire::{Outcome, Response};

impl Calls {
    #[inline]
    pub(crate) fn take_response(&mut self, cx: &mut Context, id: CallId, response: Response) {
        self.drop_guesses();
        self.move_queue(cx, id);
        let Some((sent, call)) = self.table.unsend(id).zip(self.table.get_mut(id)) else { return };
        if let Some(repair) = response.repair {
            cx.note(format_args!("the response to request {} {repair}", sent.message.0));
        }
        let error = match (response.outcome, &mut call.flow) {
            (Outcome::Result(reply), _) => {
                call.note_result();
                let next = call.flow.take_result(
                    cx,
                    &call.method,
                    call.options.mode,
                    sent.version.is_modern(),
                    reply,
                );
                return self.follow(cx, id, next);
            }
            (Outcome::Flawed(_, Some(page)), Flow::Listing(listing)) => {
                let next = listing.read_page(&page, sent.version.is_modern(), true);
                return self.follow(cx, id, next);
            }
            (Outcome::Flawed(flaw, _), _) => {
                cx.settings.limits.breach(flaw).with_delivery(Delivery::MayHaveRun)
            }
            (Outcome::Error(rpc), _) => code::to_error(rpc).with_delivery(Delivery::Answered),
        };
        // Behind a URL, the server may have been replaced by one of another revision.
        let is_outdated =
            error.code() == Some(code::UNSUPPORTED_VERSION) && !cx.transport.owns_server;
        let cause = if is_outdated { Cause::Refused } else { Cause::Isolated };
        self.steps.push_back(Step::Failed(id, Failure { sent, cause, error }));
    }

    /// The server has accepted a call that is a notification.
    pub(crate) fn take_delivery(&mut self, cx: &Context, id: CallId) {
        self.move_queue(cx, id);
        self.end(cx, id, Ok(Json::EMPTY_OBJECT));
    }

    /// The server has answered this call or reports progress. If it has a place, the queue moves.
    #[inline]
    pub(super) fn move_queue(&mut self, cx: &Context, id: CallId) {
        if self.table.queue.has_ever_stopped()
            && self.table.sent(id).and(self.table.get(id)).is_some_and(|call| call.takes_room())
        {
            self.table.queue.advance(cx.now);
        }
    }

    /// Takes back a page that the catalog has seen.
    pub(crate) fn take_page(&mut self, cx: &mut Context, id: CallId, page: Page) {
        if let Some(Flow::Listing(listing)) = self.table.get_mut(id).map(|call| &mut call.flow) {
            let next = listing.take_page(cx, page);
            self.follow(cx, id, next);
        }
    }

    /// Gives a call the answer to one of the questions of its round or its task.
    pub(crate) fn take_answer(&mut self, cx: &Context, id: CallId, key: Vec<u8>, answer: Json) {
        let is_polling = self.table.sent(id).is_some();
        let goes_on = match self.table.get_mut(id).map(|call| &mut call.flow) {
            Some(Flow::Round(round)) => round.take_answer(key, answer),
            Some(Flow::Task(task)) => {
                task.take_answer(key, answer);
                !is_polling
            }
            _ => false,
        };
        if goes_on {
            self.follow(cx, id, Next::Again(Duration::ZERO));
        }
    }

    pub(super) fn follow(&mut self, cx: &Context, id: CallId, next: Next) {
        if !matches!(next, Next::Done(_)) {
            self.leave_server(cx, id);
        }
        let (pause, is_progress) = match next {
            Next::Done(outcome) => return self.end(cx, id, outcome),
            Next::Page { page, is_modern } => {
                return self.steps.push_back(Step::Page { call: id, page, is_modern });
            }
            Next::Again(pause) => (pause, true),
            Next::Retry(pause) => (pause, false),
            Next::Ask { new, listed, pause } => {
                self.steps.push_back(Step::KeepQuestions(id, listed));
                if let Some(requests) = new {
                    self.steps.push_back(Step::Ask(id, requests));
                }
                let Some(pause) = pause else { return };
                (pause, true)
            }
        };
        self.table.set_phase(id, if pause.is_zero() { Phase::Waiting } else { Phase::Paused });
        self.table.adjust_clock(id, |clock| {
            if is_progress {
                clock.progress(cx.now + pause);
            }
            if !pause.is_zero() {
                clock.set_alarm(cx.now + pause);
            }
        });
    }

    /// The server reports progress, which restarts the idle limit (2025-11-25, Lifecycle, "Timeouts").
    pub(crate) fn take_progress(&mut self, cx: &Context, id: CallId) {
        self.move_queue(cx, id);
        self.drop_provisional(id);
        self.table.adjust_clock(id, |clock| clock.progress(cx.now));
    }

    /// Finds the call of a task that the server has news of, and polls early if it has moved on.
    pub(crate) fn take_task_news(&mut self, params: &[u8]) -> Option<CallId> {
        let id = self.by_task(&scan::get_string(params, &["taskId"])?)?;
        // A server may send news for each poll that it fails, which must not cut the back-off short.
        let is_backing_off = self.table.get(id)?.flow.task()?.is_backing_off();
        if self.table.phase(id)? == Phase::Paused
            && !is_backing_off
            && scan::get(params, &["status"])? != b"\"working\""
        {
            self.table.set_phase(id, Phase::Waiting);
        }
        Some(id)
    }
}
