//! The settings that are stored with a login, so that later runs need not bring them.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use core::ops::Not;

use mcp_sansio::{Error, ErrorKind};
use serde::{Deserialize, Serialize};

use crate::scopes::Scopes;
use crate::text::{Secret, quote};

/// The parameters that tie a grant to this client and this login. A request object would stand in
/// for all of them (RFC 9101, section 6.3).
const RESERVED: &str = "assertion client_assertion client_assertion_type client_id client_secret \
    code_challenge code_challenge_method dpop_jkt grant_type redirect_uri request request_uri \
    response_type state";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) issuer_alias: Option<String>,
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) assume_pkce: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) resource: Option<Resource>,
    /// An empty value stands for leaving the parameter out.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) parameters: BTreeMap<String, Secret>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) client_auth: Option<ClientAuth>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) scopes: Option<Scopes>,
    /// Hidden because it may repeat the server's URL, where some hosts put a key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) resource_metadata: Option<Secret>,
}

/// What takes the place of the `resource` parameter that discovery finds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Resource {
    Fixed(Secret),
    Omitted,
}

/// How a client's secret is sent (RFC 6749, section 2.3.1).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ClientAuth {
    /// In an `Authorization` header: `client_secret_basic`.
    Basic,
    /// In the form, beside the client's id: `client_secret_post`.
    Post,
}

impl Settings {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// These settings, and the `earlier` ones wherever these say nothing.
    pub(crate) fn over(self, mut earlier: Self) -> Self {
        earlier.parameters.extend(self.parameters);
        Self {
            issuer_alias: self.issuer_alias.or(earlier.issuer_alias),
            assume_pkce: self.assume_pkce || earlier.assume_pkce,
            resource: self.resource.or(earlier.resource),
            parameters: earlier.parameters,
            client_auth: self.client_auth.or(earlier.client_auth),
            scopes: self.scopes.or(earlier.scopes),
            resource_metadata: self.resource_metadata.or(earlier.resource_metadata),
        }
    }

    /// What the authorization server that is named as `issuer` calls itself.
    pub(crate) fn own_name<'a>(&'a self, issuer: &'a str) -> &'a str {
        self.issuer_alias.as_deref().unwrap_or(issuer)
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let flaw = match self.parameters.keys().find(|name| !is_free(name)) {
            None => return Ok(()),
            Some(name) if name.is_empty() => "an OAuth parameter needs a name".into(),
            Some(name) => format!("only the client itself may set the parameter {}", quote(name)),
        };
        Err(Error::new(ErrorKind::InvalidInput, flaw))
    }

    /// The user's parameters that may be sent. A stored file may have been edited.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        let free = self.parameters.iter().filter(|(name, _)| is_free(name));
        free.map(|(name, value)| (name.as_str(), value.expose()))
    }
}

/// Some providers read names in any case, and trim them.
fn is_free(name: &str) -> bool {
    !name.is_empty() && !RESERVED.split(' ').any(|own| own.eq_ignore_ascii_case(name.trim()))
}
