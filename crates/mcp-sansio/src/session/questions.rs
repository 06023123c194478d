//! Questions to the host, whether they come as a server's requests, in input rounds or from tasks.

use alloc::format;
use alloc::vec;
use alloc::vec::Vec;

use bytes::Bytes;

use super::Session;
use super::calls::{Call, Flow, Owner};
use super::offers::{classify, with_defaults};
use super::replies::Waiters;
use crate::table::Table;
use crate::text::excerpt;
use crate::transport::Link;
use crate::wire::{Flaw, one_line, scan};
use crate::{CallId, Error, ErrorKind, Event, Json, Question, QuestionId, QuestionKind, RpcError};

#[derive(Default)]
pub(super) struct Questions {
    open: Table<Open>,
    last_id: u64,
}

struct Open {
    origin: Origin,
    kind: QuestionKind,
    params: Json,
    /// The calls whose clocks it stops. On a shared stream, that is all that were in flight.
    holds: Vec<CallId>,
}

enum Origin {
    /// A request with this id.
    Request(Link, Bytes, Waiters),
    /// An entry of `inputRequests` with this key.
    Input(CallId, Vec<u8>),
}

impl Questions {
    pub(super) fn new_id(&mut self) -> QuestionId {
        self.last_id += 1;
        QuestionId(self.last_id)
    }

    fn select(&self, wanted: impl Fn(&Open) -> bool) -> Vec<QuestionId> {
        self.open.iter().filter(|(_, open)| wanted(open)).map(|(id, _)| QuestionId(id)).collect()
    }

    /// The open questions that came as a request under this id.
    fn by_request<'a>(
        &'a self,
        link: Link,
        id: &'a [u8],
    ) -> impl Iterator<Item = (QuestionId, &'a Open)> {
        fn unquoted(id: &[u8]) -> &[u8] {
            id.strip_prefix(b"\"").and_then(|id| id.strip_suffix(b"\"")).unwrap_or(id)
        }
        let has_id = move |open: &Open| matches!(&open.origin, Origin::Request(on, own, _) if *on == link && unquoted(own) == unquoted(id));
        self.open
            .iter()
            .filter(move |(_, open)| has_id(open))
            .map(|(id, open)| (QuestionId(id), open))
    }
}

impl Session {
    /// Takes a request from the server.
    pub(super) fn take_request(
        &mut self,
        link: Link,
        via: Option<CallId>,
        id: Bytes,
        method: &str,
        params: Result<Json, Flaw>,
    ) {
        if self.refuse_flood(link) {
            return;
        }
        let is_hosts = |call: &Call| call.owner == Owner::Host;
        let of_host = |call: &CallId| self.calls.get(*call).is_some_and(is_hosts);
        if method == "ping" {
            let waiters = via.filter(of_host).map_or(Waiters::None, Waiters::Call);
            return self.reply(link, &id, Ok(Json::EMPTY_OBJECT), waiters);
        }
        let task = params.as_ref().ok().and_then(|params| {
            scan::get_string(
                params.as_bytes(),
                &["_meta", "io.modelcontextprotocol/related-task", "taskId"],
            )
        });
        let call = task.and_then(|task| self.call_of_task(&task)).or(via).filter(of_host);
        let waiters = call.map_or(Waiters::UpTo(self.calls.last_ticket()), Waiters::Call);
        // A resumed stream may bring a question again. Another call may only be using the same id.
        let is_same = |open: &Open| {
            Ok(&open.params) == params.as_ref()
                && call.is_none_or(|call| open.holds.contains(&call))
        };
        if self.questions.by_request(link, &id).any(|(_, open)| is_same(open)) {
            return self.note("ignored a question that is open already");
        }
        let params =
            params.map_err(|flaw| (RpcError::INVALID_PARAMS, self.config.limits.breach(flaw)));
        let (kind, params) = match params
            .and_then(|params| Ok((self.admit_question(method, &params, 0)?, params)))
        {
            Ok(question) => question,
            Err((code, error)) => {
                self.note(format!("refused a request: {error}"));
                return self.reply(
                    link,
                    &id,
                    Err(RpcError::new(code, format!("{error}"))),
                    waiters,
                );
            }
        };
        let in_flight =
            |call: &Call| is_hosts(call) && call.sent().is_some_and(|sent| sent.link == link);
        let holds = call.map_or_else(|| self.calls.select(in_flight), |call| vec![call]);
        if let [only] = holds[..]
            && !self.count_round(only)
        {
            return self.reply(
                link,
                &id,
                Err(RpcError::new(RpcError::INTERNAL, "too many questions in one call")),
                Waiters::None,
            );
        }
        self.ask(call, Open { origin: Origin::Request(link, id, waiters), kind, params, holds });
    }

    /// Asks the questions of a round or a task. Says whether the call goes on.
    pub(super) fn ask_for_input(
        &mut self,
        call: CallId,
        holder: &Json,
        requests: &[(&[u8], &[u8])],
    ) -> bool {
        if !self.count_round(call) {
            return false;
        }
        let mut questions = Vec::new();
        for &(key, request) in requests {
            let method = scan::get_string(request, &["method"]).unwrap_or_default();
            let params = scan::get(request, &["params"]).filter(|params| !scan::is_nothing(params));
            let params =
                params.map_or(Json::EMPTY_OBJECT, |params| Json(holder.0.slice_ref(params)));
            match self.admit_question(&method, &params, questions.len()) {
                Ok(kind) => questions.push(Open {
                    origin: Origin::Input(call, key.into()),
                    kind,
                    params,
                    holds: vec![call],
                }),
                Err((_, error)) => {
                    self.end_call(call, Err(error));
                    return false;
                }
            }
        }
        questions.into_iter().for_each(|open| self.ask(Some(call), open));
        true
    }

