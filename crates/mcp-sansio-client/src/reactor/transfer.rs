//! Reading and writing in bounded turns, so that no channel can starve the others or the timers.

use std::io::{self, ErrorKind};
use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};

use crate::fork::PerProcess;
use crate::io::{AsyncRead, AsyncWrite};
use crate::sync::{Mutex, lock};

/// The reads or writes of one turn.
const ATTEMPTS: usize = 8;
const SCRATCH_BYTES: usize = 64 << 10;

/// One buffer for each thread that is reading just now, so that no idle session or thread holds one.
static SCRATCH: PerProcess<Mutex<Vec<Vec<u8>>>> = PerProcess::new();

/// Passes what can be read to `consume`. Ready with what that breaks with, or `None` at the end.
pub(crate) fn poll_read<T>(
    mut reader: Pin<&mut (impl AsyncRead + ?Sized)>,
    cx: &mut Context<'_>,
    mut consume: impl FnMut(&[u8]) -> ControlFlow<T>,
) -> Poll<io::Result<Option<T>>> {
    let mut scratch = lock(SCRATCH.get()).pop().unwrap_or_else(|| vec![0; SCRATCH_BYTES]);
    let mut turn = || {
        for _ in 0..ATTEMPTS {
            match ready!(reader.as_mut().poll_read(cx, &mut scratch)) {
                Ok(0) => return Poll::Ready(Ok(None)),
                Ok(count) => {
                    if let ControlFlow::Break(outcome) = consume(&scratch[..count]) {
                        return Poll::Ready(Ok(Some(outcome)));
                    }
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Poll::Ready(Err(error)),
            }
        }
        end_turn(cx)
    };
    let outcome = turn();
    lock(SCRATCH.get()).push(scratch);
    outcome
}

/// Bytes on their way out, in two parts so that a large body is never copied to join its head.
pub(crate) struct Outgoing {
    parts: [Bytes; 2],
    begun: bool,
}

impl Outgoing {
    pub(crate) fn new(first: Bytes, second: Bytes) -> Self {
        Self { parts: [first, second], begun: false }
    }

    /// Whether the writer took any byte, after which the server may have them all.
    pub(crate) fn has_begun(&self) -> bool {
        self.begun
    }

    /// Ready once all is written and flushed.
    pub(crate) fn poll(
        &mut self,
        mut writer: Pin<&mut (impl AsyncWrite + ?Sized)>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        for _ in 0..ATTEMPTS {
            let Some(part) = self.parts.iter_mut().find(|part| !part.is_empty()) else {
                return writer.poll_flush(cx);
            };
            match ready!(writer.as_mut().poll_write(cx, part)) {
                Ok(0) => return Poll::Ready(Err(ErrorKind::WriteZero.into())),
                Ok(count) => {
                    part.advance(count);
                    self.begun = true;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Poll::Ready(Err(error)),
            }
        }
        end_turn(cx)
    }
}

fn end_turn<T>(cx: &Context<'_>) -> Poll<T> {
    cx.waker().wake_by_ref();
    Poll::Pending
}
