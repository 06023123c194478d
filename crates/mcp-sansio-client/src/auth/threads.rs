//! Threads for the user's hooks and for the store, any of which may block, or panic.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use mcp_sansio::{Error, ErrorKind};

use crate::HandlerError;
use crate::sync::spawn;

/// A thread that never returns can't be stopped, but it can be kept from having ever more company.
const MAX_THREADS: usize = 32;

/// One client's threads. Each holds a clone, so the `Arc` counts them, give or take its source's.
#[derive(Clone, Default)]
pub(super) struct Threads(Arc<()>);

impl Threads {
    pub(super) fn spawn(&self, work: impl FnOnce() + Send + 'static) -> Result<(), Error> {
        if Arc::strong_count(&self.0) > MAX_THREADS {
            let message = format!("{MAX_THREADS} earlier calls for credentials have not returned");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let counted = self.clone();
        let started = spawn("mcp-sansio-auth", move || {
            work();
            drop(counted);
        });
        started.map_err(|cause| {
            Error::new(ErrorKind::Handler, format!("a thread can't be started: {cause}"))
        })
    }
}

/// Runs a hook. An [`Error`] of its own is passed on as it is; any other failure names the hook.
pub(super) fn guard<T>(
    name: &str,
    hook: impl FnOnce() -> Result<T, HandlerError>,
) -> Result<T, Error> {
    let outcome =
        catch_unwind(AssertUnwindSafe(hook)).unwrap_or_else(|_| Err("it panicked".into()));
    outcome.map_err(|cause| match cause.downcast::<Error>() {
        Ok(error) => *error,
        Err(cause) => Error::new(ErrorKind::Unauthorized, format!("{name} failed: {cause}")),
    })
}
