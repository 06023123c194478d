//! For faults: the tap on a transport that carries a message a line.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use mcp_sansio_smol::server::{Service, Value, serve_streams};
use smol::Unblock;
use smol::io::AssertAsync;

use super::faults::{GET_TASK, until};
use super::tap::Tap;

/// Serves one client until its `lines` end.
pub(super) fn serve(
    service: &Service,
    tap: Arc<Tap>,
    lines: impl Iterator<Item = io::Result<String>> + Send + 'static,
    send: impl FnMut(&[u8]),
) -> io::Result<()> {
    let (has_ended, unread) = (Arc::<AtomicBool>::default(), VecDeque::new());
    let input = Input { tap: tap.clone(), has_ended: has_ended.clone(), lines, unread, gate: None };
    // This thread has nothing else to do, so its writes may block.
    let output = AssertAsync::new(Output { tap, has_ended, send, line: Vec::new() });
    smol::block_on(serve_streams(service, Unblock::with_capacity(64 << 10, input), output))
}

struct Input<L> {
    tap: Arc<Tap>,
    has_ended: Arc<AtomicBool>,
    lines: L,
    unread: VecDeque<u8>,
    /// The file that `pause` waits for.
    gate: Option<PathBuf>,
}

impl<L: Iterator<Item = io::Result<String>>> Read for Input<L> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            if let Some(gate) = self.gate.take() {
                smol::block_on(until(|| gate.exists()));
            }
            let Some(mut line) = self.lines.next().transpose()? else {
                self.has_ended.store(true, SeqCst);
                break;
            };
            let message: Value = line.parse()?;
            self.gate = message["params"]["arguments"]["until"].as_str().map(PathBuf::from);
            if message["method"] == "tasks/get" {
                line = line.replacen("tasks/get", GET_TASK, 1);
            }
            if self.tap.receive(message) {
                self.unread = (line + "\n").into_bytes().into();
            }
        }
        self.unread.read(buffer)
    }
}

struct Output<F> {
    tap: Arc<Tap>,
    has_ended: Arc<AtomicBool>,
    send: F,
    line: Vec<u8>,
}

impl<F: FnMut(&[u8])> Write for Output<F> {
    fn write(&mut self, mut bytes: &[u8]) -> io::Result<usize> {
        let count = io::BufRead::read_until(&mut bytes, b'\n', &mut self.line)?;
        if self.line.ends_with(b"\n") {
            let line = mem::take(&mut self.line);
            // The service fails the calls that the end cuts off, but `hang` is never answered.
            let is_cut_off = self.has_ended.load(SeqCst)
                && serde_json::from_slice::<Value>(&line)?["error"]["code"] == -32603;
            if !is_cut_off {
                (self.send)(&self.tap.alter(&line));
            }
            self.tap.written.fetch_add(1, SeqCst);
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
