//! Everything that a session is told before it starts.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::RangeInclusive;
use core::time::Duration;

use serde_json::Value;

use crate::io::Headers;
use crate::secrets::Source;
use crate::transport::MakeHttp;
use crate::wire::Flaw;
use crate::{Error, ErrorKind, Secrets, Url, Version};

/// How a [`Session`](crate::Session) reaches its server, what it offers, and its limits.
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    pub(crate) target: Target,
    pub(crate) headers: Headers,
    secrets: Secrets,
    pub(crate) result_types: Vec<String>,
    pub(crate) versions: RangeInclusive<Version>,
    pub(crate) client_info: Value,
    pub(crate) offers: Offers,
    pub(crate) authorization: bool,
    pub(crate) replay_on_expiry: bool,
    pub(crate) seed: u64,
    pub(crate) connect_timeout: Duration,
    pub(crate) idle_timeout: Option<Duration>,
    pub(crate) total_timeout: Option<Duration>,
    pub(crate) login_timeout: Duration,
    pub(crate) shutdown_grace: Duration,
    pub(crate) limits: Limits,
    #[cfg(feature = "record")]
    pub(crate) record: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Target {
    Process,
    Streams,
    Http(Url, HttpTransport, MakeHttp),
}

/// Which of the two HTTP transports to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum HttpTransport {
    /// Streamable HTTP, or HTTP+SSE if the server refuses that.
    #[default]
    Auto,
    /// Streamable HTTP only.
    Streamable,
    /// The HTTP+SSE transport of 2024-11-05 only.
    Sse,
}

/// Something that the host can do for a server. Offer only what it has a handler for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Offer {
    /// Ask the user to fill in a form.
    FormElicitation,
    /// Ask the user to visit a URL.
    UrlElicitation,
    /// Sample a language model.
    Sampling,
    /// Sample a language model that may use tools. Includes `Sampling`.
    SamplingWithTools,
    /// List the directories that the server may work in.
    Roots,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Offers {
    set: u8,
    pub(crate) extensions: BTreeMap<String, Value>,
}

impl Offers {
    pub(crate) fn has(&self, offer: Offer) -> bool {
        self.set & (1 << offer as u8) != 0
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) message_bytes: usize,
    pub(crate) nesting: usize,
    pub(crate) calls: usize,
    pub(crate) queued_bytes: usize,
    pub(crate) pages: usize,
    pub(crate) redirects: usize,
    pub(crate) notifications: usize,
    pub(crate) reconnects: usize,
    pub(crate) input_rounds: usize,
    pub(crate) questions: usize,
}

impl Limits {
    /// The error for an incoming message with this flaw.
    pub(crate) fn breach(&self, flaw: Flaw) -> Error {
        let invalid = |message| Error::new(ErrorKind::InvalidReply, message);
        match flaw {
            Flaw::TooLarge => Error::limit(
                "max_message_bytes",
                self.message_bytes,
                "the server's message is too large",
            ),
            Flaw::TooDeep => {
                Error::limit("max_nesting", self.nesting, "the server's message nests too deep")
            }
            Flaw::NotUtf8 => invalid("the server's message is not valid UTF-8"),
            Flaw::CutSurrogate => invalid("the server's message has half of a surrogate pair"),
            Flaw::Malformed => invalid("the server's message is cut short or is not valid JSON"),
        }
    }
}

impl Config {
    /// For a server that the embedder launches as a child process.
    pub fn stdio() -> Self {
        Self::new(Target::Process)
    }

    /// For a server at the other end of any pair of byte streams, framed as on stdio.
    pub fn streams() -> Self {
        Self::new(Target::Streams)
    }

    /// For a server at a URL.
    pub fn http(url: Url, transport: HttpTransport) -> Self {
        Self::new(Target::Http(url, transport, MakeHttp::NEW))
    }

    fn new(target: Target) -> Self {
        Self {
            target,
            headers: Headers::default(),
            secrets: Secrets::new(),
            result_types: Vec::new(),
            versions: Version::V2024_11_05..=Version::V2026_07_28,
            client_info: serde_json::json!({"name": "mcp-sansio", "version": env!("CARGO_PKG_VERSION")}),
            offers: Offers::default(),
            authorization: false,
            replay_on_expiry: true,
            seed: 0,
            #[cfg(feature = "record")]
            record: false,
            connect_timeout: Duration::from_secs(30),
            idle_timeout: Some(Duration::from_secs(60)),
            total_timeout: Some(Duration::from_secs(30 * 60)),
            login_timeout: Duration::from_secs(5 * 60),
            shutdown_grace: Duration::from_secs(2),
            limits: Limits {
                message_bytes: 64 << 20,
                nesting: 128,
                calls: 16_384,
                queued_bytes: 256 << 20,
                pages: 1000,
                redirects: 5,
                notifications: 4096,
                reconnects: 32,
                input_rounds: 32,
                questions: 64,
            },
        }
    }

    /// Adds a header to every HTTP request. Its value is treated as a secret.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidInput`] if the name or value can't be sent, as with a line break, or if
    /// the header is one that frames the message or the session.
    pub fn header(mut self, name: &str, value: &str) -> Result<Self, Error> {
        const RESERVED: [&str; 8] = [
            "connection",
            "content-length",
            "host",
            "last-event-id",
            "mcp-method",
            "mcp-protocol-version",
            "mcp-session-id",
            "transfer-encoding",
        ];
        if RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(name)) {
            let message = format!("the header {name} is set by the client itself");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        self.headers.try_push(name, value)?;
        self.authorization &= !name.eq_ignore_ascii_case("Authorization");
        Ok(self)
    }

