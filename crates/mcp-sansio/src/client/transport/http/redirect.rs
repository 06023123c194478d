//! Redirects, which are followed only within the origin, and never so that a call can run twice.

use alloc::format;

use super::Http;
use super::exchange::Key;
use crate::base::{Error, ErrorKind};
use crate::client::context::Context;
use crate::client::outgoing::Kind;
use crate::wire::Url;

impl Http {
    pub(super) fn current_url(&self, key: Key) -> Option<Url> {
        let exchange = self.exchanges.get(&key)?;
        exchange
            .redirected
            .clone()
            .or_else(|| Some(self.routes.get(exchange.link)?.endpoint.clone()))
    }

    /// Points the exchange at `location`, if it is safe to go there with the same method and headers.
    pub(super) fn redirect(
        &mut self,
        cx: &Context,
        key: Key,
        status: u16,
        location: &str,
    ) -> Result<(), Error> {
        let refuse =
            |why: &str| Error::new(ErrorKind::Http, format!("HTTP {status} redirects {why}"));
        let from = self.current_url(key).unwrap_or_else(|| self.url.clone());
        let to = from.join(location).map_err(|error| refuse(&format!("to what is {error}")))?;
        if !to.same_origin(&from) {
            return Err(refuse(&format!(
                "to another origin, {}; if it is trusted, use its URL",
                to.origin()
            )));
        }
        let Some(exchange) = self.exchanges.get_mut(&key) else { return Ok(()) };
        if exchange.redirects >= cx.settings.limits.redirects {
            return Err(Error::limit(
                "max_redirects",
                cx.settings.limits.redirects,
                "too many redirects",
            ));
        }
        let is_harmless =
            matches!(exchange.kind, Some(Kind::Probe | Kind::Initialize | Kind::HealthCheck));
        if exchange.may_have_run && exchange.post.is_some() && !is_harmless {
            return Err(refuse("a request that may have run, so it is not sent again"));
        }
        // A 307 holds for one request.
        exchange.moves_endpoint |= is_harmless && status != 307;
        (exchange.redirected, exchange.redirects) = (Some(to), exchange.redirects + 1);
        Ok(())
    }

    /// Only 307 and 308 vouch that a call did not run. So once a handshake or a check has been
    /// answered where another redirect sent it, calls go straight there.
    pub(super) fn move_endpoint(&mut self, key: Key) {
        if let Some(exchange) = self.exchanges.get(&key).filter(|exchange| exchange.moves_endpoint)
            && let (Some(url), Some(route)) =
                (&exchange.redirected, self.routes.get_mut(exchange.link))
        {
            route.endpoint = url.clone();
        }
    }
}
