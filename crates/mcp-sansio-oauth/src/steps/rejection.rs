//! What a token endpoint's reply with no token says about the grant and the client.

use crate::dpop::USE_NONCE;
use crate::net::{Document, Reply};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rejection {
    /// The grant is no good. This alone drops a refresh token.
    Grant,
    /// The provider doesn't take the client. A login may replace it, and the token.
    Client,
    /// Asking again won't help, but the cause may be in this run's settings. A login may replace
    /// the token.
    Lasting,
    /// A gateway's page, or a provider's own name for who knows what. A login may replace the
    /// token if this comes twice in a row.
    Unknown,
    /// Now is a bad time.
    Passing,
}

impl Rejection {
    pub(super) fn of(reply: &Reply, code: Option<&str>) -> Self {
        match code {
            _ if reply.is_outage() => Self::Passing,
            // RFC 6749, section 5.2, and RFC 8707, section 2.
            Some("invalid_grant") => Self::Grant,
            Some("invalid_client" | "unauthorized_client") => Self::Client,
            Some("unsupported_grant_type" | "invalid_scope" | "invalid_target") => Self::Lasting,
            // GitHub's and Slack's names for a refresh token that is no good.
            Some("bad_refresh_token" | "invalid_refresh_token") => Self::Lasting,
            // RFC 9449, sections 5 and 8.
            Some("invalid_dpop_proof" | USE_NONCE) => Self::Passing,
            Some(code) if names_trouble(code) => Self::Passing,
            None if reply.is_success() => Self::Passing,
            _ => Self::Unknown,
        }
    }

    /// Whether the reply of any endpoint says that now is a bad time, by its status or its `fields`.
    pub(super) fn is_passing(reply: &Reply, fields: &Document) -> bool {
        reply.is_outage() || fields.text("error").is_some_and(names_trouble)
    }
}

/// RFC 6749, section 4.1.2.1, and RFC 8628, section 3.5, as providers and gateways spell them.
fn names_trouble(code: &str) -> bool {
    const STEMS: [&str; 7] =
        ["servererror", "internal", "unavailable", "timeout", "slowdown", "ratelimit", "toomany"];
    let letters = code.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphabetic(), "");
    STEMS.iter().any(|stem| letters.contains(stem))
}
