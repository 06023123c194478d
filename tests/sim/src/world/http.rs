//! HTTP exchanges: the way out, and the plain replies on the way back.

use std::time::Duration;

use mcp_sansio::{Channel, HttpRequest, Input};

use super::{Happening, Meaning, Side, WireId, World, trace};
use crate::ledger::require;
use crate::scenario::{Aim, Auth, Body, Ending, Fault, Id, Status, Transport};
use crate::server::Visit;
use crate::tally::Count;

impl World<'_> {
    pub(super) fn send_request(&mut self, channel: Channel, request: &HttpRequest) {
        let wire = self.open_wire(Side::Session, channel);
        let url = request.url();
        let is_home =
            url.is_https() && url.host().eq_ignore_ascii_case("mcp.test") && url.port() == 443;
        require!(self.ledger, KeepsSecrets, is_home, "credentials go to {}", url.as_str());

        let mut visit = Visit::new(wire, request);
        self.show(&visit);
        let over_sse = self.setup.transport == Transport::Sse;
        let resumed = visit.resumes.map(|(stream, _)| stream);
        let resumed =
            resumed.filter(|&it| self.server.streams.get(it).is_some_and(|it| !it.listens));
        let aim = match (request.method(), resumed) {
            ("POST", _) => {
                let outlet = visit.session.filter(|_| over_sse).and_then(|it| self.outlet_wire(it));
                let carriers = [wire].into_iter().chain(outlet).collect();
                let Some(message) = self.hand_out(request.body(), carriers) else { return };
                visit.message = message;
                visit.message.aim()
            }
            ("GET", Some(stream)) => {
                self.tally.add(Count::Feature("resumption"));
                self.net.wires[wire].resumes = Some(stream);
                self.ledger.resumed(stream);
                if let Some(tag) = self.server.streams[stream].tag.filter(|_| !self.ledger.forged) {
                    self.ledger.sent_for(tag);
                }
                Aim::Resumption
            }
            (method, _) => {
                self.ledger.sent_unprompted();
                match method {
                    "GET" if over_sse => Aim::Launch,
                    "GET" => Aim::Listen,
                    _ => Aim::Upkeep,
                }
            }
        };
        self.net.wires[wire].tag = visit.message.tag();
        let tag =
            visit.message.tag().or(resumed.and_then(|stream| self.server.streams[stream].tag));
        self.check_room();
        let fault = self.spring(aim, tag);
        // A ping that is never answered, beside a slow call, looks like a server with one worker.
        self.server.disowned_get |= visit.message.is_ping() && fault.is_some();
        let is_down = self.server.is_down(self.now());
        self.connect(visit, if is_down { Some(Fault::Unreachable) } else { fault });
    }

    fn check_room(&mut self) {
        let Some(limit) = self.setup.http_calls().filter(|_| !self.ledger.forged) else { return };
        let is_for_call = |&wire: &WireId| {
            let wire = &self.net.wires[wire];
            wire.tag
                .or(wire.resumes.and_then(|stream| self.server.streams[stream].tag))
                .map(|tag| &self.ledger.calls[tag])
                // The request of a call that has ended is still read if it may bring a task to cancel.
                .is_some_and(|call| {
                    call.takes_room && (call.is_pending() || !call.plan.what.is_task())
                })
        };
        let open = self.net.open_wires().into_iter().filter(is_for_call).count();
        require!(self.ledger, Channels, open <= limit, "{open} calls have a request in flight");
        if open == limit {
            self.tally.add(Count::Feature("every place for a call taken"));
        }
    }

    pub(super) fn show(&mut self, visit: &Visit) {
        let Visit { request, session, resumes, .. } = visit;
        let (channel, body) = (self.net.wires[visit.wire].channel, request.body());
        let (method, url) = (request.method(), request.url().as_str());
        let body = || String::from_utf8_lossy(body).replace("io.modelcontextprotocol", "");
        trace!(self, "action   {channel:?} {method} {url} {session:?} {resumes:?} {}", body());
    }

    /// Once it is on its way, a request arrives even if the client gives up on it.
    pub(super) fn connect(&mut self, visit: Visit, fault: Option<Fault>) {
        let (wire, mut delay) = (visit.wire, self.net.latency());
        match fault {
            Some(Fault::Unreachable) => {
                self.net.wires[wire].ended = true;
                let meaning = Meaning::Refusal(visit.message.tag(), true);
                return self.feed(wire, |it| Input::not_sent(it, "refused"), Some(meaning));
            }
            Some(Fault::Blackhole) => return self.end_wire(wire, Ending::Stall),
            Some(Fault::Slow(more)) => delay += more,
            Some(Fault::Cut(0, ending)) => {
                self.feed(wire, Input::opened, None);
                self.end_wire(wire, ending);
                return self.after(Duration::ZERO, Happening::Visit(Box::new(visit), None));
            }
            Some(Fault::Cut(bytes, ending)) => self.net.wires[wire].cut = Some((bytes, ending)),
            _ => {}
        }
        self.feed(wire, Input::opened, None);
        self.after(delay, Happening::Visit(Box::new(visit), fault));
    }

    pub(crate) fn send_head(
        &mut self,
        wire: WireId,
        status: u16,
        headers: &[(&str, &str)],
        meaning: Option<Meaning>,
    ) {
        let line = &mut self.net.wires[wire];
        if line.is_up() && !std::mem::replace(&mut line.has_head, true) {
            self.feed(wire, |it| Input::head(it, status, headers.iter().copied()), meaning);
        }
    }

    /// Replies with a status in place of a response.
    pub(crate) fn send_status(&mut self, visit: &Visit, status: Status) {
        let Status { code, body, header, .. } = status;
        let tag = visit.message.tag();
        visit
            .message
            .replies_to()
            .filter(|_| code < 300)
            .into_iter()
            .for_each(|id| self.ledger.replied(id));
        self.ledger.has_refused_a_token |= code == 401;
        let is_refusal = status.is_refusal();
        // Only a challenge says all in its head.
        let is_sure = header.0 == "WWW-Authenticate"
            && (code == 401 || code == 403 && self.setup.auth != Auth::None);
        let meaning = match code {
            ..=299 if self.setup.transport == Transport::Sse => Some(Meaning::Accepted),
            ..=299 => None,
            301..=303 | 307 | 308 | 401 => Some(Meaning::Deflection(is_refusal && is_sure)),
            403 if is_refusal => Some(Meaning::Deflection(is_sure)),
            404 => Some(Meaning::Refusal(tag, false)),
            _ => Some(Meaning::Loss),
        };
        let date = ("Date", "Thu, 01 Jan 2026 00:00:00 GMT");
        self.send_head(visit.wire, code, &[header, date], meaning);
        let text = match body {
            Body::Empty => String::new(),
            Body::Html | Body::Stalled => "<html><title>Trouble</title>\n</html>".into(),
            Body::Echo => {
                let quoted = ["x-api-key", "authorization", "cookie"].map(|it| visit.header(it));
                format!("Not for {}", quoted.into_iter().flatten().collect::<Vec<_>>().join(" or "))
            }
            Body::Error(id) => {
                tag.into_iter().filter(|_| id == Id::Own).for_each(|tag| self.ledger.served(tag));
                visit.message.error(-32000, id)
            }
        };
        self.transmit(visit.wire, text.into(), None);
        self.end_wire(
            visit.wire,
            if body == Body::Stalled { Ending::Stall } else { Ending::Clean },
        );
    }
}
