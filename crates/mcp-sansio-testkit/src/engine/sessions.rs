//! The server's sessions and streams, and what it does outside any call.

use std::time::Duration;

use mcp_sansio::Instant;
use serde_json::Value;

use super::agenda::Engine;
use super::facts::Meaning;
use super::faults::{Ending, Fault};
use super::habits::Era;
use super::message::{self, Message};
use super::net::{Side, WireId};
use super::script::Script;
use super::state::{Framing, Stream};
use crate::transport::Transport;

impl<S: Script> Engine<S> {
    pub(super) fn new_stream(
        &mut self,
        wire: Option<WireId>,
        framing: Framing,
        session: Option<usize>,
    ) -> usize {
        let stream = self.server.streams.len();
        wire.into_iter().for_each(|wire| self.net.wires[wire].stream = Some(stream));
        self.server.streams.push(Stream {
            listens: false,
            tag: None,
            reads_from: Instant::ZERO,
            wire,
            framing,
            session,
            backlog: None,
            single: false,
            finished: false,
        });
        stream
    }

    /// Starts a session that lives on one channel, and returns its stream.
    pub(super) fn new_session_on(&mut self, wire: WireId, framing: Framing) -> usize {
        let session = self.server.new_session();
        let stream = self.new_stream(Some(wire), framing, Some(session));
        self.server.sessions[session].outlet = Some(stream);
        stream
    }

    pub(super) fn start_process(&mut self, wire: WireId) -> usize {
        let is_framed = self.habits.transport == Transport::Messages;
        self.new_session_on(wire, if is_framed { Framing::Messages } else { Framing::Lines })
    }

    pub(super) fn outlet_wire(&self, session: usize) -> Option<WireId> {
        self.server.streams[self.server.sessions.get(session)?.outlet?].wire
    }

    pub(super) fn is_connected(&self, stream: usize) -> bool {
        self.server.streams[stream].wire.is_some_and(|wire| self.net.wires[wire].is_up())
    }

    /// What is in a pipe may be read even as the process is being killed.
    pub(super) fn read_line(&mut self, wire: WireId, message: &Message, fault: Option<Fault>) {
        let line = &self.net.wires[wire];
        let Some(stream) = line.stream.filter(|_| !line.ended && !line.stalled) else { return };
        self.read(stream, message, fault);
    }

    /// Handles a message whose response shares a stream with others. A cut is one of that stream.
    pub(super) fn read(&mut self, stream: usize, message: &Message, fault: Option<Fault>) {
        if let (Some(Fault::Cut(bytes, ending)), Some(wire)) =
            (&fault, self.server.streams[stream].wire)
        {
            self.net.wires[wire].cut = Some((*bytes, *ending));
        }
        self.handle(stream, message, fault);
    }

    /// The server loses all its state and connections.
    pub fn restart(&mut self, outage: Duration, era: Option<Era>) {
        let server = &mut self.server;
        server.down_until = self.now + outage;
        server.converted |= era.is_some_and(|era| era != server.era);
        server.has_been_converted |= server.converted;
        server.era = era.unwrap_or(server.era);
        server.sessions.iter_mut().for_each(|session| session.alive = false);
        server.tasks.iter_mut().for_each(|task| task.work = None);
        server.streams.iter_mut().for_each(|it| (it.wire, it.backlog) = (None, None));
        for wire in 0..self.net.wires.len() {
            if self.net.wires[wire].side == Side::Session {
                self.end_wire(wire, Ending::Reset);
            }
        }
    }

    /// Requests under way run on. Says whether there was a session to expire.
    pub fn expire_sessions(&mut self) -> bool {
        let mut living: Vec<_> = (0..self.server.sessions.len()).collect();
        living.retain(|&session| self.server.is_alive(session) && self.habits.is_http());
        living.iter().for_each(|&session| self.end_session(session));
        !living.is_empty()
    }

    pub(super) fn end_session(&mut self, session: usize) {
        self.server.sessions[session].alive = false;
        if let Some(wire) = self.outlet_wire(session) {
            self.end_wire(wire, Ending::Clean);
        }
    }

    pub(super) fn outlets(&self) -> Vec<usize> {
        let living = self.server.sessions.iter().filter(|session| session.alive);
        living.filter_map(|session| session.outlet).collect()
    }

    /// Sends notifications outside any call: each one's method and parameters.
    pub fn announce(&mut self, news: &[(&str, Value)]) {
        let mut audience: Vec<_> =
            self.server.listeners.iter().map(|&(it, id)| (it, Some(id))).collect();
        let is_legacy = |&stream: &usize| self.server.listeners.iter().all(|it| it.0 != stream);
        audience.extend(self.outlets().into_iter().filter(is_legacy).map(|stream| (stream, None)));
        for (stream, id) in audience {
            for (method, mut params) in news.iter().cloned() {
                if let Some(id) = id {
                    params["_meta"][message::SUBSCRIPTION_ID] = id.into();
                }
                let params = params.to_string();
                self.send(stream, message::notification(method, &params), Some(Meaning::News));
            }
        }
    }

    pub fn ask_unprompted(&mut self, withdraws: bool) {
        for stream in self.outlets() {
            let question = message::question(self.net.roll(4), None);
            let request = format!(r#"{{"jsonrpc":"2.0","id":"aside",{question}}}"#);
            self.send(stream, request, Some(Meaning::News));
            if withdraws {
                let cancellation =
                    message::notification("notifications/cancelled", r#"{"requestId":"aside"}"#);
                self.send(stream, cancellation, Some(Meaning::News));
            }
        }
    }
}
