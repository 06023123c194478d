//! What passes between the core and whatever obtains credentials for it.

use alloc::string::String;
use core::time::Duration;

use crate::base::Error;
use crate::wire::Headers;

/// A server's refusal of a request for want of credentials: a 401, or a 403 for more scope.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Challenge {
    status: u16,
    headers: Headers,
}

impl Challenge {
    /// A challenge from a response's status and headers.
    pub fn new<N: AsRef<[u8]>, V: AsRef<[u8]>>(
        status: u16,
        headers: impl IntoIterator<Item = (N, V)>,
    ) -> Self {
        Self { status, headers: Headers::received(headers) }
    }

    /// 401 or 403.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// The values of the response's headers with this name, such as `WWW-Authenticate`.
    pub fn header<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.headers.all(name)
    }

    pub(crate) fn www_authenticate(&self) -> Option<String> {
        self.headers.joined("www-authenticate")
    }
}

/// The `Authorization` header for the requests to come. The default is to send none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Credential {
    pub(crate) header: Headers,
    pub(crate) lifetime: Option<Duration>,
}

impl Credential {
    /// A credential with this header value, such as `Bearer abc`.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidInput`](crate::ErrorKind::InvalidInput) if it has a control character.
    pub fn new(authorization: &str) -> Result<Self, Error> {
        let mut credential = Self::default();
        credential.header.try_push("Authorization", authorization)?;
        Ok(credential)
    }

    /// Makes the session ask for a new credential before any request that it sends after `lifetime`.
    #[must_use]
    pub fn valid_for(mut self, lifetime: Duration) -> Self {
        self.lifetime = Some(lifetime);
        self
    }
}
