//! What the core tells its host.

use alloc::boxed::Box;
use alloc::string::String;

use super::io::Challenge;
use crate::base::{Diagnostic, Error, Json, scan};
use crate::model::{FromResult, LogMessage, Progress, Task};
use crate::protocol::method;

/// One call, from its start to its [`Event::Completed`], across any retries, input rounds, pages
/// and task polls. Not a wire id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId(pub(crate) u64);

/// One request of the session to its host: a [`Question`], or [`Event::AuthNeeded`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QuestionId(pub(crate) u64);

impl From<CallId> for u64 {
    fn from(id: CallId) -> Self {
        id.0
    }
}

impl From<QuestionId> for u64 {
    fn from(id: QuestionId) -> Self {
        id.0
    }
}

/// Something for the host to know. Events that ask for an answer come only after an opt-in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A call ended. Every call gets exactly one of these.
    Completed(CallId, Result<Json, Error>),
    /// The server sent a notification.
    Notification(Notification),
    /// There is news for the subscription that this call began.
    Changed(CallId, Change),
    /// The server asks something. Reply with [`Session::answer`](crate::Session::answer).
    Question(Question),
    /// Requests are waiting for a credential. Reply with
    /// [`Session::authorize`](crate::Session::authorize).
    ///
    /// With no challenge, this is the first request or the credential has expired: give what can be
    /// had without a person, even if that is nothing.
    AuthNeeded(QuestionId, Option<Challenge>),
    /// The question or the credential is no longer wanted. An answer would be ignored.
    Withdrawn(QuestionId),
    /// The connection changed state.
    State(State),
    /// A new connection replaced one on which the server kept state for this client.
    StateLost,
    /// Something was skipped or repaired.
    Diagnostic(Diagnostic),
    /// This many notifications and diagnostics were dropped, because events were not polled.
    Lagged(usize),
}

/// The state of a session's connection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// Nothing has been asked of the session yet.
    Idle,
    /// A handshake is under way, or waits out a back-off.
    Connecting,
    /// Calls can be sent.
    Connected,
    /// The connection failed or was lost, for this reason. The next call makes a new one.
    Disconnected(Error),
    /// The host closed the session. Calls fail until it connects again.
    Closed,
}

/// What a subscriber hears.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// The list of tools changed.
    Tools,
    /// The list of prompts changed.
    Prompts,
    /// The list of resources changed.
    Resources,
    /// The resource with this URI was updated.
    Resource(String),
    /// The server has not agreed to report this kind of change, though the subscription asked for it.
    /// It comes when the subscription begins, and again if a new connection refuses other parts.
    Refused(Box<Change>),
    /// The subscription works again after a gap, in which changes may have been missed.
    Missed,
    /// The session has stopped trying to listen. The next call that succeeds makes it try again.
    Interrupted(Error),
}

/// A notification from the server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notification {
    pub(crate) call: Option<CallId>,
    pub(crate) method: String,
    pub(crate) params: Json,
}

impl Notification {
    /// The call that it belongs to: by the progress token or task that it names, or by the HTTP stream
    /// that it came on.
    pub fn call(&self) -> Option<CallId> {
        self.call
    }

    /// The method, such as `notifications/progress`.
    pub fn method(&self) -> &str {
        &self.method
    }

    /// The parameters, `{}` if there were none.
    pub fn params(&self) -> &Json {
        &self.params
    }

    /// A call's progress.
    pub fn progress(&self) -> Option<Progress> {
        self.decode_if(&[method::PROGRESS])
    }

    /// A log message.
    pub fn log_message(&self) -> Option<LogMessage> {
        self.decode_if(&[method::LOG_MESSAGE])
    }

    /// A task whose status has changed.
    pub fn task(&self) -> Option<Task> {
        self.decode_if(&[method::TASK_CHANGED, method::TASK_STATUS])
    }

    /// A change to a list or a resource.
    pub fn change(&self) -> Option<Change> {
        match self.method() {
            method::TOOLS_CHANGED => Some(Change::Tools),
            method::PROMPTS_CHANGED => Some(Change::Prompts),
            method::RESOURCES_CHANGED => Some(Change::Resources),
            method::RESOURCE_UPDATED => {
                Some(Change::Resource(scan::get_string(self.params.as_bytes(), &["uri"])?.into()))
            }
            _ => None,
        }
    }

    fn decode_if<T: FromResult>(&self, methods: &[&str]) -> Option<T> {
        methods.contains(&self.method()).then(|| T::from_result(&self.params, &mut drop).ok())?
    }
}

/// A server's request for input: the same whether it came as a request of its own, in an
/// `input_required` result, or from a task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    pub(crate) id: QuestionId,
    pub(crate) call: Option<CallId>,
    pub(crate) kind: QuestionKind,
    pub(crate) method: String,
    pub(crate) params: Json,
}

/// What a [`Question`] asks for. Only kinds that the config [offers](crate::Config::offer) come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum QuestionKind {
    /// `elicitation/create`.
    Elicitation,
    /// `sampling/createMessage`.
    Sampling,
    /// `roots/list`.
    Roots,
    /// A request that only [`Offer::OtherRequests`](crate::Offer::OtherRequests) covers. Refuse a
    /// [method](Question::method) that you don't know with the code -32601.
    Other,
}

impl Question {
    /// What to pass to [`Session::answer`](crate::Session::answer).
    pub fn id(&self) -> QuestionId {
        self.id
    }

    /// The call that waits for the answer, where that can be told: by its HTTP stream, task or input
    /// round, or because no other call in flight can be meant.
    pub fn call(&self) -> Option<CallId> {
        self.call
    }

    /// The method, such as `elicitation/create`.
    pub fn method(&self) -> &str {
        &self.method
    }

    /// What is asked for.
    pub fn kind(&self) -> QuestionKind {
        self.kind
    }

    /// The parameters, `{}` if there were none.
    pub fn params(&self) -> &Json {
        &self.params
    }
}
