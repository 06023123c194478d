//! Before 2026-07-28: the one stream on which a server sends what belongs to no request (2025-11-25,
//! Transports, "Listening for Messages from the Server").
//!
//! Over Streamable HTTP it is an optional GET, which can take a server's only worker. So it is open only
//! while something needs it, and pings show whether the server can do two things at once.
//!
//! | Stage            | Leaves it                                       | For                        |
//! |------------------|-------------------------------------------------|----------------------------|
//! | Closed           | something needs it                              | Opening                    |
//! | Closed, Yielded  | a ping overtakes a slow call, which may need it | Opening                    |
//! | Opening, Up      | nothing needs it                                | Closed                     |
//! | Up               | a call is slow, and no ping has been answered   | Yielded, or then Abandoned |
//! | Up               | the host drops its channels                     | Opening                    |
//! | Yielded          | the calls pause, or some time has passed        | Closed                     |
//! | Opening, Up      | it is refused, or its budget is spent           | Down                       |
//! | Down             | a call succeeds                                 | Closed                     |

use alloc::collections::VecDeque;
use core::mem;
use core::time::Duration;

use super::agreement::Agreement;
use super::context::Context;
use super::event::Change;
use super::outgoing::MessageId;
use super::report::{Listening, StreamState};
use super::settings::Listen;
use crate::base::{Error, ErrorKind, Instant};
use crate::protocol::Version;

/// A call that takes this long is slow, and a pause this long shows that the calls are over.
const SLOW: Duration = Duration::from_secs(1);
/// A call and a ping that take this long behind the stream are taken to be stuck there.
const STUCK: Duration = Duration::from_secs(2);
/// A ping may have been answered while the stream held no worker, so this much silence earns another.
const DOUBT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct SharedStream {
    is_watched: bool,
    /// While there is a connection whose revision has such a stream.
    link: Option<Link>,
    steps: VecDeque<Step>,
}

pub(crate) enum Step {
    Open,
    Close,
    Ping(MessageId, Version),
    Withdraw(MessageId),
    /// Tell the subscriptions how it stands, and those that work this change.
    Tell(StreamState, Option<Change>),
    /// The session may be dead. If the stream was refused, subscribing anew finds that out.
    Doubt {
        was_refused: bool,
    },
}

/// What others have under way.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    pub(crate) has_subscriber: bool,
    /// The oldest request of a call that is out.
    pub(crate) oldest_request: Option<MessageId>,
}

struct Link {
    version: Version,
    stage: Stage,
    /// It takes a request of its own, unlike a pipe.
    is_optional: bool,
    /// The server may use it at any time: to ask a question, or even to respond.
    is_always_needed: bool,
    /// A call has been slow, and its progress may come here.
    is_needed_by_call: bool,
    /// The server has answered a ping while the stream was up.
    has_workers: bool,
    /// It has made way for a call since then.
    has_yielded: bool,
    ping: Option<MessageId>,
    /// The latest ping. No request that is older gets another.
    last_ping: Option<MessageId>,
    look: Option<Look>,
}

/// When to look at the calls again, and how things stood before the wait.
#[derive(Clone, Copy)]
struct Look {
    at: Instant,
    latest: MessageId,
    heard: u64,
}

enum Stage {
    Closed,
    Opening,
    Up,
    /// Since then.
    Yielded(Instant),
    /// With whether the server has refused it outright.
    Down(Error, bool),
    Abandoned,
}

/// What the session asks.
impl SharedStream {
    #[inline]
    pub(crate) fn poll_step(&mut self) -> Option<Step> {
        self.steps.pop_front()
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.link.as_ref()?.look.map(|look| look.at)
    }

    pub(crate) fn is_open_or_due(&self) -> bool {
        self.link.as_ref().is_some_and(|link| match link.stage {
            Stage::Closed => link.is_always_needed,
            _ => matches!(link.stage, Stage::Opening | Stage::Up),
        })
    }

    /// Whether [`take_demand`](Self::take_demand) can have anything to do.
    #[inline]
    pub(crate) fn is_optional(&self) -> bool {
        self.link.as_ref().is_some_and(|link| link.is_optional)
    }

