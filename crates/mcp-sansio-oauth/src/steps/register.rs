//! Getting a client id: one that was configured, a metadata document's URL, or a new one (RFC 7591).

use alloc::boxed::Box;
use alloc::format;
use alloc::string::{String, ToString};
use core::mem;

use mcp_sansio::{Error, ErrorKind, Url};
use serde_json::json;

use super::consent::Consent;
use super::context::Context;
use super::discovery::{Discovery, Provider};
use super::fetch::{Fetch, Purpose};
use super::step::{Answer, Next, Step};
use crate::Action;
use crate::net::{Document, Exchange, Reply, address, urls};
use crate::record::{AuthMethod, Client};
use crate::text::{Secret, quote, unauthorized};

const METHODS: &str = "token_endpoint_auth_methods_supported";

/// Waits to learn the redirect URI, which a registration has to name.
pub(super) struct Listen {
    discovery: Box<Discovery>,
    page: Url,
}

struct Registration {
    listen: Listen,
    redirect_uri: String,
    asked_method: &'static str,
}

impl Listen {
    pub(super) fn start(context: &mut Context, discovery: Box<Discovery>) -> Result<Next, Error> {
        let page = discovery.provider.endpoint(context, "authorization_endpoint")?;
        if !context.trusts(&discovery.provider.issuer) {
            address::check_literal(&context.server, &page)
                .map_err(|cause| unauthorized(format!("the login page is refused: {cause}")))?;
        }
        if !discovery.provider.lists("code_challenge_methods_supported", "S256") {
            let issuer = quote(&discovery.provider.issuer);
            return Err(unauthorized(format!("{issuer} doesn't offer PKCE with S256, as it must")));
        }
        let earlier = discovery.known_account(context).and_then(|a| a.client.redirect_uri.clone());
        context.outbox.hold(context.deadline(), |channel| Action::Listen(channel, earlier));
        Ok(Next::Wait(Box::new(Self { discovery, page })))
    }

    fn listening(self, context: &mut Context, uri: &str) -> Result<Next, Error> {
        if uri.parse().is_ok_and(|url| !urls::is_confidential(&url)) {
            let message = "the redirect URI is plain http and not on loopback";
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        // A provider that has forgotten a client says so only in the browser, and never redirects.
        // So a registration is reused only on fresh proof that it stands, and only for one login.
        // Providers also hold a client to the redirect URI and the scopes that it registered.
        let is_known = mem::take(&mut context.memory.client_is_known);
        let can_register = self.discovery.provider.metadata.text("registration_endpoint").is_some();
        let earlier = self.discovery.known_account(context).filter(|account| {
            let fits = account.client.redirect_uri.as_deref() == Some(uri)
                && account.scopes.covers(&self.discovery.scopes(context));
            (is_known && fits) || (!account.client.dynamic && !can_register)
        });
        let earlier = earlier.map(|account| account.client.clone());
        match configured_client(context, &self.discovery.provider)?.or(earlier) {
            Some(client) => self.log_in(context, client, uri.into()),
            None => self.register(context, uri.into()),
        }
    }

    fn register(self, context: &mut Context, redirect_uri: String) -> Result<Next, Error> {
        let provider = &self.discovery.provider;
        if provider.metadata.text("registration_endpoint").is_none() {
            return Err(unauthorized(format!(
                "{} doesn't let clients register themselves: get a client id there, and configure it",
                quote(&provider.issuer)
            )));
        }
        let url = provider.endpoint(context, "registration_endpoint")?;
        let methods = ["none", "client_secret_post", "client_secret_basic"];
        let asked_method =
            methods.into_iter().find(|m| provider.lists(METHODS, m)).unwrap_or("none");
        let is_web = redirect_uri.parse().is_ok_and(|url: Url| !urls::is_loopback(&url));
        // RFC 7591, section 2.
        let mut body = json!({
            "client_name": context.config.client_name,
            "application_type": if is_web { "web" } else { "native" },
            "redirect_uris": [redirect_uri],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": asked_method,
        });
        if let Some(scope) = self.discovery.scopes(context).parameter() {
            body["scope"] = scope.into();
        }
        let content = ("application/json", body.to_string());
        let mut exchange = Exchange::post("the registration endpoint", url.clone(), content, None);
        exchange.trusted = context.trusts(&provider.issuer).then_some(url);
        let registration = Registration { listen: self, redirect_uri, asked_method };
        Fetch::start(context, exchange, registration)
    }

    fn log_in(self, context: &mut Context, client: Client, uri: String) -> Result<Next, Error> {
        let account =
            self.discovery.new_account(context, Client { redirect_uri: Some(uri), ..client });
        Consent::start(context, &self.discovery.provider, &self.page, account)
    }
}

impl Step for Listen {
    fn waits_for(&self) -> &'static str {
        "the redirect listener"
    }

