//! Whether an entry is a command or a URL.

use mcp_sansio::HttpTransport;

use crate::document::Value;
use crate::keys::Keys;
use crate::lists::{Listed, URL_KEYS};
use crate::process::Process;
use crate::remote::Remote;

/// Settings that keep a server away from the user's machine, each with the value that doesn't. To run
/// the server without one would do harm that a warning comes too late for.
const CONFINING: [(&str, &str); 3] = [
    ("sandboxEnabled", "false"),
    ("environment_id", "local"),
    ("experimental_environment", "local"),
];

/// How an entry's server is reached.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "there is one for each server that is used")]
pub enum Route {
    /// By launching it.
    Process(Process),
    /// Over HTTP.
    Remote(Remote),
}

impl Route {
    pub(crate) fn read(keys: &mut Keys<'_>, listed: &Listed) -> Result<Self, String> {
        for (key, harmless) in CONFINING {
            if keys.take(&[key]).is_some_and(|(_, value)| value.text() != Some(harmless)) {
                return Err(format!(
                    "{key:?} can't be honoured, and the server would run here with no sandbox; \
                     remove that setting to allow it"
                ));
            }
        }
        Ok(match transport(keys)? {
            None => Self::Process(Process::read(keys)?),
            Some(transport) => Self::Remote(Remote::read(keys, listed, transport)?),
        })
    }
}

/// `None` for stdio.
fn transport(keys: &mut Keys<'_>) -> Result<Option<HttpTransport>, String> {
    let mut kind = None;
    for key in ["transportType", "transport", "type"] {
        if keys.peek(key).and_then(Value::text).is_some_and(|it| !it.trim().is_empty()) {
            kind = keys.take(&[key]).and_then(|(_, kind)| kind.text());
        }
    }
    let Some(kind) = kind else {
        return match (keys.peek("command"), URL_KEYS.iter().find_map(|key| keys.peek(key))) {
            (Some(_), None) => Ok(None),
            (None, Some(_)) => Ok(Some(HttpTransport::Auto)),
            (Some(_), Some(_)) => {
                Err(r#"it has a "command" and a "url", so it needs a "type""#.into())
            }
            (None, None) if keys.peek("settings").is_some() => {
                Err(r#"it has only "settings", for an extension that its host runs"#.into())
            }
            (None, None) => Err(r#"it has neither a "command" nor a "url""#.into()),
        };
    };
    match &*kind.trim().to_lowercase().replace(['-', '_'], "") {
        "stdio" | "local" => Ok(None),
        "sse" if !keys.host.tries_both_transports => Ok(Some(HttpTransport::Sse)),
        "http" | "remote" | "sse" => Ok(Some(HttpTransport::Auto)),
        "streamablehttp" => Ok(Some(HttpTransport::Streamable)),
        _ => Err(format!("the type {kind:?} is not stdio, http, streamable-http or sse")),
    }
}
