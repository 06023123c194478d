//! One purpose pursued over HTTP, through any redirects, challenges and resumptions.
//!
//! | Stage        | Leaves it                              | For                             |
//! |--------------|----------------------------------------|---------------------------------|
//! | AwaitingTurn | few enough other replies are out       | Queued                          |
//! | Queued       | `poll_action` hands its request out    | Sent                            |
//! | Sent         | a redirect or a challenge              | Queued                          |
//! | Sent         | any other head                         | Reading                         |
//! | any          | the request ends, however it does      | Resting, Accepted or Over       |
//! | Resting      | its back-off is over                   | Queued                          |
//!
//! What follows the end of a request depends on the purpose, and is up to `post` or `listen`.

mod body;
mod end;
mod listen;
mod policy;
mod post;
mod reading;
mod redirect;
mod status;
mod stream;

use alloc::boxed::Box;
use core::mem;
use core::time::Duration;

use bytes::Bytes;

use body::Part;
use end::{End, Next};
use listen::Listen;
use post::{Needs, Post};
use reading::{Found, Reading};
use redirect::{Redirects, Repeat};
use stream::Stream;

use super::env::{Env, Route, Step, Style};
use crate::base::{Error, ErrorKind, Instant, earliest};
use crate::client::context::Context;
use crate::client::io::{Action, Challenge, Channel, Signal};
use crate::client::outgoing::{Kind, LinkId, Outgoing};
use crate::client::report::{Cause, Report};
use crate::client::transport::unpack::MAX_SKIP_TIME;
use crate::protocol::header;
use crate::wire::{Frame, Headers, HttpRequest, Url};

pub(super) use status::{Key, Status};

/// A nonce, a refresh, a login and a step-up can each be needed in turn.
const MAX_CHALLENGES: usize = 4;
/// How long a response that is known to be a failure is read for its explanation.
const EXPLANATION_WAIT: Duration = Duration::from_millis(500);
/// How long to wait for the end of a response that nobody needs, to save its connection.
const LINGER: Duration = Duration::from_secs(1);
/// The same while calls may be waiting for that connection's place.
const SHORT_LINGER: Duration = Duration::from_millis(50);

pub(super) struct Exchange {
    link: LinkId,
    purpose: Purpose,
    stage: Stage,
    takes_room: bool,
    deadline: Option<Instant>,
    redirects: Redirects,
    /// How many challenges it has met since a request of its own was last accepted.
    challenges: usize,
    /// The generation of the credential that its last request carried.
    credential: u64,
}

enum Purpose {
    Post(Post),
    Listen(Listen),
    /// The stream of HTTP+SSE. It is its session, so it is never resumed.
    Events {
        has_endpoint: bool,
    },
    Delete,
}

enum Stage {
    AwaitingTurn,
    Queued,
    Sent(Channel),
    Reading(Channel, Box<Reading>),
    Resting,
    /// The response is to come on the stream of HTTP+SSE.
    Accepted,
    Over,
}

/// Beginning one, and what others ask of it.
impl Exchange {
    fn new(link: LinkId, purpose: Purpose) -> Self {
        Self {
            link,
            purpose,
            stage: Stage::Queued,
            takes_room: false,
            deadline: None,
            redirects: Redirects::default(),
            challenges: 0,
            credential: 0,
        }
    }

    pub(super) fn post(cx: &Context, message: Outgoing) -> Self {
        let stage = if message.kind == Kind::Reply { Stage::AwaitingTurn } else { Stage::Queued };
        let deadline =
            (message.kind == Kind::BestEffort).then(|| cx.now + cx.settings.connect_timeout);
        let Outgoing { link, takes_room, .. } = message;
        Self { stage, takes_room, deadline, ..Self::new(link, Purpose::Post(Post::new(message))) }
    }

    pub(super) fn listen(link: LinkId) -> Self {
        Self::new(link, Purpose::Listen(Listen::default()))
    }

    pub(super) fn events(link: LinkId) -> Self {
        Self::new(link, Purpose::Events { has_endpoint: false })
    }

    pub(super) fn delete(cx: &Context, link: LinkId) -> Self {
        Self {
            deadline: Some(cx.now + cx.settings.shutdown_grace),
            ..Self::new(link, Purpose::Delete)
        }
    }

    pub(super) fn link(&self) -> LinkId {
        self.link
    }

    pub(super) fn url<'a>(&'a self, route: &'a Route) -> &'a Url {
        self.redirects.url(route)
    }

