//! What a handler is given beside its arguments.

use std::any::type_name;
use std::future::poll_fn;
use std::ops::Deref;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;
use std::{fmt, mem};

use futures_lite::future::block_on;
use mcp_sansio::Json;
use mcp_sansio::model::{
    CreateMessageRequest, CreateMessageResult, ElicitRequest, ElicitResult, FromResult,
    ListRootsResult, LogMessage, Progress, Root,
};
use mcp_sansio::server::{Incoming, Outcome, Questions, Topic};
use serde::Serialize;

use crate::host::Turn;
use crate::reply::Halt;
use crate::sync::lock;

/// A handler's way to its client and its server. It is cheap to clone, and dereferences to the
/// [request](Incoming), which has the headers and the principal.
///
/// # Questions
///
/// A question gives its answer if there is one. If not, `?` ends the turn, the client is asked, and the
/// handler is **entered again from its start**, perhaps on another replica. So ask first, and act after.
/// Questions that are put before any of their `?`s go in one round:
///
/// ```
/// use mcp_sansio_server::model::{CreateMessageRequest, SamplingMessage};
/// use mcp_sansio_server::{Context, Halt};
///
/// fn greet(context: Context) -> Result<String, Halt> {
///     let request = CreateMessageRequest::new([SamplingMessage::user("Say hello")], 100);
///     let (greeting, roots) = (context.sample("greeting", &request), context.roots("roots"));
///     Ok(format!("{} from {} roots", greeting?.content.text(), roots?.len()))
/// }
/// ```
#[derive(Clone)]
pub struct Context(pub(crate) Arc<Turn>);

/// The server.
impl Context {
    /// The value of this type that was [shared](crate::Setup::share).
    ///
    /// # Errors
    /// If there is none.
    pub fn shared<T: Send + Sync + 'static>(&self) -> Result<Arc<T>, Halt> {
        let found =
            self.0.hub.peek(|host| host.fixtures.shared.iter().rfind(|it| it.is::<T>()).cloned());
        let missing =
            || format!("the server was set up with no shared {}", type_name::<T>()).into();
        found.and_then(|it| it.downcast().ok()).ok_or_else(missing)
    }

    /// Tells every client that listens for it that this has changed.
    pub fn announce(&self, topic: Topic) {
        self.0.hub.with(|host, now| host.endpoint.announce(now, topic));
    }

    /// Goes on only if the principal has all these scopes. Call it before any progress or log.
    ///
    /// # Errors
    /// [`Outcome::NeedsScopes`] if it lacks one, or there is no principal.
    pub fn require_scopes(&self, scopes: &[&str]) -> Result<(), Halt> {
        let is_granted = |scope: &&str| self.principal().is_some_and(|it| it.has_scope(scope));
        let needed = || Halt(Outcome::NeedsScopes(scopes.iter().map(|&it| it.into()).collect()));
        scopes.iter().all(is_granted).then_some(()).ok_or_else(needed)
    }
}

/// The request while it runs.
impl Context {
    /// Reports progress, and says whether that was sent. It is skipped if the client has asked for none
    /// or is far behind, or if it is no more than the last.
    pub fn progress(&self, progress: Progress) -> bool {
        self.0.hub.with(|host, now| host.endpoint.progress(now, self.ticket(), progress))
    }

    /// Sends a [`LogMessage`], or text at the level `info`, if the client wants that level. It waits
    /// while the client is far behind, so that none is lost.
    pub async fn log(&self, message: impl Into<LogMessage>) {
        let (message, ticket) = (message.into(), self.ticket());
        poll_fn(|cx| {
            self.0.hub.with(|host, now| {
                if !host.endpoint.has_room(ticket) {
                    host.wake_on_room(ticket, cx.waker());
                    return Poll::Pending;
                }
                host.endpoint.log(now, ticket, &message);
                Poll::Ready(())
            })
        })
        .await;
    }

    /// [`log`](Self::log) for a plain handler.
    pub fn blocking_log(&self, message: impl Into<LogMessage>) {
        block_on(self.log(message));
    }

    /// Sends any other notification that has to do with the request, and says whether there was room.
    pub fn notify(&self, method: &str, params: &Json) -> bool {
        self.0.hub.with(|host, now| host.endpoint.notify(now, self.ticket(), method, params))
    }

    /// Whether nobody waits for the outcome any more. An async handler needn't ask, since it is dropped.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.is_raised()
    }

    /// Waits for the request to be cancelled, as work that a handler has spawned may need to.
    pub async fn cancelled(&self) {
        self.0.cancelled.raised().await;
    }

    /// Sleeps in a plain handler.
    ///
    /// # Errors
    /// As soon as the request is cancelled.
    pub fn blocking_sleep(&self, duration: Duration) -> Result<(), Halt> {
        if self.0.cancelled.wait(duration) {
            Err("the request was cancelled".into())
        } else {
            Ok(())
        }
    }

    /// Answers the call of a [`late_task`](crate::Service::late_task) with a task now, while the handler
    /// goes on. Says whether it is one, which it is not for a client that takes no tasks.
    pub fn detach(&self) -> bool {
        self.0.hub.with(|host, now| host.endpoint.detach(now, self.ticket()))
    }

    /// Closes the call's connection while the handler goes on, so that the client polls for the rest. Only a
    /// 2025-11-25 client over HTTP can do that. Says whether it is one.
    pub fn disconnect(&self) -> bool {
        self.0.hub.with(|host, now| host.endpoint.disconnect(now, self.ticket()))
    }
}

