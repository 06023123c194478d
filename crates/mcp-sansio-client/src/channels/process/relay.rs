//! Carries a child's stderr to the user's handler, which may be slow, stuck or panicking.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{io, mem, thread};

use crate::channels::lock;
use crate::server::StderrHandler;

const MAX_BACKLOG: usize = 4 << 20;
/// How long a release holds up the driver for the handler to take a server's last words.
const PATIENCE: Duration = Duration::from_millis(50);

pub(super) struct Relay {
    backlog: Arc<Mutex<Backlog>>,
    /// Dropping this ends the thread, which drops the other end of `finished`.
    nudge: Option<mpsc::SyncSender<()>>,
    finished: mpsc::Receiver<()>,
}

#[derive(Default)]
struct Backlog {
    bytes: Vec<u8>,
    missed: usize,
}

impl Relay {
    pub(super) fn start(handler: StderrHandler) -> io::Result<Self> {
        let backlog = Arc::<Mutex<Backlog>>::default();
        let (nudge, nudges) = mpsc::sync_channel(1);
        let (running, finished) = mpsc::sync_channel(0);
        let relay = Self { backlog: backlog.clone(), nudge: Some(nudge), finished };
        thread::Builder::new().name("mcp-sansio-stderr".into()).spawn(move || {
            for () in nudges {
                let Backlog { mut bytes, missed } = mem::take(&mut *lock(&backlog));
                if missed > 0 {
                    bytes.extend(format!("\n[{missed} bytes of stderr were dropped]\n").bytes());
                }
                if !bytes.is_empty() {
                    let _ = catch_unwind(AssertUnwindSafe(|| handler(&bytes)));
                }
            }
            drop(running);
        })?;
        Ok(relay)
    }

    pub(super) fn pass(&self, bytes: &[u8]) {
        let mut backlog = lock(&self.backlog);
        if backlog.bytes.len() < MAX_BACKLOG {
            backlog.bytes.extend_from_slice(bytes);
        } else {
            backlog.missed = backlog.missed.saturating_add(bytes.len());
        }
        drop(backlog);
        if let Some(nudge) = &self.nudge {
            // If the queue is full, a nudge is already waiting.
            let _ = nudge.try_send(());
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.nudge = None;
        let _ = self.finished.recv_timeout(PATIENCE);
    }
}
