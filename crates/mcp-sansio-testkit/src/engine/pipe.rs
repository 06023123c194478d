//! A server process, a pair of byte streams or a channel of whole messages, as its launcher sees it.

use std::mem;
use std::time::Duration;

use super::agenda::{Engine, Happening};
use super::facts::{Fact, Meaning};
use super::faults::{Aim, Ending, Fault};
use super::message::Message;
use super::net::WireId;
use super::script::Script;
use crate::transport::{Signal, Transport};

impl<S: Script> Engine<S> {
    pub fn launch(&mut self, wire: WireId) {
        let fault = self.spring(Aim::Launch, "", None);
        if fault == Some(Fault::Unreachable) || self.server.is_down(self.now) {
            self.net.wires[wire].ended = true;
            return self.feed(wire, Signal::NotSent("no such file".into()), None);
        }
        if fault == Some(Fault::Blackhole) {
            return self.end_wire(wire, Ending::Stall);
        }
        self.feed(wire, Signal::Opened, None);
        let stream = self.start_process(wire);
        match fault {
            None => {}
            Some(Fault::Slow(delay)) => self.server.streams[stream].reads_from = self.now + delay,
            Some(Fault::Silent) => self.end_wire(wire, Ending::Stall),
            Some(Fault::Cut(bytes, ending)) => self.net.wires[wire].cut = Some((bytes, ending)),
            Some(Fault::Chatter(chatter)) => self.start_chatter(stream, chatter),
            Some(Fault::EmptyStream) => {
                self.note(Fact::Prompted);
                self.transmit(wire, b"Ok to proceed? (y) ".into(), None);
                self.end_wire(wire, Ending::Stall);
            }
            Some(Fault::Mangled(_)) => self.transmit(wire, b"Server v1 is ready\n".into(), None),
            Some(_) => self.die(wire, Ending::Reset),
        }
    }

    /// The bytes of a stream may be cut anywhere.
    pub fn write(&mut self, wire: WireId, bytes: &[u8]) {
        let unfinished = &mut self.net.wires[wire].unfinished;
        let lines;
        let texts = if self.habits.transport == Transport::Messages {
            vec![bytes]
        } else {
            let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
            unfinished.extend(&bytes[..whole]);
            lines = if whole > 0 { mem::take(unfinished) } else { Vec::new() };
            unfinished.extend(&bytes[whole..]);
            lines.split_inclusive(|&byte| byte == b'\n').collect()
        };
        let mut batch = Vec::new();
        for text in texts {
            let message = self.hand_out(text, vec![wire]);
            self.facts.extend(message.replies_to().map(|id| Fact::Replied(id.into())));
            batch.push((self.spring(message.aim(), message.method(), message.tag), message));
        }
        let has = |wanted: Fault| batch.iter().any(|(fault, _)| fault.as_ref() == Some(&wanted));
        if has(Fault::Blackhole) {
            self.note(Fact::StoppedReading);
            return self.end_wire(wire, Ending::Stall);
        }
        if has(Fault::Unreachable) || self.net.wires[wire].ended {
            // Only the first report can be news to the session.
            let refusal = |tag| Some(Meaning::Refusal(tag, false));
            for (_, message) in batch.iter().skip(1).rev() {
                self.feed(wire, Signal::Opened, refusal(message.tag));
            }
            let first = batch.first().and_then(|(_, message)| message.tag);
            self.feed(wire, Signal::NotSent("broken pipe".into()), refusal(first));
            return self.die(wire, Ending::Reset);
        }
        self.feed(wire, Signal::Written, None);
        let Some(stream) = self.net.wires[wire].stream else { return };
        let arrival = self.now + self.net.latency();
        let reads_from = &mut self.server.streams[stream].reads_from;
        *reads_from = arrival.max(*reads_from);
        let at = *reads_from;
        for (fault, message) in batch {
            let delay = if let Some(Fault::Slow(delay)) = fault { delay } else { Duration::ZERO };
            self.schedule(at + delay, Happening::Line(wire, Box::new(message), fault));
        }
    }

    /// Reads a message as the client hands it out. Its response will need the `carriers`.
    pub(super) fn hand_out(&mut self, text: &[u8], carriers: Vec<WireId>) -> Message {
        let json = serde_json::from_slice(text).unwrap_or_default();
        let mut message = Message { json, tag: None };
        if message.json["jsonrpc"] != "2.0"
            || message.method().is_empty() && message.json.get("id").is_none()
        {
            self.note(Fact::Unreadable(text.into()));
        }
        message.tag = self.script.recognize(&message);
        let cancelled = message.task_id().filter(|_| message.method() == "tasks/cancel");
        self.facts.extend(cancelled.map(|task| Fact::CancelledTask(task.into())));
        let carriers = if message.aim() == Aim::TaskPoll { Vec::new() } else { carriers };
        match message.tag {
            Some(tag) => self.note(Fact::Sent(tag, message.number(), carriers)),
            None if message.is_request() => self.note(Fact::SentUnprompted),
            None => {}
        }
        message
    }

    /// A hung process heeds neither its stdin nor `SIGTERM`, and some others only the second.
    pub fn stop(&mut self, wire: WireId, by_signal: bool) {
        if by_signal || self.net.roll(4) < 3 {
            self.end_wire(wire, Ending::Clean);
        }
    }

    /// The exit and the end of stdout come in either order, or only one of them comes.
    pub(super) fn die(&mut self, wire: WireId, ending: Ending) {
        if mem::replace(&mut self.net.wires[wire].ended, true) {
            return;
        }
        let loss = Some(Meaning::Loss);
        if self.habits.transport != Transport::Stdio {
            return match ending {
                Ending::Reset => self.feed(wire, Signal::Failed("connection reset".into()), loss),
                _ => self.feed(wire, Signal::Ended, loss),
            };
        }
        if ending == Ending::Reset {
            self.feed(wire, Signal::Stderr("Traceback:\n  out of luck\n".into()), None);
        }
        let exited = || Signal::Exited("exit status: 1".into());
        let orders: [&[Signal]; 4] = [
            &[Signal::Ended, Signal::StderrEnded, exited()],
            &[exited(), Signal::Ended, Signal::StderrEnded],
            &[exited()],
            &[Signal::Ended],
        ];
        for signal in orders[self.net.roll(orders.len())] {
            self.feed(wire, signal.clone(), loss);
        }
    }
}
