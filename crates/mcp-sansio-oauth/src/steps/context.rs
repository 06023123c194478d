//! What all steps share, and what outlives an attempt.

use alloc::collections::VecDeque;
use alloc::format;
use core::time::Duration;

use mcp_sansio::{Credential, Diagnostic, Error, Input, Instant, Remedy, Url};

use super::memory::Memory;
use crate::challenge::BearerChallenge;
use crate::dpop::Prover;
use crate::entropy::Entropy;
use crate::net::{Gateway, NONCE_HEADER, urls};
use crate::outbox::Outbox;
use crate::record::{Account, Tokens};
use crate::settings::Settings;
use crate::text::Secret;
use crate::{OAuthConfig, OAuthEvent, remedy};

/// Spares the session from asking again before it has sent anything.
const SHORTEST_LIFETIME: Duration = Duration::from_secs(1);

/// How long an old token serves on after a renewal that could not be done.
const RETRY_AFTER: Duration = Duration::from_secs(15);

pub(crate) struct Context {
    pub(crate) server: Url,
    pub(crate) config: OAuthConfig,
    pub(crate) clock: Clock,
    pub(crate) entropy: Entropy,
    pub(crate) prover: Option<Prover>,
    pub(crate) outbox: Outbox,
    pub(crate) events: VecDeque<OAuthEvent>,
    pub(crate) memory: Memory,
    pub(crate) gateway: Gateway,
    /// How long each step of the attempt may take.
    pub(super) step_limit: Duration,
    /// The challenge that the attempt answers, if there was one.
    pub(super) challenge: Option<BearerChallenge>,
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

    pub(crate) fn now(&self) -> Instant {
        self.now
    }

    pub(super) fn unix_time(&self) -> Duration {
        self.unix_time
    }
}

impl Context {
    pub(crate) fn new(server: Url, config: OAuthConfig, seed: [u8; 32]) -> Self {
        Self {
            server,
            clock: Clock::default(),
            entropy: Entropy::new(seed),
            prover: config.dpop_key.clone().map(Prover::new),
            outbox: Outbox::default(),
            events: VecDeque::new(),
            memory: Memory::new(&config),
            gateway: Gateway::default(),
            step_limit: config.step_timeout,
            challenge: None,
            config,
        }
    }

    pub(crate) fn observe(&mut self, input: &Input) {
        if input.status().is_some() {
            self.gateway.take_cookies(self.clock.now, &self.server, input);
        }
        if matches!(input.status(), Some(200..300)) {
            self.memory.forget_tries();
        }
        if let (Some(prover), Some(nonce)) = (&mut self.prover, input.header(NONCE_HEADER).next()) {
            prover.server_nonce = Some(nonce.into());
        }
    }

    /// Ends an attempt that brought nothing, so that it has no bearing on the next.
    pub(crate) fn abandon(&mut self) {
        self.outbox.release_all();
        self.memory.forget_tries();
    }

    /// Tells of an error that fails nobody.
    pub(crate) fn report(&mut self, error: &Error) {
        self.events.push_back(OAuthEvent::Diagnostic(Diagnostic::new(error.message())));
    }

    pub(super) fn deadline(&self) -> Instant {
        self.clock.now + self.step_limit
    }

    /// Whoever holds the lock may be in the middle of an exchange, with a save to follow.
    pub(super) fn lock_deadline(&self) -> Instant {
        self.clock.now + self.step_limit.saturating_mul(3)
    }

    pub(super) fn wants_more_scope(&self) -> bool {
        self.challenge.as_ref().is_some_and(|challenge| challenge.more_scope)
    }

    /// The issuer that the user has named, in this run or for the stored login.
    pub(super) fn configured_issuer(&self) -> Option<&str> {
        let stored = self.account().filter(|account| account.issuer_is_configured);
        self.config.issuer.as_deref().or(stored.map(|account| account.issuer.as_str()))
    }

    pub(super) fn trusts(&self, issuer: &str) -> bool {
        self.configured_issuer() == Some(issuer)
    }

    /// The configured settings, over those of a stored login at this issuer.
    pub(super) fn settings(&self, issuer: &str) -> Settings {
        let mut own = self.config.settings.clone();
        let aliased = self.config.aliased_issuer.as_ref();
        own.issuer_alias.take_if(|_| aliased.is_some_and(|aliased| aliased != issuer));
        let stored = self.memory.account.as_ref().filter(|account| account.issuer == issuer);
        own.over(stored.map(|account| account.settings.clone()).unwrap_or_default())
    }