    /// Counts one more request for input against a call. Says whether the call goes on.
    fn count_round(&mut self, id: CallId) -> bool {
        let limit = self.config.limits.input_rounds;
        let Some(call) = self.calls.get_mut(id) else { return false };
        call.rounds += 1;
        let allowed = call.rounds <= limit;
        if !allowed {
            self.end_call(
                id,
                Err(Error::limit("max_input_rounds", limit, "the server keeps asking for input")),
            );
        }
        allowed
    }

    /// The kind of a question that can be asked after `ahead` others, or the code and reason to refuse it.
    fn admit_question(
        &self,
        method: &str,
        params: &Json,
        ahead: usize,
    ) -> Result<QuestionKind, (i64, Error)> {
        let limit = self.config.limits.questions;
        if self.questions.open.len() + ahead >= limit {
            return Err((
                RpcError::INTERNAL,
                Error::limit("max_questions", limit, "the server asks too much at once"),
            ));
        }
        classify(&self.config.offers, method, params)
    }

    fn ask(&mut self, call: Option<CallId>, open: Open) {
        let (id, now) = (self.questions.new_id(), self.now);
        for &held in &open.holds {
            self.calls.adjust_clock(held, |clock| clock.hold(now));
        }
        self.events.push(Event::Question(Question {
            id,
            call,
            kind: open.kind,
            params: open.params.clone(),
        }));
        self.questions.open.insert(id.0, open);
    }

    fn close_question(&mut self, id: QuestionId) -> Option<Open> {
        let (open, now) = (self.questions.open.remove(id.0)?, self.now);
        for &held in &open.holds {
            self.calls.adjust_clock(held, |clock| clock.release(now));
        }
        Some(open)
    }

    pub(super) fn take_answer(&mut self, id: QuestionId, answer: Result<Json, RpcError>) {
        let Some(open) = self.close_question(id) else { return };
        let answer = answer.map(|answer| match open.kind {
            QuestionKind::Elicitation => with_defaults(&open.params, answer),
            _ => answer,
        });
        let answer = answer.map(|answer| Json(one_line(answer.0.into()).into()));
        match (open.origin, answer) {
            (Origin::Request(link, id, waiters), answer) => self.reply(link, &id, answer, waiters),
            (Origin::Input(call, key), Ok(answer)) => self.take_input(call, key, answer),
            (Origin::Input(call, _), Err(refusal)) => {
                let message = format!(
                    "the server's question got no answer: {}",
                    excerpt(refusal.message().as_bytes())
                );
                self.end_call(call, Err(Error::new(ErrorKind::Handler, message)));
            }
        }
    }

    fn withdraw(&mut self, id: QuestionId) -> Option<Open> {
        let open = self.close_question(id)?;
        self.events.push(Event::Withdrawn(id));
        Some(open)
    }

    fn withdraw_where(&mut self, wanted: impl Fn(&Open) -> bool) {
        self.questions.select(wanted).into_iter().for_each(|id| drop(self.withdraw(id)));
    }

    /// Says whether the server had a question open under this id.
    pub(super) fn withdraw_request(&mut self, link: Link, id: &[u8]) -> bool {
        let question = self.questions.by_request(link, id).last().map(|(id, _)| id);
        question.and_then(|id| self.withdraw(id)).is_some()
    }

    /// Withdraws a task's questions that it no longer lists.
    pub(super) fn withdraw_inputs_except(&mut self, call: CallId, listed: &[(&[u8], &[u8])]) {
        let is_listed = |key: &[u8]| listed.iter().any(|(listed, _)| *listed == key);
        self.withdraw_where(
            |open| matches!(&open.origin, Origin::Input(of, key) if *of == call && !is_listed(key)),
        );
    }

    /// A call that runs on in an old HTTP session can still be given its answer.
    pub(super) fn withdraw_questions_of_link(&mut self, link: Link) {
        let runs_on = self.transport.is_http();
        if !runs_on {
            self.replies = Default::default();
        }
        self.withdraw_where(|open| matches!(open.origin, Origin::Request(on, ..) if on == link && (!runs_on || open.holds.is_empty())));
    }

    pub(super) fn withdraw_all_questions(&mut self) {
        self.withdraw_where(|_| true);
    }

    /// A request may outlive a call that went well. It doesn't outlive the last that it can be for.
    pub(super) fn release_questions_of_call(
        &mut self,
        call: CallId,
        went_well: bool,
        was_task: bool,
    ) {
        for id in self.questions.select(|open| open.holds.binary_search(&call).is_ok()) {
            let Some(open) = self.questions.open.get_mut(id.0) else { continue };
            open.holds.retain(|&held| held != call);
            let outlives = went_well || open.kind == QuestionKind::Roots;
            let stays = match open.origin {
                Origin::Request(link, ..) => {
                    !open.holds.is_empty() || outlives && self.is_current(link)
                }
                Origin::Input(..) => false,
            };
            // `tasks/cancel` has told a task already, and a reply after it brings some servers down.
            if !stays
                && let Some(Open { origin: Origin::Request(link, id, _), .. }) = self.withdraw(id)
                && !was_task
            {
                self.reply(
                    link,
                    &id,
                    Err(RpcError::new(RpcError::INTERNAL, "the call has ended")),
                    Waiters::None,
                );
            }
        }
    }

    pub(super) fn call_of_task(&self, task: &str) -> Option<CallId> {
        self.calls.select(|call| matches!(&call.flow, Flow::Task(own) if own.id == task)).pop()
    }
}
