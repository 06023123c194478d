//! Going where the server points: only within the origin, and never so that a call can run twice.

use alloc::format;
use alloc::string::String;

use crate::base::{Error, ErrorKind, scan};
use crate::client::transport::http::env::{Env, Route};
use crate::wire::Url;

#[derive(Default)]
pub(super) struct Redirects {
    /// Where the current request has been sent on, and in how many steps.
    url: Option<Url>,
    count: usize,
    /// If it is answered there, that becomes the endpoint of its link.
    moves_endpoint: bool,
}

/// What it would mean to send a request again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Repeat {
    /// It is a handshake or a ping.
    HasNoEffect,
    /// It was refused, or it is a GET.
    HasNotRun,
    MayRunTwice,
}

impl Redirects {
    pub(super) fn url<'a>(&'a self, route: &'a Route) -> &'a Url {
        self.url.as_ref().unwrap_or(&route.endpoint)
    }

    pub(super) fn reset(&mut self) {
        (self.url, self.count) = (None, 0);
    }

    /// Points the request at `location`, if it is safe to go there with the same method and headers.
    pub(super) fn follow(
        &mut self,
        env: &Env<'_>,
        status: u16,
        location: &str,
        repeat: Repeat,
    ) -> Result<(), Error> {
        let refuse =
            |why: &str| Error::new(ErrorKind::Http, format!("HTTP {status} redirects {why}"));
        let (from, limit) = (self.url(env.route), env.cx.settings.limits.redirects);
        let to = from.join(location).map_err(|error| refuse(&format!("to what is {error}")))?;
        if !to.same_origin(from) {
            return Err(refuse(&format!(
                "to another origin, {}; if it is trusted, use its URL",
                to.origin()
            )));
        } else if self.count >= limit {
            return Err(Error::limit("Config::max_redirects", limit, "too many redirects"));
        } else if repeat == Repeat::MayRunTwice {
            return Err(refuse("a request that may have run, so it is not sent again"));
        }
        // A 307 holds for one request (RFC 9110, section 15.4.8).
        self.moves_endpoint |= repeat == Repeat::HasNoEffect && status != 307;
        (self.url, self.count) = (Some(to), self.count + 1);
        Ok(())
    }

    /// Only 307 and 308 vouch that a call did not run. So once a handshake or a ping has been answered
    /// where another redirect sent it, calls go straight there.
    pub(super) fn new_endpoint(&self) -> Option<Url> {
        self.url.clone().filter(|_| self.moves_endpoint)
    }
}

/// The URL in the `endpoint` event of a stream that was fetched from `base`.
pub(super) fn endpoint(base: &Url, written: &[u8]) -> Result<Url, Error> {
    // Some servers write it as JSON.
    let flaw = match base
        .join(&scan::string(written).unwrap_or_else(|| String::from_utf8_lossy(written)))
    {
        Ok(endpoint) if endpoint.same_origin(base) => return Ok(endpoint),
        Ok(endpoint) => {
            format!("the server's endpoint is on another origin, {}", endpoint.origin())
        }
        Err(error) => format!("the server's endpoint is {error}"),
    };
    Err(Error::new(ErrorKind::InvalidReply, flaw))
}
