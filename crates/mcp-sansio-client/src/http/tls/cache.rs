//! Loads the roots once for a process, on one thread however many sessions wait.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::{io, mem};

use futures_channel::oneshot;
use futures_rustls::rustls::crypto::CryptoProvider;

use super::roots::Roots;
use crate::fork::PerProcess;
use crate::sync::{Mutex, lock, spawn};

static CACHE: PerProcess<Mutex<Cache>> = PerProcess::new();

#[derive(Default)]
enum Cache {
    #[default]
    Empty,
    Loading(Vec<oneshot::Sender<Arc<Roots>>>),
    Loaded(Arc<Roots>),
}

pub(super) async fn roots(provider: Arc<CryptoProvider>) -> io::Result<Arc<Roots>> {
    let (sender, receiver) = oneshot::channel();
    match &mut *lock(CACHE.get()) {
        Cache::Loaded(roots) => return Ok(roots.clone()),
        Cache::Loading(waiting) => {
            // A load can hang for good, while those who waited give up and come again.
            if waiting.len() == waiting.capacity() {
                waiting.retain(|sender| !sender.is_canceled());
                waiting.reserve(waiting.len());
            }
            waiting.push(sender);
        }
        cache @ Cache::Empty => {
            spawn("mcp-sansio-roots", || load(provider))?;
            *cache = Cache::Loading(vec![sender]);
        }
    }
    receiver.await.map_err(|_| io::Error::other("it panicked"))
}

/// Has the next handshake load the roots again, unless that has been done since `stale` were.
pub(super) fn forget(stale: &Arc<Roots>) {
    let mut cache = lock(CACHE.get());
    if matches!(&*cache, Cache::Loaded(roots) if Arc::ptr_eq(roots, stale)) {
        *cache = Cache::Empty;
    }
}

fn load(provider: Arc<CryptoProvider>) {
    let roots = catch_unwind(AssertUnwindSafe(|| Arc::new(Roots::load(provider)))).ok();
    let after = roots.clone().map_or(Cache::Empty, Cache::Loaded);
    let before = mem::replace(&mut *lock(CACHE.get()), after);
    if let (Cache::Loading(waiting), Some(roots)) = (before, roots) {
        waiting.into_iter().for_each(|sender| drop(sender.send(roots.clone())));
    }
}
