//! Reading a response: its head, which may call for another request, and then its messages.

use alloc::boxed::Box;
use alloc::format;
use core::time::Duration;

use bytes::Bytes;

use super::body::{Body, Part};
use super::exchange::{Ending, Key, Reading, Stage};
use super::gate::MAX_CHALLENGES;
use super::{Http, date};
use crate::base::{Error, ErrorKind, excerpt};
use crate::client::context::Context;
use crate::client::io::{Challenge, Channel, Input, Signal};
use crate::client::outgoing::{Kind, MessageId};
use crate::client::report::Report;
use crate::client::transport::unpack::{MAX_SKIP_TIME, note_noise, unpack};
use crate::wire::{Flaw, Frame, Headers, Message, Outcome, RequestId};

/// How long a reply that is known to be a failure is read for its explanation.
const EXPLANATION_PATIENCE: Duration = Duration::from_millis(500);

impl Http {
    pub(super) fn take_input(&mut self, cx: &mut Context, Input { channel, signal }: Input) {
        let Some(&key) = self.channels.get(channel) else { return };
        let Some(exchange) = self.exchanges.get_mut(&key) else { return };
        let has_head = matches!(exchange.stage, Stage::Reading(..));
        match signal {
            Signal::Opened
                if !has_head && exchange.post.is_none() && exchange.awaits_response() =>
            {
                self.set_timer(key, None);
            }
            Signal::Head(status, headers) if !has_head => {
                self.take_head(cx, key, channel, status, &headers)
            }
            Signal::Data(bytes) => self.take_data(cx, key, bytes),
            Signal::Ended => {
                if let Some(rest) = self.reading(key).and_then(|reading| reading.body.finish()) {
                    self.take_frame(cx, key, &rest);
                }
                self.conclude(cx, key, Ending::Read);
            }
            Signal::NotSent(cause) if !has_head => {
                exchange.may_have_run = exchange.post.is_none();
                self.conclude(cx, key, Ending::NotSent(cause));
            }
            Signal::NotSent(cause) | Signal::Failed(cause) => {
                self.conclude(cx, key, Ending::Broken(cause))
            }
            _ => {}
        }
    }

    pub(super) fn reading(&mut self, key: Key) -> Option<&mut Reading> {
        match &mut self.exchanges.get_mut(&key)?.stage {
            Stage::Reading(_, reading) => Some(reading),
            _ => None,
        }
    }

    fn take_head(
        &mut self,
        cx: &mut Context,
        key: Key,
        channel: Channel,
        status: u16,
        headers: &Headers,
    ) {
        let Some(exchange) = self.exchanges.get_mut(&key) else { return };
        // A cookie may be what leads every new handshake to a node that is dead.
        if status >= 500
            && (matches!(key, Key::Events(_))
                || matches!(exchange.kind, Some(Kind::Probe | Kind::Initialize)))
        {
            self.identity.jar.expire(cx.now);
        }
        cx.secrets_changed |= self.identity.jar.store(cx.now, headers);
        // A challenge is a definite refusal (RFC 9110, section 15.5.2). Anything less may be a
        // status that a tool has passed on, which only the body can tell.
        let is_challenge = headers.all("www-authenticate").any(|value| !value.is_empty());
        let is_call =
            exchange.kind == Some(Kind::Request) && exchange.post.is_some() && !exchange.done;
        let defers = is_call && (matches!(status, 307 | 308) || status == 401 && !is_challenge);
        if !defers && self.follow_head(cx, key, status, headers) {
            return;
        }
        let Some(exchange) = self.exchanges.get_mut(&key) else { return };
        let body = Body::new(headers.get("content-type"), cx.settings.limits.message_bytes);
        let retry_after = if status < 300 { None } else { date::retry_after(headers) };
        let reading = Reading {
            status,
            retry_after,
            body,
            refusal: None,
            damaged_answer: false,
            deferred_head: defers.then(|| headers.clone()),
            fruitful: false,
            doomed: false,
            skipping: false,
        };
        let (succeeded, is_stream) = (reading.succeeded(), reading.is_stream());
        exchange.stage = Stage::Reading(channel, Box::new(reading));
        if succeeded {
            (exchange.challenges, self.gate.uncured) = (0, false);
        }
        match key {
            _ if exchange.done => {}
            Key::Delete(_) => return self.conclude(cx, key, Ending::Read),
            _ if !succeeded => self.doom(cx, key),
            Key::Message(id) => self.accept_message(cx, id, headers),
            Key::Listen(_) if is_stream => self.accept_listen(cx, key),
            Key::Listen(_) | Key::Events(_) => {}
        }
        // No body is needed of a 202, and a stream is the only one that may keep it waiting.
        if status == 202 && !is_stream {
            self.doom(cx, key);
        } else if let Some(error) = unreadable(cx, headers, is_stream) {
            self.conclude(cx, key, Ending::Rejected(error));
        }
    }

