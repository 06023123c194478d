//! An input round: a result asks questions, and the request is sent again with the answers
//! (2026-07-28, Multi Round-Trip Requests, "Client Requirements (Basic Workflow)").

use alloc::vec::Vec;
use core::time::Duration;

use super::next::Next;
use crate::base::{Json, Object, one_line, scan};
use crate::protocol::InputRequest;

/// A round with no question only asks to come back, so give the server a moment.
const EMPTY_ROUND_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Round {
    /// The server's `requestState`, as it was written.
    state: Option<Vec<u8>>,
    questions: usize,
    answers: Answers,
}

impl Round {
    pub(super) fn new(result: &Json) -> (Self, Next) {
        let state =
            scan::get(result.as_bytes(), &["requestState"]).map(|state| one_line(state.into()));
        let requests = InputRequest::all_in(result);
        let round = Self { state, questions: requests.len(), answers: Answers::default() };
        if round.state.is_none() && requests.is_empty() {
            return (round, Next::invalid("the server wants input, but doesn't say what"));
        }
        let pause = requests.is_empty().then_some(EMPTY_ROUND_PAUSE);
        (round, Next::Ask { new: Some(requests), listed: Vec::new(), pause })
    }

    /// Says whether that was the last answer.
    pub(super) fn take_answer(&mut self, key: Vec<u8>, answer: Json) -> bool {
        self.answers.push((key, answer));
        self.answers.len() == self.questions
    }

    pub(super) fn params(&self, given: &[u8]) -> Object {
        let mut params = Object::with_capacity(given.len());
        write_answers(
            params.merge_except(given, &["inputResponses", "requestState"]),
            &self.answers,
        );
        if let Some(state) = &self.state {
            params.raw("requestState", state);
        }
        params
    }
}

/// Answers under the keys of their questions, as those were written.
pub(super) type Answers = Vec<(Vec<u8>, Json)>;

pub(super) fn write_answers(params: &mut Object, answers: &Answers) {
    if !answers.is_empty() {
        params.nested("inputResponses", |all| {
            all.extend(answers.iter().map(|(key, answer)| (&key[..], answer.as_bytes())));
        });
    }
}
