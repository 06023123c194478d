//! Where tokens are kept.

mod file;
mod memory;

use std::fmt;

use mcp_sansio::Error;

pub use self::file::FileStore;
pub use self::memory::MemoryStore;
use super::Record;

/// Keeps one [`Record`] for each server, named by one spelling of its URL. The methods may block.
///
/// Records hold secrets, and so may a URL. An error should name the store, and neither of those.
pub trait TokenStore: Send + Sync + 'static {
    /// The server's record, if there is one. It may be called without the lock.
    ///
    /// # Errors
    /// If the record can't be read or is damaged. It is then never saved over.
    fn load(&self, server: &str) -> Result<Option<Record>, Error>;

    /// Replaces the server's record, whole or not at all. The caller holds the lock.
    ///
    /// # Errors
    /// If the record was not saved.
    fn save(&self, server: &str, record: &Record) -> Result<(), Error>;

    /// Removes the server's record, and says whether there was one. The caller holds the lock.
    ///
    /// # Errors
    /// If the record is still there.
    fn remove(&self, server: &str) -> Result<bool, Error>;

    /// Locks the server's record against everyone who shares the store, or gives `None` at once if
    /// someone has it. The lock spans a refresh, so that a refresh token is never spent twice.
    ///
    /// # Errors
    /// If the lock can't be had by trying again.
    fn try_lock(&self, server: &str) -> Result<Option<StoreLock>, Error>;
}

/// A lock on one record of a [`TokenStore`]. It is taken and dropped on the same thread.
pub struct StoreLock {
    _guard: Box<dyn std::any::Any>,
}

impl StoreLock {
    /// A lock that is given up by dropping `guard`.
    pub fn new(guard: impl Sized + 'static) -> Self {
        Self { _guard: Box::new(guard) }
    }
}

impl fmt::Debug for StoreLock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StoreLock")
    }
}