    /// Where the server's metadata is said to be: by the challenge, the user or the stored login.
    pub(super) fn named_metadata(&self) -> impl Iterator<Item = &str> {
        let stored = self.memory.account.as_ref().map(|account| &account.settings);
        let settings = [&self.config.settings].into_iter().chain(stored);
        let set = settings.filter_map(|it| it.resource_metadata.as_ref().map(Secret::expose));
        self.challenge.iter().filter_map(|it| it.metadata_url.as_deref()).chain(set)
    }

    /// Where the challenge says that the metadata is, if nobody would look there otherwise.
    pub(super) fn unusual_metadata(&self) -> Option<&str> {
        let named = self.challenge.as_ref()?.metadata_url.as_deref()?;
        let url = self.server.join(named).ok()?;
        (!urls::resource_metadata(&self.server).contains(&url)).then_some(named)
    }

    /// A login that would answer the challenge though it never sees it, and lose nothing of `account`.
    pub(super) fn login_remedy(&self, account: Option<&Account>) -> Remedy {
        let mut remedy = Remedy::new("to log in", remedy::LOG_IN);
        let held = account.map(Account::held_scopes).cloned().unwrap_or_default();
        if let Some(challenge) = self.challenge.as_ref().filter(|it| !held.covers(&it.scopes)) {
            let mut scopes = held;
            scopes.add(&challenge.scopes);
            remedy = remedy.and(remedy::SCOPES, scopes.parameter().unwrap_or_default());
        }
        let stored = account.and_then(|account| account.settings.resource_metadata.as_ref());
        if let Some(url) =
            self.unusual_metadata().filter(|&it| stored.map(Secret::expose) != Some(it))
        {
            remedy = remedy.and("OAuthConfig::resource_metadata", url);
        }
        let offline = account.and_then(remedy::offline).filter(|_| !self.wants_more_scope());
        offline
            .iter()
            .filter_map(Remedy::value)
            .fold(remedy, |all, it| all.and(remedy::PARAMETER, it))
    }

    /// The account, unless it was made for another client or issuer than the configured ones.
    pub(super) fn account(&self) -> Option<&Account> {
        self.memory.account.as_ref().filter(|account| {
            self.config.client_id.as_ref().is_none_or(|id| *id == account.client.id)
                && self.config.issuer.as_ref().is_none_or(|issuer| account.may_belong_to(issuer))
        })
    }

    /// The account's tokens, if they may be used.
    pub(super) fn tokens(&self) -> Option<&Tokens> {
        let own_key = self.prover.as_ref().map(|prover| &prover.thumbprint);
        let tokens = self.account()?.tokens.as_ref().filter(|_| !self.memory.needs_first_login)?;
        tokens.key.as_ref().is_none_or(|key| Some(key) == own_key).then_some(tokens)
    }

    /// Whether there is an access token that is neither due nor the one that was just refused.
    pub(super) fn has_good_token(&self) -> bool {
        let refused = self.challenge.as_ref().and(self.memory.in_use.as_ref());
        self.tokens().is_some_and(|tokens| {
            !tokens.is_due(self.clock.unix_time()) && Some(&tokens.access) != refused
        })
    }

    /// Ends the attempt with the access token, if there is one, to be used until it is due.
    pub(super) fn offer(&mut self) -> Result<Credential, Error> {
        let left = self.tokens().and_then(|tokens| tokens.time_left(self.clock.unix_time()));
        self.offer_for(left)
    }

    /// Ends an attempt to get new tokens. Unless the server has refused the old one, that is offered
    /// again: it may still work, and if not, the challenge leads through discovery, which also finds
    /// a token endpoint that has moved.
    pub(super) fn fail_renewal(&mut self, error: Error) -> Result<Credential, Error> {
        if self.challenge.is_some() || self.tokens().is_none() {
            return Err(error);
        }
        self.report(&error);
        self.credential(Some(RETRY_AFTER))
    }

    /// A stored token is offered only until the store is to be read again.
    pub(super) fn offer_for(&mut self, lifetime: Option<Duration>) -> Result<Credential, Error> {
        let is_stored = self.config.logs_in() && self.tokens().is_some();
        let interval = self.config.store_interval.filter(|_| is_stored);
        let lifetime = lifetime.into_iter().chain(interval).min();
        self.credential(lifetime.map(|lifetime| lifetime.max(SHORTEST_LIFETIME)))
    }

    fn credential(&mut self, lifetime: Option<Duration>) -> Result<Credential, Error> {
        let mut credential = Credential::default();
        if let Some(tokens) = self.tokens() {
            let scheme = if tokens.key.is_some() { "DPoP" } else { "Bearer" };
            credential = Credential::new(&format!("{scheme} {}", tokens.access.expose()))?;
        }
        self.memory.offered = self.tokens().map(|tokens| tokens.access.clone());
        Ok(lifetime.into_iter().fold(credential, Credential::valid_for))
    }
}
