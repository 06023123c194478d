//! What all steps share, and what outlives an attempt.

use alloc::collections::VecDeque;
use alloc::string::ToString;
use core::time::Duration;

use mcp_sansio::{Diagnostic, Error, Input, Instant, Url};

use super::memory::Memory;
use crate::demand::Demand;
use crate::dpop::{NONCE_HEADER, Prover};
use crate::entropy::Entropy;
use crate::net::Cookies;
use crate::outbox::Outbox;
use crate::{Config, Event};

pub(crate) struct Context {
    pub(crate) server: Url,
    pub(crate) config: Config,
    pub(crate) clock: Clock,
    pub(crate) entropy: Entropy,
    pub(crate) prover: Option<Prover>,
    pub(crate) outbox: Outbox,
    pub(crate) events: VecDeque<Event>,
    pub(crate) memory: Memory,
    pub(super) cookies: Cookies,
    /// The challenge that the attempt answers, if there was one.
    pub(super) demand: Option<Demand>,
}

/// Monotonic time for deadlines, and wall-clock time for what is stored or signed.
#[derive(Default)]
pub(crate) struct Clock {
    pub(super) now: Instant,
    unix_time: Duration,
}

impl Clock {
    pub(crate) fn set(&mut self, now: Instant, unix_time: Duration) {
        self.advance(now);
        self.unix_time = unix_time;
    }

    pub(crate) fn advance(&mut self, now: Instant) {
        self.unix_time = self.unix_time.saturating_add(now - self.now);
        self.now = self.now.max(now);
    }

    pub(super) fn unix_time(&self) -> Duration {
        self.unix_time
    }
}

impl Context {
    pub(crate) fn new(server: Url, config: Config, seed: [u8; 32]) -> Self {
        Self {
            server,
            clock: Clock::default(),
            entropy: Entropy::new(seed),
            prover: config.dpop_key.clone().map(Prover::new),
            outbox: Outbox::default(),
            events: VecDeque::new(),
            memory: Memory::new(&config),
            cookies: Cookies::default(),
            demand: None,
            config,
        }
    }

    pub(crate) fn observe(&mut self, input: &Input) {
        if matches!(input.status(), Some(200..300)) {
            self.memory.start_afresh();
        }
        if let (Some(prover), Some(nonce)) = (&mut self.prover, input.header(NONCE_HEADER).next()) {
            prover.server_nonce = Some(nonce.into());
        }
    }

    /// Ends an attempt that brought nothing, so that it has no bearing on the next.
    pub(crate) fn abandon(&mut self) {
        self.outbox.release_all();
        self.memory.start_afresh();
    }

    /// Tells of an error that fails nobody.
    pub(crate) fn report(&mut self, error: &Error) {
        self.events.push_back(Event::Diagnostic(Diagnostic::new(error.to_string())));
    }

    pub(super) fn deadline(&self) -> Instant {
        self.clock.now + self.config.step_timeout
    }

    /// Whoever holds the lock may be in the middle of an exchange, with a save to follow.
    pub(super) fn lock_deadline(&self) -> Instant {
        self.clock.now + self.config.step_timeout.saturating_mul(3)
    }

    pub(super) fn wants_more_scope(&self) -> bool {
        self.demand.as_ref().is_some_and(|demand| demand.more_scope)
    }
}