    /// Hides these too in errors, diagnostics and recordings, such as the keys in the environment of
    /// the server's process. Headers, the URL and credentials are hidden anyway.
    pub fn secrets(mut self, secrets: &Secrets) -> Self {
        self.secrets = self.secrets.and(secrets);
        self
    }

    /// The secrets that are known from the start.
    pub(crate) fn all_secrets(&self) -> Secrets {
        let Target::Http(url, ..) = &self.target else { return self.secrets.clone() };
        let secrets = self.secrets.clone().with_target(url.target());
        self.headers
            .iter()
            .fold(secrets, |all, (name, value)| all.with(Source::of_header(name), value))
    }

    /// Speaks only these revisions, which pins an era or a single one. The default is all.
    pub fn versions(mut self, versions: RangeInclusive<Version>) -> Self {
        self.versions = versions;
        self
    }

    /// Offers the server something that the host will answer [questions](crate::Question) for.
    pub fn offer(mut self, offer: Offer) -> Self {
        self.offers.set |= 1 << offer as u8;
        self
    }

    /// Declares support for a protocol extension, with its settings object.
    pub fn extension(mut self, id: impl Into<String>, settings: Value) -> Self {
        self.offers.extensions.insert(id.into(), settings);
        self
    }

    /// Takes results whose `resultType` is `name` as final, for an extension that defines it. Any
    /// other kind that the protocol lacks fails its call.
    pub fn result_type(mut self, name: impl Into<String>) -> Self {
        self.result_types.push(name.into());
        self
    }

    /// Makes the session ask for credentials with [`Event::AuthNeeded`](crate::Event::AuthNeeded)
    /// rather than fail a call that gets a 401. Off by default, and always off if there is an
    /// `Authorization` [`header`](Self::header): no credential takes the place of the user's own.
    pub fn authorization(mut self, ask: bool) -> Self {
        self.authorization = ask && self.headers.get("Authorization").is_none();
        self
    }

    /// Whether a call that an expired session refused is sent once more, in the new session, where
    /// the server no longer has its earlier state. On by default.
    pub fn replay_on_expiry(mut self, replay: bool) -> Self {
        self.replay_on_expiry = replay;
        self
    }

    /// Makes the session write down all that it is fed, for [`Session::poll_record`](crate::Session::poll_record)
    /// and a later [`Replay`](crate::Replay). [`Secrets`] are masked. The rest of parameters, results and stderr is not.
    #[cfg(feature = "record")]
    pub fn record(mut self, record: bool) -> Self {
        self.record = record;
        self
    }

    /// Seeds the jitter of back-offs. Give each session its own, so that they don't retry in step.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Limits one attempt to connect, from launch to the end of the handshake. 30 s by default.
    ///
    /// A server that is silent for a tenth of this, or 3 s, is tried as a legacy one too.
    pub fn connect_timeout(mut self, limit: Duration) -> Self {
        self.connect_timeout = limit;
        self
    }

    /// Limits how long a call may go without progress. 60 s by default; `None` for no limit.
    pub fn idle_timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.idle_timeout = limit.into();
        self
    }

    /// Limits how long a call may take in all. 30 minutes by default; `None` for no limit.
    pub fn total_timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.total_timeout = limit.into();
        self
    }

    /// Limits the wait for a credential, a person's login included. 5 minutes by default.
    pub fn login_timeout(mut self, limit: Duration) -> Self {
        self.login_timeout = limit;
        self
    }

    /// Limits each stage of a shutdown: after closing stdin, after `SIGTERM`, or for the HTTP
    /// `DELETE`. 2 s by default.
    pub fn shutdown_grace(mut self, limit: Duration) -> Self {
        self.shutdown_grace = limit;
        self
    }

    /// Limits one incoming line, SSE event or JSON body. 64 MiB by default.
    pub fn max_message_bytes(mut self, limit: usize) -> Self {
        self.limits.message_bytes = limit;
        self
    }

    /// Limits how deep an incoming message's arrays and objects nest. 128 by default, which is also
    /// as deep as `serde_json` decodes.
    pub fn max_nesting(mut self, limit: usize) -> Self {
        self.limits.nesting = limit;
        self
    }

    /// Limits the calls and subscriptions under way at once. 16,384 by default.
    pub fn max_calls(mut self, limit: usize) -> Self {
        self.limits.calls = limit;
        self
    }

    /// Limits the bytes of parameters that all calls under way hold, and those of one whole
    /// listing. 256 MiB by default.
    pub fn max_queued_bytes(mut self, limit: usize) -> Self {
        self.limits.queued_bytes = limit;
        self
    }

    /// Limits the pages of one listing. 1,000 by default.
    pub fn max_pages(mut self, limit: usize) -> Self {
        self.limits.pages = limit;
        self
    }

    /// Limits the redirects that one HTTP request follows. 5 by default.
    pub fn max_redirects(mut self, limit: usize) -> Self {
        self.limits.redirects = limit;
        self
    }

    /// Limits the notifications that wait to be polled. Later ones are dropped, and counted in an
    /// [`Event::Lagged`](crate::Event::Lagged). 4,096 by default.
    pub fn max_notifications(mut self, limit: usize) -> Self {
        self.limits.notifications = limit;
        self
    }

    /// Limits the reconnections of one stream in a row that bring no message. The default, 32,
    /// spans a little over a minute.
    pub fn max_reconnects(mut self, limit: usize) -> Self {
        self.limits.reconnects = limit;
        self
    }

    /// Limits how many times one call may ask for input. 32 by default.
    pub fn max_input_rounds(mut self, limit: usize) -> Self {
        self.limits.input_rounds = limit;
        self
    }

    /// Limits the questions that await an answer at once. 64 by default.
    pub fn max_questions(mut self, limit: usize) -> Self {
        self.limits.questions = limit;
        self
    }
}
