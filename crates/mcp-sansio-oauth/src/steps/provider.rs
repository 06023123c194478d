//! Finding an authorization server's endpoints: RFC 8414, OpenID Connect Discovery, or the
//! defaults of the 2025-03-26 revision.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::IntoIter;

use mcp_sansio::{Error, ErrorKind, Url};

use super::context::Context;
use super::discovery::{Audience, Discovery, Provider};
use super::fetch::{Fetch, Purpose};
use super::grant;
use super::refresh::Refresh;
use super::step::Next;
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

impl ProviderSearch {
    pub(super) fn start(
        context: &mut Context,
        issuer: Option<String>,
        audience: Audience,
    ) -> Result<Next, Error> {
        let assumed = issuer.is_none();
        let issuer = issuer.unwrap_or_else(|| origin(&context.server));
        let url = urls::parse_and_check(&context.server, &issuer, "the authorization server")?;
        let untried = urls::provider_metadata(&url).into_iter();
        Self { issuer, assumed, untried, audience }.try_next(context)
    }

    fn try_next(mut self, context: &mut Context) -> Result<Next, Error> {
        if let Some(url) = self.untried.next() {
            let mut exchange = Exchange::get("the authorization server", url.clone());
            exchange.trusted = context.trusts(&self.issuer).then_some(url);
            exchange.revision = self.assumed.then_some("2025-03-26");
            return Fetch::start(context, exchange, self);
        }
        if !self.assumed {
            let issuer = quote(&self.issuer);
            return Err(unauthorized(format!("the authorization server {issuer} has no metadata")));
        }
        if context.challenge.is_none() {
            // So far nothing says that this server uses OAuth at all.
            return context.offer().map(Next::Done);
        }
        let metadata = Document::from_iter([
            ("authorization_endpoint", format!("{}/authorize", self.issuer)),
            ("token_endpoint", format!("{}/token", self.issuer)),
            ("registration_endpoint", format!("{}/register", self.issuer)),
            ("code_challenge_methods_supported", "S256".into()),
        ]);
        self.found(context, metadata, true)
    }

    fn found(
        self,
        context: &mut Context,
        metadata: Document,
        guessed: bool,
    ) -> Result<Next, Error> {
        let provider = Provider { issuer: self.issuer, metadata, guessed };
        let token_endpoint = provider.endpoint(context, "token_endpoint")?;
        refresh_or_grant(
            context,
            Box::new(Discovery { provider, token_endpoint, audience: self.audience }),
        )
    }
}

impl Purpose for ProviderSearch {
    fn replied(
        mut self,
        context: &mut Context,
        exchange: &Exchange,
        reply: &Reply,
    ) -> Result<Next, Error> {
        let Some(metadata) = metadata_in(exchange, reply, &["issuer", "token_endpoint"])? else {
            return self.try_next(context);
        };
        // RFC 8414, section 3.3.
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
}

/// The metadata in a reply, known by any of its `marks`, or `None` to try the next place.
pub(super) fn metadata_in(
    exchange: &Exchange,
    reply: &Reply,
    field_names: &[&str],
) -> Result<Option<Document>, Error> {
    if reply.is_outage() {
        return Err(exchange.error(ErrorKind::Http, &format!("gave HTTP {}", reply.status)));
    }
    let is_metadata =
        |found: &Document| field_names.iter().any(|name| found.list(name).next().is_some());
    Ok(Document::from_json(&reply.body).filter(is_metadata))
}

/// A refresh costs the least, so it is tried first where it can help.
fn refresh_or_grant(context: &mut Context, discovery: Box<Discovery>) -> Result<Next, Error> {
    if let (Some(id), Some(account)) = (&context.config.client_id, context.account())
        && account.issuer != discovery.provider.issuer
    {
        return Err(unauthorized(format!(
            "the client {id} belongs to the issuer {}, but the server now names {}; if it is \
             registered there too, configure that issuer",
            quote(&account.issuer),
            quote(&discovery.provider.issuer),
        )));
    }
    let can_refresh = context.config.logs_in()
        && discovery.known_account(context).is_some()
        && context.tokens().is_some_and(|tokens| tokens.refresh.is_some());
    if can_refresh && !context.wants_more_scope() && !context.memory.tried.refresh {
        return Ok(Refresh::start(context, Some(discovery)));
    }
    grant::start(context, discovery)
}
