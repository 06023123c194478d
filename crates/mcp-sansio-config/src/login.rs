//! What an entry says of OAuth.

use std::fmt;

use crate::document::Value;
use crate::keys::Keys;
use crate::variables::Spot;

/// The OAuth client that an entry names, and what it is to ask for. `Debug` leaves out the secret.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct LoginSettings {
    /// The id of a client that is registered with the provider.
    pub client_id: Option<String>,
    /// That client's secret.
    pub client_secret: Option<String>,
    /// The redirect URI that the entry's host would use, where the entry fixes one.
    pub redirect_uri: Option<String>,
    /// The scopes to ask for. If there are none, the server's suggestion counts.
    pub scopes: Vec<String>,
    /// The only provider to deal with.
    pub issuer: Option<String>,
    /// The `resource` parameter.
    pub resource: Option<String>,
}

impl LoginSettings {
    pub(crate) fn read(keys: &mut Keys<'_>) -> Result<Option<Self>, String> {
        if let Some(flag) = keys.peek("oauth").and_then(Value::text) {
            keys.take(&["oauth"]);
            if flag == "false" {
                return Ok(None);
            }
        }
        if keys.peek("auth").and_then(Value::text) == Some("oauth") {
            keys.take(&["auth"]);
        }
        let client_id =
            keys.text(&["oauth/clientId", "oauth/client_id", "auth/CLIENT_ID", "oauthClientId"])?;
        let secret = ["oauth/clientSecret", "oauth/client_secret", "auth/CLIENT_SECRET"];
        Ok(Some(Self {
            client_secret: if client_id.is_some() { keys.text(&secret)? } else { None },
            redirect_uri: redirect_uri(keys, client_id.is_some())?,
            client_id,
            scopes: scopes(keys)?,
            issuer: keys.text(&["oauth/issuer"])?,
            resource: keys.text(&["oauth_resource"])?,
        }))
    }
}

impl fmt::Debug for LoginSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoginSettings").field("client_id", &self.client_id).finish_non_exhaustive()
    }
}

/// A provider compares it with the one that the client was registered with, which is the host's.
fn redirect_uri(keys: &mut Keys<'_>, is_registered: bool) -> Result<Option<String>, String> {
    let (pattern, usual_port) = keys.host.redirect;
    let port = match keys.text(&["oauth/callbackPort", "oauth/callback_port"])? {
        Some(port) => Some(port.parse().map_err(|_| "its OAuth callback port is not a port")?),
        None => usual_port.filter(|_| is_registered),
    };
    let uri = keys.text(&["oauth/redirectUri", "oauth/redirect_uri"])?;
    Ok(uri.or_else(|| port.map(|port: u16| pattern.replace("PORT", &port.to_string()))))
}

/// Some hosts have an array, and others one string.
fn scopes(keys: &mut Keys<'_>) -> Result<Vec<String>, String> {
    let spellings = ["oauth/scopes", "oauth/scope", "auth/scopes", "oauthScopes", "scopes"];
    let Some((key, value)) = keys.take(&spellings) else { return Ok(Vec::new()) };
    let texts = if let Value::List(items) = value { items } else { std::slice::from_ref(value) };
    let mut scopes = Vec::new();
    for text in texts {
        scopes.extend(keys.expand(&key, text, Spot::Setting)?.split_whitespace().map(String::from));
    }
    Ok(scopes)
}