    /// Acts on a refusal or a redirect. Says whether that has dealt with the request.
    pub(super) fn follow_head(
        &mut self,
        cx: &mut Context,
        key: Key,
        status: u16,
        headers: &Headers,
    ) -> bool {
        let Some(exchange) = self.exchanges.get_mut(&key) else { return true };
        let curable = self.gate.can_cure(status, headers);
        if curable || matches!(status, 307 | 308 | 401) {
            exchange.may_have_run = exchange.post.is_none();
        }
        // A stream that has never worked is no reason to bother a person.
        let may_ask = match key {
            Key::Listen(_) => exchange.stream.down_since.is_some(),
            Key::Delete(_) => false,
            _ if exchange.kind == Some(Kind::HealthCheck) && self.gate.uncured => false,
            Key::Events(_) | Key::Message(_) => {
                !exchange.done && exchange.kind != Some(Kind::BestEffort)
            }
        };
        let outdated = exchange.epoch != self.gate.epoch && !exchange.done;
        self.gate.uncured |= status == 401 && exchange.challenges > 0 && !outdated;
        if curable && (may_ask || outdated) && exchange.challenges < MAX_CHALLENGES {
            exchange.challenges += 1;
            if !outdated {
                self.gate.ask(cx, Some(Challenge::new(status, headers.iter())));
            }
            self.send_again(cx, key);
        } else if let (301..=303 | 307 | 308, Some(location), false) =
            (status, headers.get("location"), exchange.done)
        {
            match self.redirect(cx, key, status, location) {
                Ok(()) => self.send_again(cx, key),
                Err(error) => {
                    self.hang_up(cx, key);
                    self.conclude(cx, key, Ending::Rejected(error.with_status(status, None)));
                }
            }
        } else {
            return false;
        }
        true
    }

    fn send_again(&mut self, cx: &mut Context, key: Key) {
        self.hang_up(cx, key);
        if self.exchanges.get(&key).is_some_and(|exchange| {
            exchange.awaits_response() || exchange.kind == Some(Kind::Reply)
        }) {
            self.set_timer(key, None);
        }
        self.enqueue(cx, key);
    }

    /// Marks the reply as a failure, to be concluded when its body ends or very soon.
    fn doom(&mut self, cx: &Context, key: Key) {
        let is_wanted = self.exchanges.get(&key).is_some_and(|exchange| !exchange.done);
        if is_wanted
            && self
                .reading(key)
                .is_some_and(|reading| !core::mem::replace(&mut reading.doomed, true))
        {
            self.set_timer(key, Some(cx.now + EXPLANATION_PATIENCE));
        }
    }

    fn take_data(&mut self, cx: &mut Context, key: Key, chunk: Bytes) {
        let mut rest = chunk.clone();
        while let Some(part) = self.reading(key).and_then(|reading| reading.body.next(&mut rest)) {
            match (part, key) {
                (Part::Frame(frame), _) => self.take_frame(cx, key, &frame),
                (Part::Endpoint(endpoint), Key::Events(link)) => {
                    self.reading(key).into_iter().for_each(|reading| reading.body.saw_message());
                    if let Some(base) = self.current_url(key) {
                        self.take_endpoint(cx, link, &base, &endpoint);
                    }
                }
                (Part::Endpoint(_), Key::Message(id)) => self.meet_endpoint(cx, id),
                (Part::Endpoint(_), _) => cx.report_note("ignored an endpoint event"),
            }
        }
        let Some(reading) = self.reading(key) else { return };
        reading.body.keep_opening(&chunk);
        if reading.body.overruns(&chunk) && !reading.skipping {
            self.conclude(cx, key, Ending::Rejected(cx.settings.limits.breach(Flaw::TooLarge)));
        } else if reading.body.is_text() {
            self.doom(cx, key);
        }
    }

