//! What the machine knows of its credentials, and what it has tried with them.

use core::time::Duration;

use mcp_sansio::Instant;

use crate::record::Account;
use crate::text::Secret;
use crate::{LoginPrompt, OAuthConfig, Record};

/// A token that is refused later than this after its issue may simply have expired unused.
const JUST_ISSUED: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Memory {
    /// The newest account known, which is ahead of the store's if a save failed.
    pub(super) account: Option<Account>,
    /// What the store held when it was last read or written.
    pub(super) stored: Option<Record>,
    /// The access token in the latest outcome, which may yet be cancelled.
    pub(super) offered: Option<Secret>,
    /// The access token that the session has, and that its challenges are therefore about.
    pub(super) in_use: Option<Secret>,
    pub(super) tried: Tried,
    pub(super) standing: Standing,
    /// The latest refresh after a challenge failed for a reason that is not known.
    pub(super) refresh_just_failed: bool,
    /// [`LoginPrompt::AtOnce`] has not had its login yet.
    pub(super) needs_first_login: bool,
}

/// What the provider has last shown of the account's client.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Standing {
    #[default]
    Unknown,
    Accepted(Instant),
    Refused,
}

impl Standing {
    pub(super) fn is_proven(self, now: Instant) -> bool {
        matches!(self, Self::Accepted(at) if now - at <= JUST_ISSUED)
    }
}

/// What was tried since the server last accepted a request.
#[derive(Default)]
pub(super) struct Tried {
    pub(super) refresh: bool,
    /// Logins, or whatever the flow has in their place.
    pub(super) grants: usize,
    /// When the latest of them brought a token.
    pub(super) at: Instant,
}

impl Memory {
    pub(super) fn new(config: &OAuthConfig) -> Self {
        Self {
            needs_first_login: config.logs_in() && config.prompt == LoginPrompt::AtOnce,
            ..Self::default()
        }
    }

    pub(crate) fn hand_over(&mut self) {
        self.in_use = self.offered.take();
    }

    pub(crate) fn log_out(&mut self) {
        (self.account, self.stored, self.standing) = (None, None, Standing::Unknown);
    }

    /// Holds an account that is no longer stored, until the store is next read.
    pub(super) fn recall(&mut self, account: Account) {
        self.stored = Some(Record(account.clone().into()));
        (self.account, self.offered) = (Some(account), None);
    }

    /// Takes in the store's record, if someone else has changed or removed it.
    pub(super) fn adopt(&mut self, record: Option<Record>) {
        if record == self.stored {
            return;
        }
        // After a failed save, others find a spent refresh token in the store, and drop it.
        let is_ahead = self.unsaved().is_some_and(|account| account.tokens.is_some())
            && record
                .as_ref()
                .is_some_and(|record| !record.has_tokens() && !record.0.is_only_client);
        if !is_ahead {
            self.account = record.clone().map(|record| *record.0);
            self.standing = Standing::Unknown;
        }
        self.stored = record;
    }

    /// The account, if the store has not taken it.
    pub(super) fn unsaved(&self) -> Option<&Account> {
        let stored = self.stored.as_ref().map(|record| &*record.0);
        self.account.as_ref().filter(|&account| Some(account) != stored)
    }

    pub(super) fn forget_old_tries(&mut self, now: Instant) {
        if now - self.tried.at > JUST_ISSUED {
            self.forget_tries();
        }
    }

    pub(super) fn forget_tries(&mut self) {
        self.tried = Tried::default();
    }
}
