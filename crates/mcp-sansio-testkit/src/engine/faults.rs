//! What can go wrong with one request, and which requests it happens to.

use std::time::Duration;

use super::habits::Habits;
use super::habits::without_guessed_secrets;
use crate::choices::Choices;

/// A fault that waits for the requests that it aims at.
#[derive(Clone, Debug)]
pub struct Trap {
    pub aim: Aim,
    /// How many it lets pass first.
    pub spares: usize,
    /// How many it strikes, or `None` for all until the faults stop.
    pub times: Option<usize>,
    pub fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aim {
    /// A request that the host made, and the resumptions of its stream.
    Call,
    /// Anything that is sent to the MCP server.
    Server,
    /// The launch of a process, or the opening of an HTTP+SSE stream.
    Launch,
    Handshake,
    /// The GET stream, and requests that subscribe.
    Listen,
    Resumption,
    TaskPoll,
    /// What the session sends of its own accord: pings, listings, replies and farewells.
    Upkeep,
    /// Any message with this method.
    Method(&'static str),
    // The owner springs the rest.
    Discovery,
    TokenEndpoint,
    Login,
    Store,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// No byte is sent.
    Unreachable,
    /// It neither connects nor fails. A process stops reading.
    Blackhole,
    Slow(Duration),
    /// It runs, and no response follows.
    Silent,
    /// Its channel ends after this many more bytes.
    Cut(usize, Ending),
    /// With whether the request runs first.
    Crash(bool),
    Status(Status),
    /// A JSON-RPC error with this code.
    Error(i32, Id),
    Mangled(Mangling),
    /// It runs, and the server sends only this.
    Chatter(Chatter),
    /// Its stream brings an id with empty data, and ends cleanly.
    EmptyStream,
    /// This in place of the response, with the request's id for `$`. With whether it is framed.
    Forged(String, bool),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Clean,
    Reset,
    Stall,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Status {
    pub code: u16,
    pub body: Body,
    pub header: (&'static str, &'static str),
    pub after_running: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Body {
    Empty,
    Html,
    /// Text that quotes the request's credentials.
    Echo,
    Error(Id),
    /// It begins and never ends.
    Stalled,
}

/// The id under which an error comes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Id {
    Own,
    Null,
    Unknown,
    /// That of the request before, which can be told apart only in the reply to a POST.
    Neighbour,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mangling {
    Repeated,
    QuotedId,
    InBatch,
    InString,
    Indented,
    AfterLog,
    Unterminated,
    Coloured,
    /// Another result comes first, in an event of a type that is the server's own.
    AfterDecoy,
    WrongId,
    NoEnvelope,
    /// As Python prints a dictionary.
    Repr,
    Utf16,
    NullResult,
    Truncated,
    NotUtf8,
    TooDeep,
    TooLarge,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chatter {
    KeepAlives,
    Pings,
    Strays,
    Logs,
    Questions,
    /// One message that never ends.
    Flood,
}

const HEADERS: [(&str, &str); 12] = [
    ("Server", "model"),
    ("Server", "model"),
    ("Retry-After", "2"),
    ("Retry-After", "Thu, 01 Jan 2026 00:00:03 GMT"),
    ("Location", "/mcp"),
    ("Location", "/mcp/"),
    ("Location", "https://elsewhere.test/mcp"),
    ("WWW-Authenticate", "Bearer error=\"insufficient_scope\", scope=\"write\""),
    ("Set-Cookie", "node=s3cret-cookie; Max-Age=60"),
    ("Set-Cookie", "node=; Expires=Thu, 01 Jan 1970 00:00:00 GMT"),
    ("Content-Encoding", "gzip"),
    ("Content-Type", "text/event-stream"),
];

/// Replies that are well formed and make no sense, or too much.
const FORGERIES: [&str; 16] = [
    r#"{"jsonrpc":"2.0","id":$,"result":{"resultType":"input_required"}}"#,
    r#"{"jsonrpc":"2.0","id":$,"result":{"resultType":"input_required","requestState":"0"}}"#,
    r#"{"jsonrpc":"2.0","id":$,"result":{"resultType":"task"}}"#,
    r#"{"jsonrpc":"2.0","id":$,"result":{"resultType":"riddle"}}"#,
    r#"{"jsonrpc":"2.0","id":$,"result":{"status":"cancelled","statusMessage":"why"}}"#,
    r#"{"jsonrpc":"2.0","id":$,"result":{"protocolVersion":"1999-01-01","tools":7}}"#,
    r#"{"jsonrpc":"2.0","id":$,"result":{"supportedVersions":["2025-06-18"]}}"#,
    r#"{"jsonrpc":"2.0","id":$,"result":{"capabilities":{},"tools":[1,{},{"name":"a"}]}}"#,
    r#"{"jsonrpc":"2.0","id":$,"error":"no"}"#,
    r#"{"jsonrpc":"2.0","result":{}}"#,
    r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":$}}"#,
    r#"{"jsonrpc":"2.0","id":$,"method":"sampling/createMessage","params":{"tools":[1]}}"#,
    "event: endpoint\ndata: /messages?session=99\n\n",
    "event: endpoint\ndata: https://elsewhere.test/\n\n",
    r#"{"error":"invalid_grant","error_description":"no"}"#,
    r#"{"issuer":"https://elsewhere.test","resource":"https://elsewhere.test"}"#,
];

impl Trap {
    /// It may also aim at one of `others`.
    pub fn draw(choices: &mut Choices, habits: &Habits, others: &[Aim]) -> Self {
        use Aim::{Call, Handshake, Launch, Listen, Resumption, Server, TaskPoll, Upkeep};
        let second = if habits.is_http() && habits.resumable { Resumption } else { Launch };
        let server =
            [Call, Call, Call, Server, Launch, Handshake, Listen, second, TaskPoll, Upkeep];
        let aim = choices.pick(&[&server, others].concat());
        let once = Some(1);
        let (spares, times) = choices.pick(&[
            (0, once),
            (0, once),
            (1, once),
            (2, once),
            (0, Some(3)),
            (0, None),
            (1, None),
        ]);
        let fault = Fault::draw(choices);
        // One empty stream is harmless. It is the habit that tests a budget.
        let times = if fault == Fault::EmptyStream && spares == 0 { None } else { times };
        Self { aim, spares, times, fault }
    }
}

impl Aim {
    /// Whether a trap with this aim is for a request of that kind and method.
    pub(super) fn covers(self, kind: Self, method: &str) -> bool {
        match (self, kind) {
            (Self::Method(wanted), _) => wanted == method,
            (Self::Server, Self::Discovery | Self::TokenEndpoint | Self::Login | Self::Store) => {
                false
            }
            (Self::Server, _) | (Self::Call, Self::Resumption) => true,
            _ => self == kind,
        }
    }
}

impl Fault {
    fn draw(choices: &mut Choices) -> Self {
        use Chatter::{Flood, KeepAlives, Logs, Pings, Questions, Strays};
        match choices.below(22) {
            0 => Self::Unreachable,
            1 => Self::Blackhole,
            2 => Self::Slow(choices.millis(&[100, 2500, 5000, 16_000, 100_000])),
            3 => Self::Silent,
            4..=6 => Self::Cut(choices.byte().into(), Ending::draw(choices)),
            7 => Self::Crash(choices.one_in(2)),
            8..=12 => Self::Status(Status::draw(choices)),
            13 | 14 => {
                let code = choices.pick(&[-32603, -32010, -32601, -32602, -32020, -32022]);
                Self::Error(code, Id::draw(choices))
            }
            15 | 16 => Self::Mangled(Mangling::draw(choices)),
            17 => Self::Chatter(choices.pick(&[KeepAlives, Pings, Strays, Logs, Questions, Flood])),
            18 | 19 => Self::EmptyStream,
            _ => {
                let (framed, index) = (!choices.one_in(4), choices.below(FORGERIES.len() + 1));
                let own_words = || String::from_utf8_lossy(&choices.text()).into();
                let text: String = FORGERIES.get(index).map_or_else(own_words, |&it| it.into());
                Self::Forged(without_guessed_secrets(&text).replace('$', "<id>"), framed)
            }
        }
    }

    /// Whether a client may take what comes of it for a result that the server did not make.
    pub fn is_deceptive(&self) -> bool {
        use Mangling::{NotUtf8, NullResult, TooDeep, TooLarge};
        matches!(self, Self::Forged(..) | Self::Mangled(NullResult | NotUtf8 | TooDeep | TooLarge))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Unreachable => "not sent",
            Self::Blackhole => "never connects or reads",
            Self::Slow(_) => "delay",
            Self::Silent => "no response",
            Self::Cut(_, Ending::Stall) => "stall at a byte",
            Self::Cut(..) => "cut at a byte",
            Self::Crash(_) => "crash",
            Self::Status(Status { code: 401 | 404, after_running: true, .. }) => {
                "401 or 404 after running"
            }
            Self::Status(Status { code: ..300, .. }) => "2xx with no message",
            Self::Status(Status { code: ..400, .. }) => "3xx",
            Self::Status(Status { code: ..500, .. }) => "4xx",
            Self::Status(_) => "5xx",
            Self::Error(_, Id::Own) => "error under its own id",
            Self::Error(..) | Self::Mangled(Mangling::WrongId) => "wrong id",
            Self::Mangled(Mangling::Repeated) => "repeated id",
            Self::Mangled(mangling) if mangling.is_legible() => "odd spelling",
            Self::Mangled(_) => "damaged or oversized message",
            Self::Chatter(_) => "chatter or flood",
            Self::EmptyStream => "empty stream",
            Self::Forged(..) => "forged reply",
        }
    }
}

impl Ending {
    pub fn draw(choices: &mut Choices) -> Self {
        choices.pick(&[Self::Clean, Self::Reset, Self::Stall])
    }
}

impl Id {
    fn draw(choices: &mut Choices) -> Self {
        choices.pick(&[Self::Own, Self::Own, Self::Null, Self::Unknown, Self::Neighbour])
    }
}

impl Mangling {
    fn draw(choices: &mut Choices) -> Self {
        use Mangling::{AfterDecoy, AfterLog, Coloured, InBatch, InString, Indented, NoEnvelope};
        use Mangling::{NotUtf8, NullResult, QuotedId, Repeated, Repr, TooDeep, TooLarge};
        use Mangling::{Truncated, Unterminated, Utf16, WrongId};
        let legible = [Repeated, QuotedId, InBatch, InString, Indented, AfterDecoy];
        let doubtful = [AfterLog, Unterminated, Coloured];
        let unusable = [WrongId, NoEnvelope, Repr, Utf16, NullResult, Truncated, NotUtf8];
        choices.pick(&[&legible[..], &doubtful, &unusable, &[TooDeep, TooLarge]].concat())
    }

    /// Whether the response can still mean only one thing.
    pub fn is_legible(self) -> bool {
        use Mangling::{AfterDecoy, InBatch, InString, Indented, QuotedId, Repeated};
        matches!(self, Repeated | QuotedId | InBatch | InString | Indented | AfterDecoy)
    }

    /// Whether it may be unfinished or only a log, so that a client may wait for more.
    pub fn is_doubtful(self) -> bool {
        matches!(self, Self::AfterLog | Self::Unterminated | Self::Coloured)
    }

    /// Whether it still shows which request it is for.
    pub fn keeps_id(self) -> bool {
        !matches!(self, Self::WrongId | Self::NoEnvelope)
    }
}

impl Status {
    fn draw(choices: &mut Choices) -> Self {
        const COMMON: [u16; 16] =
            [500, 400, 401, 403, 404, 404, 405, 429, 502, 503, 200, 202, 302, 307, 307, 308];
        let code = match choices.below(4) {
            3 => 200 + choices.below(4) as u16 * 100 + choices.below(100) as u16,
            _ => choices.pick(&COMMON),
        };
        let headers = if (300..400).contains(&code) { &HEADERS[3..7] } else { &HEADERS };
        let header = choices.pick(headers);
        let error = Body::Error(Id::draw(choices));
        let body =
            choices.pick(&[Body::Empty, Body::Html, Body::Echo, error, error, Body::Stalled]);
        let mut status = Self { code, body, header, after_running: choices.one_in(2) };
        status.after_running &= !status.is_refusal();
        status
    }

    pub fn plain(code: u16, body: Body) -> Self {
        Self { code, body, header: HEADERS[0], after_running: false }
    }

    /// Whether a server that sends this vouches that the request did not run.
    pub fn is_refusal(self) -> bool {
        // A tool may pass any status on, and then answers under the call's id. A body that can't be
        // read leaves that open, except for a redirect that says where to.
        let (name, value) = self.header;
        let is_answer = self.body == Body::Error(Id::Own);
        match self.code {
            401 | 403 if name == "WWW-Authenticate" => {
                self.code == 401 || value.contains("insufficient_scope")
            }
            307 | 308 => !is_answer,
            401 | 404 => !is_answer && name != "Content-Encoding" && !self.looks_unfinished(),
            _ => false,
        }
    }

    /// Whether more of its body could still bring a message.
    fn looks_unfinished(self) -> bool {
        self.body == Body::Stalled && self.header.1 == "text/event-stream"
    }
}
