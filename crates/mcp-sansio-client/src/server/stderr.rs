//! Carries a child's stderr to the user's handler, which may be slow, stuck or panicking.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, PoisonError};
use std::time::Duration;

use mcp_sansio::{HiddenStream, Secrets};

use crate::fork::PerProcess;
use crate::sync::{Mutex, lock, spawn};

const MAX_BACKLOG: usize = 4 << 20;
/// How long the thread waits for more, so that a chatty server doesn't cost one for each line.
const LINGER: Duration = Duration::from_millis(200);

/// How long a server's end waits for the handler to take its last words.
const DRAIN_WAIT: Duration = Duration::from_millis(50);

type Handler = dyn Fn(&[u8]) + Send + Sync;

/// One launch's stderr on its way to the handler, with its secrets hidden.
pub(crate) trait Voice: Send {
    fn pass(&mut self, chunk: &[u8]);

    /// Passes on what was held back as the possible start of a secret.
    fn finish(&mut self);

    /// Blocks until the handler has had all that was passed, but not for long.
    fn drain(&self);
}

struct Hidden {
    relay: Arc<Relay>,
    secrets: Secrets,
    stream: HiddenStream,
}

impl Voice for Hidden {
    fn pass(&mut self, chunk: &[u8]) {
        self.relay.pass(&self.stream.push(&self.secrets, chunk));
    }

    fn finish(&mut self) {
        self.relay.pass(&self.stream.finish(&self.secrets));
    }

    fn drain(&self) {
        let Queue { backlog, changed } = self.relay.queue.get();
        drop(changed.wait_timeout_while(lock(backlog), DRAIN_WAIT, |it| it.is_busy));
    }
}

/// It has at most one thread, however many launches it serves, and none while all is quiet.
pub(crate) struct Relay {
    handler: Box<Handler>,
    queue: PerProcess<Queue>,
    /// The only way to the rest of this file, so that a program without a handler links none of it.
    new_voice: fn(Arc<Self>, Secrets) -> Box<dyn Voice>,
}

#[derive(Default)]
struct Queue {
    backlog: Mutex<Backlog>,
    changed: Condvar,
}

#[derive(Default)]
struct Backlog {
    bytes: Vec<u8>,
    missed: usize,
    has_thread: bool,
    /// There are bytes that the handler has not finished with.
    is_busy: bool,
}

impl Relay {
    pub(super) fn new(handler: Box<Handler>) -> Arc<Self> {
        Arc::new(Self {
            handler,
            queue: PerProcess::new(),
            new_voice: |relay, secrets| {
                Box::new(Hidden { relay, secrets, stream: HiddenStream::default() })
            },
        })
    }

    pub(crate) fn voice(self: &Arc<Self>, secrets: Secrets) -> Box<dyn Voice> {
        (self.new_voice)(Arc::clone(self), secrets)
    }

    fn pass(self: &Arc<Self>, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        let queue = self.queue.get();
        let mut backlog = lock(&queue.backlog);
        if backlog.bytes.len() < MAX_BACKLOG {
            backlog.bytes.extend_from_slice(bytes);
        } else {
            backlog.missed = backlog.missed.saturating_add(bytes.len());
        }
        backlog.is_busy = true;
        if !backlog.has_thread {
            // Without one, the bytes wait for the next try.
            let relay = Arc::clone(self);
            backlog.has_thread = spawn("mcp-sansio-stderr", move || relay.serve()).is_ok();
        }
        queue.changed.notify_all();
    }

    fn serve(&self) {
        while let Some(bytes) = self.queue.get().take() {
            let _ = catch_unwind(AssertUnwindSafe(|| (self.handler)(&bytes)));
        }
    }
}

impl Queue {
    /// Waits for bytes. If none come, the thread is to end.
    fn take(&self) -> Option<Vec<u8>> {
        let mut backlog = lock(&self.backlog);
        backlog.is_busy = !backlog.bytes.is_empty();
        self.changed.notify_all();
        let waited = self.changed.wait_timeout_while(backlog, LINGER, |it| it.bytes.is_empty());
        let (mut backlog, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let (mut bytes, missed) = (mem::take(&mut backlog.bytes), mem::take(&mut backlog.missed));
        if missed > 0 {
            bytes.extend(format!("\n[{missed} bytes of stderr were dropped]\n").bytes());
        }
        backlog.has_thread = !bytes.is_empty();
        backlog.has_thread.then_some(bytes)
    }
}