/// Questions. Each has a key, by which its answer is found.
impl Context {
    /// Asks the user to fill in a form, which is a struct of strings, numbers, `bool`s and plain enums.
    /// With `()` it has no fields, and only asks for consent.
    ///
    /// # Errors
    /// Until it is answered; if the user declines or dismisses it; if the answer doesn't fit; or if `T` is no form.
    #[cfg(feature = "schemars")]
    pub fn elicit<T>(&self, key: &str, message: impl Into<String>) -> Result<T, Halt>
    where
        T: serde::de::DeserializeOwned + schemars::JsonSchema,
    {
        let refused = || format!("the user did not agree to answer the question \"{key}\"").into();
        self.try_elicit(key, message)?.ok_or_else(refused)
    }

    /// The same, but with `None` if the user declines or dismisses it.
    ///
    /// # Errors
    /// Until it is answered, if the answer doesn't fit, or if `T` is no form.
    #[cfg(feature = "schemars")]
    pub fn try_elicit<T>(&self, key: &str, message: impl Into<String>) -> Result<Option<T>, Halt>
    where
        T: serde::de::DeserializeOwned + schemars::JsonSchema,
    {
        let form = crate::schema::form_of::<T>()
            .map_err(|flaw| format!("the server can't ask the question \"{key}\": {flaw}"))?;
        let answer = self.elicit_with(key, &ElicitRequest::form(message, form))?;
        let is_accepted = answer.action == mcp_sansio::model::ElicitAction::Accept;
        let content = answer.content.unwrap_or_default();
        let form = is_accepted.then(|| crate::decode::decode(&content, crate::fit::Scalars::Json));
        form.transpose().map_err(|flaw| misfit(key, flaw))
    }

    /// Asks for a [form](ElicitRequest::form) whose schema is JSON, or for a [visit](ElicitRequest::visit)
    /// to a URL. The answer says what the user did.
    ///
    /// # Errors
    /// Until it is answered, or if the answer makes no sense.
    pub fn elicit_with(&self, key: &str, request: &ElicitRequest) -> Result<ElicitResult, Halt> {
        self.ask(key, || Questions::new().elicit(key, request))
    }

    /// Asks the client's model.
    ///
    /// # Errors
    /// Until it is answered, or if the answer makes no sense.
    pub fn sample(
        &self,
        key: &str,
        request: &CreateMessageRequest,
    ) -> Result<CreateMessageResult, Halt> {
        self.ask(key, || Questions::new().sample(key, request))
    }

    /// Asks for the client's roots.
    ///
    /// # Errors
    /// Until it is answered, or if the answer makes no sense.
    pub fn roots(&self, key: &str) -> Result<Vec<Root>, Halt> {
        self.ask(key, || Questions::new().roots(key)).map(|it: ListRootsResult| it.roots)
    }

    /// Leaves a value for the turns after this one's questions, as their [`state`](Incoming::state).
    /// No client can read or alter it.
    ///
    /// # Errors
    /// If it has no JSON form.
    pub fn set_state(&self, state: &impl Serialize) -> Result<(), Halt> {
        self.note(Questions::new().state(Json::encode(state)?));
        Ok(())
    }

    /// Adds to a handler's questions all the others that it has put.
    pub(crate) fn complete(&self, outcome: Outcome) -> Outcome {
        match outcome {
            Outcome::Ask(last) => Outcome::Ask(mem::take(&mut *lock(&self.0.questions)).and(last)),
            outcome => outcome,
        }
    }

    fn ask<T: FromResult>(
        &self,
        key: &str,
        question: impl FnOnce() -> Questions,
    ) -> Result<T, Halt> {
        let Some(answer) = self.answer(key) else {
            let question = question();
            self.note(question.clone());
            return Err(Halt(Outcome::Ask(question)));
        };
        T::from_result(answer, &mut drop).map_err(|error| misfit(key, error.message()))
    }

    fn note(&self, more: Questions) {
        let mut questions = lock(&self.0.questions);
        *questions = mem::take(&mut *questions).and(more);
    }
}

fn misfit(key: &str, flaw: impl fmt::Display) -> Halt {
    Halt(Outcome::InvalidArguments(format!("the answer to \"{key}\" doesn't fit: {flaw}")))
}

impl Deref for Context {
    type Target = Incoming;

    fn deref(&self) -> &Incoming {
        &self.0.request
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.0.request).finish()
    }
}
