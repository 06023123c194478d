//! The requests of hosts, from their arrival to their end.
//!
//! | Stage       | Leaves it                            | For                        |
//! |-------------|--------------------------------------|----------------------------|
//! | Waiting     | its upstream is ready                | Sent or Unsent             |
//! | Unsent      | its host has answered                | Sent                       |
//! | Sent        | the session's call ends              | its end, or Ended          |
//! | Ended       | its host comes back                  | its end                    |
//!
//! In the last three it can be *parked*: its host has been given questions in place of a result, and
//! will come back with a new request.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::String;
use alloc::vec::Vec;
use core::cmp::Reverse;

use super::backlog::Backlog;
use super::event::UpstreamId;
use crate::base::{Error, Instant, Json, RpcError, Table, Timer, Timers};
use crate::client::{CallId, Interest, Question};
use crate::model::LogLevel;
use crate::protocol::method;
use crate::server::{Incoming, JobId};

/// A parked call has no request open, so the endpoint's limits don't count it.
const MAX_PARKED: usize = 4096;

/// A call through all its rounds. Later ones compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(u64);

impl From<Key> for u64 {
    fn from(key: Key) -> Self {
        key.0
    }
}

pub(super) struct Call {
    /// The latest, if there have been rounds.
    pub(super) request: Incoming,
    pub(super) upstream: UpstreamId,
    stage: Stage,
    /// When it was sent, or last made progress.
    pub(super) heard: Instant,
    /// It has been sent only once, and has asked nothing.
    pub(super) is_first_try: bool,
    /// For its host to answer in a round.
    pub(super) questions: Vec<Asking>,
    parked: Option<Box<Parked>>,
    pub(super) listener: Option<Box<Listener>>,
}

#[derive(Default)]
struct Parked {
    /// What has come for it meanwhile.
    backlog: Backlog,
    expiry: Timer,
}

pub(super) enum Stage {
    Waiting,
    /// With the error that its host gets unless it agrees to every visit.
    Unsent(Option<RpcError>),
    Sent(CallId),
    Ended(Result<Json, Error>),
}

pub(super) struct Asking {
    pub(super) key: String,
    pub(super) method: String,
    pub(super) params: Json,
    /// `None` for a visit that an error has asked for.
    pub(super) question: Option<Question>,
}

/// What a `subscriptions/listen` has beside that.
pub(super) struct Listener {
    pub(super) interest: Interest,
    /// What a 2026 server has acknowledged it with.
    pub(super) acknowledgment: Option<Json>,
    pub(super) is_acknowledged: bool,
}

impl Call {
    pub(super) fn stage(&self) -> &Stage {
        &self.stage
    }

    pub(super) fn sent(&self) -> Option<CallId> {
        if let Stage::Sent(call) = self.stage { Some(call) } else { None }
    }

    pub(super) fn is_parked(&self) -> bool {
        self.parked.is_some()
    }

    /// Where its messages wait, while it is parked.
    pub(super) fn backlog(&mut self) -> Option<&mut Backlog> {
        self.parked.as_mut().map(|parked| &mut parked.backlog)
    }

    /// Whether a server may ask and log in the course of it.
    pub(super) fn is_work(&self) -> bool {
        is_work(&self.request)
    }

    /// Its entry among the [readers](Calls::reader), if it is one.
    fn as_reader(&self, key: Key) -> Option<Reader> {
        let is_open = self.sent().is_some() && self.listener.is_none();
        let level =
            self.request.log_level().filter(|_| is_open && self.request.version().is_modern())?;
        Some((self.upstream, level.clone(), Reverse(key)))
    }
}

pub(super) fn is_work(request: &Incoming) -> bool {
    !request.is_notification()
        && request.method() != method::INITIALIZE
        && method::traits(request.method()).has_progress
}

type Reader = (UpstreamId, LogLevel, Reverse<Key>);

