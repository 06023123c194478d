//! What the server holds: sessions, streams, jobs and tasks.

use mcp_sansio::Instant;

use super::facts::Meaning;
use super::faults::Fault;
use super::habits::{DeadSession, Era, Habits};
use super::net::WireId;
use super::visit::Visit;
use super::work::{Tag, Work};
use crate::transport::Transport;

pub struct State {
    pub streams: Vec<Stream>,
    pub down_until: Instant,
    pub(super) era: Era,
    /// It has changed its era since it last saw a handshake.
    pub(super) converted: bool,
    pub(super) has_been_converted: bool,
    /// It has claimed, in a handshake, a revision that it lacks.
    pub(super) misled: bool,
    /// It has said, or seemed to show, that it has no GET stream to spare.
    pub disowned_get: bool,
    pub(super) sessions: Vec<Peer>,
    pub(super) jobs: Vec<Job>,
    pub(super) tasks: Vec<Task>,
    /// Each `subscriptions/listen`: its stream and its id.
    pub(super) listeners: Vec<(usize, u64)>,
    /// The GET that has taken its only worker, and the requests that wait for that.
    pub(super) taken_by: Option<WireId>,
    pub queue: Vec<(Visit, Option<Fault>)>,
}

/// A session, or one launch of the process.
pub(super) struct Peer {
    pub(super) alive: bool,
    /// The stream for what belongs to no request.
    pub(super) outlet: Option<usize>,
}

/// Where messages go: stdout, an SSE stream across its connections, or a JSON body.
pub struct Stream {
    /// It is a GET stream.
    pub listens: bool,
    pub tag: Option<Tag>,
    /// A process reads its lines in order, and none before this.
    pub reads_from: Instant,
    pub(super) wire: Option<WireId>,
    pub(super) framing: Framing,
    pub(super) session: Option<usize>,
    /// The events so far, if it can be resumed.
    pub(super) backlog: Option<Vec<(Vec<u8>, Option<Meaning>)>>,
    /// It serves one request, and ends with the response.
    pub(super) single: bool,
    pub(super) finished: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Framing {
    Lines,
    Messages,
    Events,
    Json,
}

/// A request that awaits its response.
#[derive(Clone)]
pub(super) struct Job {
    pub(super) stream: usize,
    pub(super) id: u64,
    pub(super) tag: Option<Tag>,
    pub(super) modern: bool,
    /// What is to happen to the response.
    pub(super) fault: Option<Fault>,
    /// What is left to do.
    pub(super) work: Work,
    pub(super) token: Option<String>,
    pub(super) round: u8,
    pub(super) asking: bool,
}

pub(super) struct Task {
    /// The call that made it.
    pub(super) tag: Option<Tag>,
    /// What is left to do, unless it has been cancelled or forgotten.
    pub(super) work: Option<Work>,
}

impl State {
    pub fn new(era: Era) -> Self {
        Self {
            streams: Vec::new(),
            down_until: Instant::ZERO,
            era,
            converted: false,
            has_been_converted: false,
            misled: false,
            disowned_get: false,
            sessions: Vec::new(),
            jobs: Vec::new(),
            tasks: Vec::new(),
            listeners: Vec::new(),
            taken_by: None,
            queue: Vec::new(),
        }
    }

    pub fn is_down(&self, now: Instant) -> bool {
        now < self.down_until
    }

    /// Whether the next call may meet a refusal after which it must not be replayed.
    /// `replays` says whether the client does so after a plain 404.
    pub fn has_hidden_harm(&self, habits: &Habits, replays: bool) -> bool {
        let is_replayed = habits.sessions == Some(DeadSession::NotFound) && replays;
        let is_dead = self.sessions.iter().any(|session| !session.alive);
        let has_changed = self.converted || is_dead && !is_replayed;
        self.misled || habits.transport == Transport::Streamable && has_changed
    }

    pub fn can_notify(&self, habits: &Habits) -> bool {
        let has_get = habits.offers_get
            && !habits.has_one_worker
            && habits.sessions.is_some()
            && !self.disowned_get;
        habits.transport != Transport::Streamable || has_get || self.era == Era::Modern
    }

    pub fn has_always_been(&self, era: Era) -> bool {
        self.era == era && !self.has_been_converted
    }

    pub fn latest_task(&self) -> String {
        self.tasks.len().saturating_sub(1).to_string()
    }

    pub(super) fn new_session(&mut self) -> usize {
        self.sessions.push(Peer { alive: true, outlet: None });
        self.sessions.len() - 1
    }

    pub(super) fn is_alive(&self, session: usize) -> bool {
        self.sessions.get(session).is_some_and(|session| session.alive)
    }
}
