//! Answering a server's questions, each on a thread of its own.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::thread;
use std::time::{Duration, Instant};

use mcp_sansio::{CallId, Json, Question, QuestionId, QuestionKind, RpcError};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::flag::Flag;
use crate::io::Io;
use crate::shared::{Hold, Shared, lock};
use crate::{Async, Blocking, Client, park};

/// How long an async handler has to tidy up after its question is withdrawn.
const GRACE: Duration = Duration::from_secs(2);

/// How many handlers may run on after withdrawal before new questions are refused. The session
/// limits only open questions, so a server that asked and withdrew for ever would use up threads.
const MAX_STRAGGLERS: usize = 64;

const METHOD_NOT_FOUND: i64 = -32601;
const INVALID_PARAMS: i64 = -32602;
const INTERNAL_ERROR: i64 = -32603;

/// Why a handler has no answer. The server is sent its message, and an [`RpcError`] is sent whole.
pub type HandlerError = Box<dyn std::error::Error + Send + Sync>;

/// Answers one question, on the thread that was started for it.
pub(crate) type Handler =
    Box<dyn Fn(&Question, &Arc<Shared>, Arc<Flag>) -> Result<Json, HandlerError> + Send + Sync>;

/// What a handler is given beside the question itself.
#[derive(Debug)]
pub struct Asking<M = Async> {
    client: Client<M>,
    call: Option<CallId>,
    withdrawn: Arc<Flag>,
}

impl<M> Asking<M> {
    fn new(question: &Question, shared: &Arc<Shared>, withdrawn: Arc<Flag>) -> Self {
        let hold = Hold { shared: Arc::clone(shared), closes_on_drop: false };
        Self { client: Client::new(Arc::new(hold)), call: question.call(), withdrawn }
    }

    /// The session, for calls of the handler's own. Unlike a clone that the handler captured, this
    /// does not keep the session open.
    pub fn client(&self) -> &Client<M> {
        &self.client
    }

    /// The [call](crate::Call::id) that waits for the answer, where the protocol tells.
    pub fn call(&self) -> Option<CallId> {
        self.call
    }

    /// Whether the answer is no longer wanted: the server took the question back, its call ended, or
    /// the connection did.
    pub fn is_withdrawn(&self) -> bool {
        self.withdrawn.is_raised()
    }
}

impl Asking<Async> {
    /// Ends once the question [is withdrawn](Self::is_withdrawn). The handler then has two seconds to
    /// tidy up before its future is dropped.
    pub async fn withdrawn(&self) {
        poll_fn(|cx| self.withdrawn.poll(cx)).await;
    }
}

impl Asking<Blocking> {
    /// Blocks until the question [is withdrawn](Self::is_withdrawn) or `limit` passes, and says
    /// whether it was.
    pub fn wait_withdrawn(&self, limit: Duration) -> bool {
        park::wait(self.client.shared(), Some(limit), |cx| self.withdrawn.poll(cx)).is_ok()
    }
}

pub(crate) fn blocking_handler<Q: DeserializeOwned, A: Serialize>(
    handler: impl Fn(Q, Asking<Blocking>) -> Result<A, HandlerError> + Send + Sync + 'static,
) -> Handler {
    Box::new(move |question, shared, withdrawn| {
        let answer = handler(decode(question)?, Asking::new(question, shared, withdrawn))?;
        Ok(Json::encode(&answer)?)
    })
}

pub(crate) fn async_handler<Q: DeserializeOwned, A: Serialize>(
    handler: impl AsyncFn(Q, Asking) -> Result<A, HandlerError> + Send + Sync + 'static,
) -> Handler {
    Box::new(move |question, shared, withdrawn| {
        let asking = Asking::new(question, shared, Arc::clone(&withdrawn));
        let request = decode(question)?;
        let mut answer = Err("the question was withdrawn".into());
        shared.io.block_on(Box::pin(async {
            let mut answering = pin!(async { answer = handler(request, asking).await });
            let mut overdue = pin!(overdue(&*shared.io, &withdrawn));
            poll_fn(|cx| match answering.as_mut().poll(cx) {
                Poll::Pending => overdue.as_mut().poll(cx),
                ready => ready,
            })
            .await;
        }))?;
        Ok(Json::encode(&answer?)?)
    })
}

