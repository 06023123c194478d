//! What every step has in common.

use alloc::boxed::Box;
use alloc::format;

use mcp_sansio::{Credential, Error, ErrorKind, Input, Remedy};

use super::context::Context;
use crate::Record;
use crate::net::Exchange;

/// The embedder's answer to an action.
pub(crate) enum Answer<'a> {
    Http(&'a Input),
    Loaded(Option<Record>),
    Saved,
    Listening(&'a str),
    Redirect(&'a str),
    Assertion(&'a str),
}

/// Where a step leads, if not to an error.
pub(crate) enum Next {
    Wait(Box<dyn Step>),
    Done(Credential),
}

/// What follows a step that can lead to more than one other.
pub(super) trait Then<T>:
    FnOnce(&mut Context, T) -> Result<Next, Error> + Send + Sync + 'static
{
}

impl<T, F> Then<T> for F where
    F: FnOnce(&mut Context, T) -> Result<Next, Error> + Send + Sync + 'static
{
}

/// A wait for the answer to one action.
pub(crate) trait Step: Send + Sync {
    /// For messages.
    fn waits_for(&self) -> &'static str;

    /// Goes on waiting if the answer is of another kind than was asked for.
    fn answered(self: Box<Self>, context: &mut Context, answer: Answer<'_>) -> Result<Next, Error>;

    /// The action can't be done, or has timed out.
    fn failed(self: Box<Self>, context: &mut Context, error: Error) -> Result<Next, Error> {
        context.fail_renewal(error).map(Next::Done)
    }

    /// Whether to stop here could lose tokens that the provider has issued.
    fn must_finish(&self) -> bool {
        false
    }

    /// The exchange whose reply it waits for, if it does.
    fn exchange(&self) -> Option<&Exchange> {
        None
    }

    fn timeout_error(&self, context: &Context) -> Error {
        let error = match self.exchange() {
            Some(exchange) => {
                let what_it_did = format!("timed out after {:?}", context.step_limit);
                exchange.error(ErrorKind::Timeout, &what_it_did)
            }
            None => {
                let message = format!("timed out waiting for {}", self.waits_for());
                Error::new(ErrorKind::Timeout, message)
            }
        };
        error.with_remedy(Remedy::new("to wait longer", "OAuthConfig::step_timeout"))
    }
}
