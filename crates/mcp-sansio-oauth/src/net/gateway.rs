//! The headers that whatever stands in front of a server may want: the user's own, and cookies.

use alloc::string::String;
use alloc::vec::Vec;

use mcp_sansio::shared::{CookieJar, USER_AGENT};
use mcp_sansio::{Error, HttpRequest, Input, Instant, Url};

use crate::text::Secret;

/// Each request says for itself what it sends and takes, and who its client is.
const PER_REQUEST: [&str; 5] =
    ["Accept", "Authorization", "Content-Type", "DPoP", "MCP-Protocol-Version"];

#[derive(Default)]
pub(crate) struct Gateway {
    /// The user's, which go to the server's origin and no other.
    headers: Vec<(String, Secret)>,
    cookies: CookieJar,
}

impl Gateway {
    pub(crate) fn add_header(&mut self, name: &str, value: &str) {
        if !PER_REQUEST.iter().any(|own| own.eq_ignore_ascii_case(name)) {
            self.headers.push((name.into(), Secret::new(value)));
        }
    }

    pub(crate) fn take_cookies(&mut self, now: Instant, from: &Url, head: &Input) {
        self.cookies.store(now, from, head.header("Set-Cookie"), || head.header("Date").next());
    }

    /// Gives what it has added that an error must not echo.
    pub(crate) fn add_to(
        &self,
        request: &mut HttpRequest,
        now: Instant,
        server: &Url,
    ) -> Result<Vec<Secret>, Error> {
        let own = if request.url().same_origin(server) { &self.headers[..] } else { &[] };
        let own = own.iter().map(|(name, value)| (name.as_str(), value.expose()));
        let (cookies, mut headers): (Vec<_>, Vec<_>) =
            own.partition(|(name, _)| name.eq_ignore_ascii_case("Cookie"));
        let mut secrets: Vec<_> = headers.iter().map(|(_, value)| Secret::new(*value)).collect();
        for (name, value) in [("User-Agent", USER_AGENT), ("Accept-Encoding", "identity")] {
            if !headers.iter().any(|(own, _)| own.eq_ignore_ascii_case(name)) {
                headers.push((name, value));
            }
        }
        let cookies = cookies.iter().map(|(_, value)| *value).collect::<Vec<_>>().join("; ");
        let cookies = self.cookies.header(now, request.url(), &cookies);
        headers.extend(cookies.as_deref().map(|line| ("Cookie", line)));
        headers.into_iter().try_for_each(|(name, value)| request.add_header(name, value))?;
        secrets.extend(cookies.map(Secret::new));
        Ok(secrets)
    }
}
