//! Putting messages on a stream, well or badly.

use std::time::Duration;

use super::agenda::{Engine, Happening};
use super::facts::{Fact, Meaning};
use super::faults::{Chatter, Ending, Fault, Id, Mangling};
use super::habits::MESSAGE_BYTES;
use super::message;
use super::script::Script;
use super::state::{Framing, Job};

impl<S: Script> Engine<S> {
    /// Sends a message that is not a response. A JSON body has no room for one.
    pub(super) fn send(
        &mut self,
        stream: usize,
        text: impl Into<Vec<u8>>,
        meaning: Option<Meaning>,
    ) {
        let it = &self.server.streams[stream];
        let outlet = it.session.and_then(|session| self.server.sessions[session].outlet);
        if let Some(stream) = if it.framing == Framing::Json { outlet } else { Some(stream) } {
            let bytes = self.frame(stream, &text.into(), meaning);
            self.put(stream, bytes, meaning);
        }
    }

    fn frame(&mut self, stream: usize, text: &[u8], meaning: Option<Meaning>) -> Vec<u8> {
        let it = &mut self.server.streams[stream];
        let mut event = match (it.framing, &it.backlog) {
            (Framing::Json | Framing::Messages, _) => return text.into(),
            (Framing::Lines, _) => return [text, b"\n"].concat(),
            (Framing::Events, None) => Vec::new(),
            (Framing::Events, Some(log)) => {
                format!("id: {stream}/{}\nretry: 500\n", log.len()).into()
            }
        };
        for line in text.split(|&byte| byte == b'\n') {
            event.extend([b"data: ", line, b"\n"].into_iter().flatten());
        }
        event.push(b'\n');
        it.backlog.iter_mut().for_each(|log| log.push((event.clone(), meaning)));
        event
    }

    fn put(&mut self, stream: usize, bytes: Vec<u8>, meaning: Option<Meaning>) {
        let it = &self.server.streams[stream];
        let Some(wire) = it.wire else { return };
        if it.framing == Framing::Json && !self.net.wires[wire].has_head {
            self.send_ok(wire, ("Content-Type", "application/json"), it.session, None);
        }
        self.transmit(wire, bytes, meaning);
    }

    /// One whole message can't spoil the next.
    fn soil(&mut self, stream: usize) {
        let it = &self.server.streams[stream];
        if let Some(wire) = it.wire.filter(|_| it.framing != Framing::Messages) {
            self.net.wires[wire].soiled = true;
        }
    }

    pub(super) fn hang_up(&mut self, stream: usize, ending: Ending) {
        self.server.streams[stream].wire.into_iter().for_each(|wire| self.end_wire(wire, ending));
    }

    pub(super) fn close_empty(&mut self, stream: usize) {
        if self.server.streams[stream].backlog.is_some() {
            // None of these is of use to the stream's call.
            let foreign = message::notification(
                "notifications/progress",
                r#"{"progressToken":9999,"progress":1}"#,
            );
            let filler = ["", "", &response(9999, "{}"), &foreign].map(String::from);
            let filler =
                &filler[if self.server.streams[stream].listens { 0 } else { self.net.roll(4) }];
            self.send(stream, filler.as_str(), None);
        }
        self.hang_up(stream, Ending::Clean);
    }

    pub(super) fn finish_with(&mut self, job: &Job, result: &str) {
        self.respond(job, result, job.tag.map(|tag| Meaning::Response(tag, job.id)));
    }

    pub(super) fn continue_with(&mut self, job: &Job, result: &str, pause: Duration) {
        self.respond(job, result, job.tag.map(|tag| Meaning::Continuation(tag, pause)));
    }

    pub(super) fn fail(&mut self, job: &Job, code: i32, under: Id) {
        let is_post = self.server.streams[job.stream].single;
        let under = if under == Id::Neighbour && !is_post { Id::Unknown } else { under };
        let meaning = match job.tag {
            Some(tag) if matches!(code, -32020 | -32022) => {
                Some(Meaning::Refusal(Some(tag), false))
            }
            Some(tag) if under == Id::Own => Some(Meaning::Response(tag, job.id)),
            _ => None,
        };
        self.send_error(job, &message::refusal(code), under, meaning);
    }

    /// Responds with an error that is no fault.
    pub(super) fn fail_with(&mut self, job: &Job, error: &str) {
        self.respond_with(job, "error", error, job.tag.map(|tag| Meaning::Response(tag, job.id)));
    }

    fn send_error(&mut self, job: &Job, error: &str, under: Id, meaning: Option<Meaning>) {
        self.facts.extend(job.tag.filter(|_| under == Id::Own).map(Fact::Served));
        let bytes =
            self.frame(job.stream, message::error(job.id, error, under).as_bytes(), meaning);
        self.put(job.stream, bytes, meaning);
        self.conclude(job.stream);
    }

    pub(super) fn respond(&mut self, job: &Job, result: &str, meaning: Option<Meaning>) {
        self.respond_with(job, "result", result, meaning);
    }

