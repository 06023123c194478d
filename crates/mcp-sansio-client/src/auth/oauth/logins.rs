//! What can be done about a server's login with no client: look at it, import or advise one, and end it.

use std::time::Duration;

use mcp_sansio::{Challenge, Error, ErrorKind, Instant, Remedy};

use super::settings::{OAuth, url_of};
use super::{errand, live, storage};
use crate::Server;
use crate::auth::{ImportedTokens, LoginPrompt, OAuthConfig, Record, StoreLock};

/// How long a change to the store waits for another process to finish a refresh.
const LOCK_TIMEOUT: Duration = Duration::from_secs(90);

/// How long advice waits for each piece of metadata. It only adds to an error that is overdue.
const ADVICE_TIMEOUT: Duration = Duration::from_secs(2);

impl OAuth {
    /// What the store holds for `server`. Blocks while it reads.
    ///
    /// # Errors
    /// The store's, or [`ErrorKind::InvalidInput`] if the server is not at a URL.
    pub fn record(&self, server: &Server) -> Result<Option<Record>, Error> {
        self.store.load(&storage::key(&*self.store, url_of(server)?))
    }

    /// Whether the store holds tokens for `server`. Blocks while it reads.
    ///
    /// # Errors
    /// As for [`record`](Self::record).
    pub fn is_logged_in(&self, server: &Server) -> Result<bool, Error> {
        Ok(self.record(server)?.is_some_and(|record| record.has_tokens()))
    }

    /// Stores the tokens of a login that another SDK made, unless the store has tokens for `server`.
    /// Says whether it did. It sends nothing, and blocks while it uses the store.
    ///
    /// # Errors
    /// As for [`record`](Self::record) and [`Record::import`].
    pub fn import(&self, server: &Server, tokens: ImportedTokens) -> Result<bool, Error> {
        let key = storage::key(&*self.store, url_of(server)?);
        let _lock = self.lock(&key)?;
        match Record::import(tokens, self.store.load(&key)?.as_ref())? {
            Some(record) => self.store.save(&key, &record).map(|()| true),
            None => Ok(false),
        }
    }

    /// For a client with no credential that `server` has refused: the login that would get it in, or
    /// a key if the server has no OAuth. `None` if there is no telling. Blocks, for a few seconds at
    /// most, if the server's metadata has to be looked for.
    pub fn remedy_for(&self, server: &Server, refusal: &Error) -> Option<Remedy> {
        let headers = refusal.www_authenticate().map(|value| ("WWW-Authenticate", value));
        let config = OAuthConfig::new().prompt(LoginPrompt::Never).step_timeout(ADVICE_TIMEOUT);
        let record = self.record(server).ok()?.filter(|record| !record.has_tokens());
        let mut machine = errand::machine(server, config).ok()?;
        machine.request(Instant::ZERO, errand::unix_time(), Some(&Challenge::new(401, headers)));
        let outcome =
            errand::run(machine, server, record.as_ref(), self.on_errand.as_deref()).err()?;
        // A setting that relaxes a check is advised only beside the failure of that check.
        let is_way_in =
            |it: &Remedy| ["OAuthConfig::prompt", "Server::header"].contains(&it.method());
        outcome.remedy().cloned().filter(is_way_in)
    }

    /// Forgets the login for `server`, even a damaged one, and says whether there was one. Then has
    /// the provider revoke its tokens, if it offers that. [`Record::logged_out`] says what is kept.
    ///
    /// Blocks while another process refreshes those tokens, and for 5 s at most on each of the
    /// provider's replies. A client of this process that uses the tokens stops at its next request,
    /// and one of another process within its [`store_interval`](OAuthConfig::store_interval).
    ///
    /// # Errors
    /// The store's, or [`ErrorKind::InvalidInput`] if the server is not at a URL. To hear of a
    /// failure to revoke too, use [`revoke`](Self::revoke).
    pub fn log_out(&self, server: &Server) -> Result<bool, Error> {
        self.end_login(server).map(|(was_logged_in, _)| was_logged_in)
    }

    /// Does what [`log_out`](Self::log_out) does.
    ///
    /// # Errors
    /// The same, or the provider's if the tokens are forgotten but not revoked.
    pub fn revoke(&self, server: &Server) -> Result<bool, Error> {
        let (was_logged_in, failure) = self.end_login(server)?;
        failure.map_or(Ok(was_logged_in), Err)
    }

    /// Says whether there was a login, and why it could not be revoked.
    fn end_login(&self, server: &Server) -> Result<(bool, Option<Error>), Error> {
        let url = url_of(server)?;
        let (own, shared) = (storage::key(&*self.store, url), storage::shared_key(url));
        let mut records = Vec::new();
        let mut was_logged_in = own != shared && self.forget(&own, false, &mut records)?;
        was_logged_in |= self.forget(&shared, true, &mut records)?;
        live::log_out(url, &self.store);
        let failures = records.into_iter().filter_map(|it| self.revoke_record(server, it).err());
        Ok((was_logged_in, failures.reduce(|first, _| first)))
    }

    /// Says whether there was a login under this key, and adds its record to `records`.
    fn forget(
        &self,
        key: &str,
        keeps_client: bool,
        records: &mut Vec<Record>,
    ) -> Result<bool, Error> {
        let _lock = self.lock(key)?;
        let Ok(Some(record)) = self.store.load(key) else { return self.store.remove(key) };
        let rest = record.logged_out();
        // A full disk must not keep anyone logged in.
        if !keeps_client || self.store.save(key, &rest).is_err() {
            self.store.remove(key)?;
        }
        let was_logged_in = rest != record;
        records.push(record);
        Ok(was_logged_in)
    }

    fn lock(&self, key: &str) -> Result<StoreLock, Error> {
        let began = std::time::Instant::now();
        let lock = storage::lock(&*self.store, key, || began.elapsed() < LOCK_TIMEOUT)?;
        lock.ok_or_else(|| {
            Error::new(ErrorKind::Timeout, "timed out waiting for the token store's lock")
        })
    }

    fn revoke_record(&self, server: &Server, record: Record) -> Result<(), Error> {
        let outcome = errand::machine(server, self.config.clone()).and_then(|mut machine| {
            machine.revoke(Instant::ZERO, errand::unix_time(), record);
            errand::run(machine, server, None, self.on_errand.as_deref())
        });
        outcome.map_err(|cause| {
            let why = cause.message();
            Error::new(cause.kind(), format!("the tokens are forgotten, but not revoked: {why}"))
        })
    }
}
