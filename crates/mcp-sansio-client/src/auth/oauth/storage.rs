//! Using the store for the machine. All of this blocks, and so runs on a thread of its own.

use std::sync::mpsc::{Receiver, TryRecvError};
use std::thread;
use std::time::Duration;

use mcp_sansio::Error;
use mcp_sansio_oauth::Record;

use super::mailbox::{Address, Answer};
use crate::auth::{StoreLock, TokenStore};

/// The lock is polled, since a thread that blocked on it could not be called off.
const LOCK_INTERVAL: Duration = Duration::from_millis(10);

pub(super) fn load(store: &dyn TokenStore, server: &str, address: &Address) -> Result<(), Error> {
    address.send(Answer::Loaded(store.load(server)?));
    Ok(())
}

/// Locks and loads, and then saves whatever comes. The lock is held until the sender is dropped.
pub(super) fn hold(
    store: &dyn TokenStore,
    server: &str,
    address: &Address,
    saves: &Receiver<Record>,
) -> Result<(), Error> {
    let wanted = || matches!(saves.try_recv(), Err(TryRecvError::Empty));
    let Some(_lock) = lock(store, server, wanted)? else { return Ok(()) };
    load(store, server, address)?;
    for record in saves {
        store.save(server, &record)?;
        address.send(Answer::Saved);
    }
    Ok(())
}

/// Waits for the lock for as long as it is `wanted`.
pub(super) fn lock(
    store: &dyn TokenStore,
    server: &str,
    wanted: impl Fn() -> bool,
) -> Result<Option<StoreLock>, Error> {
    while wanted() {
        if let Some(lock) = store.try_lock(server)? {
            return Ok(Some(lock));
        }
        thread::sleep(LOCK_INTERVAL);
    }
    Ok(None)
}
