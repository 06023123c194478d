//! Questions to the host, whether they come as a server's requests, in input rounds or from tasks.

use alloc::format;
use alloc::vec;
use alloc::vec::Vec;

use bytes::Bytes;

use super::Session;
use super::calls::{Call, Flow, Owner};
use super::offers::{classify, with_defaults};
use crate::table::Table;
use crate::text::excerpt;
use crate::transport::Link;
use crate::wire::{Flaw, Object, one_line, scan};
use crate::{CallId, Error, ErrorKind, Event, Json, Question, QuestionId, QuestionKind, RpcError};

/// A server that sends requests and reads no replies must not fill memory with them.
const MAX_UNSENT_REPLIES: usize = 256;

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
    Request(Link, Bytes),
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

    fn by_request(&self, link: Link, id: &[u8]) -> Option<QuestionId> {
        let unquoted = |id: &[u8]| {
            id.strip_prefix(b"\"").and_then(|id| id.strip_suffix(b"\"")).unwrap_or(id).to_vec()
        };
        self.select(|open| matches!(&open.origin, Origin::Request(on, own) if *on == link && unquoted(own) == unquoted(id))).pop()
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
        if self.transport.errands() >= MAX_UNSENT_REPLIES {
            return self.note("ignored a request from a server that takes no replies");
        }
        if method == "ping" {
            return self.reply(link, &id, Ok(Json::EMPTY_OBJECT));
        }
        if self.questions.by_request(link, &id).is_some() {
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
                return self.reply(link, &id, Err(RpcError::new(code, format!("{error}"))));
            }
        };
        let task = scan::get_string(
            params.as_bytes(),
            &["_meta", "io.modelcontextprotocol/related-task", "taskId"],
        );
        let is_hosts = |call: &Call| call.owner == Owner::Host;
        let call = task.and_then(|task| self.call_of_task(&task)).or(via);
        let call = call.filter(|&call| self.calls.get(call).is_some_and(is_hosts));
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
            );
        }
        self.ask(call, Open { origin: Origin::Request(link, id), kind, params, holds });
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
            (Origin::Request(link, id), answer) => self.reply(link, &id, answer),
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

    fn reply(&mut self, link: Link, id: &[u8], answer: Result<Json, RpcError>) {
        let mut message = Object::envelope(0);
        message.raw("id", one_line(id.into()));
        match answer {
            Ok(result) => message.raw("result", result.as_bytes()),
            Err(error) => message.nested("error", |object| {
                object.raw("code", format!("{}", error.code())).string("message", error.message());
                if let Some(data) = error.data() {
                    object.raw("data", one_line(data.as_bytes().into()));
                }
            }),
        };
        self.send_errand(link, message);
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
        self.questions.by_request(link, id).and_then(|id| self.withdraw(id)).is_some()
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
        self.withdraw_where(|open| matches!(open.origin, Origin::Request(on, _) if on == link && (!runs_on || open.holds.is_empty())));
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
                Origin::Request(link, _) => {
                    !open.holds.is_empty() || outlives && self.is_current(link)
                }
                Origin::Input(..) => false,
            };
            // `tasks/cancel` has told a task already, and a reply after it brings some servers down.
            if !stays
                && let Some(Open { origin: Origin::Request(link, id), .. }) = self.withdraw(id)
                && !was_task
            {
                self.reply(link, &id, Err(RpcError::new(RpcError::INTERNAL, "the call has ended")));
            }
        }
    }

    pub(super) fn call_of_task(&self, task: &str) -> Option<CallId> {
        self.calls.select(|call| matches!(&call.flow, Flow::Task(own) if own.id == task)).pop()
    }
}
