//! Which functions can be handlers, and how each is run.

use std::future::ready;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_lite::future::block_on;
use mcp_sansio::server::{Denial, Incoming, Outcome, Principal};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::context::Context;
use crate::decode::decode;
use crate::drive::Work;
use crate::fit::Scalars;
use crate::host::{Check, Duty, Start, Turn};
use crate::pool::Chore;
use crate::reply::{Halt, Reply};

/// A function or closure that can be a handler, where the protocol wants a `K`.
///
/// It takes nothing, its arguments, a [`Context`], or its arguments and then a `Context`. The arguments
/// are any type that serde can decode, and a closure must name its parameters' types. It gives a [`Reply`].
///
/// - A plain one can block, since it runs on a pool of up to 512 threads. One client's calls of one handler
///   take at most half of those that are free.
/// - An async one runs on the adapter's runtime, and is dropped if its request is cancelled. It is cloned for
///   each call, so keep what it captures in an `Arc`.
///
/// `Shape` tells these forms apart, and is always inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no handler",
    label = "its parameters or its result don't fit",
    note = "it takes one struct that derives `Deserialize`, a `Context`, both in that order, or nothing; no references",
    note = "it gives text or another `Reply`; wrap other data in `Structured`, and derive `Serialize` and `JsonSchema` for it",
    note = "its error is `Halt`, or any that is `Send + Sync`, which `Box<dyn Error>` is not",
    note = "an async one must be `Clone`, and its future `Send`"
)]
pub trait Responder<K, Shape>: Send + Sync + 'static {
    /// What the request's arguments are decoded as.
    type Arguments: DeserializeOwned;
    /// What it gives.
    type Output: Reply<K>;
    /// Whether it needs a thread.
    const BLOCKS: bool;

    /// Calls it.
    fn call(
        &self,
        arguments: Self::Arguments,
        context: Context,
    ) -> impl Future<Output = Self::Output> + Send;
}

macro_rules! responders {
    ($([$($generic:ident)?] $arguments:ty, |$a:pat_param, $c:pat_param| ($($value:ident: $type:ty),*);)+) => {$(
        impl<K, F, R, $($generic: DeserializeOwned)?> Responder<K, fn($($type,)* [($($generic,)?); 0]) -> R> for F
        where
            F: Fn($($type),*) -> R + Send + Sync + 'static,
            R: Reply<K> + Send,
        {
            type Arguments = $arguments;
            type Output = R;
            const BLOCKS: bool = true;

            fn call(&self, $a: $arguments, $c: Context) -> impl Future<Output = R> + Send {
                ready(self($($value),*))
            }
        }

        impl<K, F, R, $($generic: DeserializeOwned)?> Responder<K, fn($($type,)* [($($generic,)?); 1]) -> R> for F
        where
            F: FnOnce($($type),*) -> R + Clone + Send + Sync + 'static,
            R: Future<Output: Reply<K>> + Send,
        {
            type Arguments = $arguments;
            type Output = R::Output;
            const BLOCKS: bool = false;

            fn call(&self, $a: $arguments, $c: Context) -> impl Future<Output = R::Output> + Send {
                self.clone()($($value),*)
            }
        }
    )+};
}

// A shape is the function's signature with one more parameter, which differs wherever two could overlap.
responders! {
    [] (), |_, _| ();
    [] (), |_, context| (context: Context);
    [A] A, |arguments, _| (arguments: A);
    [A] A, |arguments, context| (arguments: A, context: Context);
}

/// A plain or async function from a bearer token to whom it stands for.
///
/// It must check that the token is meant for this server. `Shape` is always inferred.
pub trait Verifier<Shape>: Send + Sync + 'static {
    /// Whether it needs a thread.
    const BLOCKS: bool;

    /// Calls it.
    fn verify(&self, token: String) -> impl Future<Output = Result<Principal, Denial>> + Send;
}

impl<F: Fn(String) -> Result<Principal, Denial> + Send + Sync + 'static> Verifier<()> for F {
    const BLOCKS: bool = true;

    fn verify(&self, token: String) -> impl Future<Output = Result<Principal, Denial>> + Send {
        ready(self(token))
    }
}

impl<F, R> Verifier<fn() -> R> for F
where
    F: FnOnce(String) -> R + Clone + Send + Sync + 'static,
    R: Future<Output = Result<Principal, Denial>> + Send,
{
    const BLOCKS: bool = false;

    fn verify(&self, token: String) -> impl Future<Output = Result<Principal, Denial>> + Send {
        self.clone()(token)
    }
}

/// `finish` fills in what a result has left out.
pub(crate) fn start<K: Serialize + 'static, S: 'static, R: Responder<K, S>>(
    responder: R,
    scalars: Scalars,
    finish: impl Fn(&mut K, &Incoming) + Send + Sync + 'static,
) -> Start<Duty> {
    let parts = Arc::new((responder, finish));
    Box::new(move |mut duty: Duty| {
        let (parts, turn) = (parts.clone(), R::BLOCKS.then(|| duty.turn.clone()));
        let work = async move {
            let context = Context(duty.turn.clone());
            let outcome = pin!(respond(&parts.0, scalars, &parts.1, &context));
            if let Some(outcome) = context.0.cancelled.unless(outcome).await {
                duty.outcome = context.complete(outcome);
            }
            drop(duty);
        };
        let Some(turn) = turn else { return Work::Task(Box::pin(work)) };
        Work::call(move || {
            let (pool, lane) = turn.hub.peek(|host| (host.fixtures.pool.clone(), host.lane(&turn)));
            pool.submit(lane, Box::new(Plain { work, turn: Some(turn) }));
        })
    })
}

async fn respond<K: Serialize, S, R: Responder<K, S>>(
    responder: &R,
    scalars: Scalars,
    finish: &impl Fn(&mut K, &Incoming),
    context: &Context,
) -> Outcome {
    let running = match decode(context.arguments(), scalars) {
        Ok(arguments) => responder.call(arguments, context.clone()),
        Err(flaw) => return Outcome::InvalidArguments(format!("the arguments don't fit: {flaw}")),
    };
    match running.await.into_result() {
        Ok(mut result) => {
            context.0.is_ending.store(true, Relaxed);
            finish(&mut result, context);
            Outcome::result(&result)
        }
        Err(Halt(outcome)) => outcome,
    }
}

pub(crate) fn start_check<S: 'static, V: Verifier<S>>(verifier: V) -> Start<Check> {
    let verifier = Arc::new(verifier);
    Box::new(move |check: Check| {
        let verifier = verifier.clone();
        if V::BLOCKS {
            Work::call(move || {
                check.pool().submit(0, Box::new(Plain { work: judge(verifier, check), turn: None }))
            })
        } else {
            Work::Task(Box::pin(judge(verifier, check)))
        }
    })
}

async fn judge<S>(verifier: Arc<impl Verifier<S>>, mut check: Check) {
    check.verdict = Some(verifier.verify(check.bearer.token().into()).await);
}

/// Work that blocks where other work would wait.
struct Plain<F> {
    work: F,
    turn: Option<Arc<Turn>>,
}

impl<F: Future<Output = ()> + Send> Chore for Plain<F> {
    fn run(self: Box<Self>) {
        block_on(self.work);
    }

    fn is_wanted(&self) -> bool {
        self.turn.as_ref().is_none_or(|turn| !turn.cancelled.is_raised())
    }
}
