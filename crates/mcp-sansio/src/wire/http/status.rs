//! The statuses that mean "not now" rather than "no".

use crate::base::Error;

/// Trouble that may pass by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// The server is there, and wants the request later: 408 (RFC 9110, section 15.5.9), 425
    /// (RFC 8470, section 5.2) or 429 (RFC 6585, section 4).
    Busy,
    /// A gateway can't reach the server: 502 to 504 (RFC 9110, sections 15.6.3 to 15.6.5).
    Gateway,
    /// Any other 5xx.
    Server,
}

impl Trouble {
    /// The trouble that a status tells of, if it tells of any.
    pub fn of(status: u16) -> Option<Self> {
        match status {
            408 | 425 | 429 => Some(Self::Busy),
            502..=504 => Some(Self::Gateway),
            500.. => Some(Self::Server),
            _ => None,
        }
    }

    /// The trouble that the status of a failure tells of.
    pub(crate) fn behind(error: &Error) -> Option<Self> {
        Self::of(error.status()?)
    }
}
