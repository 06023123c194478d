//! A server process, or a pair of byte streams, as its launcher sees it.

use std::time::Duration;

use mcp_sansio::{Channel, Input};

use super::{Happening, Meaning, Side, WireId, World};
use crate::ledger::require;
use crate::scenario::{Aim, Ending, Fault, Transport};
use crate::server::Message;
use crate::tally::Count;

type Report = fn(Channel) -> Input;

impl World<'_> {
    pub(super) fn launch(&mut self, channel: Channel) {
        let others = self.net.open_wires().len();
        require!(self.ledger, Channels, others == 0, "a second server runs beside the first");
        // Launches that a lagging driver catches up on were asked for further apart.
        if !self.is_behind {
            self.ledger.launched();
        }
        let wire = self.open_wire(Side::Session, channel);
        let fault = self.spring(Aim::Launch, None);
        if fault == Some(Fault::Unreachable) || self.server.is_down(self.now()) {
            self.net.wires[wire].ended = true;
            return self.feed(wire, |it| Input::not_sent(it, "no such file"), None);
        }
        if fault == Some(Fault::Blackhole) {
            return self.end_wire(wire, Ending::Stall);
        }
        self.feed(wire, Input::opened, None);
        let stream = self.start_process(wire);
        match fault {
            None => {}
            Some(Fault::Slow(delay)) => self.server.streams[stream].reads_from = self.now() + delay,
            Some(Fault::Silent) => self.end_wire(wire, Ending::Stall),
            Some(Fault::Cut(bytes, ending)) => self.net.wires[wire].cut = Some((bytes, ending)),
            Some(Fault::Chatter(chatter)) => self.start_chatter(stream, chatter),
            Some(Fault::EmptyStream) => {
                self.tally.add(Count::Fault("launcher's prompt"));
                self.transmit(wire, b"Ok to proceed? (y) ".into(), None);
                self.end_wire(wire, Ending::Stall);
            }
            Some(Fault::Mangled(_)) => self.transmit(wire, b"Server v1 is ready\n".into(), None),
            Some(_) => self.die(wire, Ending::Reset),
        }
    }

    pub(super) fn write(&mut self, channel: Channel, bytes: &[u8]) {
        let Some(wire) = self.wire_of(Side::Session, channel) else { return };
        let line = &mut self.net.wires[wire];
        let is_free = !std::mem::replace(&mut line.writing, true) && !line.input_closed;
        require!(self.ledger, Channels, is_free, "a write comes while stdin is busy or closed");
        require!(self.ledger, Channels, bytes.ends_with(b"\n"), "a write ends within a line");

        let mut batch = Vec::new();
        for text in bytes.split_inclusive(|&byte| byte == b'\n') {
            let Some(message) = self.hand_out(text, vec![wire]) else { return };
            message.replies_to().into_iter().for_each(|id| self.ledger.replied(id));
            batch.push((self.spring(message.aim(), message.tag()), message));
        }
        let has = |wanted: Fault| batch.iter().any(|(fault, _)| fault.as_ref() == Some(&wanted));
        if has(Fault::Blackhole) {
            self.ledger.stopped_reading();
            return self.end_wire(wire, Ending::Stall);
        }
        if has(Fault::Unreachable) || self.net.wires[wire].ended {
            // Only the first report can be news to the session.
            for (index, (_, message)) in batch.iter().enumerate().rev() {
                let input = if index == 0 { not_sent } else { Input::opened };
                self.feed(wire, input, Some(Meaning::Refusal(message.tag(), false)));
            }
            return self.die(wire, Ending::Reset);
        }
        self.feed(wire, Input::written, None);
        let Some(stream) = self.net.wires[wire].stream else { return };
        let arrival = self.now() + self.net.latency();
        let reads_from = &mut self.server.streams[stream].reads_from;
        *reads_from = arrival.max(*reads_from);
        let at = *reads_from;
        for (fault, message) in batch {
            let delay = if let Some(Fault::Slow(delay)) = fault { delay } else { Duration::ZERO };
            self.schedule(at + delay, Happening::Line(wire, Box::new(message), fault));
        }
    }

    /// Reads a message as the session hands it out, and enters it in the ledger.
    pub(super) fn hand_out(&mut self, text: &[u8], carriers: Vec<WireId>) -> Option<Message> {
        let message = serde_json::from_slice::<Message>(text);
        // What a server forged may come back as it was written, in an id or a cursor.
        let is_sound = message.is_ok() || self.ledger.forged;
        require!(self.ledger, Channels, is_sound, "not JSON-RPC: {}", text.escape_ascii());
        let message = message.unwrap_or_default();
        message.cancelled_task().into_iter().for_each(|task| self.ledger.task_cancelled(task));
        match message.tag() {
            Some(tag) if message.aim() == Aim::TaskPoll => {
                self.ledger.sent(tag, message.number(), Vec::new());
            }
            Some(tag) => self.ledger.sent(tag, message.number(), carriers),
            None if message.is_request() => self.ledger.sent_unprompted(),
            None => {}
        }
        is_sound.then_some(message)
    }

    /// A hung process heeds neither its stdin nor `SIGTERM`, and some others only the second.
    pub(super) fn stop(&mut self, channel: Channel, by_signal: bool) {
        let Some(wire) = self.wire_of(Side::Session, channel) else { return };
        self.net.wires[wire].input_closed = true;
        self.ledger.calls.iter_mut().for_each(|call| call.carriers.clear());
        if by_signal || self.net.roll(4) < 3 {
            self.end_wire(wire, Ending::Clean);
        }
    }

    /// The exit and the end of stdout come in either order, or only one of them comes.
    pub(super) fn die(&mut self, wire: WireId, ending: Ending) {
        if std::mem::replace(&mut self.net.wires[wire].ended, true) {
            return;
        }
        let loss = Some(Meaning::Loss);
        if self.setup.transport == Transport::Streams {
            return match ending {
                Ending::Reset => self.feed(wire, |it| Input::failed(it, "connection reset"), loss),
                _ => self.feed(wire, Input::ended, loss),
            };
        }
        if ending == Ending::Reset {
            self.feed(wire, |it| Input::stderr(it, "Traceback:\n  out of luck\n"), None);
        }
        let exited = |channel| Input::exited(channel, "exit status: 1");
        let orders: [&[Report]; 4] = [
            &[Input::ended, Input::stderr_ended, exited],
            &[exited, Input::ended, Input::stderr_ended],
            &[exited],
            &[Input::ended],
        ];
        for input in orders[self.net.roll(orders.len())] {
            self.feed(wire, input, loss);
        }
    }
}

fn not_sent(channel: Channel) -> Input {
    Input::not_sent(channel, "broken pipe")
}
