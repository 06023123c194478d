//! Reading a response: its head, which may call for another request, and then its messages.

use alloc::boxed::Box;
use alloc::format;
use core::time::Duration;

use bytes::Bytes;

use super::body::{Body, Part};
use super::exchange::{Ending, Key, Reading, Stage};
use super::gate::MAX_CHALLENGES;
use super::{Http, date};
use crate::io::{Headers, Signal};
use crate::text::excerpt;
use crate::transport::context::{Context, SKIP_PATIENCE};
use crate::transport::{Kind, Report};
use crate::wire::{Flaw, Frame, Message, Outcome};
use crate::{Challenge, Channel, Error, ErrorKind, Input, Url};

/// How long a reply that is known to be a failure is read for its explanation.
const EXPLANATION_PATIENCE: Duration = Duration::from_millis(500);

impl Http {
    pub(in crate::transport) fn handle_input(
        &mut self,
        cx: &mut Context,
        Input { channel, signal }: Input,
    ) {
        let Some(&key) = self.channels.get(&channel) else { return };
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

    fn reading(&mut self, key: Key) -> Option<&mut Reading> {
        match &mut self.exchanges.get_mut(&key)?.stage {
            Stage::Reading(_, reading) => Some(reading),
            _ => None,
        }
    }

    fn current_url(&self, key: Key) -> Option<Url> {
        let exchange = self.exchanges.get(&key)?;
        exchange
            .redirected
            .clone()
            .or_else(|| Some(self.routes.get(&exchange.link)?.endpoint.clone()))
    }

    fn take_head(
        &mut self,
        cx: &mut Context,
        key: Key,
        channel: Channel,
        status: u16,
        headers: &Headers,
    ) {
        self.identity.jar.store(cx.now, headers);
        let Some(exchange) = self.exchanges.get_mut(&key) else { return };
        let curable = self.gate.can_cure(status, headers);
        if curable || matches!(status, 307 | 308 | 401) {
            exchange.may_have_run = exchange.post.is_none();
        }
        // A stream that has never worked is no reason to bother a person.
        let may_ask = match key {
            Key::Listen(_) => exchange.stream.down_since.is_some(),
            Key::Delete(_) => false,
            _ if exchange.kind == Some(Kind::Check) && self.gate.uncured => false,
            Key::Events(_) | Key::Message(_) => {
                !exchange.done && exchange.kind != Some(Kind::Errand)
            }
        };
        let outdated = exchange.epoch != self.gate.epoch && !exchange.done;
        self.gate.uncured |= status == 401 && exchange.challenges > 0 && !outdated;
        if curable && (may_ask || outdated) && exchange.challenges < MAX_CHALLENGES {
            exchange.challenges += 1;
            if !outdated {
                self.gate.ask(cx, Some(Challenge::new(status, headers.iter())));
            }
            return self.send_again(cx, key);
        }
        if let (301..=303 | 307 | 308, Some(location), false) =
            (status, headers.get("location"), exchange.done)
        {
            return match self.redirect(cx, key, status, location) {
                Ok(()) => self.send_again(cx, key),
                Err(error) => {
                    self.conclude(cx, key, Ending::Rejected(error.with_status(status, None)))
                }
            };
        }

        let body = Body::new(headers.get("content-type"), cx.limits.message_bytes);
        let retry_after = if status < 300 { None } else { date::retry_after(headers) };
        let reading = Reading {
            status,
            retry_after,
            body,
            refusal: None,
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
            Key::Message(ticket) => self.accept_message(cx, ticket, headers),
            Key::Listen(_) if is_stream => self.accept_listen(cx, key),
            Key::Listen(_) | Key::Events(_) => {}
        }
        let encoding = headers.get("content-encoding").filter(|name| !name.is_empty());
        if let Some(name) = encoding.filter(|name| !name.eq_ignore_ascii_case("identity")) {
            let name = excerpt(name.as_bytes());
            let message =
                format!("the reply has Content-Encoding {name}, though identity was asked for");
            self.conclude(cx, key, Ending::Rejected(Error::new(ErrorKind::InvalidReply, message)));
        }
    }

    fn send_again(&mut self, cx: &mut Context, key: Key) {
        self.hang_up(cx, key);
        if self.exchanges.get(&key).is_some_and(|exchange| exchange.awaits_response()) {
            self.set_timer(key, None);
        }
        self.enqueue(cx, key);
    }

    /// Points the exchange at `location`, if it is safe to go there with the same method and headers.
    fn redirect(
        &mut self,
        cx: &Context,
        key: Key,
        status: u16,
        location: &str,
    ) -> Result<(), Error> {
        let refuse =
            |why: &str| Error::new(ErrorKind::Http, format!("HTTP {status} redirects {why}"));
        let from = self.current_url(key).unwrap_or_else(|| self.url.clone());
        let to = from.join(location).map_err(|error| refuse(&format!("to what is {error}")))?;
        if !to.same_origin(&from) {
            return Err(refuse(&format!(
                "to another origin, {}; if it is trusted, use its URL",
                to.origin()
            )));
        }
        let Some(exchange) = self.exchanges.get_mut(&key) else { return Ok(()) };
        if exchange.redirects >= cx.limits.redirects {
            return Err(Error::limit("max_redirects", cx.limits.redirects, "too many redirects"));
        }
        let is_harmless =
            matches!(exchange.kind, Some(Kind::Probe | Kind::Initialize | Kind::Check));
        if exchange.may_have_run && exchange.post.is_some() && !is_harmless {
            return Err(refuse("a request that may have run, so it is not sent again"));
        }
        // Only 307 and 308 vouch that a call did not run. So calls go straight to where the
        // handshake or a check was sent on, unless that was a 307, which holds for one request.
        if let Some(route) =
            self.routes.get_mut(&exchange.link).filter(|_| is_harmless && status != 307)
        {
            route.endpoint = to.clone();
        }
        (exchange.redirected, exchange.redirects) = (Some(to), exchange.redirects + 1);
        Ok(())
    }

    /// Marks the reply as a failure, to be concluded when its body ends or very soon.
    fn doom(&mut self, cx: &Context, key: Key) {
        if self.reading(key).is_some_and(|reading| !core::mem::replace(&mut reading.doomed, true)) {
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
                (Part::Endpoint(_), Key::Message(ticket)) => self.meet_endpoint(cx, ticket),
                (Part::Endpoint(_), _) => cx.note("ignored an endpoint event"),
            }
        }
        let Some(reading) = self.reading(key) else { return };
        reading.body.keep_opening(&chunk);
        if reading.body.is_text() {
            self.doom(cx, key);
        }
    }

