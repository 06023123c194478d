//! The headers that say who is asking. They only ever go to the origin that the user gave.

use alloc::string::String;
use alloc::vec::Vec;

use crate::base::Instant;
use crate::secrets::{Secrets, Source};
use crate::wire::{CookieJar, Headers, HttpRequest, USER_AGENT, Url};

pub(super) struct Identity {
    /// The user's headers and the defaults that they don't replace, less their cookies.
    fixed: Headers,
    /// The user's `Authorization`, apart so that a request has it in the place of a credential.
    authorization: Headers,
    own_cookies: String,
    jar: CookieJar,
}

impl Identity {
    pub(super) fn new(own: &Headers) -> Self {
        let (mut fixed, mut authorization) = (Headers::default(), Headers::default());
        for (name, value) in own.iter() {
            match name.to_ascii_lowercase().as_str() {
                // Each request says for itself what it sends and takes.
                "accept" | "content-type" | "cookie" => {}
                "authorization" => authorization.push(name, value),
                _ => fixed.push(name, value),
            }
        }
        for (name, value) in [("User-Agent", USER_AGENT), ("Accept-Encoding", "identity")] {
            if own.get(name).is_none() {
                fixed.push(name, value);
            }
        }
        let own_cookies = own.all("cookie").collect::<Vec<_>>().join("; ");
        Self { fixed, authorization, own_cookies, jar: CookieJar::default() }
    }

    /// Stores a response's cookies. Says whether it had any.
    pub(super) fn take_head(
        &mut self,
        now: Instant,
        from: &Url,
        status: u16,
        headers: &Headers,
        opens_link: bool,
    ) -> bool {
        // A cookie may be what leads every new handshake to a node that is dead.
        if opens_link && status >= 500 {
            self.jar.expire_all(now);
        }
        self.jar.store(now, from, headers.all("set-cookie"), || headers.get("date"))
    }

    pub(super) fn add_to(&self, request: &mut HttpRequest, now: Instant, credential: &Headers) {
        let HttpRequest { url, headers, .. } = request;
        headers.append(&self.fixed);
        headers.append(if credential.is_empty() { &self.authorization } else { credential });
        if let Some(cookies) = self.jar.header(now, url, &self.own_cookies) {
            headers.push("Cookie", &cookies);
        }
    }

    pub(super) fn add_secrets(&self, secrets: Secrets) -> Secrets {
        self.jar
            .values()
            .fold(secrets, |all, value| all.with(Source::Issued, value.trim_matches('"')))
    }
}
