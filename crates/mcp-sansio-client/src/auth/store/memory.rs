//! Tokens that last as long as the process.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use mcp_sansio::Error;

use super::{Record, StoreLock, TokenStore};
use crate::sync::lock;

/// A [`TokenStore`] in memory. Its clones share their records.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<HashMap<String, Entry>>>);

#[derive(Default)]
struct Entry {
    record: Option<Record>,
    /// Alive while the entry is locked.
    holder: Weak<()>,
}

impl TokenStore for MemoryStore {
    fn load(&self, server: &str) -> Result<Option<Record>, Error> {
        Ok(lock(&self.0).get(server).and_then(|entry| entry.record.clone()))
    }

    fn save(&self, server: &str, record: &Record) -> Result<(), Error> {
        lock(&self.0).entry(server.into()).or_default().record = Some(record.clone());
        Ok(())
    }

    fn remove(&self, server: &str) -> Result<bool, Error> {
        Ok(lock(&self.0).get_mut(server).and_then(|entry| entry.record.take()).is_some())
    }

    fn try_lock(&self, server: &str) -> Result<Option<StoreLock>, Error> {
        let mut entries = lock(&self.0);
        let entry = entries.entry(server.into()).or_default();
        Ok((entry.holder.strong_count() == 0).then(|| {
            let holder = Arc::new(());
            entry.holder = Arc::downgrade(&holder);
            StoreLock::new(holder)
        }))
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}