    pub(super) fn key(&self) -> Key {
        match &self.purpose {
            Purpose::Post(post) => Key::Post(post.id()),
            Purpose::Listen(_) => Key::Listen(self.link),
            Purpose::Events { .. } => Key::Events(self.link),
            Purpose::Delete => Key::Delete(self.link),
        }
    }

    pub(super) fn status(&self) -> Status {
        if self.is_over() {
            return Status::default();
        }
        let awaits_turn = matches!(self.stage, Stage::AwaitingTurn);
        Status {
            deadline: self.deadline,
            channel: if let Stage::Sent(channel) | Stage::Reading(channel, _) = self.stage {
                Some(channel)
            } else {
                None
            },
            is_queued: matches!(self.stage, Stage::Queued),
            awaits_turn,
            has_turn: self.kind() == Some(Kind::Reply) && !awaits_turn,
            takes_room: self.takes_room && !matches!(self.stage, Stage::Accepted),
            is_lingering: self.is_lingering(),
            is_skipping: self.is_skipping(),
            keeps_link: !matches!(self.purpose, Purpose::Events { .. }),
        }
    }

    pub(super) fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Over)
    }

    pub(super) fn has_head(&self) -> bool {
        matches!(self.stage, Stage::Reading(..))
    }

    pub(super) fn is_skipping(&self) -> bool {
        matches!(&self.stage, Stage::Reading(_, reading) if reading.is_skipping())
    }

    pub(super) fn opens_link(&self) -> bool {
        matches!(self.purpose, Purpose::Events { .. })
            || self.kind().is_some_and(Kind::opens_handshake)
    }

    fn as_post(&self) -> Option<&Post> {
        if let Purpose::Post(post) = &self.purpose { Some(post) } else { None }
    }

    fn kind(&self) -> Option<Kind> {
        self.as_post().map(Post::kind)
    }

    fn is_lingering(&self) -> bool {
        self.as_post().is_some_and(Post::is_finished)
    }

    fn awaits_response(&self) -> bool {
        self.as_post().is_some_and(Post::awaits_response)
    }

    fn reading(&mut self) -> Option<&mut Reading> {
        if let Stage::Reading(_, reading) = &mut self.stage { Some(reading) } else { None }
    }
}

/// Sending, and stopping.
impl Exchange {
    pub(super) fn take_turn(&mut self) {
        self.stage = Stage::Queued;
    }

    /// Gives its next request, less the headers that say who is asking.
    pub(super) fn hand_out(&mut self, env: &mut Env<'_>) -> (Channel, HttpRequest) {
        let mut request = HttpRequest::get(self.redirects.url(env.route).clone());
        request.headers = Headers::with_room();
        let deadline = match &mut self.purpose {
            Purpose::Post(post) => post.hand_out(env.cx, &mut request),
            Purpose::Listen(listen) => Some(listen.hand_out(env.cx, &mut request)),
            Purpose::Events { .. } => {
                Stream::default().ask_for(&mut request);
                None
            }
            Purpose::Delete => {
                request.method = "DELETE";
                None
            }
        };
        // 2025-11-25, Transports, "Session Management" and "Protocol Version Header".
        if let Some(session) = &env.route.session {
            request.headers.push(header::SESSION_ID, session);
        }
        if let Some(version) = env.route.version.filter(|_| env.route.style == Style::Streamable) {
            request.headers.push(header::PROTOCOL_VERSION, version.as_str());
        }
        let channel = env.cx.new_channel();
        (self.stage, self.credential) = (Stage::Sent(channel), env.credential.generation);
        self.deadline = deadline.or(self.deadline);
        (channel, request)
    }

    pub(super) fn stop(&mut self, env: &mut Env<'_>) {
        self.hang_up(env.cx, Stage::Over);
    }

    /// Stops, and says whether its message is certain not to have run.
    pub(super) fn withdraw(&mut self, env: &mut Env<'_>) -> bool {
        self.stop(env);
        self.as_post().is_some_and(|post| !post.may_have_run())
    }

    /// Nobody needs any more of it.
    pub(super) fn finish(&mut self, env: &mut Env<'_>) {
        match (&mut self.purpose, &self.stage) {
            (Purpose::Post(post), _) if post.is_finished() => {}
            (Purpose::Post(post), Stage::Sent(_) | Stage::Reading(..)) if env.may_linger => {
                post.finish();
                self.deadline = Some(env.cx.now + if env.is_full { SHORT_LINGER } else { LINGER });
            }
            _ => self.stop(env),
        }
    }

