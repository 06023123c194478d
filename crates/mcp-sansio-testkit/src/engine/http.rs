//! HTTP exchanges: the way out, and the plain replies on the way back.

use std::time::Duration;

use super::agenda::{Engine, Happening};
use super::facts::{Fact, Meaning};
use super::faults::{Aim, Body, Ending, Fault, Id, Status};
use super::message;
use super::net::WireId;
use super::script::Script;
use super::visit::Visit;
use crate::transport::{Signal, Transport};

impl<S: Script> Engine<S> {
    pub fn send_request(&mut self, mut visit: Visit) {
        let wire = visit.wire;
        let over_sse = self.habits.transport == Transport::Sse;
        let resumed = visit.resumes.map(|(stream, _)| stream);
        let resumed =
            resumed.filter(|&it| self.server.streams.get(it).is_some_and(|it| !it.listens));
        let aim = match (visit.request.method(), resumed) {
            ("POST", _) => {
                let outlet = visit.session.filter(|_| over_sse).and_then(|it| self.outlet_wire(it));
                let carriers = [wire].into_iter().chain(outlet).collect();
                visit.message = self.hand_out(visit.request.body(), carriers);
                visit.message.aim()
            }
            ("GET", Some(stream)) => {
                self.note(Fact::Used("resumption"));
                self.net.wires[wire].resumes = Some(stream);
                self.note(Fact::Resumed(stream, self.server.streams[stream].tag));
                Aim::Resumption
            }
            (method, _) => {
                self.note(Fact::SentUnprompted);
                match method {
                    "GET" if over_sse => Aim::Launch,
                    "GET" => Aim::Listen,
                    _ => Aim::Upkeep,
                }
            }
        };
        self.net.wires[wire].tag = visit.message.tag;
        let tag = visit.message.tag.or(resumed.and_then(|stream| self.server.streams[stream].tag));
        let fault = self.spring(aim, visit.message.method(), tag);
        // A ping that is never answered, beside a slow call, looks like a server with one worker.
        self.server.disowned_get |= visit.message.method() == "ping" && fault.is_some();
        let is_down = self.server.is_down(self.now);
        self.connect(visit, if is_down { Some(Fault::Unreachable) } else { fault });
    }

    /// Once it is on its way, a request arrives even if the client gives up on it.
    pub fn connect(&mut self, visit: Visit, fault: Option<Fault>) {
        let (wire, mut delay) = (visit.wire, self.net.latency());
        match fault {
            Some(Fault::Unreachable) => {
                self.net.wires[wire].ended = true;
                let meaning = Meaning::Refusal(visit.message.tag, true);
                return self.feed(wire, Signal::NotSent("refused".into()), Some(meaning));
            }
            Some(Fault::Blackhole) => return self.end_wire(wire, Ending::Stall),
            Some(Fault::Slow(more)) => delay += more,
            Some(Fault::Cut(0, ending)) => {
                self.feed(wire, Signal::Opened, None);
                self.end_wire(wire, ending);
                return self.after(Duration::ZERO, Happening::Visit(Box::new(visit), None));
            }
            Some(Fault::Cut(bytes, ending)) => self.net.wires[wire].cut = Some((bytes, ending)),
            _ => {}
        }
        self.feed(wire, Signal::Opened, None);
        self.after(delay, Happening::Visit(Box::new(visit), fault));
    }

    pub fn send_head(
        &mut self,
        wire: WireId,
        status: u16,
        headers: &[(&str, &str)],
        meaning: Option<Meaning>,
    ) {
        let line = &mut self.net.wires[wire];
        if line.is_up() && !std::mem::replace(&mut line.has_head, true) {
            let headers = headers.iter().map(|&(name, value)| (name.into(), value.into()));
            self.feed(wire, Signal::Head(status, headers.collect()), meaning);
        }
    }

    /// Replies with a status in place of a response.
    pub fn send_status(&mut self, visit: &Visit, status: Status) {
        let Status { code, body, header, .. } = status;
        let tag = visit.message.tag;
        let replied = visit.message.replies_to().filter(|_| code < 300);
        self.facts.extend(replied.map(|id| Fact::Replied(id.into())));
        self.facts.extend((code == 401).then_some(Fact::RefusedToken));
        let is_refusal = status.is_refusal();
        // Only a challenge says all in its head.
        let is_sure = header.0 == "WWW-Authenticate"
            && (code == 401 || code == 403 && self.script.wants_credentials());
        let meaning = match code {
            ..=299 if self.habits.transport == Transport::Sse => Some(Meaning::Accepted),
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
                self.facts.extend(tag.filter(|_| id == Id::Own).map(Fact::Served));
                let number = visit.message.number().unwrap_or_default();
                message::error(number, &message::refusal(-32000), id)
            }
        };
        self.transmit(visit.wire, text.into(), None);
        self.end_wire(
            visit.wire,
            if body == Body::Stalled { Ending::Stall } else { Ending::Clean },
        );
    }
}
