//! Carries a child's stderr to the user's handler, which may be slow, stuck or panicking.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;
use std::{io, mem, thread};

use mcp_sansio::{HiddenStream, Secrets};

use crate::channels::lock;
use crate::server::StderrHandler;

const MAX_BACKLOG: usize = 4 << 20;
/// How long a release holds up the driver for the handler to take a server's last words.
const DRAIN_WAIT: Duration = Duration::from_millis(50);

pub(super) struct Relay {
    shared: Arc<Shared>,
    secrets: Secrets,
    stream: HiddenStream,
}

#[derive(Default)]
struct Shared {
    backlog: Mutex<Backlog>,
    changed: Condvar,
}

#[derive(Default)]
struct Backlog {
    bytes: Vec<u8>,
    missed: usize,
    /// No more bytes will come.
    ended: bool,
    /// And the handler has had them all.
    finished: bool,
}

impl Relay {
    pub(super) fn start(handler: StderrHandler, secrets: Secrets) -> io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let relay = Self { shared: shared.clone(), secrets, stream: HiddenStream::default() };
        thread::Builder::new().name("mcp-sansio-stderr".into()).spawn(move || {
            while let Some(bytes) = shared.take() {
                let _ = catch_unwind(AssertUnwindSafe(|| handler(&bytes)));
            }
            drop(handler);
            lock(&shared.backlog).finished = true;
            shared.changed.notify_all();
        })?;
        Ok(relay)
    }

    pub(super) fn pass(&mut self, chunk: &[u8]) {
        let bytes = self.stream.push(&self.secrets, chunk);
        self.queue(&bytes);
    }

    pub(super) fn finish(&mut self) {
        let bytes = self.stream.finish(&self.secrets);
        self.queue(&bytes);
    }

    fn queue(&self, bytes: &[u8]) {
        let mut backlog = lock(&self.shared.backlog);
        if backlog.bytes.len() < MAX_BACKLOG {
            backlog.bytes.extend_from_slice(bytes);
        } else {
            backlog.missed = backlog.missed.saturating_add(bytes.len());
        }
        self.shared.changed.notify_all();
    }
}

impl Shared {
    /// Waits for bytes. `None` once they have ended.
    fn take(&self) -> Option<Vec<u8>> {
        let idle = |backlog: &mut Backlog| backlog.bytes.is_empty() && !backlog.ended;
        let waited = self.changed.wait_while(lock(&self.backlog), idle);
        let mut backlog = waited.unwrap_or_else(PoisonError::into_inner);
        let (mut bytes, missed) = (mem::take(&mut backlog.bytes), mem::take(&mut backlog.missed));
        if missed > 0 {
            bytes.extend(format!("\n[{missed} bytes of stderr were dropped]\n").bytes());
        }
        (!bytes.is_empty()).then_some(bytes)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.finish();
        let mut backlog = lock(&self.shared.backlog);
        backlog.ended = true;
        self.shared.changed.notify_all();
        drop(
            self.shared
                .changed
                .wait_timeout_while(backlog, DRAIN_WAIT, |backlog| !backlog.finished),
        );
    }
}
