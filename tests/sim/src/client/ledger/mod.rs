//! The model's own record of a run, and the promises that are checked against it.
//!
//! Nothing here looks inside the session. It knows what the host asked, what was handed to the
//! network, what the server ran, and what was delivered back.

mod calls;
mod replies;
mod retries;
mod tasks;

use std::collections::BTreeMap;
use std::fmt;

pub(crate) use calls::{Call, Tag};
use mcp_sansio::{CallId, Instant, QuestionId};
use mcp_sansio_testkit::engine::SECRET;
use replies::Owed;
use retries::Retries;

use crate::Violation;
use crate::client::scenario::Setup;
pub(crate) use crate::promise::require;

pub(crate) struct Ledger<'a> {
    setup: &'a Setup,
    pub(crate) violation: Option<Violation>,
    pub(crate) now: Instant,
    pub(crate) calls: Vec<Call>,
    tags: BTreeMap<CallId, Tag>,
    /// The open questions, with the call that each is known to be for.
    pub(crate) questions: BTreeMap<QuestionId, Option<Tag>>,
    /// The open request for a credential, and when it was made.
    pub(crate) login: Option<(QuestionId, Instant)>,
    /// That login is only for more scope, which concerns no other call.
    is_step_up: bool,
    /// The server has sent a 401, or a 403 that no call's tool has earned.
    pub(crate) has_refused_a_token: bool,
    /// There has been a fault that may cost more than one call.
    pub(crate) disturbed: bool,
    /// The server has said things that the model did not mean, so it can't judge what came of them.
    pub(crate) forged: bool,
    /// Among those may have been an error code that vouches that a call did not run.
    pub(crate) perjured: bool,
    /// The host is feeding in what arrived during a stall, and has yet to feed in the time.
    pub(crate) is_catching_up: bool,
    retries: Retries,
    /// The replies that the client owes, by the request's id.
    owed: BTreeMap<String, Owed>,
    /// The latest reply that was not yet owed.
    last_replied: Option<String>,
    /// The tasks that the client has to cancel, and since when, or that it has cancelled.
    orphans: BTreeMap<String, Option<Instant>>,
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(setup: &'a Setup) -> Self {
        Self {
            setup,
            violation: None,
            now: Instant::ZERO,
            calls: Vec::new(),
            tags: BTreeMap::new(),
            questions: BTreeMap::new(),
            login: None,
            is_step_up: false,
            has_refused_a_token: false,
            disturbed: false,
            forged: false,
            perjured: false,
            is_catching_up: false,
            retries: Retries::default(),
            owed: BTreeMap::new(),
            last_replied: None,
            orphans: BTreeMap::new(),
        }
    }

    pub(crate) fn tag(&self, id: CallId) -> Option<Tag> {
        self.tags.get(&id).copied()
    }

    pub(crate) fn asked(&mut self, question: QuestionId, call: Option<Tag>) {
        let is_new = self.questions.insert(question, call).is_none();
        require!(self, EndsOnce, is_new, "{question:?} is asked twice");
        let (open, limit) = (self.questions.len(), self.setup.room_for_questions());
        require!(self, BoundedMemory, open <= limit, "{open} questions are open");
        self.forgive_lateness(call);
    }

    pub(crate) fn login_began(&mut self, question: QuestionId, is_step_up: bool) {
        self.is_step_up = is_step_up;
        self.forget_tasks();
        self.calls.iter_mut().for_each(|call| call.met_login |= !is_step_up);
        let earlier = self.login.replace((question, self.now));
        require!(self, EndsOnce, earlier.is_none(), "two credentials are asked for at once");
    }

    /// Says whether the question or the login was still open.
    pub(crate) fn close_question(&mut self, question: QuestionId) -> bool {
        self.questions.remove(&question).is_some()
            || self.login.take_if(|(id, _)| *id == question).is_some()
    }

    /// Checks text that a host may log.
    pub(crate) fn shown(&mut self, text: &dyn fmt::Display) {
        let text = text.to_string();
        require!(self, KeepsSecrets, !text.contains(SECRET), "a secret is shown: {text}");
        require!(self, KeepsSecrets, !text.contains(char::is_control), "not one line: {text:?}");
    }
}
