//! What kind of server it is.

use mcp_sansio::Version;

use crate::choices::Choices;
use crate::transport::Transport;

/// A message that is made to be too large has more bytes than this.
pub const MESSAGE_BYTES: usize = 4096;

/// Every credential in the model starts with this.
pub const SECRET: &str = "s3cret";

/// A fuzzer learns how credentials start, but text that merely starts like one is no leak.
pub(super) fn without_guessed_secrets(forgery: &str) -> String {
    forgery.replace(SECRET, "a-guess")
}

#[derive(Clone, Debug)]
pub struct Habits {
    pub transport: Transport,
    /// The era in which it starts.
    pub era: Era,
    /// What the server agrees to in `initialize`.
    pub legacy_version: Version,
    pub rebuff: Rebuff,
    /// `None` if the server keeps no sessions.
    pub sessions: Option<DeadSession>,
    pub replies_in_json: bool,
    pub resumable: bool,
    pub offers_get: bool,
    /// It takes no request while a GET stream is open.
    pub has_one_worker: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    Legacy,
    Modern,
    Both,
}

/// How a legacy server meets `server/discover`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rebuff {
    UnknownMethod,
    NullId,
    Silence,
    /// A process exits, and an HTTP server answers 500.
    Collapse,
}

/// How a server meets a session id that it doesn't know.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeadSession {
    NotFound,
    NotFoundUnderOwnId,
    BadRequest,
    ErrorUnderUnknownId,
    Unauthorized,
}

impl Habits {
    pub fn is_http(&self) -> bool {
        matches!(self.transport, Transport::Streamable | Transport::Sse)
    }

    /// Draws all that the transport leaves open.
    pub fn draw(choices: &mut Choices, transport: Transport) -> Self {
        let (era, sessions) = (Era::draw(choices), DeadSession::draw(choices));
        let get = choices.below(16);
        Self::draw_rest(choices, transport, era, sessions, get)
    }

    /// The second half of a draw. `get` is below 16.
    pub fn draw_rest(
        choices: &mut Choices,
        transport: Transport,
        era: Era,
        sessions: DeadSession,
        get: usize,
    ) -> Self {
        use Rebuff::{Collapse, NullId, Silence, UnknownMethod};
        Self {
            transport,
            era: if transport == Transport::Sse { Era::Legacy } else { era },
            legacy_version: choices.pick(&[
                Version::V2025_11_25,
                Version::V2025_11_25,
                Version::V2025_11_25,
                Version::V2025_06_18,
                Version::V2025_03_26,
                Version::V2024_11_05,
            ]),
            rebuff: choices.pick(&[UnknownMethod, UnknownMethod, NullId, Silence, Collapse]),
            sessions: Some(sessions).filter(|_| !choices.one_in(6)),
            replies_in_json: choices.one_in(4),
            resumable: choices.one_in(2),
            offers_get: get % 4 != 3,
            has_one_worker: matches!(get, 2 | 14) && transport == Transport::Streamable,
        }
    }
}

impl Era {
    pub fn draw(choices: &mut Choices) -> Self {
        choices.pick(&[Self::Legacy, Self::Legacy, Self::Legacy, Self::Modern, Self::Both])
    }
}

impl DeadSession {
    pub fn draw(choices: &mut Choices) -> Self {
        choices.pick(&[
            Self::NotFound,
            Self::NotFound,
            Self::NotFoundUnderOwnId,
            Self::BadRequest,
            Self::ErrorUnderUnknownId,
            Self::Unauthorized,
        ])
    }
}
