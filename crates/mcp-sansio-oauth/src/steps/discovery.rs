//! What discovery finds, and the account and scopes that follow from it.

use alloc::format;
use alloc::string::String;

use mcp_sansio::{Error, Url};

use super::context::Context;
use crate::net::{Document, urls};
use crate::record::{Account, Client};
use crate::scopes::Scopes;
use crate::text::{Secret, quote, unauthorized};

/// OpenID Connect Core, section 11.
const OFFLINE_ACCESS: &str = "offline_access";

/// What a token is wanted for.
pub(super) struct Audience {
    pub(super) resource: Option<Secret>,
    pub(super) listed_scopes: Scopes,
}

/// An authorization server whose metadata has been matched with its issuer.
pub(super) struct Provider {
    pub(super) issuer: String,
    pub(super) metadata: Document,
    /// It published nothing, and `metadata` is only the defaults.
    pub(super) guessed: bool,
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
        context.account().filter(|account| account.issuer == self.provider.issuer)
    }

    /// An account for `client`, which has no tokens yet.
    pub(super) fn new_account(&self, context: &Context, client: Client) -> Account {
        Account {
            issuer: self.provider.issuer.clone(),
            issuer_is_configured: context.trusts(&self.provider.issuer),
            token_endpoint: self.token_endpoint.as_str().into(),
            resource: self.audience.resource.clone(),
            resource_is_checked: true,
            scopes: self.scopes(context),
            client,
            tokens: None,
        }
    }

    pub(super) fn scopes(&self, context: &Context) -> Scopes {
        let mut scopes = context.challenge.as_ref().map(|d| d.scopes.clone()).unwrap_or_default();
        match &context.config.scopes {
            Some(configured) => scopes.add(configured),
            None if scopes.is_empty() => scopes.add(&self.audience.listed_scopes),
            None => {}
        }
        // Scopes that other calls needed must not be lost, unless the user is starting over.
        let starts_over = context.memory.needs_first_login && context.config.scopes.is_some();
        if let Some(account) = self.known_account(context).filter(|_| !starts_over) {
            scopes.add(&account.scopes);
        }
        // Alone, it would take the place of the provider's default scopes.
        let offline = self.provider.metadata.list("scopes_supported").collect::<Scopes>();
        if context.config.logs_in() && !scopes.is_empty() && offline.has(OFFLINE_ACCESS) {
            scopes.add(&Scopes::from_iter([OFFLINE_ACCESS]));
        }
        scopes
    }
}