#[derive(Default)]
pub(super) struct Calls {
    table: Table<Key, Call>,
    last: u64,
    by_job: BTreeMap<JobId, Key>,
    /// All but the listeners.
    by_upstream: BTreeSet<(UpstreamId, Key)>,
    by_call: BTreeMap<(UpstreamId, CallId), Key>,
    listeners: BTreeSet<(UpstreamId, Key)>,
    readers: BTreeSet<Reader>,
    loads: BTreeMap<UpstreamId, Load>,
    parked: usize,
    timers: Timers<Key>,
}

/// How many calls an upstream has.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    pub(super) all: usize,
    /// Those that [are work](Call::is_work).
    pub(super) work: usize,
    pub(super) waiting: usize,
    pub(super) handshakes: usize,
    /// Those that have [begun](Calls::begin_listening).
    pub(super) listeners: usize,
}

impl Calls {
    pub(super) fn entries(&self) -> usize {
        let indexes =
            self.by_job.len() + self.by_upstream.len() + self.by_call.len() + self.listeners.len();
        self.table.len() + indexes + self.readers.len() + self.loads.len() + self.parked
    }

    pub(super) fn get(&self, key: Key) -> Option<&Call> {
        self.table.get(key)
    }

    pub(super) fn get_mut(&mut self, key: Key) -> Option<&mut Call> {
        self.table.get_mut(key)
    }

    pub(super) fn by_job(&self, job: JobId) -> Option<Key> {
        self.by_job.get(&job).copied()
    }

    pub(super) fn by_call(&self, upstream: UpstreamId, call: Option<CallId>) -> Option<Key> {
        self.by_call.get(&(upstream, call?)).copied()
    }

    pub(super) fn load(&self, upstream: UpstreamId) -> Load {
        self.loads.get(&upstream).copied().unwrap_or_default()
    }

    /// The latest that there has been.
    pub(super) fn latest(&self) -> Key {
        Key(self.last)
    }

    /// A 2026 request that is under way and wants logs of this level: the latest of those that want most.
    pub(super) fn reader(&self, upstream: UpstreamId, level: &LogLevel) -> Option<Key> {
        let first = (upstream, LogLevel::Debug, Reverse(Key(u64::MAX)));
        let (own, least, Reverse(key)) = self.readers.range(first..).next()?;
        (*own == upstream && least <= level).then_some(*key)
    }

    /// Oldest first, and without the listeners.
    pub(super) fn of(&self, upstream: UpstreamId) -> impl DoubleEndedIterator<Item = (Key, &Call)> {
        let keys = self.by_upstream.range((upstream, Key(0))..=(upstream, Key(u64::MAX)));
        keys.filter_map(|&(_, key)| Some((key, self.table.get(key)?)))
    }

    pub(super) fn listeners(&self, upstream: UpstreamId) -> impl Iterator<Item = Key> {
        self.listeners.range((upstream, Key(0))..=(upstream, Key(u64::MAX))).map(|&(_, key)| key)
    }

    /// The listeners whose hosts still wait to hear that they have begun.
    pub(super) fn unacknowledged(&self, upstream: UpstreamId) -> impl Iterator<Item = Key> {
        let listener = |key| self.table.get(key)?.listener.as_ref();
        self.listeners(upstream)
            .filter(move |&key| listener(key).is_some_and(|it| !it.is_acknowledged))
    }

    /// Among those that are no listeners.
    pub(super) fn select(&self, upstream: UpstreamId, wanted: impl Fn(&Call) -> bool) -> Vec<Key> {
        self.of(upstream).filter(|(_, call)| wanted(call)).map(|(key, _)| key).collect()
    }

    /// It begins as [`Stage::Waiting`]. A notification can wait here too.
    pub(super) fn add(&mut self, now: Instant, upstream: UpstreamId, request: Incoming) -> Key {
        self.last += 1;
        let (key, load) = (Key(self.last), self.loads.entry(upstream).or_default());
        load.all += 1;
        load.waiting += 1;
        load.work += usize::from(is_work(&request));
        load.handshakes += usize::from(method::is_handshake(request.method()));
        self.by_upstream.insert((upstream, key));
        if !request.is_notification() {
            self.by_job.insert(request.ticket().job(), key);
        }
        let (stage, questions) = (Stage::Waiting, Vec::new());
        let call = Call {
            request,
            upstream,
            stage,
            heard: now,
            is_first_try: true,
            questions,
            parked: None,
            listener: None,
        };
        self.table.insert(key, call);
        key
    }

