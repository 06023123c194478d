//! Finding an authorization server's metadata: RFC 8414, or OpenID Connect Discovery.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;

use mcp_sansio::Error;

use super::context::Context;
use super::discovery::Provider;
use super::fetch::{Fetch, Purpose};
use super::search::Search;
use super::step::{Next, Then};
use crate::net::urls::{self, origin};
use crate::net::{Exchange, Reply};
use crate::remedy;
use crate::text::{quote, unauthorized};

pub(super) struct ProviderSearch {
    issuer: String,
    /// Nobody named an issuer, so the server is taken to be its own, as in 2025-03-26.
    assumed: bool,
    search: Search,
    /// Is given `None` if the provider publishes nothing.
    then: Box<dyn Then<Option<Provider>>>,
}

impl ProviderSearch {
    pub(super) fn start(
        context: &mut Context,
        issuer: Option<String>,
        earlier_trouble: Option<Error>,
        then: impl Then<Option<Provider>>,
    ) -> Result<Next, Error> {
        let assumed = issuer.is_none();
        let issuer = issuer.unwrap_or_else(|| origin(&context.server));
        let url = urls::parse_and_check(&context.server, &issuer, "the authorization server")?;
        let search = Search::new(urls::provider_metadata(&url), earlier_trouble);
        Self { issuer, assumed, search, then: Box::new(then) }.try_next(context)
    }

    fn try_next(mut self, context: &mut Context) -> Result<Next, Error> {
        let Some(url) = self.search.next_place() else {
            return self.search.trouble.map_or_else(|| (self.then)(context, None), Err);
        };
        let mut exchange = Exchange::get("the authorization server", url);
        exchange.belongs_to(&self.issuer, context.trusts(&self.issuer));
        exchange.revision = self.assumed.then_some("2025-03-26");
        Fetch::start(context, exchange, self)
    }
}

impl Purpose for ProviderSearch {
    fn replied(
        mut self,
        context: &mut Context,
        exchange: &Exchange,
        reply: &Reply,
    ) -> Result<Next, Error> {
        let Some(metadata) = self.search.read(exchange, reply, &["issuer", "token_endpoint"])
        else {
            return self.try_next(context);
        };
        self.search.trouble.iter().for_each(|detour| context.report(detour));
        // RFC 8414, section 3.3.
        let Some(claimed) = metadata.text("issuer") else {
            let issuer = quote(&self.issuer);
            return Err(unauthorized(format!("the metadata of {issuer} names no issuer")));
        };
        if self.assumed && claimed.strip_suffix('/') == Some(&self.issuer) {
            self.issuer = claimed.into();
        }
        let settings = context.settings(&self.issuer);
        if claimed != self.issuer && claimed != settings.own_name(&self.issuer) {
            let (named, shown) = (quote(&self.issuer), quote(claimed));
            let message = format!("the metadata of {named} names {shown} as its issuer");
            return Err(unauthorized(message).with_remedy(remedy::alias(claimed)));
        }
        let provider = Provider { issuer: self.issuer, metadata, guessed: false, settings };
        (self.then)(context, Some(provider))
    }

    fn failed(
        mut self,
        context: &mut Context,
        exchange: &Exchange,
        error: Error,
    ) -> Result<Next, Error> {
        self.search.note(exchange, error);
        self.try_next(context)
    }
}
