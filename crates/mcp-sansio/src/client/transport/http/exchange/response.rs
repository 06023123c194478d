//! What an exchange does with the head and the body of a response.

use alloc::boxed::Box;
use alloc::format;
use core::mem;
use core::time::Duration;

use bytes::Bytes;

use super::body::Part;
use super::end::End;
use super::post::{Needs, Post};
use super::reading::{Found, Reading};
use super::redirect::Repeat;

use crate::base::{Error, ErrorKind, excerpt};
use crate::client::context::Context;
use crate::client::io::Challenge;
use crate::client::outgoing::Kind;
use crate::client::report::{Cause, Report, Suspect};
use crate::client::transport::http::env::{Env, Step};
use crate::client::transport::lookalike;
use crate::client::transport::unpack::MAX_SKIP_TIME;
use crate::io::{Channel, Signal};
use crate::wire::{self, Frame, Headers};

use super::{Exchange, Purpose, Stage, policy, redirect};

/// A nonce, a refresh, a login and a step-up can each be needed in turn.
const MAX_CHALLENGES: usize = 4;
/// How long a response that is known to be a failure is read for its explanation.
const EXPLANATION_WAIT: Duration = Duration::from_millis(500);

impl Exchange {
    pub(in crate::client::transport::http) fn take_input(
        &mut self,
        env: &mut Env<'_>,
        signal: Signal,
    ) {
        match (signal, &self.stage) {
            // A resumption has connected in time. Its head may be held back until its first event.
            (Signal::Opened, Stage::Sent(_)) if self.as_post().is_some_and(Post::is_resuming) => {
                self.deadline = None
            }
            (Signal::Head(status, headers), &Stage::Sent(channel)) => {
                self.take_head(env, channel, status, headers)
            }
            (Signal::Data(chunk), _) => self.take_data(env, &chunk),
            (Signal::Ended, _) => {
                if let Some(rest) = self.reading().and_then(Reading::finish) {
                    self.take_frame(env, &rest);
                }
                self.stop_reading(env, End::Read);
            }
            (Signal::NotSent(cause), Stage::Sent(_)) => {
                self.note_not_run();
                self.end_request(env, End::NotSent(cause));
            }
            (Signal::NotSent(cause) | Signal::Failed(cause), _) => {
                self.stop_reading(env, End::Broken(cause))
            }
            _ => {}
        }
    }

    fn take_head(
        &mut self,
        env: &mut Env<'_>,
        channel: Channel,
        status: u16,
        mut headers: Headers,
    ) {
        if matches!(status, 401 | 403) {
            policy::restore_challenge(&mut headers);
        }
        let is_call = self.as_post().is_some_and(Post::is_unaccepted_call);
        let needs_body = is_call && policy::may_be_passed_on(status, &headers);
        if !needs_body && self.follow_head(env, status, &headers) {
            return;
        }
        let reading = Reading::new(env.cx, status, &headers, needs_body);
        let (has_succeeded, is_stream, flaw) =
            (reading.has_succeeded(), reading.is_stream(), reading.flaw_in_head(env.cx, &headers));
        self.stage = Stage::Reading(channel, Box::new(reading));
        if has_succeeded {
            self.challenges = 0;
            env.steps.push_back(Step::Accepted);
        }
        match &mut self.purpose {
            Purpose::Post(post) if post.is_finished() => {}
            Purpose::Delete => return self.stop(env),
            _ if !has_succeeded => self.expect_failure(env.cx),
            Purpose::Post(post) => match post.accept(env, self.link, status, &headers) {
                Needs::Response => self.deadline = None,
                Needs::Explanation => self.expect_failure(env.cx),
                Needs::Nothing => self.finish(env),
            },
            Purpose::Listen(listen) if is_stream => {
                self.deadline = None;
                listen.assume_up(env.cx);
            }
            Purpose::Listen(_) | Purpose::Events { .. } => {}
        }
        // A 202 needs no body, and only a stream may keep it waiting.
        if status == 202 && !is_stream {
            self.expect_failure(env.cx);
        } else if let Some(flaw) = flaw {
            self.stop_reading(env, End::Rejected(flaw));
        }
    }

