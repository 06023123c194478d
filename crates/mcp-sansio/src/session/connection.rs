//! The connection's life. No state is final: whatever fails, the next call starts afresh.
//!
//! | Phase      | Leaves it                                 | For                              |
//! |------------|-------------------------------------------|----------------------------------|
//! | Down       | a call is waiting                         | Connecting                       |
//! | Connecting | the handshake is done                     | Ready                            |
//! | Connecting | it fails, or its time is up               | Down, and the waiting calls fail |
//! | Ready      | the link is lost, or the session is dead  | Down                             |
//! | any        | `close`                                   | Closing                          |
//! | Closing    | every channel is released                 | Down                             |

use alloc::boxed::Box;
use alloc::format;
use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use super::Session;
use super::attempt::Attempt;
use super::calls::{Owner, Phase as CallPhase};
use super::greeting::Hello;
use super::health::Health;
use crate::budget::{Budget, GOOD_UPTIME};
use crate::transport::{Link, Parting};
use crate::{CallId, Delivery, Error, ErrorKind, Event, Instant, Json, RpcError, State};

const LONGEST_BACK_OFF: Duration = Duration::from_secs(3);

/// A server that asks for more may be back sooner. The error tells the host what it asked for.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(5);

pub(super) struct Connection {
    pub(super) phase: Phase,
    /// The host has closed the session, and not connected since.
    pub(super) closed: bool,
    /// The last handshake found a legacy server, so the next can skip the probe.
    pub(super) legacy: bool,
    /// How many messages have come, to tell a slow call from a server that has gone silent.
    pub(super) heard: u64,
    /// A notification has been sent, to which no error has come back.
    pub(super) has_notified: bool,
    /// The server named its revision but would not describe itself, and no call has worked yet.
    pub(super) unproven: bool,
    /// The last health check met a gateway's 5xx.
    pub(super) gateway_failed: bool,
    /// The error with which the server last refused a request with a 4xx.
    pub(super) refusal: Option<RpcError>,
    /// The last attempt was given up because its callers had timed out.
    gave_up: bool,
    /// The server kept state for the last link.
    had_state: bool,
    /// Setbacks since the server last answered a call, after the first, which is free.
    setbacks: Option<Budget>,
    started: Instant,
    next_start: Instant,
}

pub(super) enum Phase {
    Down,
    Connecting(Box<Attempt>),
    Ready(Hello, Health),
    /// With the `close` calls that wait.
    Closing(Vec<CallId>),
}

impl Connection {
    pub(super) fn new() -> Self {
        Self {
            phase: Phase::Down,
            closed: false,
            legacy: false,
            heard: 0,
            has_notified: false,
            unproven: false,
            gateway_failed: false,
            refusal: None,
            gave_up: false,
            had_state: false,
            setbacks: None,
            started: Instant::ZERO,
            next_start: Instant::ZERO,
        }
    }

    pub(super) fn reopen(&mut self) {
        self.closed = false;
    }

    pub(super) fn hello(&self) -> Option<&Hello> {
        if let Phase::Ready(hello, _) = &self.phase { Some(hello) } else { None }
    }

    pub(super) fn attempt(&mut self) -> Option<&mut Attempt> {
        if let Phase::Connecting(attempt) = &mut self.phase { Some(attempt) } else { None }
    }

    pub(super) fn due(&self) -> Option<Instant> {
        if let Phase::Connecting(attempt) = &self.phase { attempt.clock.due() } else { None }
    }

    /// The server did real work, so it is not in a crash loop.
    pub(super) fn forgive(&mut self) {
        (self.setbacks, self.gateway_failed) = (None, false);
    }
}

impl Session {
    /// Takes the one step that the waiting calls need. Says whether there was one.
    pub(super) fn steer(&mut self) -> bool {
        if self.abandon_login() {
            return true;
        }
        match (&mut self.connection.phase, self.calls.next_waiting()) {
            (Phase::Ready(_, Health::Good), Some(_)) => {
                while let Some(call) = self.calls.next_waiting() {
                    self.dispatch(call);
                }
            }
            (Phase::Ready(_, Health::Doubted(doubt)), Some(_)) => {
                let doubt = *doubt;
                self.check_health(doubt);
            }
            // An attempt that has outlasted its callers may be stuck, and would stall the next ones.
            // Or it may be slow, so the one after is left to finish, as is a first launch with its downloads.
            (Phase::Connecting(_), None)
                if !self.connection.gave_up
                    && (self.transport.is_http() || self.connection.had_state) =>
            {
                self.give_up_attempt();
                self.connection.gave_up = true;
            }
            (Phase::Down, Some(_)) => {
                // The wait counts against the attempt's time, so it must leave some.
                let start = self
                    .connection
                    .next_start
                    .clamp(self.now, self.now + self.config.connect_timeout / 2);
                self.connection.started = start;
                self.events.set_state(State::Connecting);
                self.start_attempt(start);
            }
            (Phase::Closing(waiting), _) if self.transport.is_quiet() => {
                self.events.set_state(State::Closed);
                for call in mem::take(waiting) {
                    self.events.push(Event::Completed(call, Ok(Json::EMPTY_OBJECT)));
                }
                self.connection.phase = Phase::Down;
            }
            _ => return false,
        }
        true
    }

