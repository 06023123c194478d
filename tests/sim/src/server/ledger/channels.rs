//! The rules of channels, and the cutting of their bytes into messages.

use std::collections::BTreeMap;
use std::mem;
use std::rc::Rc;

use bytes::{Buf, BytesMut};
use mcp_sansio::Instant;
use mcp_sansio::codec::{Id, LineDecoder};
use mcp_sansio::server::{EndpointAction, ResponseHead};
use memchr::memmem;

use super::{Ledger, Said};
use crate::net::{LinkId, Peer, Request, ServerId, Up};
use crate::promise::require;
use crate::server::scenario::Setup;

/// A link as its server has seen it.
pub(super) struct Wire {
    pub(super) server: ServerId,
    pub(super) peer: Peer,
    pub(super) request: Option<Rc<Request>>,
    pub(super) session: Option<Vec<u8>>,
    /// By the ledger's clock, as is `closed`.
    pub(super) opened: usize,
    pub(super) closed: Option<usize>,
    lines: LineDecoder,
    pub(super) input_ended: Option<Instant>,
    has_failed: bool,
    pub(super) status: Option<u16>,
    is_stream: bool,
    length: Option<usize>,
    output: BytesMut,
    writing_since: Option<Instant>,
    written: Instant,
    pub(super) over: Option<Instant>,
    /// The responses that it is owed, by id.
    pub(super) debts: BTreeMap<Option<Id>, Debt>,
    pub(super) has_shaken_hands: bool,
    /// The link whose stream it carries: itself, unless it resumes another.
    pub(super) stream: LinkId,
    /// How many events its stream has had, and how many of those its own client has.
    pub(super) events: usize,
    pub(super) position: usize,
    /// Its handler has closed it, for its client to poll.
    pub(super) is_polled: bool,
}

#[derive(Default)]
pub(super) struct Debt {
    pub(super) must: usize,
    /// For requests that were cancelled, or may never have been read.
    pub(super) may: usize,
    pub(super) paid: usize,
}

impl Wire {
    pub(super) fn is_pipe(&self) -> bool {
        self.request.is_none()
    }

    pub(super) fn is(&self, method: &str) -> bool {
        self.request.as_ref().is_some_and(|request| request.method == method)
    }

    /// Whether one server has both in one session.
    pub(super) fn is_beside(&self, other: &Self) -> bool {
        self.server == other.server && self.session.is_some() && self.session == other.session
    }
}