    /// Acts on a challenge or a redirect. Says whether that has dealt with the request.
    fn follow_head(&mut self, env: &mut Env<'_>, status: u16, headers: &Headers) -> bool {
        let challenged =
            policy::challenge_status(status, headers).filter(|_| env.credential.can_ask);
        let (status, wants_credential) = (challenged.unwrap_or(status), challenged.is_some());
        if wants_credential || matches!(status, 307 | 308 | 401) {
            self.note_not_run();
        }
        if self.is_lingering() {
            return false;
        }
        let mut next = Stage::Queued;
        let has_newer = self.credential != env.credential.generation;
        if status == 401 && self.challenges > 0 && !has_newer {
            env.steps.push_back(Step::RefusedAgain);
        }
        if wants_credential && (has_newer || self.may_ask(env)) && self.challenges < MAX_CHALLENGES
        {
            self.challenges += 1;
            let challenge = Challenge::new(status, headers.iter());
            match self.as_post().filter(|post| status == 403 && post.kind() == Kind::Request) {
                _ if has_newer => {}
                Some(post) => {
                    env.steps.push_back(Step::AskForScope(post.id(), challenge));
                    next = Stage::AwaitingScope;
                }
                None => env.steps.push_back(Step::AskForCredential(challenge)),
            }
        } else if let (301..=303 | 307 | 308, Some(location)) = (status, headers.get("location")) {
            let effect = self.as_post().map_or(Repeat::HasNotRun, Post::repeat);
            if let Err(error) = self.redirects.follow(env, status, location, effect) {
                self.hang_up(env.cx, Stage::Resting);
                self.end_request(env, End::Rejected(error.with_status(status, None)));
                return true;
            }
        } else {
            return false;
        }
        self.hang_up(env.cx, next);
        if self.awaits_response() || self.kind() == Some(Kind::Reply) {
            self.deadline = None;
        }
        true
    }

    /// Whether it is worth a new credential, for which a person may have to log in.
    fn may_ask(&self, env: &Env<'_>) -> bool {
        match &self.purpose {
            Purpose::Post(post) if post.kind() == Kind::HealthCheck => {
                !env.credential.was_refused_again
            }
            Purpose::Post(post) => post.kind() != Kind::BestEffort,
            Purpose::Listen(listen) => listen.has_worked(),
            Purpose::Events { .. } => true,
            Purpose::Delete => false,
        }
    }

    fn note_not_run(&mut self) {
        if let Purpose::Post(post) = &mut self.purpose {
            post.note_not_run();
        }
    }

    fn take_data(&mut self, env: &mut Env<'_>, chunk: &Bytes) {
        let mut rest = chunk.clone();
        while let Some(part) = self.reading().and_then(|reading| reading.next(&mut rest)) {
            match part {
                Part::Frame(frame) => self.take_frame(env, &frame),
                Part::Endpoint(written) => self.take_endpoint(env, &written),
                Part::Error(data) => self.take_error_event(env, data),
                Part::Other(name, data) => {
                    let event = format!("an event of the type {}", excerpt(&name));
                    env.cx.report_note(format_args!("skipped {event}"));
                    let (via, flaw) = (self.as_post().map(Post::id), format!("is in {event}"));
                    if let Some(suspect) = lookalike::suspect(self.link, None, &data, &flaw)
                        && suspect.request.is_some_and(|id| via.is_none_or(|via| via == id))
                    {
                        env.cx.report(Report::Suspect(suspect));
                    }
                }
            }
        }
        let (link, awaited) =
            (self.link, self.as_post().filter(|it| it.awaits_response()).map(Post::id));
        let Some(reading) = self.reading() else { return };
        if reading.overruns(chunk) {
            self.stop_reading(env, End::too_large(env.cx));
        } else if reading.is_text() {
            self.expect_failure(env.cx);
        } else if let Some(skipped) = awaited.and_then(|_| reading.skipped_text()) {
            let flaw = "is not in the data of an event";
            lookalike::report(env.cx, link, awaited, skipped, flaw);
        }
    }

