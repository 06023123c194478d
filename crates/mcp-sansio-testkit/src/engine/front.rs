//! The server's HTTP side: sessions, and which stream a request's messages go on.

use std::time::Duration;

use super::agenda::{Engine, Happening};
use super::facts::{Fact, Meaning};
use super::faults::{Body, Ending, Fault, Id, Status};
use super::habits::{DeadSession, Era, Rebuff, SECRET};
use super::net::WireId;
use super::script::Script;
use super::state::Framing;
use super::visit::Visit;
use crate::transport::Transport;

const EVENT_STREAM: (&str, &str) = ("Content-Type", "text/event-stream");

impl<S: Script> Engine<S> {
    pub(super) fn arrive(&mut self, visit: Visit, fault: Option<Fault>) {
        if self.server.taken_by.is_some() {
            self.note(Fact::Used("request behind a GET stream"));
            return self.server.queue.push((visit, fault));
        }
        self.receive(&visit, fault);
    }

    /// A channel has ended at either side.
    pub(super) fn free_worker(&mut self, wire: WireId) {
        if self.server.taken_by.take_if(|it| *it == wire).is_some() {
            for (visit, fault) in std::mem::take(&mut self.server.queue) {
                self.after(Duration::ZERO, Happening::Visit(Box::new(visit), fault));
            }
        }
    }

    fn receive(&mut self, visit: &Visit, mut fault: Option<Fault>) {
        if self.server.is_down(self.now) {
            return self.end_wire(visit.wire, Ending::Reset);
        }
        if let Some(Fault::Status(status)) = fault {
            self.facts.extend((status.code == 403).then_some(Fact::RefusedToken));
            self.server.disowned_get |= status.code == 405 && visit.request.method() == "GET";
            self.send_status(visit, status);
            let names_no_call =
                matches!(status.code, 307 | 308 | 401 | 404) && !visit.message.is_request();
            if !status.after_running || names_no_call || visit.request.method() != "POST" {
                return;
            }
            fault = Some(Fault::Silent);
        }
        let outcome =
            self.script.admit(self.now, visit).and_then(|()| match self.habits.transport {
                Transport::Sse => self.serve_sse(visit, fault),
                _ => self.serve_streamable(visit, fault),
            });
        if let Err(status) = outcome {
            self.send_status(visit, status);
        }
    }

    fn serve_sse(&mut self, visit: &Visit, fault: Option<Fault>) -> Result<(), Status> {
        if visit.request.method() == "GET" {
            self.send_head(visit.wire, 200, &[EVENT_STREAM], None);
            let stream = self.new_session_on(visit.wire, Framing::Events);
            let session = self.server.sessions.len() - 1;
            if !matches!(fault, Some(Fault::Silent | Fault::Forged(..))) {
                let event = format!("event: endpoint\ndata: /messages?session={session}\n\n");
                self.transmit(visit.wire, event.into(), None);
            }
            self.trouble_stream(stream, fault);
            return Ok(());
        }
        let session = visit.session.ok_or(Status::plain(405, Body::Html))?;
        let outlet =
            self.server.sessions.get(session).filter(|it| it.alive).and_then(|it| it.outlet);
        let outlet = outlet.ok_or(Status::plain(404, Body::Empty))?;
        self.send_status(visit, Status::plain(202, Body::Empty));
        self.read(outlet, &visit.message, fault);
        Ok(())
    }

    fn serve_streamable(&mut self, visit: &Visit, fault: Option<Fault>) -> Result<(), Status> {
        let (message, era) = (&visit.message, self.server.era);
        let is_modern = visit.header("mcp-protocol-version") == Some("2026-07-28");
        let session = match self.habits.sessions {
            _ if is_modern && era == Era::Legacy => return self.rebuff(visit),
            _ if is_modern || era == Era::Modern => None,
            None => None,
            Some(_) if message.method() == "initialize" => Some(self.server.new_session()),
            Some(_) if visit.session.is_some_and(|it| self.server.is_alive(it)) => visit.session,
            Some(DeadSession::NotFound) => {
                return Err(Status::plain(404, Body::Error(Id::Unknown)));
            }
            Some(DeadSession::NotFoundUnderOwnId) => {
                return Err(Status::plain(404, Body::Error(Id::Own)));
            }
            Some(DeadSession::BadRequest) => return Err(Status::plain(400, Body::Error(Id::Null))),
            Some(DeadSession::Unauthorized) => return Err(Status::plain(401, Body::Empty)),
            Some(DeadSession::ErrorUnderUnknownId) => {
                return Err(Status::plain(200, Body::Error(Id::Unknown)));
            }
        };
        match (visit.request.method(), session) {
            ("POST", _) => self.serve_post(visit, session, is_modern, fault),
            ("GET", Some(session)) => return self.serve_get(visit, session, fault),
            ("DELETE", Some(session)) => {
                self.end_session(session);
                return Err(Status::plain(204, Body::Empty));
            }
            _ => {
                self.server.disowned_get |= era == Era::Modern;
                return Err(Status::plain(405, Body::Empty));
            }
        }
        Ok(())
    }