    pub(crate) fn awaits(&self, message: MessageId) -> bool {
        self.link.as_ref().is_some_and(|link| link.ping == Some(message))
    }
}

/// Whether it is needed.
impl SharedStream {
    pub(crate) fn set_watched(&mut self, is_watched: bool) {
        self.is_watched = is_watched;
    }

    /// There is a new connection, on which the stream may be optional.
    pub(crate) fn reconnect(&mut self, cx: &Context, server: &Agreement, is_optional: bool) {
        let settings = &cx.settings;
        let is_optional = is_optional && settings.listen != Listen::Always;
        // What is known of the tools holds only as long as their changes are heard of.
        let may_be_used = settings.offers.any() || settings.keeps_tools || server.takes_tasks;
        self.link = (!server.version.is_modern()).then_some(Link {
            version: server.version,
            stage: Stage::Closed,
            is_optional,
            is_always_needed: may_be_used && settings.listen == Listen::Early,
            is_needed_by_call: false,
            has_workers: !is_optional,
            has_yielded: false,
            ping: None,
            last_ping: None,
            look: None,
        });
        self.open_unless_optional();
    }

    pub(crate) fn disconnect(&mut self) {
        if let Some(ping) = self.link.take().and_then(|link| link.ping) {
            self.steps.push_back(Step::Withdraw(ping));
        }
    }

    /// The host has dropped the stream. Its subscribers hear when it is back, even if it resumes.
    pub(crate) fn abort(&mut self) {
        if let Some(link) = self.link.as_mut().filter(|link| matches!(link.stage, Stage::Up)) {
            link.stage = Stage::Opening;
        }
    }

    /// The server has accepted a request without responding, so it may respond here.
    pub(crate) fn note_response_elsewhere(&mut self) {
        self.link.iter_mut().for_each(|link| link.is_always_needed = true);
    }

    /// A stream that is down is worth another try. One that was refused is so only for a subscriber,
    /// and never after a 405, which says that there is none.
    #[inline]
    pub(crate) fn revive(&mut self, has_subscriber: bool) {
        if let Some(link) = &mut self.link
            && let Stage::Down(error, refused) = &link.stage
            && (!*refused || has_subscriber && error.status() != Some(405))
        {
            link.stage = Stage::Closed;
            self.steps.push_back(Step::Tell(StreamState::Pending, None));
            self.open_unless_optional();
        }
    }

    fn open_unless_optional(&mut self) {
        if let Some(link) = self.link.as_mut().filter(|link| !link.is_optional) {
            link.stage = Stage::Opening;
            self.steps.push_back(Step::Open);
        }
    }

    /// Opens or closes the stream, or begins to time the calls. Says whether it did.
    pub(crate) fn take_demand(&mut self, cx: &mut Context, demand: Demand) -> bool {
        let Some(link) = &mut self.link else { return false };
        let has_call = demand.oldest_request.is_some();
        link.is_needed_by_call &= has_call;
        let is_needed = link.is_always_needed
            || link.is_needed_by_call
            || demand.has_subscriber
            || self.is_watched && cx.settings.listen == Listen::Early;
        let wait = match link.stage {
            Stage::Closed if is_needed => {
                (link.stage, link.look) = (Stage::Opening, None);
                self.steps.push_back(Step::Open);
                return true;
            }
            Stage::Opening | Stage::Up if !is_needed => {
                (link.stage, link.look) = (Stage::Closed, None);
                self.steps.push_back(Step::Close);
                self.steps.push_back(Step::Tell(StreamState::Pending, None));
                return true;
            }
            // Each request is timed from when it is the oldest.
            Stage::Up
                if !link.has_workers && demand.oldest_request > link.look.map(|it| it.latest) =>
            {
                STUCK
            }
            _ if link.look.is_some() => return false,
            Stage::Up if demand.oldest_request > link.last_ping => DOUBT,
            Stage::Closed if has_call => SLOW,
            Stage::Yielded(_) => SLOW,
            _ => return false,
        };
        // A call that is held up must have time left afterwards.
        let wait = cx.settings.idle_timeout.map_or(wait, |idle| wait.min(idle / 4));
        link.look = Some(Look { at: cx.now + wait, latest: cx.latest_message(), heard: cx.heard });
        if matches!(link.stage, Stage::Up) && demand.oldest_request > link.last_ping {
            self.ping(cx);
        }
        true
    }
}

