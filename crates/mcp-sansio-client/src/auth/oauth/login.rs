//! A login that waits for a person.

use std::fmt;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use mcp_sansio::{Error, ErrorKind};
use mcp_sansio_oauth::Verdict;

use super::browser;
use super::mailbox::{Address, Answer};
use crate::Server;
use crate::sync::lock;

/// A login that waits for a person: see [`OAuth::on_login`](super::OAuth::on_login).
///
/// It is over when its redirect comes, when it is cancelled, at the session's `login_timeout`, or
/// when no call waits for it any more. Dropping this changes nothing.
#[derive(Clone)]
pub struct Login(Arc<Inner>);

struct Inner {
    page: mcp_sansio_oauth::LoginPage,
    address: Address,
    server: Server,
    over: Mutex<bool>,
    ended: Condvar,
}

/// The session's hold on a login, which is over when this is dropped.
pub(super) struct Pending(pub(super) Login);

impl Login {
    pub(super) fn new(page: mcp_sansio_oauth::LoginPage, address: Address, server: Server) -> Self {
        Self(Arc::new(Inner {
            page,
            address,
            server,
            over: Mutex::new(false),
            ended: Condvar::new(),
        }))
    }

    /// The page to show. It is `https`, or `http` on loopback, and has no character that a URL can't.
    pub fn url(&self) -> &str {
        self.0.page.url().as_str()
    }

    /// Opens the page with `$BROWSER`, or else with the system's browser, and never through a shell.
    /// It inherits no variable whose value is in the server's headers, path or query.
    /// Blocks for a moment, to see whether that works.
    ///
    /// # Errors
    /// [`ErrorKind::Unauthorized`] if no browser can be started. The login goes on.
    pub fn open_browser(&self) -> Result<(), Error> {
        browser::open(self.url(), &self.0.server, |limit| self.wait_for(limit))
    }

    /// Ends the login with the address that the browser was redirected to. Whether the provider
    /// granted access is told to the calls that wait.
    ///
    /// # Errors
    /// [`ErrorKind::Unauthorized`] if the address is not this login's, which then goes on.
    pub fn finish(&self, redirect: &str) -> Result<(), Error> {
        match self.receive(redirect) {
            Verdict::Stray(error) => Err(error),
            _ => Ok(()),
        }
    }

    /// Ends the login, and fails the calls that wait for it.
    pub fn cancel(&self) {
        self.fail("the login was cancelled");
    }

    /// Whether the login is over, so that its page can be taken down.
    pub fn is_over(&self) -> bool {
        *lock(&self.0.over)
    }

    /// Blocks until the login is over.
    pub fn wait(&self) {
        drop(self.0.ended.wait_while(lock(&self.0.over), |over| !*over));
    }

    /// Blocks until the login is over, or for `limit`, and says whether it is over.
    fn wait_for(&self, limit: Duration) -> bool {
        let waited = self.0.ended.wait_timeout_while(lock(&self.0.over), limit, |over| !*over);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }

    pub(super) fn fail(&self, why: &str) {
        self.0.address.send(Answer::Failed(Error::new(ErrorKind::Unauthorized, why)));
    }

    pub(super) fn receive(&self, redirect: &str) -> Verdict {
        if self.is_over() {
            return Verdict::Stray(Error::new(
                ErrorKind::Unauthorized,
                "the login is already over",
            ));
        }
        let verdict = self.0.page.judge(redirect);
        if !matches!(verdict, Verdict::Stray(_)) {
            self.0.address.send(Answer::Redirect(redirect.into()));
        }
        verdict
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        *lock(&self.0.0.over) = true;
        self.0.0.ended.notify_all();
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Login").field(self.0.page.url()).finish()
    }
}