impl Ledger<'_> {
    pub(crate) fn opened(
        &mut self,
        link: LinkId,
        (server, peer): (ServerId, Peer),
        request: Option<Rc<Request>>,
    ) {
        let header = |name| request.as_ref()?.header(name);
        let session = header("Mcp-Session-Id").map(Vec::from);
        let is_get = request.as_ref().is_some_and(|request| request.method == "GET");
        let resumed = header("Last-Event-ID").and_then(|id| self.events.get(id)).copied();
        let resumed = resumed.filter(|&(of, _)| is_get && self.wires[of].session == session);
        let (stream, position) = resumed.unwrap_or((link, 0));
        let wire = Wire {
            server,
            peer,
            request,
            session,
            opened: self.tick(),
            closed: None,
            lines: LineDecoder::new(Setup::MESSAGE_BYTES),
            input_ended: None,
            has_failed: false,
            status: None,
            is_stream: false,
            length: None,
            output: BytesMut::new(),
            writing_since: None,
            written: self.now,
            over: None,
            debts: BTreeMap::new(),
            has_shaken_hands: false,
            stream,
            events: 0,
            position,
            is_polled: false,
        };
        self.wires.0.resize_with(self.wires.0.len().max(link + 1), || None);
        self.wires.0[link] = Some(wire);
    }

    /// This is about to be fed to the link's server.
    pub(crate) fn fed(&mut self, link: LinkId, signal: &Up) {
        let wire = &mut self.wires[link];
        match (signal, &wire.request) {
            _ if wire.over.is_some() => {}
            (Up::Data(bytes), None) => {
                let mut bytes = bytes.clone();
                while let Some(line) = self.wires[link].lines.decode(&mut bytes) {
                    self.take_frame(link, line);
                }
            }
            (Up::Ended, request) => {
                wire.input_ended.get_or_insert(self.now);
                let frame = match request {
                    Some(request) => wire.is("POST").then(|| Ok(request.body.clone())),
                    None => wire.lines.finish(),
                };
                frame.into_iter().for_each(|frame| self.take_frame(link, frame));
            }
            (Up::Written, _) => (wire.writing_since, wire.written) = (None, self.now),
            (Up::Failed, _) => wire.has_failed = true,
            _ => {}
        }
    }

    /// Takes a server's action, and gives the messages that it completes.
    pub(crate) fn acted(&mut self, link: LinkId, action: &EndpointAction) -> Vec<Said> {
        let wire = &mut self.wires[link];
        require!(self, Channels, wire.over.is_none(), "link {link} is used after its end");
        let (bytes, is_end) = match action {
            EndpointAction::Write(_, bytes) => (bytes, false),
            EndpointAction::End(_, bytes) => (bytes, true),
            EndpointAction::Head(_, head) => {
                self.take_head(link, head);
                return Vec::new();
            }
            _ => {
                self.take_abort(link);
                return Vec::new();
            }
        };
        let is_free = wire.writing_since.replace(self.now).is_none();
        require!(self, Channels, is_free, "link {link} is written to during a write");
        require!(
            self,
            Channels,
            wire.is_pipe() || wire.status.is_some(),
            "link {link} has no head"
        );
        let is_sound = if is_end { bytes.is_empty() || !wire.is_pipe() } else { !bytes.is_empty() };
        require!(self, Channels, is_sound, "link {link} has an empty write, or bytes at its end");
        wire.output.extend_from_slice(bytes);
        let said = self.read_output(link, is_end);
        if is_end {
            let wire = &self.wires[link];
            let is_due = wire.input_ended.is_some() || self.shutdowns.contains_key(&wire.server);
            require!(self, Channels, is_due || !wire.is_pipe(), "pipe {link} is closed unasked");
            require!(self, Channels, wire.output.is_empty(), "link {link} ends amid a message");
            self.check_debts(link);
            self.close(link);
        }
        said
    }

    fn take_head(&mut self, link: LinkId, head: &ResponseHead) {
        let wire = &mut self.wires[link];
        let is_first = !wire.is_pipe() && wire.status.replace(head.status()).is_none();
        require!(self, Channels, is_first, "link {link} has a head too many");
        for (name, value) in head.headers() {
            let is_safe = !value.contains(|c: char| c.is_ascii_control() && c != '\t');
            require!(self, Channels, is_safe, "the header {name} is {value:?}");
            wire.is_stream |= name == "Content-Type" && value == "text/event-stream";
            if name == "Content-Length" {
                wire.length = value.parse().ok();
            }
        }
        self.take_status(link, head);
    }

    fn take_abort(&mut self, link: LinkId) {
        let wire = &self.wires[link];
        let shutdown = self.shutdowns.get(&wire.server).copied();
        let left = shutdown.into_iter().chain(wire.input_ended.filter(|_| wire.is_pipe())).min();
        let is_taken_over = |other: &Wire| {
            let names_event = |it: &Rc<Request>| it.header("Last-Event-ID").is_some();
            other.is_beside(wire) && other.request.as_ref().is_some_and(names_event)
        };
        let cause = if wire.has_failed {
            Some("abort for a client that is gone")
        } else if left.is_some_and(|at| self.now >= at + self.setup.grace * 3 / 2) {
            Some("abort after the grace period")
        } else if !wire.is_pipe()
            && wire.writing_since.is_some_and(|at| self.now >= at + Setup::STALL)
        {
            Some("abort for a reader that has stalled")
        } else {
            let mut others = self.wires.iter().filter(|it| it.opened != wire.opened);
            others
                .any(|it| it.over.is_none() && is_taken_over(it))
                .then_some("abort for a resumption")
        };
        require!(self, Channels, cause.is_some(), "link {link} is aborted for no reason");
        self.reached.extend(cause);
        self.close(link);
    }

    fn close(&mut self, link: LinkId) {
        (self.wires[link].over, self.wires[link].closed) = (Some(self.now), Some(self.tick()));
    }

    fn read_output(&mut self, link: LinkId, is_end: bool) -> Vec<Said> {
        let (wire, mut said) = (&mut self.wires[link], Vec::new());
        if !wire.is_pipe() && !wire.is_stream {
            if is_end {
                let body = mem::take(&mut wire.output).freeze();
                let is_whole = wire.length.unwrap_or_default() == body.len();
                require!(self, Channels, is_whole, "link {link} has the wrong Content-Length");
                let is_for_mcp =
                    wire.request.as_ref().is_some_and(|it| !it.path.contains("/.well"));
                if is_for_mcp && !body.is_empty() {
                    self.take_output(link, None, body, &mut said);
                }
            }
            return said;
        }
        let end: &[u8] = if wire.is_pipe() { b"\n" } else { b"\n\n" };
        while let Some(length) = memmem::find(&self.wires[link].output, end) {
            let frame = self.wires[link].output.split_to(length).freeze();
            self.wires[link].output.advance(end.len());
            if self.wires[link].is_pipe() {
                self.take_output(link, None, frame, &mut said);
                continue;
            }
            let (mut id, mut data, mut start) = (None, None, 0);
            for end in memchr::memchr2_iter(b'\n', b'\r', &frame).chain([frame.len()]) {
                match &frame[mem::replace(&mut start, end + 1)..end] {
                    [b'i', b'd', b':', b' ', rest @ ..] => id = Some(rest),
                    [b'd', b'a', b't', b'a', b':', b' ', rest @ ..] if data.is_none() => {
                        data = Some(frame.slice_ref(rest));
                    }
                    b":" => self.reached.push("keep-alive"),
                    line => {
                        let is_known = line.starts_with(b"retry: ");
                        require!(self, Channels, is_known, "a stray line in the event {frame:?}");
                    }
                }
            }
            data.into_iter().for_each(|data| self.take_output(link, id, data, &mut said));
        }
        said
    }

    /// For a server that has been told to shut down, and has not closed yet.
    pub(crate) fn still_closing(&mut self, server: ServerId) {
        let (grace, now) = (self.setup.grace, self.now);
        let is_moving = |wire: &Wire| {
            wire.server == server
                && wire.is_pipe()
                && wire.over.is_none()
                && now < wire.written + grace / 2
        };
        let has_time =
            now < self.shutdowns[&server] + grace * 3 / 2 || self.wires.iter().any(is_moving);
        require!(self, WindsDown, has_time, "server {server} has not shut down in time");
    }

    /// For a server that has closed, or that all have left.
    pub(crate) fn check_empty(&mut self, server: ServerId) {
        let is_open = |wire: &Wire| wire.server == server && wire.over.is_none();
        let open = self.wires.0.iter().position(|wire| wire.as_ref().is_some_and(is_open));
        require!(self, Channels, open.is_none(), "link {open:?} never ends");
        let out = self.turns.keys().find(|(on, _)| *on == server);
        require!(self, TicketsEnd, out.is_none(), "{out:?} never ends");
    }
}