async fn overdue(io: &dyn Io, withdrawn: &Flag) {
    poll_fn(|cx| withdrawn.poll(cx)).await;
    let (mut timer, deadline) = (io.timer(), Instant::now() + GRACE);
    poll_fn(|cx| timer.poll_until(cx, deadline)).await;
}

fn decode<Q: DeserializeOwned>(question: &Question) -> Result<Q, RpcError> {
    question.params().decode().map_err(|cause| RpcError::new(INVALID_PARAMS, cause.to_string()))
}

/// The handlers, and the questions that they are busy with.
#[derive(Default)]
pub(crate) struct Questions {
    handlers: Vec<(QuestionKind, Handler)>,
    running: Mutex<Vec<(QuestionId, Arc<Flag>)>>,
}

impl Questions {
    pub(crate) fn set_handler(&mut self, kind: QuestionKind, handler: Handler) {
        self.handlers.retain(|(known, _)| *known != kind);
        self.handlers.push((kind, handler));
    }

    pub(crate) fn ask(&self, shared: &Arc<Shared>, question: Question) {
        let (id, withdrawn) = (question.id(), Arc::<Flag>::default());
        let stragglers = {
            let mut running = lock(&self.running);
            running.push((id, Arc::clone(&withdrawn)));
            running.iter().filter(|(_, flag)| flag.is_raised()).count()
        };
        if stragglers >= MAX_STRAGGLERS {
            let refusal = format!("{stragglers} handlers of withdrawn questions are still running");
            return self.reply(shared, id, Err(refusal.into()));
        }
        let session = Arc::clone(shared);
        let started = thread::Builder::new().name("mcp-sansio-handler".into()).spawn(move || {
            let answer = session.questions.run(&session, &question, withdrawn);
            session.questions.reply(&session, id, answer);
        });
        if let Err(cause) = started {
            self.reply(shared, id, Err(format!("the handler can't be started: {cause}").into()));
        }
    }

    fn run(
        &self,
        shared: &Arc<Shared>,
        question: &Question,
        withdrawn: Arc<Flag>,
    ) -> Result<Json, HandlerError> {
        let Some((_, handler)) = self.handlers.iter().find(|(kind, _)| *kind == question.kind())
        else {
            let message = format!("the client has no {:?} handler", question.kind());
            return Err(RpcError::new(METHOD_NOT_FOUND, message).into());
        };
        // The panic's own message is the host's business, and has gone to its panic hook.
        catch_unwind(AssertUnwindSafe(|| handler(question, shared, withdrawn)))
            .unwrap_or_else(|_| Err("the client's handler panicked".into()))
    }

    fn reply(&self, shared: &Arc<Shared>, id: QuestionId, answer: Result<Json, HandlerError>) {
        lock(&self.running).retain(|(running, _)| *running != id);
        let answer = answer.map_err(|cause| match cause.downcast::<RpcError>() {
            Ok(refusal) => *refusal,
            Err(other) => RpcError::new(INTERNAL_ERROR, other.to_string()),
        });
        shared.update(|hub, now| hub.session.answer(now, id, answer));
    }

    pub(crate) fn withdraw(&self, question: QuestionId) {
        self.withdraw_where(|id| id == question);
    }

    pub(crate) fn withdraw_all(&self) {
        self.withdraw_where(|_| true);
    }

    fn withdraw_where(&self, chosen: impl Fn(QuestionId) -> bool) {
        let running: Vec<_> =
            lock(&self.running).iter().filter(|it| chosen(it.0)).cloned().collect();
        running.iter().for_each(|(_, flag)| flag.raise());
    }
}