    pub(super) fn is_current(&self, link: Link) -> bool {
        link == self.transport.link() && self.connection.hello().is_some()
    }

    pub(super) fn become_ready(&mut self, hello: Hello) {
        let modern = hello.version.is_modern();
        self.connection.unproven = hello.is_blank;
        self.connection.phase = Phase::Ready(hello, Health::Good);
        (self.connection.has_notified, self.connection.gateway_failed) = (!modern, false);
        self.connection.gave_up = false;
        self.events.set_state(State::Connected);
        if mem::replace(&mut self.connection.had_state, self.transport.is_stateful()) {
            self.events.push(Event::StateLost);
        }
        self.catalog.invalidate();
        self.restore_subscriptions(modern);
        self.restore_log_level();
    }

    /// Tears a failed attempt down whole, so that nothing of it can stick.
    pub(super) fn fail_attempt(&mut self, error: Error) {
        let error = error.with_delivery(Delivery::NotRun);
        self.connection.gave_up = false;
        // A probe can leave a legacy process alive but deaf, so the next attempt goes without.
        let may_be_wedged = error.kind() == ErrorKind::Timeout && !self.transport.is_http();
        self.connection.legacy = may_be_wedged && !self.connection.legacy;
        self.go_down(error.clone(), Parting::Abrupt);
        self.fail_waiting_calls(&error);
    }

    pub(super) fn fail_waiting_calls(&mut self, error: &Error) {
        for call in self.calls.select(|call| call.phase() == CallPhase::Waiting) {
            self.fail_request(call, error.clone().with_delivery(Delivery::NotRun));
        }
    }

    /// Gives up on a link that was ready. Calls that are waiting will make a new one.
    pub(super) fn drop_link(&mut self, error: Error, parting: Parting) {
        if self.now - self.connection.started >= GOOD_UPTIME {
            self.connection.forgive();
        }
        self.go_down(error.clone(), parting);
        self.interrupt_subscriptions(&error);
        if !self.transport.is_http() {
            self.lose_calls(self.transport.link(), &error);
        }
    }

    fn go_down(&mut self, error: Error, parting: Parting) {
        let asked_for = self.now + error.retry_after().unwrap_or_default().min(LONGEST_RETRY_AFTER);
        let back_off = match &mut self.connection.setbacks {
            Some(setbacks) => {
                setbacks.spend(usize::MAX, self.transport.jitter()).unwrap_or_default() * 2
            }
            first => {
                *first = Some(Budget::default());
                Duration::ZERO
            }
        };
        // Counted from the last start, so that a slow failure has served its time.
        self.connection.next_start =
            asked_for.max(self.connection.started + back_off.min(LONGEST_BACK_OFF));
        self.connection.phase = Phase::Down;
        for check in self.calls.select(|call| call.owner == Owner::HealthCheck) {
            self.end_call(check, Err(Error::new(ErrorKind::Closed, "its link is gone")));
        }
        self.events.set_state(State::Disconnected(error.with_delivery(Delivery::NotRun)));
        self.transport.leave(parting);
        self.withdraw_questions_of_link(self.transport.link());
    }

    pub(super) fn start_closing(&mut self) -> CallId {
        let id = self.calls.new_id();
        let closed = || Error::new(ErrorKind::Closed, "the client was closed");
        self.connection.closed = true;
        self.end_subscriptions(closed);
        for call in self.calls.select(|_| true) {
            self.end_call(call, Err(closed()));
        }
        self.withdraw_all_questions();
        self.recall_handshake();
        let (mut waiting, parting) = match mem::replace(&mut self.connection.phase, Phase::Down) {
            Phase::Closing(waiting) => (waiting, Parting::Polite),
            Phase::Connecting(_) => (Vec::new(), Parting::Abrupt),
            Phase::Down | Phase::Ready(..) => (Vec::new(), Parting::Polite),
        };
        waiting.push(id);
        self.withdraw_login(closed());
        self.transport.leave(parting);
        self.transport.hurry();
        self.replies = Default::default();
        self.connection =
            Connection { phase: Phase::Closing(waiting), closed: true, ..Connection::new() };
        id
    }

    /// Why a new call can't be taken, if it can't.
    pub(super) fn refusal(&self, bytes: usize) -> Option<Error> {
        let (limits, (calls, held)) = (&self.config.limits, self.calls.load());
        if self.connection.closed {
            Some(Error::new(ErrorKind::Closed, "the client is closed; connect opens it again"))
        } else if self.config.versions.is_empty() {
            let message =
                format!("no protocol revision is in the range {:?}", self.config.versions);
            Some(Error::new(ErrorKind::InvalidInput, message))
        } else if calls + self.subscriptions.len() >= limits.calls {
            Some(Error::limit("max_calls", limits.calls, "too many calls are under way"))
        } else if held + bytes > limits.queued_bytes {
            Some(Error::limit(
                "max_queued_bytes",
                limits.queued_bytes,
                "the calls under way hold too many bytes",
            ))
        } else {
            None
        }
    }
}
