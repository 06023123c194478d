//! One session with the server, and what the relay knows about it.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::time::Duration;

use super::aftermath::{Aftermath, Doubt};
use super::backlog::Backlog;
use super::calls::Key;
use super::server::Server;
use super::tenant::Tenant;
use super::watched::Watched;
use crate::base::{Error, ErrorKind, Instant, Json, scan};
use crate::client::{CallId, Question, QuestionId, Request, Session, State};
use crate::model::LogLevel;
use crate::protocol::{Version, method};

/// How many tasks' progress tokens are remembered.
const MAX_TASK_TOKENS: usize = 1024;

/// How long calls wait for a subscription or a log level.
const PREPARATION: Duration = Duration::from_millis(500);

pub(super) struct Upstream {
    pub(super) session: Session,
    pub(super) tenant: Tenant,
    /// What the latest connection found.
    pub(super) server: Option<Server>,
    pub(super) start: Start,
    pub(super) told: Told,
    pub(super) login: Option<Login>,
    /// The subscription to lists that a host before 2026-07-28 has without asking.
    pub(super) lists: Option<CallId>,
    pub(super) resources: Watched,
    /// What an older server has been asked for, on behalf of 2026 hosts.
    log_level: Option<LogLevel>,
    /// An older host has ended its handshake, and so can be sent anything.
    pub(super) is_host_ready: bool,
    pub(super) backlog: Backlog,
    /// Questions that no call could carry, and when each came. A 2026 host is asked them in its next.
    pub(super) unasked: Vec<(Question, Instant)>,
    /// Questions that could be for several calls of one 2026 host.
    pub(super) ambiguous: Vec<Ambiguous>,
    /// Of a crowd's calls on this connection.
    pub(super) aftermath: Aftermath,
    /// The host's tokens for the calls that have made tasks, by the session's.
    task_tokens: BTreeMap<u64, Json>,
}

/// How far it is from taking calls. Until then they wait, since what is sent depends on the server's era,
/// which each connection finds anew.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    Unconnected,
    Connecting(CallId),
    /// It waits for a subscription or a log level, so that no call's notifications are missed, but only
    /// until then.
    Preparing(CallId, Instant),
    Ready,
}

/// What the host has been told of the server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Told {
    /// By this upstream. It may have had another before.
    Nothing,
    /// That it has everything, since a person was still logging in.
    Guess,
    Truth,
}

pub(super) struct Ambiguous {
    pub(super) question: Question,
    pub(super) came: Instant,
    /// The latest call that it can be for.
    pub(super) latest: Key,
}

/// The latest wait for a credential.
pub(super) struct Login {
    pub(super) question: QuestionId,
    /// Until then a handshake waits for it.
    pub(super) patience: Instant,
    /// The server has refused a request, so a person may be looking at a page.
    pub(super) is_challenge: bool,
    /// The host has cancelled every call that waited for it.
    pub(super) is_deserted: bool,
}

impl Upstream {
    pub(super) fn new(session: Session, tenant: Tenant) -> Self {
        Self {
            session,
            tenant,
            server: None,
            start: Start::Unconnected,
            told: Told::Nothing,
            login: None,
            lists: None,
            resources: Watched::default(),
            log_level: None,
            is_host_ready: false,
            backlog: Backlog::default(),
            unasked: Vec::new(),
            ambiguous: Vec::new(),
            aftermath: Aftermath::default(),
            task_tokens: BTreeMap::new(),
        }
    }

    pub(super) fn server_version(&self) -> Option<Version> {
        self.server.as_ref().map(|server| server.version)
    }

    pub(super) fn is_unconnected(&self) -> bool {
        self.start == Start::Unconnected
    }

    pub(super) fn is_connected(&self) -> bool {
        *self.session.state() == State::Connected
    }

    /// Whether the host and the server are of different eras.
    pub(super) fn spans_eras(&self) -> bool {
        self.server_version().is_some_and(|it| it.is_modern() != self.tenant.version.is_modern())
    }

    /// Begins what a request with this log level has to wait for, if there is anything.
    pub(super) fn prepare_for(&mut self, now: Instant, level: Option<&LogLevel>) {
        match (self.start, level) {
            (Start::Unconnected, _) => {
                self.login.take_if(|_| !self.session.awaits_credential());
                self.start = Start::Connecting(self.session.connect(now));
            }
            (Start::Ready, Some(level)) if self.logs_less_than(level) => {
                let call = self.session.request(now, Request::set_log_level(level.clone()));
                self.log_level = Some(level.clone());
                self.wait_for(now, call);
            }
            _ => {}
        }
    }

    /// Whether a question in the next call would be refused, as perhaps an earlier call's.
    pub(super) fn has_strays(&self, now: Instant) -> bool {
        self.session.may_get_stray_question(now) || self.is_spoilt()
    }

    /// Whether that will stay so.
    pub(super) fn is_spoilt(&self) -> bool {
        self.doubts_all_questions()
            && (self.tenant.answers(method::ELICIT) || self.tenant.answers(method::SAMPLE))
    }

    pub(super) fn doubts_all_questions(&self) -> bool {
        self.aftermath.questions == Doubt::All
            && self.tenant.host.is_crowd()
            && self.spans_eras()
            && self.is_connected()
    }

    /// An older server logs at one level for all, and each 2026 request is then given its share.
    fn logs_less_than(&self, level: &LogLevel) -> bool {
        self.tenant.version.is_modern()
            && self.spans_eras()
            && self.server.as_ref().is_some_and(|server| server.has("logging"))
            && self.log_level.as_ref().is_none_or(|set| level < set)
    }

    /// Has calls wait for this one, for a moment.
    pub(super) fn wait_for(&mut self, now: Instant, call: CallId) {
        self.start = Start::Preparing(call, now + PREPARATION);
    }

    /// Ends a login that its host has deserted, and gives its id.
    pub(super) fn give_up_login(&mut self, now: Instant) -> Option<QuestionId> {
        let question = self.open_login().filter(|login| login.is_deserted)?.question;
        let cause = Error::new(ErrorKind::Cancelled, "the login was given up");
        self.session.authorize(now, question, Err(cause));
        self.login = None;
        if let Start::Connecting(_) = self.start {
            self.start = Start::Unconnected;
        }
        Some(question)
    }

    /// The login, if it is still open.
    pub(super) fn open_login(&self) -> Option<&Login> {
        self.login.as_ref().filter(|_| self.session.awaits_credential())
    }

    /// A token lasts as long as its task (2025-11-25, Tasks, "Task Progress Notifications").
    pub(super) fn keep_task_token(&mut self, call: CallId, token: &Json) {
        self.task_tokens.insert(call.into(), Json(token.as_bytes().to_vec().into()));
        if self.task_tokens.len() > MAX_TASK_TOKENS {
            self.task_tokens.pop_first();
        }
    }

    pub(super) fn task_token(&self, sessions: &[u8]) -> Option<&Json> {
        self.task_tokens.get(&scan::integer(sessions)?.try_into().ok()?)
    }
}