/// Whether the server can afford it.
impl SharedStream {
    /// Looks at the calls, if it is time to. Says whether it was. `oldest_unheard` gives the oldest
    /// request or reply that the server has not begun to respond to, and so may lack a worker for.
    pub(crate) fn expire(
        &mut self,
        cx: &mut Context,
        demand: Demand,
        oldest_unheard: impl FnOnce() -> Option<MessageId>,
    ) -> bool {
        let Some(link) = &mut self.link else { return false };
        let Some(Look { latest, heard, .. }) = link.look.take_if(|it| it.at <= cx.now) else {
            return false;
        };
        let is_slow = demand.oldest_request.is_some_and(|oldest| oldest <= latest);
        let is_starved = is_slow && oldest_unheard().is_some_and(|oldest| oldest <= latest);
        match link.stage {
            Stage::Up if is_starved && !link.has_workers => {
                let (state, change);
                (link.stage, state, change) = if mem::replace(&mut link.has_yielded, true) {
                    let why = "the server takes no calls while its notification stream is open";
                    let error = Error::new(ErrorKind::Unsupported, why);
                    (
                        Stage::Abandoned,
                        StreamState::Down(error.clone()),
                        Some(Change::Interrupted(error)),
                    )
                } else {
                    (Stage::Yielded(cx.now), StreamState::Retrying, None)
                };
                cx.note(format_args!(
                    "closed the notification stream, which seems to hold up a call"
                ));
                self.steps.push_back(Step::Close);
                self.steps.push_back(Step::Tell(state, change));
            }
            Stage::Up if is_starved && cx.heard == heard => link.has_workers = false,
            Stage::Closed if is_slow && link.has_workers => link.is_needed_by_call = true,
            Stage::Closed | Stage::Yielded(_)
                if is_slow && demand.oldest_request > link.last_ping =>
            {
                self.ping(cx)
            }
            Stage::Yielded(since)
                if !is_slow && (cx.latest_message() == latest || cx.now - since >= DOUBT) =>
            {
                link.stage = Stage::Closed
            }
            _ => {}
        }
        true
    }

    fn ping(&mut self, cx: &mut Context) {
        if let Some(link) =
            self.link.as_mut().filter(|link| link.ping.is_none() && !link.has_workers)
        {
            let ping = cx.new_message();
            (link.ping, link.last_ping) = (Some(ping), Some(ping));
            self.steps.push_back(Step::Ping(ping, link.version));
        }
    }

    /// The ping has ended. Any response or status counts as an answer.
    pub(crate) fn end_ping(&mut self, is_answered: bool, demand: Demand) {
        let Some(link) = &mut self.link else { return };
        let ping = link.ping.take().filter(|_| is_answered);
        match link.stage {
            Stage::Up if is_answered => (link.has_workers, link.has_yielded) = (true, false),
            Stage::Closed | Stage::Yielded(_)
                if demand.oldest_request.is_some_and(|it| Some(it) < ping) =>
            {
                (link.stage, link.is_needed_by_call) = (Stage::Closed, true)
            }
            _ => {}
        }
    }

    pub(crate) fn take_news(&mut self, cx: &mut Context, news: Listening) {
        let Some(link) = &mut self.link else { return };
        let step = match (news, &link.stage) {
            (Listening::Disrupted { refused }, _) => Step::Doubt { was_refused: refused },
            (Listening::Retrying, Stage::Opening) => Step::Tell(StreamState::Retrying, None),
            (Listening::Up | Listening::Back, Stage::Opening) | (Listening::Back, Stage::Up) => {
                if matches!(mem::replace(&mut link.stage, Stage::Up), Stage::Opening) {
                    link.ping = None;
                }
                self.ping(cx);
                Step::Tell(StreamState::Up, Some(Change::Missed))
            }
            (Listening::Down { error, refused }, Stage::Opening | Stage::Up) => {
                link.stage = Stage::Down(error.clone(), refused);
                Step::Tell(StreamState::Down(error.clone()), Some(Change::Interrupted(error)))
            }
            _ => return,
        };
        self.steps.push_back(step);
    }
}
