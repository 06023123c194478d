//! Writing a session's recording, on a thread that no call waits for.

use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{iter, thread};

use mcp_sansio::{Diagnostic, Error, ErrorKind, Session};

use crate::flag::Flag;

/// How far the writer may fall behind. The recording then stops, since one with a gap can't be
/// replayed.
const MAX_BACKLOG_BYTES: usize = 256 << 20;

/// How long `close` waits for the writer.
const FLUSH_LIMIT: Duration = Duration::from_secs(2);

/// The session's end of the queue. The writer's thread ends when this is dropped.
#[derive(Debug)]
pub(crate) struct Recorder {
    queue: Sender<Job>,
    writer: Arc<WriterState>,
    stopped: bool,
}

#[derive(Debug, Default)]
struct WriterState {
    backlog_bytes: AtomicUsize,
    failure: OnceLock<io::Error>,
}

enum Job {
    Line(String),
    /// Dropped once everything before it has been flushed.
    Flush(Sender<()>),
}

impl Recorder {
    pub(crate) fn start(output: Box<dyn Write + Send>) -> Result<Self, Error> {
        let ((queue, jobs), writer) = (mpsc::channel(), Arc::<WriterState>::default());
        let state = Arc::clone(&writer);
        let run = move || {
            let mut output = BufWriter::new(output);
            let mut flushes = Vec::new();
            // The queue and the flushes outlive this, so whoever notices their end finds the cause.
            if let Err(cause) = write_all(&jobs, &mut output, &state, &mut flushes) {
                state.failure.get_or_init(|| cause);
            }
        };
        match thread::Builder::new().name("mcp-sansio-record".into()).spawn(run) {
            Ok(_) => Ok(Self { queue, writer, stopped: false }),
            Err(cause) => {
                Err(Error::new(ErrorKind::Limit, format!("the recording can't begin: {cause}")))
            }
        }
    }

    /// Queues the session's new lines. Says once why the recording stopped, if it has.
    pub(crate) fn drain(&mut self, session: &mut Session) -> Option<Diagnostic> {
        let mut lines = iter::from_fn(|| session.poll_record());
        if self.stopped {
            lines.for_each(drop);
            return None;
        }
        let unqueued = lines.try_for_each(|line| self.queue_line(line)).err();
        let cause = self.writer.failure.get().map(io::Error::to_string).or(unqueued)?;
        self.stopped = true;
        Some(Diagnostic::new(format!("the recording has stopped: {cause}")))
    }

    fn queue_line(&self, line: String) -> Result<(), String> {
        if self.writer.backlog_bytes.fetch_add(line.len(), Ordering::Relaxed) > MAX_BACKLOG_BYTES {
            return Err(format!("its writer is {} MiB behind", MAX_BACKLOG_BYTES >> 20));
        }
        self.queue.send(Job::Line(line)).map_err(|_| "its writer panicked".into())
    }

    /// A flag that is raised once all that is queued has been written, or has taken too long.
    pub(crate) fn flush(&self) -> Option<Arc<Flag>> {
        let ((flush, flushed), flag) = (mpsc::channel(), Arc::<Flag>::default());
        self.queue.send(Job::Flush(flush)).ok()?;
        let raised = Arc::clone(&flag);
        // The timing can't be left to the writer's thread, which may be stuck, or to the driver,
        // which has ended.
        let timing = thread::Builder::new().name("mcp-sansio-flush".into()).spawn(move || {
            let _ = flushed.recv_timeout(FLUSH_LIMIT);
            raised.raise();
        });
        timing.ok().map(|_| flag)
    }
}

/// Flushes whenever the queue is empty, so that a host that is killed leaves a recording behind.
fn write_all(
    jobs: &Receiver<Job>,
    output: &mut impl Write,
    state: &WriterState,
    flushes: &mut Vec<Sender<()>>,
) -> io::Result<()> {
    for first in jobs {
        for job in iter::once(first).chain(jobs.try_iter()) {
            match job {
                Job::Line(line) => {
                    writeln!(output, "{line}")?;
                    state.backlog_bytes.fetch_sub(line.len(), Ordering::Relaxed);
                }
                Job::Flush(waiter) => flushes.push(waiter),
            }
        }
        output.flush()?;
        flushes.clear();
    }
    Ok(())
}
