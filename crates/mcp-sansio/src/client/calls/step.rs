//! What the calls need from other parts, and how they say that one has ended.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

use super::call::{Call, Failure, Owner, Phase, Sent};
use super::flow::Flow;
use crate::base::{Delivery, Error, ErrorKind, Json, Names, Object, scan};
use crate::client::context::Context;
use crate::client::event::CallId;
use crate::client::outgoing::{LinkId, MessageId};
use crate::client::request::Mode;
use crate::protocol::{InputRequest, Page, method};
use crate::wire::Response;

pub(crate) enum Step {
    /// Judge this failure, with the facts about its link.
    Failed(CallId, Failure),
    /// Take this request back from the transport, and say whether it had left. Then it fails so.
    Recall(CallId, MessageId, Recall),
    /// Take this request back, since the call has another way to go on.
    Withdraw(MessageId),
    /// This response, which was provisional, counts.
    Response(CallId, Response),
    /// Show this page to the catalog, and bring it back.
    Page {
        call: CallId,
        page: Box<Page>,
        is_modern: bool,
    },
    /// Have the catalog list the tools.
    NeedsCatalog,
    /// Send this call again at once, though the connection's health is in doubt.
    Resend(CallId),
    /// Withdraw the call's questions other than those with these keys.
    KeepQuestions(CallId, Vec<Vec<u8>>),
    Ask(CallId, Vec<InputRequest>),
    /// A request on this link has timed out, so the server may have hung.
    Silence(LinkId),
}

/// Why a request is taken back.
pub(crate) enum Recall {
    LinkLost(Error),
    /// An error that named no call was taken to be this one's.
    Unanswered(Error),
    /// What seemed to be its response can't be used. The server may yet be at work.
    Suspected(Error),
}

/// A call that has ended.
pub(crate) struct Ending {
    pub(crate) id: CallId,
    pub(crate) owner: Owner,
    pub(crate) outcome: Result<Json, Error>,
    /// Its request is still with the transport, or with the server.
    pub(crate) in_flight: Option<Sent>,
    /// If that request has left, the server is to be sent a cancellation with this reason.
    pub(crate) cancel_reason: Option<&'static str>,
    /// That request asks for a task, which can be cancelled only once its response has named it.
    pub(crate) wants_task: bool,
    pub(crate) was_task: bool,
    /// The server gave a result. A call can also succeed without asking it.
    pub(crate) was_served: bool,
    pub(crate) effect: Option<Effect>,
}

/// What else follows from the end of a call.
pub(crate) enum Effect {
    /// Send `tasks/cancel` with these parameters.
    CancelTask(Object),
    /// The server has taken this log level, as JSON.
    LogLevel(Option<Vec<u8>>),
    /// This lists all the tools, whose names are these, as JSON.
    ToolsListed(Json, Names),
}

impl Ending {
    #[inline]
    pub(super) fn new(
        cx: &Context,
        id: CallId,
        call: &mut Call,
        phase: Phase,
        outcome: Result<Json, Error>,
    ) -> Self {
        let was_task = call.flow.task().is_some();
        let mut ending = Self {
            id,
            owner: call.owner,
            outcome,
            in_flight: None,
            cancel_reason: None,
            wants_task: matches!(call.flow, Flow::WantsTask),
            was_task,
            was_served: false,
            effect: None,
        };
        match &ending.outcome {
            Ok(result) => {
                ending.was_served = call.may_have_run;
                ending.effect = match &mut call.flow {
                    Flow::Listing(listing) => listing
                        .take_tool_names()
                        .map(|names| Effect::ToolsListed(result.clone(), names)),
                    _ if call.method == method::SET_LOG_LEVEL => Some(Effect::LogLevel(
                        scan::get(call.params.as_object(), &["level"]).map(Into::into),
                    )),
                    _ => None,
                };
            }
            Err(_) => ending.stop_work(cx, call, phase),
        }
        ending
    }

    /// Works out how to stop whatever the server may still be doing for a call that has failed.
    fn stop_work(&mut self, cx: &Context, call: &Call, phase: Phase) {
        let Err(why) = &mut self.outcome else { return };
        if let Phase::Sent(sent) = phase {
            let is_cancellable =
                call.needs_cancelling(cx, &sent) && why.kind() != ErrorKind::Closed;
            let reason = if why.kind() == ErrorKind::Timeout { "timed out" } else { "cancelled" };
            (self.in_flight, self.cancel_reason) = (Some(sent), is_cancellable.then_some(reason));
        }
        if let Some(task) = call.flow.task() {
            let cancellation;
            (*why, cancellation) =
                task.abandon(cx.now, why.clone(), call.options.mode == Mode::AwaitTask);
            self.effect = cancellation.map(Effect::CancelTask);
        }
        if call.may_have_run {
            self.note_may_have_run();
        }
    }

    /// Adds to the error of a timeout what other parts know of its cause.
    pub(crate) fn explain_timeout(&mut self, clue: impl FnOnce(Option<Sent>) -> Option<String>) {
        if let Err(error) = &mut self.outcome
            && error.kind() == ErrorKind::Timeout
            && !self.was_task
        {
            *error = error.clone().with_clue(clue(self.in_flight));
        }
    }

    /// Some request of the call has left, so its error can't say that it did not run.
    pub(crate) fn note_may_have_run(&mut self) {
        if let Err(error) = &mut self.outcome
            && error.delivery() == Delivery::NotRun
        {
            *error = error.clone().with_delivery(Delivery::MayHaveRun);
        }
    }
}
