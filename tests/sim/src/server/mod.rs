//! The modelled MCP server: its sessions and streams. It is sound, apart from the faults it is given.

mod front;
mod message;
mod methods;
mod provider;
mod replies;
mod tasks;

use std::time::Duration;

pub(crate) use front::Visit;
use mcp_sansio::Instant;
pub(crate) use message::Message;
pub(crate) use provider::Provider;

use crate::ledger::Tag;
use crate::scenario::{DeadSession, Ending, Era, Fault, Setup, Transport};
use crate::world::{Meaning, Side, WireId, World};

pub(crate) struct Server {
    pub(crate) streams: Vec<Stream>,
    pub(crate) down_until: Instant,
    era: Era,
    /// It has changed its era since it last saw a handshake.
    converted: bool,
    has_been_converted: bool,
    /// It has claimed, in a handshake, a revision that it lacks.
    misled: bool,
    /// It has said, or seemed to show, that it has no GET stream to spare.
    pub(crate) disowned_get: bool,
    sessions: Vec<Peer>,
    jobs: Vec<methods::Job>,
    tasks: Vec<tasks::Task>,
    /// Each `subscriptions/listen`: its stream and its id.
    listeners: Vec<(usize, u64)>,
    /// The GET that has taken its only worker, and the requests that wait for that.
    taken_by: Option<WireId>,
    pub(crate) queue: Vec<(Visit, Option<Fault>)>,
}

/// A session, or one launch of the process.
struct Peer {
    alive: bool,
    /// The stream for what belongs to no request.
    outlet: Option<usize>,
}

/// Where messages go: stdout, an SSE stream across its connections, or a JSON body.
pub(crate) struct Stream {
    /// It is a GET stream.
    pub(crate) listens: bool,
    pub(crate) tag: Option<Tag>,
    /// A process reads its lines in order, and none before this.
    pub(crate) reads_from: Instant,
    wire: Option<WireId>,
    framing: Framing,
    session: Option<usize>,
    /// The events so far, if it can be resumed.
    backlog: Option<Vec<(Vec<u8>, Option<Meaning>)>>,
    /// It serves one request, and ends with the response.
    single: bool,
    finished: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Framing {
    Lines,
    Events,
    Json,
}

impl Server {
    pub(crate) fn new(era: Era) -> Self {
        Self {
            streams: Vec::new(),
            down_until: Instant::ZERO,
            era,
            converted: false,
            has_been_converted: false,
            misled: false,
            disowned_get: false,
            sessions: Vec::new(),
            jobs: Vec::new(),
            tasks: Vec::new(),
            listeners: Vec::new(),
            taken_by: None,
            queue: Vec::new(),
        }
    }

    pub(crate) fn is_down(&self, now: Instant) -> bool {
        now < self.down_until
    }

    /// Whether the next call may meet a refusal after which it must not be replayed.
    pub(crate) fn has_hidden_harm(&self, setup: &Setup) -> bool {
        let is_replayed = setup.sessions == Some(DeadSession::NotFound) && setup.replay_on_expiry;
        let is_dead = self.sessions.iter().any(|session| !session.alive);
        let has_changed = self.converted || is_dead && !is_replayed;
        self.misled || setup.transport == Transport::Streamable && has_changed
    }

    pub(crate) fn can_notify(&self, setup: &Setup) -> bool {
        let has_get = setup.offers_get
            && !setup.has_one_worker
            && setup.sessions.is_some()
            && !self.disowned_get;
        setup.transport != Transport::Streamable || has_get || self.era == Era::Modern
    }

    pub(crate) fn has_always_been(&self, era: Era) -> bool {
        self.era == era && !self.has_been_converted
    }

    fn new_session(&mut self) -> usize {
        self.sessions.push(Peer { alive: true, outlet: None });
        self.sessions.len() - 1
    }