    fn rebuff(&mut self, visit: &Visit) -> Result<(), Status> {
        Err(match self.habits.rebuff {
            Rebuff::Silence if visit.message.method() == "server/discover" => return Ok(()),
            Rebuff::UnknownMethod | Rebuff::Silence => Status::plain(400, Body::Error(Id::Own)),
            Rebuff::NullId => Status::plain(400, Body::Error(Id::Null)),
            Rebuff::Collapse => Status::plain(500, Body::Html),
        })
    }

    fn serve_post(
        &mut self,
        visit: &Visit,
        session: Option<usize>,
        is_modern: bool,
        mut fault: Option<Fault>,
    ) {
        let (wire, message) = (visit.wire, &visit.message);
        if !message.is_request() {
            if fault != Some(Fault::Silent) {
                self.send_status(visit, Status::plain(202, Body::Empty));
            }
            let stream = self.new_stream(None, Framing::Json, session);
            return self.handle(stream, message, fault);
        }
        let task =
            message.task_id().and_then(|id| self.server.tasks.get(id.parse::<usize>().ok()?));
        let work = self.work_of(message.tag.or(task.and_then(|task| task.tag)));
        let lacks_header = is_modern
            && message.method() == "tools/call"
            && work.is_mirrored
            && visit.header("mcp-param-region").is_none();
        let refusal = match self.server.era {
            Era::Modern if !is_modern => Some(-32022),
            _ => lacks_header.then_some(-32020),
        };
        if let Some(code) = refusal {
            self.send_head(wire, 400, &[], Some(Meaning::Refusal(message.tag, false)));
            fault = Some(Fault::Error(code, Id::Own));
        }
        let streams = !self.habits.replies_in_json
            || work.needs_stream
            || message.method() == "subscriptions/listen";
        let framing = if streams && refusal.is_none() { Framing::Events } else { Framing::Json };
        let is_free = self.net.wires[wire].is_up();
        let stream = self.new_stream(is_free.then_some(wire), framing, session);
        let it = &mut self.server.streams[stream];
        (it.single, it.tag) = (true, message.tag);
        if framing == Framing::Events {
            self.open_events(stream, wire);
        }
        self.handle(stream, message, fault);
    }

    fn serve_get(
        &mut self,
        visit: &Visit,
        session: usize,
        fault: Option<Fault>,
    ) -> Result<(), Status> {
        let stream = if let Some((stream, last)) = visit.resumes {
            let known =
                self.server.streams.get_mut(stream).filter(|it| it.session == Some(session));
            let known = known.ok_or(Status::plain(400, Body::Empty))?;
            let missed = known.backlog.iter().flatten().skip(last.saturating_add(1)).cloned();
            let (missed, finished) = (missed.collect::<Vec<_>>(), known.finished);
            let older = known.wire.replace(visit.wire);
            older.into_iter().for_each(|wire| self.end_wire(wire, Ending::Clean));
            self.net.wires[visit.wire].stream = Some(stream);
            self.send_head(visit.wire, 200, &[EVENT_STREAM], None);
            if !matches!(fault, Some(Fault::EmptyStream | Fault::Silent)) {
                missed.into_iter().for_each(|(event, it)| self.transmit(visit.wire, event, it));
                finished.then(|| self.end_wire(visit.wire, Ending::Clean));
            }
            stream
        } else if self.habits.offers_get {
            let stream = self.new_stream(Some(visit.wire), Framing::Events, Some(session));
            self.server.streams[stream].listens = true;
            self.open_events(stream, visit.wire);
            stream
        } else {
            return Err(Status::plain(405, Body::Empty));
        };
        if self.server.streams[stream].listens && self.net.wires[visit.wire].is_up() {
            self.server.sessions[session].outlet = Some(stream);
            self.server.taken_by = self.habits.has_one_worker.then_some(visit.wire);
        }
        self.trouble_stream(stream, fault);
        Ok(())
    }

    /// Sends the head of an SSE stream, and the empty event that makes it resumable.
    fn open_events(&mut self, stream: usize, wire: WireId) {
        let session = self.server.streams[stream].session;
        let resumable = self.habits.resumable && session.is_some();
        self.send_ok(wire, EVENT_STREAM, session, resumable.then_some(Meaning::Accepted));
        if resumable {
            self.server.streams[stream].backlog = Some(Vec::new());
            self.send(stream, "", None);
        }
    }

    pub(super) fn send_ok(
        &mut self,
        wire: WireId,
        content_type: (&str, &str),
        session: Option<usize>,
        meaning: Option<Meaning>,
    ) {
        let id = session.map(|session| format!("{SECRET}={session}")).unwrap_or_default();
        let headers = [content_type, ("Mcp-Session-Id", &id)];
        self.send_head(wire, 200, &headers[..1 + usize::from(session.is_some())], meaning);
    }

    /// Applies a fault to a stream that a GET has opened.
    fn trouble_stream(&mut self, stream: usize, fault: Option<Fault>) {
        match fault {
            Some(Fault::EmptyStream) => self.close_empty(stream),
            Some(Fault::Crash(_)) => self.restart(Duration::ZERO, None),
            Some(Fault::Chatter(chatter)) => self.start_chatter(stream, chatter),
            Some(Fault::Forged(text, framed)) => self.forge(stream, &text, framed, 0),
            Some(Fault::Mangled(_)) => self.send_oversized(stream),
            Some(Fault::Silent) => self.hang_up(stream, Ending::Stall),
            _ => {}
        }
    }
}
