//! The steps of one attempt to get a credential. Each is a value that owns what it needs, and is
//! consumed by the answer that it waits for.
//!
//! ```text
//! recall ──▶ resource ──▶ provider ──▶ choose ─┬─▶ register ──▶ consent ──▶ token ──▶ keep
//!   │                                          ├─▶ assertion ─────────────▶ token
//!   └──────────────────────────────────────────┴─▶ refresh ───────────────▶ token ──▶ keep
//! ```

mod assertion;
mod choose;
mod consent;
mod context;
mod fetch;
mod keep;
mod memory;
mod provider;
mod recall;
mod refresh;
mod register;
mod rejection;
mod resource;
mod token;
mod token_reply;

use alloc::boxed::Box;
use alloc::format;

use mcp_sansio::{Credential, Error, ErrorKind};

pub(crate) use context::Context;

pub(crate) enum Step {
    Idle,
    Loading(recall::Recall),
    Fetching(Box<fetch::Fetch>),
    Listening(Box<register::Listen>),
    LoggingIn(Box<consent::Consent>),
    Asserting(Box<assertion::Assert>),
    LockingToRefresh(refresh::Refresh),
    LockingToSave(keep::Keep),
    Saving(keep::Save),
}

/// Where a step leads, if not to an error.
pub(crate) enum Next {
    Wait(Step),
    Done(Credential),
}

impl Step {
    /// Whether to stop here could lose tokens that the provider has issued.
    pub(crate) fn must_finish(&self) -> bool {
        match self {
            Self::Fetching(fetch) => fetch.must_finish(),
            Self::LockingToSave(_) => true,
            Self::Saving(save) => save.has_news,
            _ => false,
        }
    }

    pub(crate) fn waits_for(&self) -> &'static str {
        match self {
            Self::Idle => "nothing",
            Self::Loading(_) | Self::Saving(_) => "the token store",
            Self::Fetching(_) => "a reply",
            Self::Listening(_) => "the redirect listener",
            Self::LoggingIn(_) => "the login",
            Self::Asserting(_) => "the identity token",
            Self::LockingToRefresh(_) | Self::LockingToSave(_) => "the token store's lock",
        }
    }

    pub(crate) fn failed(self, context: &mut Context, error: Error) -> Result<Next, Error> {
        match self {
            Self::Loading(recall) => recall.failed(context, error),
            Self::LockingToSave(keep) => keep.failed(context, error),
            Self::Saving(save) => save.failed(context, error),
            _ => context.fail_renewal(error),
        }
    }

    pub(crate) fn timed_out(self, context: &mut Context) -> Result<Next, Error> {
        let limit = format!("the limit step_timeout is {:?}", context.config.step_timeout);
        let error = match &self {
            Self::Fetching(fetch) => {
                fetch.exchange.error(ErrorKind::Timeout, &format!("timed out: {limit}"))
            }
            step => {
                let message = format!("timed out waiting for {}: {limit}", step.waits_for());
                Error::new(ErrorKind::Timeout, message)
            }
        };
        self.failed(context, error)
    }
}
