//! What a token endpoint's reply with no token says about a refresh token.

use crate::dpop::USE_NONCE;
use crate::net::Reply;

#[derive(Clone, Copy)]
pub(super) enum Rejection {
    /// The refresh token is no good. This alone drops it.
    Grant,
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
            Some(
                "invalid_client"
                | "unauthorized_client"
                | "unsupported_grant_type"
                | "invalid_scope"
                | "invalid_target",
            ) => Self::Lasting,
            // GitHub's and Slack's names for a refresh token that is no good.
            Some("bad_refresh_token" | "invalid_refresh_token") => Self::Lasting,
            // RFC 6749, section 4.1.2.1; RFC 8628, section 3.5; RFC 9449, sections 5 and 8.
            Some(
                "server_error"
                | "temporarily_unavailable"
                | "slow_down"
                | "invalid_dpop_proof"
                | USE_NONCE,
            ) => Self::Passing,
            None if reply.is_success() => Self::Passing,
            _ => Self::Unknown,
        }
    }
}
