//! Finding out from the server who issues its tokens: protected-resource metadata (RFC 9728).

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use mcp_sansio::{Error, ErrorKind, Remedy, Url};

use super::context::Context;
use super::discovery::Audience;
use super::fetch::{Fetch, Purpose};
use super::found::find_provider;
use super::search::Search;
use super::step::Next;
use crate::net::urls::{self, origin};
use crate::net::{Document, Exchange, Reply};
use crate::record::Account;
use crate::remedy;
use crate::scopes::Scopes;
use crate::settings::Resource;
use crate::text::{Secret, quote, unauthorized};

const PEER: &str = "the server's OAuth metadata";

pub(super) struct ResourceSearch(Search);

impl ResourceSearch {
    pub(super) fn start(context: &mut Context) -> Result<Next, Error> {
        let (mut places, mut trouble) = (Vec::new(), None);
        for place in context.named_metadata().map(|text| locate(&context.server, text)) {
            match place {
                Ok(place) => places.push(place),
                Err(error) => _ = trouble.get_or_insert(error),
            }
        }
        places.extend(urls::resource_metadata(&context.server));
        Self(Search::new(places, trouble)).try_next(context)
    }

    fn try_next(mut self, context: &mut Context) -> Result<Next, Error> {
        if let Some(url) = self.0.next_place() {
            let mut exchange = Exchange::get(PEER, url);
            exchange.trusted = context.configured_issuer().and_then(|issuer| issuer.parse().ok());
            return Fetch::start(context, exchange, self);
        }
        match self.0.trouble {
            Some(error) if error.kind() != ErrorKind::Http || has_metadata(context) => Err(error),
            // Servers of 2025-03-26 give a 5xx to paths that they don't know, too.
            trouble => {
                let resource = Secret::new(urls::without_keys(&context.server));
                let audience = Audience { resource, listed_scopes: Scopes::default() };
                let issuer = context.configured_issuer().map(String::from);
                find_provider(context, issuer, audience, trouble)
            }
        }
    }
}

impl Purpose for ResourceSearch {
    fn replied(
        mut self,
        context: &mut Context,
        exchange: &Exchange,
        reply: &Reply,
    ) -> Result<Next, Error> {
        let Some(metadata) = self.0.read(exchange, reply, &["resource", "authorization_servers"])
        else {
            return self.try_next(context);
        };
        self.0.trouble.iter().for_each(|detour| context.report(detour));
        let resource = metadata.text("resource");
        let resource = resource.ok_or_else(|| unauthorized(format!("{PEER} names no resource")))?;
        let issuer = choose_issuer(context, &metadata)?;
        check_resource(context, issuer.as_deref(), resource)?;
        let audience = Audience {
            resource: Secret::new(resource),
            listed_scopes: metadata.list("scopes_supported").collect(),
        };
        find_provider(context, issuer, audience, None)
    }

    fn failed(
        mut self,
        context: &mut Context,
        exchange: &Exchange,
        error: Error,
    ) -> Result<Next, Error> {
        self.0.note(exchange, error);
        self.try_next(context)
    }
}

fn locate(server: &Url, text: &str) -> Result<Url, Error> {
    let url = server.join(text);
    let url = url.map_err(|cause| unauthorized(format!("{PEER} is at what is {cause}")))?;
    urls::check(server, &url, PEER).map(|()| url)
}

/// Whether the server is known to be other than its own provider, or to say who that is.
fn has_metadata(context: &Context) -> bool {
    let stored = context.account().and_then(Account::known_issuer);
    let issuer = context.config.issuer.as_deref().or(stored);
    context.named_metadata().next().is_some()
        || issuer.is_some_and(|it| it.trim_end_matches('/') != origin(&context.server))
}

/// Otherwise a server could have the client fetch it a token that is meant for another
/// (RFC 9728, section 3.3).
fn check_resource(context: &Context, issuer: Option<&str>, resource: &str) -> Result<(), Error> {
    let server = origin(&context.server);
    let chosen = context.settings(issuer.unwrap_or(&server)).resource;
    if matches!(chosen, Some(Resource::Fixed(fixed)) if fixed.expose() == resource) {
        return Ok(());
    }
    let remedy = Remedy::new("if that is this server under another name", remedy::RESOURCE);
    let (claim, remedy) = match resource.parse::<Url>() {
        Ok(url) if urls::covers(&url, &context.server) => return Ok(()),
        // Its path may hold a key.
        Ok(url) if url.same_origin(&context.server) => {
            ("another path of the same origin".into(), remedy)
        }
        Ok(url) if urls::without_keys(&url) != resource => (quote(&origin(&url)), remedy),
        _ => (quote(resource), remedy.with_value(resource)),
    };
    let message = format!("{PEER} at {server} is for a resource that doesn't match: {claim}");
    Err(unauthorized(message).with_remedy(remedy))
}

fn choose_issuer(context: &Context, metadata: &Document) -> Result<Option<String>, Error> {
    let listed: Vec<&str> = metadata.list("authorization_servers").collect();
    if let Some(pinned) = context.configured_issuer() {
        let settings = context.settings(pinned);
        let names = [pinned, settings.own_name(pinned)];
        if listed.is_empty() || names.iter().any(|name| listed.contains(name)) {
            return Ok(Some(pinned.into()));
        }
        let shown = quote(&listed.join(", "));
        let message = format!("the server's issuer is {shown}, not the configured {pinned}");
        // A stored issuer was once accepted, so it is the server that has changed.
        let remedy = match context.config.issuer {
            Some(_) => remedy::alias(listed[0]),
            None => Remedy::new("if you trust that one in its place", "OAuthConfig::issuer")
                .with_value(listed[0]),
        };
        return Err(unauthorized(message).with_remedy(remedy));
    }
    let familiar = context.account().and_then(Account::known_issuer);
    Ok(familiar
        .filter(|issuer| listed.contains(issuer))
        .or(listed.first().copied())
        .map(String::from))
}
