//! Finding out from the server who issues its tokens: protected-resource metadata (RFC 9728).

use alloc::format;
use alloc::string::String;
use alloc::vec::{IntoIter, Vec};

use mcp_sansio::{Error, Url};

use super::context::Context;
use super::discovery::Audience;
use super::fetch::{Fetch, Purpose};
use super::provider::{ProviderSearch, metadata_in};
use super::step::Next;
use crate::config::Resource;
use crate::net::urls::{self, origin};
use crate::net::{Document, Exchange, Reply};
use crate::scopes::Scopes;
use crate::text::{Secret, quote, unauthorized};

const PEER: &str = "the server's OAuth metadata";

pub(super) struct ResourceSearch {
    untried: IntoIter<Url>,
}

impl ResourceSearch {
    pub(super) fn start(context: &mut Context) -> Result<Next, Error> {
        let mut places = urls::resource_metadata(&context.server);
        if let Some(hint) =
            context.challenge.as_ref().and_then(|challenge| challenge.metadata_url.as_ref())
        {
            let hint = context.server.join(hint);
            let hint =
                hint.map_err(|cause| unauthorized(format!("{PEER} is at what is {cause}")))?;
            urls::check(&context.server, &hint, PEER)?;
            places.retain(|place| *place != hint);
            places.insert(0, hint);
        }
        Self { untried: places.into_iter() }.try_next(context)
    }

    fn try_next(mut self, context: &mut Context) -> Result<Next, Error> {
        if let Some(url) = self.untried.next() {
            let mut exchange = Exchange::get(PEER, url);
            exchange.trusted = context.configured_issuer().and_then(|issuer| issuer.parse().ok());
            return Fetch::start(context, exchange, self);
        }
        let resource = parameter(context, &urls::without_keys(&context.server));
        let audience = Audience { resource, listed_scopes: Scopes::default() };
        ProviderSearch::start(context, context.config.issuer.clone(), audience)
    }
}

impl Purpose for ResourceSearch {
    fn replied(
        self,
        context: &mut Context,
        exchange: &Exchange,
        reply: &Reply,
    ) -> Result<Next, Error> {
        let Some(metadata) = metadata_in(exchange, reply, &["resource", "authorization_servers"])?
        else {
            return self.try_next(context);
        };
        let resource = metadata.text("resource");
        let resource = resource.ok_or_else(|| unauthorized(format!("{PEER} names no resource")))?;
        check_resource(context, resource)?;
        let audience = Audience {
            resource: parameter(context, resource),
            listed_scopes: metadata.list("scopes_supported").collect(),
        };
        ProviderSearch::start(context, choose_issuer(context, &metadata)?, audience)
    }
}

/// Otherwise a server could have the client fetch it a token that is meant for another
/// (RFC 9728, section 3.3).
fn check_resource(context: &Context, resource: &str) -> Result<(), Error> {
    if matches!(&context.config.resource, Resource::Fixed(fixed) if fixed.expose() == resource) {
        return Ok(());
    }
    let claim = match resource.parse::<Url>() {
        Ok(url) if urls::covers(&url, &context.server) => return Ok(()),
        Ok(url) if url.same_origin(&context.server) => "another path of the same origin".into(),
        Ok(url) => quote(&origin(&url)),
        Err(_) => quote(resource),
    };
    let server = origin(&context.server);
    Err(unauthorized(format!("{PEER} at {server} is for a resource that doesn't match: {claim}")))
}

/// The `resource` parameter, which is sent exactly as it was found.
fn parameter(context: &Context, found: &str) -> Option<Secret> {
    match &context.config.resource {
        Resource::Discovered => Some(Secret::new(found)),
        Resource::Fixed(fixed) => Some(fixed.clone()),
        Resource::Omitted => None,
    }
}

fn choose_issuer(context: &Context, metadata: &Document) -> Result<Option<String>, Error> {
    let listed: Vec<&str> = metadata.list("authorization_servers").collect();
    if let Some(pinned) = &context.config.issuer {
        let names = [pinned.as_str(), context.config.own_name(pinned)];
        if listed.is_empty() || names.iter().any(|name| listed.contains(name)) {
            return Ok(Some(pinned.clone()));
        }
        let listed = quote(&listed.join(", "));
        let message = format!("the server's issuer is {listed}, not the configured {pinned}");
        return Err(unauthorized(message));
    }
    let familiar = context.account().map(|account| account.issuer.as_str());
    Ok(familiar
        .filter(|issuer| listed.contains(issuer))
        .or(listed.first().copied())
        .map(String::from))
}
