//! One purpose pursued over HTTP, through any redirects, challenges and resumptions.
//!
//! | Stage         | Leaves it                             | For                       |
//! |---------------|---------------------------------------|---------------------------|
//! | AwaitingTurn  | few enough other replies are out      | Queued                    |
//! | Queued        | `poll_action` hands its request out   | Sent                      |
//! | Sent          | a redirect or a challenge             | Queued, or AwaitingScope  |
//! | AwaitingScope | there is a new credential             | Queued                    |
//! | Sent          | any other head                        | Reading                   |
//! | any           | the request ends, however it does     | Resting, Accepted or Over |
//! | Resting       | its back-off is over                  | Queued                    |
//!
//! What follows the end of a request depends on the purpose, and is up to `post` or `listen`.

mod body;
mod end;
mod listen;
mod page;
mod policy;
mod post;
mod reading;
mod redirect;
mod response;
mod status;
mod stream;

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::mem;
use core::time::Duration;

use end::{End, Next};
use listen::Listen;
use post::Post;
use reading::Reading;
use redirect::Redirects;
use stream::Stream;

use super::env::{Env, Route, Style};
use crate::base::{Error, Instant, earliest};
use crate::client::context::Context;
use crate::client::io::Action;
use crate::client::outgoing::{Kind, LinkId, Outgoing};
use crate::client::report::Report;
use crate::io::Channel;
use crate::protocol::header;
use crate::wire::{Headers, HttpRequest, Url};

pub(super) use status::{Key, Status};

/// How long to wait for the end of a response that nobody needs, to save its connection.
const LINGER: Duration = Duration::from_secs(1);
/// The same while calls may be waiting for that connection's place.
const SHORT_LINGER: Duration = Duration::from_millis(50);

pub(super) struct Exchange {
    link: LinkId,
    purpose: Purpose,
    stage: Stage,
    takes_room: bool,
    /// Its call has ended, but its response may yet name a task to cancel.
    is_abandoned: bool,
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
    AwaitingScope,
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
            is_abandoned: false,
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

    pub(super) fn awaits_scope(&self) -> bool {
        matches!(self.stage, Stage::AwaitingScope)
    }

    pub(super) fn has_head(&self) -> bool {
        matches!(self.stage, Stage::Reading(..))
    }

    pub(super) fn is_skipping(&self) -> bool {
        matches!(&self.stage, Stage::Reading(_, reading) if reading.is_skipping())
    }

    /// How far it has got, for the error of a timeout.
    pub(super) fn clue(&self, url: &Url, awaits_credential: bool) -> Option<String> {
        let resumption = self.as_post().and_then(Post::resumption_clue);
        Some(match &self.stage {
            Stage::Queued if awaits_credential => "it was waiting for a credential".into(),
            Stage::AwaitingScope => "it was waiting for a login with more scope".into(),
            Stage::Reading(_, reading) if matches!(self.purpose, Purpose::Events { .. }) => {
                format!("no endpoint event came: {}", reading.lack_of_message())
            }
            Stage::Reading(_, reading) => reading.lack_of_message().message().into(),
            Stage::Accepted => "it was accepted, but no response came on the stream".into(),
            Stage::Sent(_) if resumption.is_none() => format!("nothing came from {}", url.origin()),
            _ => resumption?,
        })
    }

    pub(super) fn is_reading(&self) -> bool {
        matches!(self.stage, Stage::Reading(..))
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

    /// The same, but if its request is out, the response is still read.
    pub(super) fn abandon(&mut self, env: &mut Env<'_>) -> bool {
        match (&mut self.purpose, &self.stage) {
            (Purpose::Post(post), Stage::Sent(_) | Stage::Reading(..))
                if env.may_linger && post.may_have_run() =>
            {
                post.finish();
                (self.takes_room, self.is_abandoned) = (false, true);
                self.deadline = Some(env.cx.now + env.cx.settings.connect_timeout);
                false
            }
            _ => self.withdraw(env),
        }
    }

    pub(super) fn note_use(&mut self) {
        if let Purpose::Post(post) = &mut self.purpose {
            post.note_use();
        }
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
        if self.is_abandoned {
            return self.deadline =
                earliest(self.deadline, Some(env.cx.now + env.cx.settings.shutdown_grace));
        }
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
        let mut reading = self.hang_up(env.cx, Stage::Over);
        let url = self.redirects.url(env.route);
        reading.iter_mut().filter(|_| url != env.url).for_each(|it| it.note_place(url));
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
