//! Finding an authorization server's endpoints: RFC 8414, OpenID Connect Discovery, or the
//! defaults of the 2025-03-26 revision.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::IntoIter;

use mcp_sansio::{Error, Url};

use super::choose::{self, Plan};
use super::fetch::{Fetch, Purpose};
use super::resource::{Audience, metadata_in};
use super::{Context, Next};
use crate::net::urls::{self, origin};
use crate::net::{Document, Exchange, Reply};
use crate::text::{quote, unauthorized};

pub(super) struct ProviderSearch {
    issuer: String,
    /// Nobody named an issuer, so the server is taken to be its own, as in 2025-03-26.
    assumed: bool,
    untried: IntoIter<Url>,
    audience: Audience,
}

/// An authorization server whose metadata has been matched with its issuer.
pub(super) struct Provider {
    pub(super) issuer: String,
    pub(super) metadata: Document,
    /// It published nothing, and `metadata` is only the defaults.
    pub(super) guessed: bool,
}

impl ProviderSearch {
    pub(super) fn start(
        context: &mut Context,
        issuer: Option<String>,
        audience: Audience,
    ) -> Result<Next, Error> {
        let assumed = issuer.is_none();
        let issuer = issuer.unwrap_or_else(|| origin(&context.server));
        let url = urls::admit(&context.server, &issuer, "the authorization server")?;
        let untried = urls::provider_metadata(&url).into_iter();
        Self { issuer, assumed, untried, audience }.try_next(context)
    }

    fn try_next(mut self, context: &mut Context) -> Result<Next, Error> {
        if let Some(url) = self.untried.next() {
            let mut exchange = Exchange::get("the authorization server", url.clone());
            exchange.trusted = context.trusts(&self.issuer).then_some(url);
            exchange.revision = self.assumed.then_some("2025-03-26");
            return Fetch::start(context, exchange, Purpose::Provider(self));
        }
        if !self.assumed {
            let issuer = quote(&self.issuer);
            return Err(unauthorized(format!("the authorization server {issuer} has no metadata")));
        }
        if context.demand.is_none() {
            // So far nothing says that this server uses OAuth at all.
            return context.offer();
        }
        let metadata = Document::from_iter([
            ("authorization_endpoint", format!("{}/authorize", self.issuer)),
            ("token_endpoint", format!("{}/token", self.issuer)),
            ("registration_endpoint", format!("{}/register", self.issuer)),
            ("code_challenge_methods_supported", "S256".into()),
        ]);
        self.found(context, metadata, true)
    }

    pub(super) fn replied(
        mut self,
        context: &mut Context,
        exchange: &Exchange,
        reply: &Reply,
    ) -> Result<Next, Error> {
        let Some(metadata) = metadata_in(exchange, reply, &["issuer", "token_endpoint"])? else {
            return self.try_next(context);
        };
        let claimed = metadata.text("issuer").unwrap_or("nothing");
        if self.assumed && claimed.strip_suffix('/') == Some(&self.issuer) {
            self.issuer = claimed.into();
        }
        if claimed != self.issuer && claimed != context.config.own_name(&self.issuer) {
            return Err(unauthorized(format!(
                "the metadata of {} names {} as its issuer; if both are one provider, set issuer_alias",
                quote(&self.issuer),
                quote(claimed),
            )));
        }
        self.found(context, metadata, false)
    }

    fn found(
        self,
        context: &mut Context,
        metadata: Document,
        guessed: bool,
    ) -> Result<Next, Error> {
        let provider = Provider { issuer: self.issuer, metadata, guessed };
        let token_endpoint = provider.endpoint(context, "token_endpoint")?;
        choose::cure(context, Box::new(Plan { provider, token_endpoint, audience: self.audience }))
    }
}

impl Provider {
    pub(super) fn endpoint(&self, context: &Context, name: &str) -> Result<Url, Error> {
        let what = format!("the {name} of {}", quote(&self.issuer));
        let text = self.metadata.text(name);
        let text =
            text.ok_or_else(|| unauthorized(format!("{what} is missing from its metadata")))?;
        urls::admit(&context.server, text, &what)
    }

    pub(super) fn lists(&self, name: &str, value: &str) -> bool {
        self.metadata.list(name).any(|listed| listed == value)
    }
}