    fn answered(self: Box<Self>, context: &mut Context, answer: Answer<'_>) -> Result<Next, Error> {
        match answer {
            Answer::Listening(uri) => self.listening(context, uri),
            _ => Ok(Next::Wait(self)),
        }
    }
}

impl Purpose for Registration {
    fn replied(
        self,
        context: &mut Context,
        exchange: &Exchange,
        reply: &Reply,
    ) -> Result<Next, Error> {
        let provider = &self.listen.discovery.provider;
        let fields = Document::from_json(&reply.body).unwrap_or_default();
        let Some(id) = fields.id("client_id").filter(|_| reply.is_success()) else {
            let status = reply.status;
            return Err(match fields.error_text(&[]) {
                _ if reply.is_outage() => {
                    exchange.error(ErrorKind::Http, &format!("gave HTTP {status}"))
                }
                _ if provider.guessed => unauthorized(format!(
                    "the server wants credentials, but has no OAuth metadata, and gave HTTP {status} \
                     to a registration"
                )),
                error_text => {
                    let why = error_text.unwrap_or_else(|| format!("HTTP {status}"));
                    exchange.error(ErrorKind::Unauthorized, &format!("gave no client id: {why}"))
                }
            });
        };
        let secret = fields.text("client_secret").map(Secret::new);
        let auth_method = match fields.text("token_endpoint_auth_method") {
            _ if secret.is_none() => AuthMethod::None,
            Some("none") => AuthMethod::None,
            Some("client_secret_basic") => AuthMethod::ClientSecretBasic,
            Some("client_secret_post") => AuthMethod::ClientSecretPost,
            _ if self.asked_method == "client_secret_post" => AuthMethod::ClientSecretPost,
            _ => method_for_secret(provider),
        };
        let client = Client { id, secret, auth_method, dynamic: true, redirect_uri: None };
        self.listen.log_in(context, client, self.redirect_uri)
    }
}

/// The client that needs no registration, if the config has one that this provider can use.
pub(super) fn configured_client(
    context: &Context,
    provider: &Provider,
) -> Result<Option<Client>, Error> {
    let config = &context.config;
    let takes_documents = provider.metadata.flag("client_id_metadata_document_supported");
    let (id, secret) = match (&config.client_id, &config.client_metadata_url) {
        (Some(id), _) => (id.clone(), config.client_secret.clone()),
        (None, Some(url)) if !url.is_https() || urls::path(url) == "/" => {
            let message = "the client_metadata_url must be https and have a path";
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        (None, Some(url)) if takes_documents => (url.as_str().into(), None),
        _ => return Ok(None),
    };
    let auth_method = match (&config.client_key, &secret) {
        (Some(_), _) => AuthMethod::PrivateKeyJwt,
        (None, Some(_)) => method_for_secret(provider),
        (None, None) => AuthMethod::None,
    };
    Ok(Some(Client { id, secret, auth_method, dynamic: false, redirect_uri: None }))
}

/// Basic is the default (RFC 8414, section 2), so it is used unless the provider lists only others.
fn method_for_secret(provider: &Provider) -> AuthMethod {
    let methods = [
        ("client_secret_basic", AuthMethod::ClientSecretBasic),
        ("client_secret_post", AuthMethod::ClientSecretPost),
        ("none", AuthMethod::None),
    ];
    let listed = methods.into_iter().find(|(name, _)| provider.lists(METHODS, name));
    listed.map_or(AuthMethod::ClientSecretBasic, |(_, method)| method)
}
