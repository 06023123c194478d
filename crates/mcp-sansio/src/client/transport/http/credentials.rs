//! The credential that requests carry. While a new one is obtained, they all wait for the same one.
//! But while more scope is (Authorization, "Step-Up Authorization Flow"), the old one is still good, and
//! only the requests that need more wait.

use alloc::collections::VecDeque;
use core::mem;
use core::time::Duration;

use super::env::CredentialFacts;
use crate::base::Instant;
use crate::client::context::Context;
use crate::client::io::{Challenge, Credential};
use crate::client::report::Report;
use crate::secrets::Secrets;
use crate::wire::Headers;

/// How many credentials stay secrets after they are replaced, since a late response may quote one.
const REMEMBERED: usize = 17;

pub(super) struct Credentials {
    facts: CredentialFacts,
    wait: Wait,
    /// The `Authorization` header, if there is one.
    header: Headers,
    replaced: VecDeque<Headers>,
    /// From when the credential needs renewing.
    stale_at: Option<Instant>,
}

#[derive(PartialEq, Eq)]
enum Wait {
    None,
    Asked,
    ForScope,
    /// The old credential has been refused meanwhile. If no more scope is had, this is asked next.
    BehindScope(Challenge),
    /// It was asked for before a log-out, so the answer is to be passed over.
    Outdated,
}

pub(super) enum Queued {
    Go,
    Fail,
    /// The answer was not for them, so they may need one of their own: after this challenge, if any.
    MayNeed(Option<Challenge>),
}

impl Credentials {
    pub(super) fn new(can_ask: bool) -> Self {
        Self {
            facts: CredentialFacts { can_ask, generation: 0, was_refused_again: false },
            wait: Wait::None,
            header: Headers::default(),
            replaced: VecDeque::new(),
            stale_at: can_ask.then_some(Instant::ZERO),
        }
    }

    pub(super) fn facts(&self) -> CredentialFacts {
        self.facts
    }

    pub(super) fn header(&self) -> &Headers {
        &self.header
    }

    pub(super) fn is_awaited(&self) -> bool {
        !matches!(self.wait, Wait::None | Wait::ForScope)
    }

    pub(super) fn note_accepted(&mut self) {
        self.facts.was_refused_again = false;
    }

    pub(super) fn note_refused_again(&mut self) {
        self.facts.was_refused_again = true;
    }

    pub(super) fn renew_if_stale(&mut self, cx: &mut Context) {
        if self.stale_at.is_some_and(|at| at <= cx.now) {
            self.ask(cx, None);
        }
    }

    pub(super) fn ask(&mut self, cx: &mut Context, challenge: Option<Challenge>) {
        self.wait = match (&self.wait, challenge) {
            (Wait::None, challenge) => {
                cx.report(Report::AuthNeeded(challenge));
                Wait::Asked
            }
            (Wait::ForScope, Some(challenge)) => Wait::BehindScope(challenge),
            _ => return,
        };
        cx.report(Report::AllHeld);
    }

    pub(super) fn ask_for_scope(&mut self, cx: &mut Context, challenge: Challenge) {
        if self.wait == Wait::None {
            self.wait = Wait::ForScope;
            cx.report(Report::AuthNeeded(Some(challenge)));
        }
    }

    /// Ends the wait, and says what follows for the requests that are queued.
    pub(super) fn take_answer(
        &mut self,
        cx: &mut Context,
        credential: Option<Credential>,
    ) -> Queued {
        match (mem::replace(&mut self.wait, Wait::None), credential) {
            (Wait::Outdated, Some(_)) | (Wait::ForScope, None) => Queued::MayNeed(None),
            (Wait::BehindScope(challenge), None) => Queued::MayNeed(Some(challenge)),
            (_, None) => Queued::Fail,
            (_, Some(credential)) => {
                self.replace(cx.now, credential);
                cx.secrets_changed = true;
                Queued::Go
            }
        }
    }

    pub(super) fn forget(&mut self, cx: &mut Context) {
        if self.wait != Wait::None {
            self.wait = Wait::Outdated;
            cx.report(Report::AllHeld);
        }
        if self.facts.can_ask {
            self.replace(cx.now, Credential::default().valid_for(Duration::ZERO));
        }
    }

    fn replace(&mut self, now: Instant, Credential { header, lifetime }: Credential) {
        // A credential that is only confirmed must not push its forerunners out of the list.
        if header != self.header {
            self.replaced.truncate(REMEMBERED - 1);
            self.replaced.push_front(mem::replace(&mut self.header, header));
        }
        self.stale_at = lifetime.map(|lifetime| now + lifetime);
        self.facts.generation += 1;
    }

    pub(super) fn add_secrets(&self, secrets: Secrets) -> Secrets {
        let headers = self.replaced.iter().chain([&self.header]).flat_map(Headers::iter);
        headers.fold(secrets, |all, (_, value)| all.value(value))
    }
}
