//! Holding requests back while a credential is obtained, once for all of them.

use alloc::collections::VecDeque;
use core::mem;
use core::time::Duration;

use crate::base::Instant;
use crate::client::context::Context;
use crate::client::io::{Challenge, Credential};
use crate::client::report::Report;
use crate::wire::Headers;

/// A nonce, a refresh, a login and a step-up can each be needed in turn.
pub(super) const MAX_CHALLENGES: usize = 4;

#[derive(Debug)]
pub(super) struct Gate {
    enabled: bool,
    shut: bool,
    /// The credential that is awaited may date from before a log-out.
    outdated: bool,
    /// The `Authorization` header, if there is one.
    pub(super) header: Headers,
    /// The last few before it, which a late reply may still quote.
    retired: VecDeque<Headers>,
    /// A new credential was refused as the last one was, and nothing has been accepted since.
    pub(super) uncured: bool,
    /// From when the credential needs renewing.
    stale_at: Option<Instant>,
    /// Counts credentials, to tell a refusal of this one from a late refusal of the last.
    pub(super) epoch: u64,
}

impl Gate {
    pub(super) fn new(enabled: bool) -> Self {
        let stale_at = enabled.then_some(Instant::ZERO);
        Self {
            enabled,
            shut: false,
            outdated: false,
            header: Headers::default(),
            retired: VecDeque::new(),
            uncured: false,
            stale_at,
            epoch: 0,
        }
    }

    pub(super) fn secrets(&self) -> impl Iterator<Item = &str> {
        self.retired.iter().chain([&self.header]).flat_map(Headers::iter).map(|(_, value)| value)
    }

    pub(super) fn is_shut(&self) -> bool {
        self.shut
    }

    /// Whether a response is a refusal that another credential may cure.
    pub(super) fn can_cure(&self, status: u16, headers: &Headers) -> bool {
        let wants_scope =
            || headers.all("www-authenticate").any(|value| value.contains("insufficient_scope"));
        self.enabled && (status == 401 || status == 403 && wants_scope())
    }

    /// Called before a request is queued.
    pub(super) fn renew_if_stale(&mut self, cx: &mut Context) {
        if self.stale_at.is_some_and(|at| at <= cx.now) {
            self.ask(cx, None);
        }
    }

    pub(super) fn ask(&mut self, cx: &mut Context, challenge: Option<Challenge>) {
        if !mem::replace(&mut self.shut, true) {
            cx.report(Report::AuthNeeded(challenge));
        }
    }

    /// Says whether the answer was passed over, because it was asked for before a `forget`.
    pub(super) fn open(&mut self, now: Instant, credential: Option<Credential>) -> bool {
        self.shut = false;
        let outdated = mem::take(&mut self.outdated);
        if let Some(credential) = credential.filter(|_| !outdated) {
            self.replace(now, credential);
        }
        outdated
    }

    pub(super) fn forget(&mut self, now: Instant) {
        if self.enabled {
            self.outdated = self.shut;
            self.replace(now, Credential::default().valid_for(Duration::ZERO));
        }
    }

    fn replace(&mut self, now: Instant, Credential { header, lifetime }: Credential) {
        // A credential that is only confirmed must not push its forerunners out of the list.
        if header != self.header {
            self.retired.truncate(4 * MAX_CHALLENGES);
            self.retired.push_front(mem::replace(&mut self.header, header));
        }
        self.stale_at = lifetime.map(|lifetime| now + lifetime);
        self.epoch += 1;
    }
}