    fn take_frame(&mut self, cx: &mut Context, key: Key, frame: &Frame) {
        let Some(exchange) = self.exchanges.get_mut(&key) else { return };
        let (link, awaited) = (exchange.link, exchange.awaits_response());
        let Stage::Reading(_, reading) = &mut exchange.stage else { return };
        let via = if let Key::Message(ticket) = key { Some(ticket) } else { None };
        match (frame, key) {
            (Frame::Overflow(_), Key::Message(_)) => {
                return self.conclude(cx, key, Ending::Rejected(cx.limits.breach(Flaw::TooLarge)));
            }
            // Others share this stream, so see whether the message ends.
            (Frame::Overflow(_) | Frame::Skipped(_), _) if !reading.doomed => {
                let deadline = matches!(frame, Frame::Overflow(_)).then(|| cx.now + SKIP_PATIENCE);
                reading.skipping = deadline.is_some();
                self.timers.set(key, &mut exchange.timer, deadline);
            }
            _ => {}
        }

        let mut answered = false;
        let noise = cx.unpack(frame, |cx, mut message| {
            reading.body.saw_message();
            reading.fruitful |= is_real(&message);
            if let Message::Response(response) = &mut message {
                let own_id = via.is_some() && response.id == via;
                match &response.outcome {
                    // An error in the reply to a POST belongs to that POST, whatever its id.
                    Outcome::Error(rpc)
                        if !answered && (!reading.succeeded() || awaited && !own_id) =>
                    {
                        reading.refusal.get_or_insert((rpc.clone(), own_id));
                        return;
                    }
                    Outcome::Result(_)
                        if awaited && response.id.is_none() && !reading.body.is_stream() =>
                    {
                        (response.id, response.repair) = (via, Some("had no id"));
                    }
                    _ => {}
                }
                answered |= awaited && response.id == via;
            }
            cx.report(Report::Message { link, via, message });
        });
        if reading.is_stream() {
            cx.note_noise(&noise);
        }
        match via {
            Some(ticket) if answered => self.finish(cx, ticket),
            _ if reading.refusal.is_some() => self.doom(cx, key),
            _ => {}
        }
    }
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