    /// Gives the stage that it was in.
    pub(super) fn set_stage(&mut self, key: Key, stage: Stage) -> Option<Stage> {
        let call = self.table.get_mut(key)?;
        if let Some(reader) = call.as_reader(key) {
            self.readers.remove(&reader);
        }
        let old = core::mem::replace(&mut call.stage, stage);
        match old {
            Stage::Sent(id) => _ = self.by_call.remove(&(call.upstream, id)),
            Stage::Waiting => self.loads.get_mut(&call.upstream)?.waiting -= 1,
            Stage::Unsent(_) | Stage::Ended(_) => {}
        }
        if let Some(id) = call.sent() {
            self.by_call.insert((call.upstream, id), key);
        }
        self.readers.extend(call.as_reader(key));
        Some(old)
    }

    pub(super) fn begin_listening(&mut self, key: Key, subscription: CallId, listener: Listener) {
        let Some(call) = self.table.get_mut(key) else { return };
        call.listener = Some(Box::new(listener));
        self.by_upstream.remove(&(call.upstream, key));
        self.listeners.insert((call.upstream, key));
        self.loads.entry(call.upstream).or_default().listeners += 1;
        self.set_stage(key, Stage::Sent(subscription));
    }

    pub(super) fn park(&mut self, key: Key, until: Instant) {
        if let Some(call) = self.table.get_mut(key) {
            self.parked += usize::from(!call.is_parked());
            self.timers.set(key, &mut call.parked.get_or_insert_default().expiry, Some(until));
        }
    }

    fn unpark(&mut self, key: Key) -> Option<Backlog> {
        let mut parked = self.table.get_mut(key)?.parked.take()?;
        self.parked -= 1;
        self.timers.set(key, &mut parked.expiry, None);
        Some(parked.backlog)
    }

    /// Its host has come back with this request. Gives what has come for it meanwhile.
    pub(super) fn resume(&mut self, key: Key, request: Incoming) -> Option<Backlog> {
        let backlog = self.unpark(key)?;
        let call = self.table.get_mut(key)?;
        self.by_job.remove(&call.request.ticket().job());
        self.by_job.insert(request.ticket().job(), key);
        if let Some(reader) = call.as_reader(key) {
            self.readers.remove(&reader);
        }
        call.request = request;
        self.readers.extend(call.as_reader(key));
        Some(backlog)
    }

    pub(super) fn remove(&mut self, key: Key) -> Option<Call> {
        let stage = self.set_stage(key, Stage::Unsent(None))?;
        self.unpark(key);
        let call = Call { stage, ..self.table.remove(key)? };
        self.by_job.remove(&call.request.ticket().job());
        self.by_upstream.remove(&(call.upstream, key));
        self.listeners.remove(&(call.upstream, key));
        let load = self.loads.get_mut(&call.upstream)?;
        load.all -= 1;
        load.work -= usize::from(call.is_work());
        load.handshakes -= usize::from(method::is_handshake(call.request.method()));
        load.listeners -= usize::from(call.listener.is_some());
        if load.all == 0 {
            self.loads.remove(&call.upstream);
        }
        Some(call)
    }

    /// Removes these calls, so that their requests can be placed anew.
    pub(super) fn take_back(&mut self, keys: Vec<Key>) -> Vec<Incoming> {
        keys.into_iter().filter_map(|key| Some(self.remove(key)?.request)).collect()
    }

    pub(super) fn next_timeout(&self) -> Option<Instant> {
        self.timers.next()
    }

    /// A call that has been parked for too long, or for longest if too many are.
    pub(super) fn first_expired(&self, now: Instant) -> Option<Key> {
        let cutoff = if self.parked > MAX_PARKED { self.timers.next()? } else { now };
        self.timers.first_due(cutoff)
    }
}