    #[inline]
    fn take_frame(&mut self, env: &mut Env<'_>, frame: &Frame) {
        let (via, is_awaited) = (self.as_post().map(Post::id), self.awaits_response());
        let Stage::Reading(_, reading) = &mut self.stage else { return };
        match frame {
            Frame::Overflow(_) if via.is_some() => {
                return self.stop_reading(env, End::too_large(env.cx));
            }
            // Others share this stream, so see whether the message ends.
            Frame::Overflow(_) | Frame::Skipped(_) if !reading.has_failed() => {
                self.deadline = reading.note_skip(frame).then(|| env.cx.now + MAX_SKIP_TIME);
            }
            _ => {}
        }
        match reading.take_frame(env.cx, frame, self.link, via, is_awaited) {
            Found::Response => {
                env.steps.extend(
                    self.redirects.new_endpoint().map(|url| Step::Endpoint(self.link, url)),
                );
                self.finish(env);
            }
            Found::Failure => self.expect_failure(env.cx),
            Found::Other => {}
        }
    }

    /// A gateway's error is in a form of its own, and may be all that comes.
    fn take_error_event(&mut self, env: &mut Env<'_>, data: Bytes) {
        let is_message = wire::parse(&data, usize::MAX, &mut drop).is_empty();
        if !is_message && !matches!(self.purpose, Purpose::Listen(_)) {
            let message = format!("the stream has an error: {}", excerpt(&data));
            let error = Some(Error::new(ErrorKind::InvalidReply, message));
            let request = self.as_post().map(Post::id);
            env.cx.report(Report::Suspect(Suspect {
                link: self.link,
                request,
                error,
                bare_key: None,
            }));
        }
        self.take_frame(env, &Frame::Whole(data));
    }

    /// The `endpoint` event (2024-11-05, Transports, "HTTP with SSE").
    fn take_endpoint(&mut self, env: &mut Env<'_>, written: &[u8]) {
        match &mut self.purpose {
            Purpose::Events { has_endpoint } => {
                let is_repeated = mem::replace(has_endpoint, true);
                self.reading().into_iter().for_each(Reading::note_message);
                match redirect::endpoint(self.redirects.url(env.route), written) {
                    _ if is_repeated => {
                        env.cx.report_note(format_args!("ignored a second endpoint event"))
                    }
                    Ok(endpoint) => {
                        env.steps.push_back(Step::Endpoint(self.link, endpoint));
                        env.cx.report(Report::Opened(self.link));
                    }
                    Err(error) => {
                        self.stop(env);
                        env.cx.report(Report::Lost(self.link, error));
                    }
                }
            }
            // Some servers of HTTP+SSE open their stream for a POST too.
            Purpose::Post(post) if post.kind().opens_handshake() && !post.is_finished() => {
                let error =
                    Error::new(ErrorKind::InvalidReply, "the server speaks the HTTP+SSE transport");
                post.fail(env.cx, self.link, Cause::WrongTransport, error);
                self.stop(env);
            }
            _ => env.cx.report_note(format_args!("ignored an endpoint event")),
        }
    }

    /// The response is a failure, and is read only a little longer, to learn more.
    fn expect_failure(&mut self, cx: &Context) {
        if !self.is_lingering() && self.reading().is_some_and(Reading::note_failure) {
            self.deadline = Some(cx.now + EXPLANATION_WAIT);
        }
    }

    /// Ends the request, unless its head was put off until now and calls for another.
    pub(super) fn stop_reading(&mut self, env: &mut Env<'_>, end: End) {
        let head = self.reading().and_then(Reading::take_refusing_head);
        if !self.is_over()
            && !head.is_some_and(|(status, headers)| self.follow_head(env, status, &headers))
        {
            self.end_request(env, end);
        }
    }
}
