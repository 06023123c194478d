//! The server's HTTP side: credentials, sessions, and which stream a request's messages go on.

use std::time::Duration;

use mcp_sansio::HttpRequest;

use super::{Framing, Message};
use crate::scenario::{Auth, Body, DeadSession, Ending, Era, Fault, Id, Rebuff, Status};
use crate::scenario::{Tool, Transport};
use crate::tally::Count;
use crate::world::{Happening, Meaning, Side, WireId, World};

const EVENT_STREAM: (&str, &str) = ("Content-Type", "text/event-stream");

/// One HTTP request, as the server reads it.
pub(crate) struct Visit {
    pub(crate) wire: WireId,
    pub(crate) request: HttpRequest,
    pub(crate) message: Message,
    pub(crate) session: Option<usize>,
    /// The stream and the event that `Last-Event-ID` names.
    pub(crate) resumes: Option<(usize, usize)>,
}

impl Visit {
    pub(crate) fn new(wire: WireId, request: &HttpRequest) -> Self {
        let (request, message) = (request.clone(), Message::default());
        let mut visit = Self { wire, request, message, session: None, resumes: None };
        let session = visit.header("mcp-session-id").unwrap_or(visit.request.url().target());
        visit.session = session.rsplit_once('=').and_then(|(_, number)| number.parse().ok());
        let place = visit.header("last-event-id").and_then(|id| id.split_once('/'));
        visit.resumes =
            place.and_then(|(stream, event)| stream.parse().ok().zip(event.parse().ok()));
        visit
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.request.headers().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|it| it.1)
    }
}

impl World<'_> {
    pub(crate) fn arrive(&mut self, visit: Visit, fault: Option<Fault>) {
        if self.server.taken_by.is_some() && self.net.wires[visit.wire].side == Side::Session {
            self.tally.add(Count::Feature("request behind a GET stream"));
            return self.server.queue.push((visit, fault));
        }
        self.receive(&visit, fault);
    }

    /// A channel has ended at either side.
    pub(crate) fn free_worker(&mut self, wire: WireId) {
        if self.server.taken_by.take_if(|it| *it == wire).is_some() {
            for (visit, fault) in std::mem::take(&mut self.server.queue) {
                self.after(Duration::ZERO, Happening::Visit(Box::new(visit), fault));
            }
        }
    }

    fn receive(&mut self, visit: &Visit, mut fault: Option<Fault>) {
        if self.net.wires[visit.wire].side == Side::Oauth {
            return self.serve_oauth(visit, fault);
        }
        if self.server.is_down(self.now()) {
            return self.end_wire(visit.wire, Ending::Reset);
        }
        if let Some(Fault::Status(status)) = fault {
            self.ledger.has_refused_a_token |= status.code == 403;
            self.server.disowned_get |= status.code == 405 && visit.request.method() == "GET";
            self.send_status(visit, status);
            let names_no_call =
                matches!(status.code, 307 | 308 | 401 | 404) && !visit.message.is_request();
            if !status.after_running || names_no_call || visit.request.method() != "POST" {
                return;
            }
            fault = Some(Fault::Silent);
        }
        let outcome = self.admit(visit).and_then(|()| match self.setup.transport {
            Transport::Sse => self.serve_sse(visit, fault),
            _ => self.serve_streamable(visit, fault),
        });
        if let Err(status) = outcome {
            self.send_status(visit, status);
        }
    }

    fn admit(&self, visit: &Visit) -> Result<(), Status> {
        let token = visit.header("authorization").and_then(|it| it.strip_prefix("Bearer "));
        let tool = visit.message.tag().map(|tag| self.ledger.calls[tag].plan.what.work().tool);
        let (code, challenge) = match token.and_then(|it| self.provider.may_write(self.now(), it)) {
            _ if self.setup.auth == Auth::None => return Ok(()),
            None => (401, "Bearer error=\"invalid_token\""),
            Some(false) if tool == Some(Tool::Guarded) => {
                (403, "Bearer error=\"insufficient_scope\", scope=\"write\"")
            }
            Some(_) => return Ok(()),
        };
        Err(Status { header: ("WWW-Authenticate", challenge), ..Status::plain(code, Body::Empty) })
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
        self.handle(outlet, &visit.message, fault);
        Ok(())
    }

    fn serve_streamable(&mut self, visit: &Visit, fault: Option<Fault>) -> Result<(), Status> {
        let (message, era) = (&visit.message, self.server.era);
        let is_modern = visit.header("mcp-protocol-version") == Some("2026-07-28");
        let session = match self.setup.sessions {
            _ if is_modern && era == Era::Legacy => return self.rebuff(visit),
            _ if is_modern || era == Era::Modern => None,
            None => None,
            Some(_) if message.method == "initialize" => Some(self.server.new_session()),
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
        Err(match self.setup.rebuff {
            Rebuff::Silence if visit.message.method == "server/discover" => return Ok(()),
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
        let tool = message.tag().map(|tag| self.ledger.calls[tag].plan.what.work().tool);
        let lacks_header = is_modern
            && message.method == "tools/call"
            && tool == Some(Tool::Mirrored)
            && visit.header("mcp-param-region").is_none();
        let refusal = match self.server.era {
            Era::Modern if !is_modern => Some(-32022),
            _ => lacks_header.then_some(-32020),
        };
        if let Some(code) = refusal {
            self.send_head(wire, 400, &[], Some(Meaning::Refusal(message.tag(), false)));
            fault = Some(Fault::Error(code, Id::Own));
        }
        let streams = !self.setup.replies_in_json || message.method == "subscriptions/listen";
        let framing = if streams && refusal.is_none() { Framing::Events } else { Framing::Json };
        let is_free = self.net.wires[wire].is_up();
        let stream = self.new_stream(is_free.then_some(wire), framing, session);
        let it = &mut self.server.streams[stream];
        (it.single, it.tag) = (true, message.tag());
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
        } else if self.setup.offers_get {
            let stream = self.new_stream(Some(visit.wire), Framing::Events, Some(session));
            self.server.streams[stream].listens = true;
            self.open_events(stream, visit.wire);
            stream
        } else {
            return Err(Status::plain(405, Body::Empty));
        };
        if self.server.streams[stream].listens && self.net.wires[visit.wire].is_up() {
            self.server.sessions[session].outlet = Some(stream);
            self.server.taken_by = self.setup.has_one_worker.then_some(visit.wire);
        }
        self.trouble_stream(stream, fault);
        Ok(())
    }

    /// Sends the head of an SSE stream, and the empty event that makes it resumable.
    fn open_events(&mut self, stream: usize, wire: WireId) {
        let session = self.server.streams[stream].session;
        let resumable = self.setup.resumable && session.is_some();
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
        let id = session.map(|session| format!("s3cret={session}")).unwrap_or_default();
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
