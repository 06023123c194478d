//! Input rounds of 2026-07-28: a result asks questions, and the request is sent again with the answers.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::time::Duration;

use super::Session;
use super::calls::Flow;
use crate::wire::{Object, Params, one_line, scan};
use crate::{CallId, Delivery, Error, ErrorKind, Json};

/// A round with no question only asks to come back, so give the server a moment.
const EMPTY_ROUND_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Round {
    /// The server's `requestState`, as it was written.
    state: Option<Vec<u8>>,
    answers: Answers,
    questions: usize,
}

/// Answers under the keys of their questions, as those were written.
#[derive(Default)]
pub(super) struct Answers(pub(super) Vec<(Vec<u8>, Json)>);

impl Answers {
    pub(super) fn write(&self, params: &mut Object) {
        if !self.0.is_empty() {
            params.nested("inputResponses", |all| {
                all.extend(self.0.iter().map(|(key, answer)| (&key[..], answer.as_bytes())));
            });
        }
    }
}

impl Round {
    pub(super) fn write_params(&self, object: &mut Object, params: &Params) {
        self.answers
            .write(object.merge_except(params.as_object(), &["inputResponses", "requestState"]));
        if let Some(state) = &self.state {
            object.raw("requestState", state);
        }
    }
}

/// The `inputRequests` of a result or a task, by key.
pub(super) fn input_requests(holder: &Json) -> Vec<(&[u8], &[u8])> {
    let mut requests = Vec::new();
    if let Some(all) = scan::get(holder.as_bytes(), &["inputRequests"]) {
        scan::members(all, |key, request| requests.push((key, request)));
    }
    requests
}

impl Session {
    pub(super) fn start_round(&mut self, id: CallId, result: &Json) {
        let state =
            scan::get(result.as_bytes(), &["requestState"]).map(|state| one_line(state.into()));
        let requests = input_requests(result);
        if state.is_none() && requests.is_empty() {
            let error =
                Error::new(ErrorKind::InvalidReply, "the server wants input, but doesn't say what");
            return self.end_call(id, Err(error.with_delivery(Delivery::Answered)));
        }
        let Some(call) = self.calls.get_mut(id) else { return };
        call.flow = Flow::Round(Box::new(Round {
            state,
            answers: Answers::default(),
            questions: requests.len(),
        }));
        if self.ask_for_input(id, result, &requests) && requests.is_empty() {
            self.continue_call(id, EMPTY_ROUND_PAUSE);
        }
    }

    /// Gives a call the answer to one of the questions of its round or its task.
    pub(super) fn take_input(&mut self, id: CallId, key: Vec<u8>, answer: Json) {
        let Some(call) = self.calls.get_mut(id) else { return };
        let is_out = call.sent().is_some();
        let is_due = match &mut call.flow {
            Flow::Round(round) => {
                round.answers.0.push((key, answer));
                round.answers.0.len() == round.questions
            }
            Flow::Task(task) => {
                task.answers.0.push((key, answer));
                !is_out
            }
            _ => false,
        };
        if is_due {
            self.continue_call(id, Duration::ZERO);
        }
    }
}
