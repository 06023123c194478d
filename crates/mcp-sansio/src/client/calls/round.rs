//! An input round: a result asks questions, and the request is sent again with the answers
//! (2026-07-28, Multi Round-Trip Requests, "Client Requirements (Basic Workflow)").

use alloc::vec::Vec;
use core::time::Duration;

use super::next::Next;
use crate::base::{Budget, Json, Object, one_line, scan};
use crate::client::context::Context;
use crate::protocol::elicitation::{is_accepted, is_visit};
use crate::protocol::{InputRequest, method};

/// A round with no question only asks to come back, so give the server a moment.
const EMPTY_ROUND_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Round {
    /// The server's `requestState`, as it was written.
    state: Option<Vec<u8>>,
    questions: usize,
    answers: Answers,
    /// The keys of its questions that ask the user to visit a page.
    pages: Vec<Vec<u8>>,
    /// The user has agreed to visit one, and the server has asked nothing since. This spaces out the
    /// rounds in which it waits for them (Elicitation, "URL Mode Elicitation Requests").
    visit: Option<Budget>,
}

impl Round {
    pub(super) fn new(cx: &mut Context, result: &Json, earlier: Option<&Self>) -> (Self, Next) {
        let state =
            scan::get(result.as_bytes(), &["requestState"]).map(|state| one_line(state.into()));
        let requests = InputRequest::all_in(result);
        let pages =
            requests.iter().filter(|it| it.method == method::ELICIT && is_visit(&it.params));
        let mut round = Self {
            state,
            questions: requests.len(),
            answers: Answers::default(),
            pages: pages.map(|request| request.key.clone()).collect(),
            visit: earlier.and_then(|earlier| earlier.visit).filter(|_| requests.is_empty()),
        };
        let next = match &mut round.visit {
            _ if round.state.is_none() && requests.is_empty() => {
                Next::invalid("the server wants input, but doesn't say what")
            }
            // A person takes as long as they take, so only the call's total time limits this.
            Some(visit) => Next::Again(visit.spend(usize::MAX, &mut cx.jitter).unwrap_or_default()),
            None => {
                let pause = requests.is_empty().then_some(EMPTY_ROUND_PAUSE);
                Next::Ask { new: Some(requests), listed: Vec::new(), pause }
            }
        };
        (round, next)
    }

    /// Says whether that was the last answer.
    pub(super) fn take_answer(&mut self, key: Vec<u8>, answer: Json) -> bool {
        if self.pages.contains(&key) && is_accepted(&answer) {
            self.visit = Some(Budget::default());
        }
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
