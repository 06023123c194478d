//! What holds for a whole run: the kind of server, and the client's config.

use std::time::Duration;

use mcp_sansio::{Config, HttpTransport, Offer, Url, Version};
use mcp_sansio_testkit::engine::{Aim, DeadSession, Era, Habits, MESSAGE_BYTES};
use mcp_sansio_testkit::{Choices, Transport};

#[derive(Clone, Debug)]
pub(crate) struct Setup {
    pub(crate) auth: Auth,
    pub(crate) server: Habits,
    pub(crate) listens_early: bool,
    /// The client is told the server's era and transport.
    pub(crate) pinned: bool,
    pub(crate) replay_on_expiry: bool,
    pub(crate) connect: Duration,
    pub(crate) idle: Option<Duration>,
    pub(crate) total: Option<Duration>,
    pub(crate) login: Duration,
    pub(crate) reconnects: usize,
    /// The limits on calls, questions, rounds and notifications are low enough to be met.
    pub(crate) cramped: bool,
    /// Seeds latencies and the cutting of bytes into chunks. Zero is a steady network.
    pub(crate) noise: u8,
    /// How long the faults go on after the last move.
    pub(crate) aftermath: Duration,
    /// The run ends in the middle of its faults, to weigh the session.
    pub(crate) ends_early: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Auth {
    None,
    /// The host answers for credentials itself.
    Host,
    /// With which of its habits the provider has, and how it departs from the standard.
    Oauth(Grant, u8),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Grant {
    Login,
    LoginAtOnce,
    Preregistered,
    ClientCredentials,
    Enterprise,
}

impl Setup {
    pub(crate) const REDIRECTS: usize = 3;
    pub(crate) const PAGES: usize = 6;
    pub(crate) const GRACE: Duration = Duration::from_secs(2);

    pub(super) fn draw(choices: &mut Choices) -> Self {
        use Grant::{ClientCredentials, Enterprise, Login, LoginAtOnce, Preregistered};
        use Transport::{Messages, Sse, Stdio, Streamable, Streams};

        let kind = choices.below(8);
        let grants =
            [Login, Login, Login, LoginAtOnce, Preregistered, ClientCredentials, Enterprise];
        let oauth = Auth::Oauth(choices.pick(&grants), choices.byte());
        let (http, pipe) = choices.pick(&[
            (Streamable, Stdio),
            (Streamable, Messages),
            (Streamable, Messages),
            (Sse, Streams),
        ]);
        let (transport, auth) = match kind {
            0 => (Stdio, Auth::None),
            1 => (pipe, Auth::None),
            2..=5 => (http, Auth::None),
            6 => (http, Auth::Host),
            _ => (http, oauth),
        };
        let (era, sessions) = (Era::draw(choices), DeadSession::draw(choices));
        let seconds = |limit: Option<u64>| limit.map(Duration::from_secs);
        let (idle, total) = choices.pick(&[
            (Some(60), Some(1800)),
            (Some(60), Some(100)),
            (Some(3), Some(20)),
            (Some(8), None),
            (None, Some(20)),
        ]);
        let get = choices.below(16);
        Self {
            auth,
            server: Habits::draw_rest(choices, transport, era, sessions, get),
            listens_early: get < 12,
            pinned: choices.one_in(4),
            replay_on_expiry: !choices.one_in(5),
            connect: choices.millis(&[30_000, 6000]),
            idle: seconds(idle),
            total: seconds(total),
            login: choices.millis(&[300_000, 10_000]),
            reconnects: choices.pick(&[2, 2, 4, 0, 1, 32]),
            cramped: choices.one_in(6),
            noise: choices.byte(),
            aftermath: choices.millis(&[0, 2000, 70_000, 70_000, 600_000]),
            ends_early: choices.one_in(16),
        }
    }

    pub(crate) fn url() -> Url {
        "https://mcp.test/mcp".parse().expect("a valid URL")
    }

    pub(crate) fn is_http(&self) -> bool {
        self.server.is_http()
    }

    /// What a trap may aim at, besides the server.
    pub(super) fn login_aims(&self) -> &'static [Aim] {
        use Aim::{Discovery, Login, Store, TokenEndpoint};
        match self.auth {
            Auth::None => &[],
            Auth::Host => &[Login, Login],
            Auth::Oauth(..) => &[Login, Login, Store, Discovery, TokenEndpoint, TokenEndpoint],
        }
    }

    pub(super) fn can_change_era(&self) -> bool {
        !self.pinned && self.server.transport != Transport::Sse
    }

    /// The limit on calls, and on notifications.
    pub(crate) fn room(&self) -> usize {
        if self.cramped { 3 } else { 100 }
    }

    /// The limit on open questions, and on input rounds.
    pub(crate) fn room_for_questions(&self) -> usize {
        if self.cramped { 2 } else { 32 }
    }

    /// The limit on calls with an HTTP request in flight, which one run in four has.
    pub(crate) fn http_calls(&self) -> Option<usize> {
        (self.noise % 4 == 3).then_some(1 + usize::from(self.noise / 4 % 3))
    }

    pub(crate) fn config(&self) -> Config {
        let http = |pin| {
            Config::http(Self::url(), if self.pinned { pin } else { HttpTransport::Auto })
                .header("X-Api-Key", "s3cret-key")
                .expect("a valid header")
        };
        let config = match self.server.transport {
            Transport::Stdio => Config::stdio(),
            Transport::Streams => Config::streams(),
            Transport::Messages => Config::messages(),
            Transport::Sse => http(HttpTransport::Sse),
            _ => http(HttpTransport::Streamable),
        };
        let config = match self.server.era {
            _ if !self.pinned => config,
            Era::Modern => config.versions(Version::V2026_07_28..=Version::V2026_07_28),
            Era::Legacy | Era::Both => config.versions(Version::V2024_11_05..=Version::V2025_11_25),
        };
        self.http_calls()
            .into_iter()
            .fold(config, Config::max_http_calls)
            .offer(Offer::FormElicitation)
            .offer(Offer::Sampling)
            .offer(Offer::Roots)
            .authorization(self.auth != Auth::None)
            .replay_on_expiry(self.replay_on_expiry)
            .listen_early(self.listens_early)
            .seed(self.noise.into())
            .connect_timeout(self.connect)
            .idle_timeout(self.idle)
            .total_timeout(self.total)
            .login_timeout(self.login)
            .shutdown_grace(Self::GRACE)
            .max_message_bytes(MESSAGE_BYTES)
            .max_redirects(Self::REDIRECTS)
            .max_pages(Self::PAGES)
            .max_reconnects(self.reconnects)
            .max_calls(self.room())
            .max_notifications(self.room())
            .max_questions(self.room_for_questions())
            .max_input_rounds(self.room_for_questions())
    }

    pub(crate) fn names(&self) -> [&'static str; 3] {
        let transport = match self.server.transport {
            Transport::Stdio => "over stdio",
            Transport::Streams => "over byte streams",
            Transport::Messages => "over whole messages",
            Transport::Sse => "over HTTP+SSE",
            _ => "over Streamable HTTP",
        };
        let era = match self.server.era {
            Era::Legacy => "server is legacy",
            Era::Modern => "server is modern",
            Era::Both => "server speaks both eras",
        };
        let auth = match self.auth {
            Auth::None => "with no credentials",
            Auth::Host => "with the host's credentials",
            Auth::Oauth(..) => "with OAuth",
        };
        [transport, era, auth]
    }
}
