//! What discovery finds, and the account and scopes that follow from it.

use alloc::format;
use alloc::string::String;

use mcp_sansio::{Error, Url};

use super::context::Context;
use crate::net::{Document, urls};
use crate::record::{Account, AuthMethod, Client};
use crate::scopes::Scopes;
use crate::settings::{Resource, Settings};
use crate::text::{Secret, quote, unauthorized};

/// OpenID Connect Core, section 11.
pub(super) const OFFLINE_ACCESS: &str = "offline_access";
pub(super) const AUTH_METHODS: &str = "token_endpoint_auth_methods_supported";

/// What a token is wanted for.
pub(super) struct Audience {
    /// Exactly as it was found.
    pub(super) resource: Secret,
    pub(super) listed_scopes: Scopes,
}

/// An authorization server whose metadata has been matched with its issuer.
pub(super) struct Provider {
    pub(super) issuer: String,
    pub(super) metadata: Document,
    /// It published nothing, and `metadata` is only the defaults.
    pub(super) guessed: bool,
    /// What the user has said of it, in this run or for the stored login.
    pub(super) settings: Settings,
}

impl Provider {
    pub(super) fn endpoint(&self, context: &Context, name: &str) -> Result<Url, Error> {
        let what = format!("the {name} of {}", quote(&self.issuer));
        let text = self.metadata.text(name);
        let text =
            text.ok_or_else(|| unauthorized(format!("{what} is missing from its metadata")))?;
        urls::parse_and_check(&context.server, text, &what)
    }

    pub(super) fn lists(&self, name: &str, value: &str) -> bool {
        self.metadata.list(name).any(|listed| listed == value)
    }

    pub(super) fn has_list(&self, name: &str) -> bool {
        self.metadata.list(name).next().is_some()
    }

    /// How a client that didn't register here proves who it is.
    pub(super) fn method_for(&self, has_key: bool, has_secret: bool) -> AuthMethod {
        match (has_key, has_secret) {
            (true, _) => AuthMethod::PrivateKeyJwt,
            (false, true) => self.method_for_secret(),
            (false, false) => AuthMethod::None,
        }
    }

    /// An imported client, with the secret or the key that the config has for it.
    pub(super) fn imported_client(&self, context: &Context, client: Client) -> Client {
        let own = Some(&context.config).filter(|it| it.client_id.as_ref() == Some(&client.id));
        let secret = own.and_then(|config| config.client_secret.clone()).or(client.secret);
        let has_key = own.is_some_and(|config| config.client_key.is_some());
        Client { auth_method: self.method_for(has_key, secret.is_some()), secret, ..client }
    }

    /// Basic is the default (RFC 8414, section 2), so it is used unless only others are listed.
    pub(super) fn method_for_secret(&self) -> AuthMethod {
        let methods =
            [AuthMethod::ClientSecretBasic, AuthMethod::ClientSecretPost, AuthMethod::None];
        methods.into_iter().find(|it| self.lists(AUTH_METHODS, it.name())).unwrap_or(methods[0])
    }
}

/// All that discovery found.
pub(super) struct Discovery {
    pub(super) provider: Provider,
    pub(super) token_endpoint: Url,
    pub(super) audience: Audience,
}

impl Discovery {
    /// The account that is held with this provider. One with any other is never shown to it.
    pub(super) fn known_account<'a>(&self, context: &'a Context) -> Option<&'a Account> {
        context.account().filter(|account| account.may_belong_to(&self.provider.issuer))
    }

    /// Gives an imported account what a login here would have. Any other has that already.
    pub(super) fn complete(&self, context: &Context, account: Account) -> Account {
        if !account.is_imported() {
            return account;
        }
        let client = self.provider.imported_client(context, account.client);
        Account {
            scopes: account.scopes,
            tokens: account.tokens,
            ..self.new_account(context, client)
        }
    }

    /// An account for `client`, which has no tokens yet.
    pub(super) fn new_account(&self, context: &Context, client: Client) -> Account {
        let mut settings = self.provider.settings.clone();
        if let Some(url) = context.unusual_metadata() {
            settings.resource_metadata = Some(Secret::new(url));
        }
        Account {
            issuer: self.provider.issuer.clone(),
            issuer_is_configured: context.trusts(&self.provider.issuer),
            token_endpoint: self.token_endpoint.as_str().into(),
            resource: self.resource(),
            resource_is_checked: true,
            scopes: self.scopes(context),
            client: Client { auth_method: client.method(settings.client_auth), ..client },
            settings,
            is_only_client: false,
            tokens: None,
        }
    }

    /// The `resource` parameter.
    pub(super) fn resource(&self) -> Option<Secret> {
        match &self.provider.settings.resource {
            None => Some(self.audience.resource.clone()),
            Some(Resource::Fixed(fixed)) => Some(fixed.clone()),
            Some(Resource::Omitted) => None,
        }
    }

    pub(super) fn scopes(&self, context: &Context) -> Scopes {
        let mut scopes = context.challenge.as_ref().map(|d| d.scopes.clone()).unwrap_or_default();
        match &self.provider.settings.scopes {
            Some(configured) => scopes.add(configured),
            None if scopes.is_empty() => scopes.add(&self.audience.listed_scopes),
            None => {}
        }
        // Scopes that other calls needed must not be lost, unless the user is starting over.
        let starts_over =
            context.memory.needs_first_login && context.config.settings.scopes.is_some();
        if let Some(account) = self.known_account(context).filter(|_| !starts_over) {
            // With no scope at all, the provider chooses again.
            scopes.add(if scopes.is_empty() { &account.scopes } else { account.held_scopes() });
        }
        // Alone, it would take the place of the provider's default scopes.
        let offline = self.provider.metadata.list("scopes_supported").collect::<Scopes>();
        if context.config.logs_in() && !scopes.is_empty() && offline.has(OFFLINE_ACCESS) {
            scopes.add(&Scopes::from_iter([OFFLINE_ACCESS]));
        }
        scopes
    }
}
