//! Channels as the network carries them: each in order, with its own delays, cut anywhere.

use mcp_sansio::Channel;

use super::agenda::{Engine, Happening};
use super::facts::Meaning;
use super::faults::Ending;
use super::net::{Side, Wire, WireId};
use super::script::Script;
use crate::transport::{Signal, Transport};

impl<S: Script> Engine<S> {
    pub fn open_wire(&mut self, side: Side, channel: Channel) -> WireId {
        self.net.open.insert((side, channel), self.net.wires.len());
        self.net.wires.push(Wire {
            side,
            channel,
            released: false,
            ended: false,
            stalled: false,
            soiled: false,
            cut: None,
            stream: None,
            resumes: None,
            tag: None,
            has_head: false,
            unfinished: Vec::new(),
            since: self.now,
            busy_until: self.now,
        });
        self.net.wires.len() - 1
    }

    pub fn release(&mut self, wire: WireId) {
        let line = &mut self.net.wires[wire];
        line.released = true;
        self.net.open.remove(&(line.side, line.channel));
        self.free_worker(wire);
    }

    /// Queues a signal behind the channel's earlier ones.
    pub(super) fn feed(&mut self, wire: WireId, signal: Signal, meaning: Option<Meaning>) {
        let arrival = self.now + self.net.latency();
        let line = &mut self.net.wires[wire];
        line.busy_until = line.busy_until.max(arrival);
        let at = line.busy_until;
        self.schedule(at, Happening::Deliver(wire, signal, meaning));
    }

    /// Sends bytes from the far end, as far as the channel lasts.
    pub fn transmit(&mut self, wire: WireId, mut bytes: Vec<u8>, meaning: Option<Meaning>) {
        let line = &mut self.net.wires[wire];
        if !line.is_up() {
            return;
        }
        let cut = line.cut.take_if(|(left, _)| *left <= bytes.len());
        line.cut.iter_mut().for_each(|(left, _)| *left -= bytes.len());
        let is_whole = cut.is_none_or(|(left, _)| left == bytes.len()) && !line.soiled;
        cut.into_iter().for_each(|(left, _)| bytes.truncate(left));
        // A client may act on a message before its last byte, but it needn't.
        let partial = meaning.and_then(|meaning| match meaning {
            Meaning::Response(..) | Meaning::Garbled(..) => None,
            Meaning::Request(..) => Some(Meaning::News),
            Meaning::Task(tag, pause, _) => Some(Meaning::Continuation(tag, pause)),
            _ => Some(meaning),
        });
        let is_message = self.habits.transport == Transport::Messages;
        while !is_message && bytes.len() > 1 && self.net.roll(4) == 3 {
            let rest = bytes.split_off(1 + self.net.roll(bytes.len() - 1));
            let chunk = std::mem::replace(&mut bytes, rest);
            self.feed(wire, Signal::Data(chunk), partial);
        }
        // A message comes whole, or not at all.
        if is_whole || !is_message {
            self.feed(wire, Signal::Data(bytes), if is_whole { meaning } else { partial });
        }
        if let Some((_, ending)) = cut {
            self.end_wire(wire, ending);
        }
    }

    pub fn end_wire(&mut self, wire: WireId, ending: Ending) {
        let line = &mut self.net.wires[wire];
        match ending {
            _ if !line.is_up() => {}
            Ending::Stall => line.stalled = true,
            _ if !self.habits.is_http() => self.die(wire, ending),
            Ending::Clean if line.has_head => {
                line.ended = true;
                self.free_worker(wire);
                self.feed(wire, Signal::Ended, Some(Meaning::Loss));
            }
            Ending::Clean | Ending::Reset => {
                line.ended = true;
                self.free_worker(wire);
                self.feed(wire, Signal::Failed("connection reset".into()), Some(Meaning::Loss));
            }
        }
    }

    /// Says whether there was a channel to end.
    pub fn sever(&mut self, index: usize, ending: Ending) -> bool {
        let mut open = self.net.open_wires();
        open.retain(|&it| self.net.wires[it].is_up() && self.net.wires[it].side == Side::Session);
        open.get(index % open.len().max(1)).map(|&wire| self.end_wire(wire, ending)).is_some()
    }

    /// Makes every channel sound again, by resetting those that hang or have carried rubbish.
    /// A process that hangs stays hung: getting rid of it is the client's job.
    pub fn mend_wires(&mut self) {
        for wire in self.net.open_wires() {
            let line = &mut self.net.wires[wire];
            line.cut = None;
            if self.habits.is_http() && (line.stalled || line.soiled) {
                line.stalled = false;
                self.end_wire(wire, Ending::Reset);
            }
        }
    }
}