    fn take_frame(&mut self, cx: &mut Context, key: Key, frame: &Frame) {
        let Some(exchange) = self.exchanges.get_mut(&key) else { return };
        let (link, awaited) = (exchange.link, exchange.awaits_response());
        let Stage::Reading(_, reading) = &mut exchange.stage else { return };
        let via = if let Key::Message(id) = key { Some(id) } else { None };
        match (frame, key) {
            (Frame::Overflow(_), Key::Message(_)) => {
                return self.conclude(
                    cx,
                    key,
                    Ending::Rejected(cx.settings.limits.breach(Flaw::TooLarge)),
                );
            }
            // Others share this stream, so see whether the message ends.
            (Frame::Overflow(_) | Frame::Skipped(_), _) if !reading.doomed => {
                let deadline = matches!(frame, Frame::Overflow(_)).then(|| cx.now + MAX_SKIP_TIME);
                reading.skipping = deadline.is_some();
                self.timers.set(key, &mut exchange.timer, deadline);
            }
            _ => {}
        }

        let (mut answered, mut astray) = (false, false);
        let noise = unpack(cx, frame, |cx, mut message| {
            reading.fruitful |= is_real(&message);
            if let Message::Response(response) = &mut message {
                let own_id = via.is_some() && response.number().map(MessageId) == via;
                match &response.outcome {
                    // An error in the reply to a POST belongs to that POST, whatever its id.
                    Outcome::Error(rpc) if !reading.succeeded() || via.is_some() && !own_id => {
                        if answered || !awaited && reading.succeeded() {
                            cx.report_note(format!(
                                "ignored an error that no call waits for: {rpc}"
                            ));
                        }
                        reading.refusal.take_if(|(_, was_own)| own_id && !*was_own);
                        reading.refusal.get_or_insert((rpc.clone(), own_id));
                        return;
                    }
                    // The status says more than a damaged body does.
                    Outcome::Flawed(..) if !reading.succeeded() => {
                        reading.damaged_answer |= own_id;
                        return;
                    }
                    Outcome::Result(_) | Outcome::Flawed(..)
                        if awaited && response.number().is_none() && !reading.body.is_stream() =>
                    {
                        (response.id, response.repair) =
                            (via.map(|id| RequestId::Number(id.0)), Some("had no id"));
                    }
                    _ => {}
                }
                answered |= awaited && response.number().map(MessageId) == via;
                astray = true;
            }
            reading.body.saw_message();
            cx.report(Report::Message { link, via, message });
        });
        if reading.is_stream() {
            note_noise(cx, &noise);
        }
        match via {
            Some(id) if answered => {
                self.move_endpoint(key);
                self.finish_message(cx, id);
            }
            // A body that is no stream has had its say.
            _ if reading.refusal.is_some()
                || (astray || !noise.is_empty()) && !reading.is_stream() =>
            {
                self.doom(cx, key)
            }
            _ => {}
        }
    }
}

/// What the head alone shows to be wrong with a body.
fn unreadable(cx: &Context, headers: &Headers, is_stream: bool) -> Option<Error> {
    // Some servers put a character set there.
    const HARMLESS: [&str; 6] = ["", "identity", "none", "binary", "utf-8", "utf8"];
    let is_harmless =
        |name: &&str| HARMLESS.iter().any(|harmless| harmless.eq_ignore_ascii_case(name));
    if let Some(name) = headers.get("content-encoding").filter(|name| !is_harmless(name)) {
        let message = format!(
            "the reply has Content-Encoding {}, though identity was asked for",
            excerpt(name.as_bytes())
        );
        return Some(Error::new(ErrorKind::InvalidReply, message));
    }
    let length: usize = headers.get("content-length")?.parse().ok()?;
    (length > cx.settings.limits.message_bytes && !is_stream)
        .then(|| cx.settings.limits.breach(Flaw::TooLarge))
}

/// Whether a message shows that its stream is good for something. Keep-alives and strays don't.
fn is_real(message: &Message) -> bool {
    match message {
        Message::Request { method, .. } => method != "ping",
        Message::Notification { method, .. } => {
            let name = method.rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
            !matches!(
                name.as_str(),
                "ping" | "heartbeat" | "keepalive" | "keep-alive" | "keep_alive"
            )
        }
        Message::Response(_) => false,
    }
}