    /// The session is closing. A last cancellation or reply gets one try, before the `DELETE`.
    pub(super) fn hurry(&mut self, env: &mut Env<'_>) {
        let is_under_way = !matches!(self.stage, Stage::Resting | Stage::AwaitingTurn);
        if let Purpose::Post(post) = &mut self.purpose
            && is_under_way
            && post.make_last_try()
        {
            self.deadline =
                earliest(self.deadline, Some(env.cx.now + env.cx.settings.shutdown_grace));
        } else {
            self.stop(env);
        }
    }

    pub(super) fn lack_credential(&mut self, env: &mut Env<'_>, error: Error) {
        self.end_request(env, End::NoCredential(error));
    }

    pub(super) fn expire(&mut self, env: &mut Env<'_>) {
        self.deadline = None;
        match (&self.stage, &mut self.purpose) {
            (Stage::Resting, _) => self.stage = Stage::Queued,
            (Stage::Reading(_, reading), _) if reading.is_skipping() => {
                self.stop_reading(env, End::too_large(env.cx))
            }
            (Stage::Reading(_, reading), Purpose::Listen(listen)) if !reading.has_failed() => {
                listen.assume_up(env.cx)
            }
            (Stage::Reading(..), _) => self.stop_reading(env, End::Read),
            (_, Purpose::Listen(listen)) => listen.assume_up(env.cx),
            _ => self.end_request(env, End::Overdue),
        }
    }

    /// Ends the current request, if there is one, and returns what was read of its response.
    fn hang_up(&mut self, cx: &mut Context, next: Stage) -> Option<Box<Reading>> {
        let (channel, reading) = match mem::replace(&mut self.stage, next) {
            Stage::Sent(channel) => (channel, None),
            Stage::Reading(channel, reading) => (channel, Some(reading)),
            _ => return None,
        };
        cx.act(Action::Release(channel));
        reading
    }

    /// Ends the current request, and lets the purpose decide what follows.
    fn end_request(&mut self, env: &mut Env<'_>, end: End) {
        let reading = self.hang_up(env.cx, Stage::Over);
        let reading = reading.as_deref();
        self.redirects.reset();
        let next = match &mut self.purpose {
            Purpose::Post(post) => post.take_end(env, self.link, &end, reading),
            Purpose::Listen(listen) => listen.take_end(env, &end, reading),
            Purpose::Events { .. } => {
                env.cx.report(Report::Lost(self.link, end.explain(reading, env.url)));
                Next::Over
            }
            Purpose::Delete => Next::Over,
        };
        (self.stage, self.deadline) = match next {
            Next::Again(pause) if pause.is_zero() => (Stage::Queued, None),
            Next::Again(pause) => (Stage::Resting, Some(env.cx.now + pause)),
            Next::AwaitStream => (Stage::Accepted, None),
            Next::Over => (Stage::Over, None),
        };
    }
}

/// Reading the response.
impl Exchange {
    pub(super) fn take_input(&mut self, env: &mut Env<'_>, signal: Signal) {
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

    fn take_head(&mut self, env: &mut Env<'_>, channel: Channel, status: u16, headers: Headers) {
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
        let wants_credential = env.credential.can_ask && policy::wants_credential(status, headers);
        if wants_credential || matches!(status, 307 | 308 | 401) {
            self.note_not_run();
        }
        if self.is_lingering() {
            return false;
        }
        let has_newer = self.credential != env.credential.generation;
        if status == 401 && self.challenges > 0 && !has_newer {
            env.steps.push_back(Step::RefusedAgain);
        }
        if wants_credential && (has_newer || self.may_ask(env)) && self.challenges < MAX_CHALLENGES
        {
            self.challenges += 1;
            env.steps.extend(
                (!has_newer)
                    .then(|| Step::AskForCredential(Challenge::new(status, headers.iter()))),
            );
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
        self.hang_up(env.cx, Stage::Queued);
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
            }
        }
        let Some(reading) = self.reading() else { return };
        if reading.overruns(chunk) {
            self.stop_reading(env, End::too_large(env.cx));
        } else if reading.is_text() {
            self.expect_failure(env.cx);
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
    fn stop_reading(&mut self, env: &mut Env<'_>, end: End) {
        let head = self.reading().and_then(Reading::take_refusing_head);
        if !self.is_over()
            && !head.is_some_and(|(status, headers)| self.follow_head(env, status, &headers))
        {
            self.end_request(env, end);
        }
    }
}
