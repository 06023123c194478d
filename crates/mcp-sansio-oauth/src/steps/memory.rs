//! What the machine knows of its credentials, and what it has tried with them.

use alloc::format;
use core::time::Duration;

use mcp_sansio::{Credential, Error, Instant};

use super::{Context, Next};
use crate::record::{Account, Tokens};
use crate::text::Secret;
use crate::{Config, Prompt, Record};

/// Spares the session from asking again before it has sent anything.
const SHORTEST_LIFETIME: Duration = Duration::from_secs(1);

/// How long an old token serves on after a renewal that could not be done.
const RETRY_AFTER: Duration = Duration::from_secs(15);

/// A token that is refused later than this after its issue may simply have expired unused.
const JUST_ISSUED: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Memory {
    /// The newest account known, which is ahead of the store's if a save failed.
    pub(super) account: Option<Account>,
    /// What the store held when it was last read or written.
    pub(super) stored: Option<Record>,
    /// The access token in the latest outcome, which may yet be cancelled.
    offered: Option<Secret>,
    /// The access token that the session has, and that its challenges are therefore about.
    pub(super) in_use: Option<Secret>,
    pub(super) tried: Tried,
    /// The provider has just shown that it still knows the account's client.
    pub(super) client_is_known: bool,
    /// The latest refresh after a challenge failed for a reason that is not known.
    pub(super) doubts_refresh: bool,
    /// [`Prompt::AtOnce`] has not had its login yet.
    pub(super) owes_login: bool,
}

/// The cures that were tried since the server last accepted a request.
#[derive(Default)]
pub(super) struct Tried {
    pub(super) refresh: bool,
    /// Logins, or whatever the flow has in their place.
    pub(super) grants: usize,
    /// When the latest of them brought a token.
    pub(super) at: Instant,
}

impl Memory {
    pub(super) fn new(config: &Config) -> Self {
        Self { owes_login: config.logs_in() && config.prompt == Prompt::AtOnce, ..Self::default() }
    }

    pub(crate) fn hand_over(&mut self) {
        self.in_use = self.offered.take();
    }

    pub(crate) fn log_out(&mut self) {
        (self.account, self.stored, self.client_is_known) = (None, None, false);
    }

    /// The account, if the store has not taken it.
    pub(super) fn unsaved(&self) -> Option<&Account> {
        let stored = self.stored.as_ref().map(|record| &*record.0);
        self.account.as_ref().filter(|&account| Some(account) != stored)
    }

    pub(super) fn forget_old_tries(&mut self, now: Instant) {
        if now - self.tried.at > JUST_ISSUED {
            self.start_afresh();
        }
    }

    pub(super) fn start_afresh(&mut self) {
        self.tried = Tried::default();
    }
}

impl Context {
    /// Takes in the store's record, if someone else has changed or removed it.
    pub(super) fn adopt(&mut self, record: Option<Record>) {
        if record == self.memory.stored {
            return;
        }
        // After a failed save, others find a spent refresh token in the store, and drop it.
        let is_ahead = self.memory.unsaved().is_some_and(|account| account.tokens.is_some())
            && record.as_ref().is_some_and(|record| !record.has_tokens());
        if !is_ahead {
            self.memory.account = record.clone().map(|record| *record.0);
            self.memory.client_is_known = false;
        }
        self.memory.stored = record;
    }

    /// The issuer that the user has named, in this run or for the stored login.
    pub(super) fn configured_issuer(&self) -> Option<&str> {
        let stored = self.account().filter(|account| account.issuer_is_configured);
        self.config.issuer.as_deref().or(stored.map(|account| account.issuer.as_str()))
    }

    pub(super) fn trusts(&self, issuer: &str) -> bool {
        self.configured_issuer() == Some(issuer)
    }

    /// The account, unless it was made for another client or issuer than the configured ones.
    pub(super) fn account(&self) -> Option<&Account> {
        self.memory.account.as_ref().filter(|account| {
            self.config.client_id.as_ref().is_none_or(|id| *id == account.client.id)
                && self.config.issuer.as_ref().is_none_or(|issuer| *issuer == account.issuer)
        })
    }

    /// The account's tokens, if they may be used.
    pub(super) fn tokens(&self) -> Option<&Tokens> {
        let own_key = self.prover.as_ref().map(|prover| &prover.thumbprint);
        let tokens = self.account()?.tokens.as_ref().filter(|_| !self.memory.owes_login)?;
        tokens.key.as_ref().is_none_or(|key| Some(key) == own_key).then_some(tokens)
    }

    /// Whether there is an access token that is neither due nor the one that was just refused.
    pub(super) fn has_good_token(&self) -> bool {
        let refused = self.demand.as_ref().and(self.memory.in_use.as_ref());
        self.tokens().is_some_and(|tokens| {
            !tokens.is_due(self.clock.unix_time()) && Some(&tokens.access) != refused
        })
    }

    /// Ends the attempt with the access token, if there is one, to be used until it is due.
    pub(super) fn offer(&mut self) -> Result<Next, Error> {
        let left = self.tokens().and_then(|tokens| tokens.time_left(self.clock.unix_time()));
        self.offer_for(left)
    }

    /// Ends an attempt to get new tokens. Unless the server has refused the old one, that is offered
    /// again: it may still work, and if not, the challenge leads through discovery, which also finds
    /// a token endpoint that has moved.
    pub(super) fn fail_renewal(&mut self, error: Error) -> Result<Next, Error> {
        if self.demand.is_some() || self.tokens().is_none() {
            return Err(error);
        }
        self.report(&error);
        self.hand_out(Some(RETRY_AFTER))
    }

    /// A stored token is offered only until the store is to be read again.
    pub(super) fn offer_for(&mut self, lifetime: Option<Duration>) -> Result<Next, Error> {
        let is_stored = self.config.logs_in() && self.tokens().is_some();
        let interval = self.config.store_interval.filter(|_| is_stored);
        let lifetime = lifetime.into_iter().chain(interval).min();
        self.hand_out(lifetime.map(|lifetime| lifetime.max(SHORTEST_LIFETIME)))
    }

    fn hand_out(&mut self, lifetime: Option<Duration>) -> Result<Next, Error> {
        let mut credential = Credential::default();
        if let Some(tokens) = self.tokens() {
            let scheme = if tokens.key.is_some() { "DPoP" } else { "Bearer" };
            credential = Credential::new(&format!("{scheme} {}", tokens.access.expose()))?;
        }
        self.memory.offered = self.tokens().map(|tokens| tokens.access.clone());
        Ok(Next::Done(lifetime.into_iter().fold(credential, Credential::valid_for)))
    }
}