    fn is_alive(&self, session: usize) -> bool {
        self.sessions.get(session).is_some_and(|session| session.alive)
    }
}

impl World<'_> {
    fn new_stream(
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
    fn new_session_on(&mut self, wire: WireId, framing: Framing) -> usize {
        let session = self.server.new_session();
        let stream = self.new_stream(Some(wire), framing, Some(session));
        self.server.sessions[session].outlet = Some(stream);
        stream
    }

    pub(crate) fn start_process(&mut self, wire: WireId) -> usize {
        self.new_session_on(wire, Framing::Lines)
    }

    pub(crate) fn outlet_wire(&self, session: usize) -> Option<WireId> {
        self.server.streams[self.server.sessions.get(session)?.outlet?].wire
    }

    fn is_connected(&self, stream: usize) -> bool {
        self.server.streams[stream].wire.is_some_and(|wire| self.net.wires[wire].is_up())
    }

    /// What is in a pipe may be read even as the process is being killed.
    pub(crate) fn read_line(&mut self, wire: WireId, message: &Message, fault: Option<Fault>) {
        let line = &mut self.net.wires[wire];
        let Some(stream) = line.stream.filter(|_| !line.ended && !line.stalled) else { return };
        if let Some(Fault::Cut(bytes, ending)) = fault {
            line.cut = Some((bytes, ending));
        }
        self.handle(stream, message, fault);
    }

    /// The server loses all its state and connections.
    pub(crate) fn restart(&mut self, outage: Duration, era: Option<Era>) {
        let server = &mut self.server;
        server.down_until = self.ledger.now + outage;
        server.converted |= era.is_some_and(|era| era != server.era);
        server.has_been_converted |= server.converted;
        server.era = era.unwrap_or(server.era);
        server.sessions.iter_mut().for_each(|session| session.alive = false);
        server.tasks.iter_mut().for_each(tasks::Task::forget);
        server.streams.iter_mut().for_each(|it| (it.wire, it.backlog) = (None, None));
        for wire in 0..self.net.wires.len() {
            if self.net.wires[wire].side == Side::Session {
                self.end_wire(wire, Ending::Reset);
            }
        }
    }

    /// Requests under way run on. Says whether there was a session to expire.
    pub(crate) fn expire_sessions(&mut self) -> bool {
        let mut living: Vec<_> = (0..self.server.sessions.len()).collect();
        living.retain(|&session| self.server.is_alive(session) && self.setup.is_http());
        living.iter().for_each(|&session| self.end_session(session));
        !living.is_empty()
    }

    fn end_session(&mut self, session: usize) {
        self.server.sessions[session].alive = false;
        if let Some(wire) = self.outlet_wire(session) {
            self.end_wire(wire, Ending::Clean);
        }
    }

    fn outlets(&self) -> Vec<usize> {
        let living = self.server.sessions.iter().filter(|session| session.alive);
        living.filter_map(|session| session.outlet).collect()
    }

    pub(crate) fn announce(&mut self) {
        let mut audience: Vec<_> =
            self.server.listeners.iter().map(|&(it, id)| (it, Some(id))).collect();
        let is_legacy = |&stream: &usize| self.server.listeners.iter().all(|it| it.0 != stream);
        audience.extend(self.outlets().into_iter().filter(is_legacy).map(|stream| (stream, None)));
        for (stream, id) in audience {
            let meta = id.map(message::subscription_meta).unwrap_or_default();
            for method in ["tools/list_changed", "resources/updated"] {
                let params = format!(r#"{{{meta}"uri":"file:///watched"}}"#);
                self.send(stream, message::notification(method, &params), Some(Meaning::News));
            }
        }
    }

    pub(crate) fn ask_unprompted(&mut self, withdraws: bool) {
        for stream in self.outlets() {
            let question = message::question(self.net.roll(4), None);
            let request = format!(r#"{{"jsonrpc":"2.0","id":"aside",{question}}}"#);
            self.send(stream, request, Some(Meaning::News));
            if withdraws {
                let cancellation = message::notification("cancelled", r#"{"requestId":"aside"}"#);
                self.send(stream, cancellation, Some(Meaning::News));
            }
        }
    }
}
