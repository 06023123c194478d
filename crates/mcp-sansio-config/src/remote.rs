//! An entry that is at a URL.

use std::collections::HashSet;
use std::fmt;

use mcp_sansio::HttpTransport;

use crate::helper::HeaderHelper;
use crate::keys::Keys;
use crate::lists::{Listed, URL_KEYS};
use crate::login::LoginSettings;
use crate::variables::{is_name, not_set};

/// A server at a URL. `Debug` shows no URL or header, since either can hold a secret.
#[derive(Clone)]
#[non_exhaustive]
pub struct Remote {
    /// As the entry has it. It may be no URL.
    pub url: String,
    /// Which HTTP transport to use.
    pub transport: HttpTransport,
    /// To be sent with every request.
    pub headers: Vec<(String, String)>,
    /// Gives more headers, which take the place of any of the same name.
    pub helper: Option<HeaderHelper>,
    /// How to log in, or `None` if the entry turns OAuth off.
    pub login: Option<LoginSettings>,
}

impl Remote {
    pub(crate) fn read(
        keys: &mut Keys<'_>,
        listed: &Listed,
        transport: HttpTransport,
    ) -> Result<Self, String> {
        let url = keys.text(&URL_KEYS)?.ok_or(r#"it has no "url""#)?;
        let (headers, helper) = (headers(keys)?, HeaderHelper::read(keys, listed, &url)?);
        Ok(Self { url, transport, headers, helper, login: LoginSettings::read(keys)? })
    }

    /// Leaves out the entry's header of this name, and its helper's, to make room for another.
    pub fn omit_header(&mut self, name: &str) {
        self.headers.retain(|(own, _)| !own.eq_ignore_ascii_case(name));
        self.helper.iter_mut().for_each(|helper| helper.omit(name));
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote").field("transport", &self.transport).finish_non_exhaustive()
    }
}

fn headers(keys: &mut Keys<'_>) -> Result<Vec<(String, String)>, String> {
    let mut pairs = keys.pairs(&["headers", "http_headers"])?;
    // Codex names the variable, and sends no header for one that is unset or empty.
    for (name, variable) in keys.pairs(&["env_http_headers"])? {
        let value = variable.and_then(|variable| keys.environment.get(&variable));
        pairs.push((name, value.filter(|value| !value.trim().is_empty())));
    }
    if let Some(variable) = keys.text(&["bearer_token_env_var"])? {
        let token = keys.environment.get(&variable).filter(|token| !token.is_empty());
        // People put the token itself there.
        let is_variable = is_name(&variable) && variable == variable.to_uppercase();
        let token = token.ok_or_else(|| match is_variable {
            true => format!(r#""bearer_token_env_var" {}"#, not_set(&variable)),
            false => r#""bearer_token_env_var" is not the name of a variable that is set"#.into(),
        })?;
        pairs.push(("Authorization", Some(format!("Bearer {token}"))));
    }
    let mut seen = HashSet::new();
    let set = pairs.into_iter().rev().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    let mut headers = Vec::from_iter(set.filter(|(name, _)| seen.insert(name.to_lowercase())));
    headers.reverse();
    Ok(headers)
}