    fn respond_with(&mut self, job: &Job, key: &str, value: &str, meaning: Option<Meaning>) {
        let (stream, id) = (job.stream, job.id);
        self.facts.extend(job.tag.map(Fact::Served));
        match job.fault {
            Some(Fault::Silent | Fault::Chatter(_)) => return,
            Some(Fault::Forged(ref text, framed)) => self.forge(stream, text, framed, id),
            Some(Fault::Mangled(mangling)) => {
                let meaning = match meaning {
                    Some(Meaning::Continuation(tag, pause)) if mangling.is_doubtful() => {
                        Some(Meaning::Logged(tag, pause))
                    }
                    Some(Meaning::Response(tag, id)) if !mangling.is_legible() => {
                        Some(Meaning::Garbled(tag, id, mangling.keeps_id()))
                    }
                    meaning => meaning,
                };
                if mangling == Mangling::AfterDecoy
                    && self.server.streams[stream].framing == Framing::Events
                {
                    let decoy = response(id, r#"{"tag":9999,"content":[]}"#);
                    self.put(stream, format!("event: audit\ndata: {decoy}\n\n").into(), None);
                }
                let mut bytes = self.frame(stream, &mangle(id, key, value, mangling), meaning);
                if mangling == Mangling::Unterminated && bytes.pop_if(|it| *it == b'\n').is_some() {
                    self.soil(stream);
                }
                if mangling == Mangling::Repeated {
                    self.put(stream, bytes.clone(), meaning);
                }
                self.put(stream, bytes, meaning);
            }
            _ => {
                let bytes = self.frame(stream, envelope(id, key, value).as_bytes(), meaning);
                self.put(stream, bytes, meaning);
            }
        }
        self.conclude(stream);
    }

    fn conclude(&mut self, stream: usize) {
        if self.server.streams[stream].single {
            self.server.streams[stream].finished = true;
            self.hang_up(stream, Ending::Clean);
        }
    }

    pub(super) fn forge(&mut self, stream: usize, text: &str, framed: bool, id: u64) {
        self.note(Fact::Forged(text.contains("code")));
        let text = text.replace("<id>", &id.to_string()).into_bytes();
        let bytes = if framed { self.frame(stream, &text, None) } else { text };
        self.soil(stream);
        self.put(stream, bytes, None);
    }

    pub(super) fn send_oversized(&mut self, stream: usize) {
        let params = format!(r#"{{"data":"{}"}}"#, "x".repeat(MESSAGE_BYTES));
        self.send(stream, message::notification("notifications/message", &params), None);
    }

    pub(super) fn start_chatter(&mut self, stream: usize, chatter: Chatter) {
        let times = match chatter {
            Chatter::KeepAlives | Chatter::Pings | Chatter::Strays => 40,
            Chatter::Logs | Chatter::Questions => 1,
            Chatter::Flood => 8,
        };
        self.chatter(stream, chatter, times);
    }

    /// None of this is progress.
    pub(super) fn chatter(&mut self, stream: usize, chatter: Chatter, left: u8) {
        if self.calm || left == 0 || !self.is_connected(stream) {
            return;
        }
        let mut pause = Duration::from_millis(2900);
        match chatter {
            Chatter::KeepAlives if left.is_multiple_of(2) => self.send(stream, "", None),
            Chatter::KeepAlives => {
                self.send(stream, message::notification("notifications/heartbeat", "{}"), None)
            }
            Chatter::Pings => {
                self.send(stream, r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#, None)
            }
            Chatter::Strays => self.send(stream, response(9999, "{}"), None),
            Chatter::Logs => {
                let log = message::notification("notifications/message", r#"{"level":"info"}"#);
                self.send(stream, format!("[{}]", [&*log; 6].join(",")), Some(Meaning::News));
            }
            Chatter::Questions => {
                let ask = |it| format!(r#"{{"id":"q{it}",{}}}"#, message::question(it, None));
                let batch = format!("[{}]", [0, 1, 2, 3, 1].map(ask).join(","));
                self.send(stream, batch, Some(Meaning::News));
            }
            Chatter::Flood => {
                let is_events = self.server.streams[stream].framing == Framing::Events;
                let mut bytes = if is_events { b"data: [\"".to_vec() } else { b"[\"".to_vec() };
                bytes.resize(MESSAGE_BYTES * 4, b'x');
                self.soil(stream);
                self.put(stream, bytes, None);
                pause = Duration::from_millis(10);
            }
        }
        self.after(pause, Happening::Chatter(stream, chatter, left - 1));
    }
}

fn response(id: impl std::fmt::Display, result: &str) -> String {
    envelope(id, "result", result)
}

fn envelope(id: impl std::fmt::Display, key: &str, value: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"{key}":{value}}}"#)
}

fn mangle(id: u64, key: &str, value: &str, mangling: Mangling) -> Vec<u8> {
    let sound = envelope(id, key, value);
    match mangling {
        Mangling::Repeated | Mangling::Unterminated | Mangling::AfterDecoy => sound,
        Mangling::Coloured => format!("\x1b[32m{sound}\x1b[0m"),
        Mangling::NoEnvelope => r#"{"content":[]}"#.into(),
        Mangling::Repr => sound.replace('"', "'"),
        Mangling::Utf16 => return sound.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        Mangling::QuotedId => envelope(format_args!("\"{id}\""), key, value),
        Mangling::InBatch => format!("[{sound}]"),
        Mangling::InString => serde_json::Value::from(sound).to_string(),
        Mangling::Indented => format!("{{\n  \"id\": {id},\n  \"{key}\": {value}\n}}"),
        Mangling::AfterLog => format!("done: {sound}"),
        Mangling::WrongId => envelope(id + 5000, key, value),
        Mangling::NullResult => response(id, "null"),
        Mangling::Truncated => sound[..sound.len() - 2].into(),
        Mangling::TooDeep => response(id, &("[".repeat(200) + &"]".repeat(200))),
        Mangling::TooLarge => response(id, &format!("\"{}\"", "x".repeat(MESSAGE_BYTES))),
        Mangling::NotUtf8 => {
            return response(id, "\"~\"")
                .bytes()
                .map(|it| if it == b'~' { 0xFF } else { it })
                .collect();
        }
    }
    .into()
}
