//! What stays the same through a run: the servers, and who calls them.

use std::time::Duration;

use mcp_sansio::model::Implementation;
use mcp_sansio::server::{EndpointConfig, Protection};
use mcp_sansio::{Config, HttpTransport, Offer, Version};
use mcp_sansio_testkit::Choices;

use super::Words;
use crate::net::Peer;

#[derive(Debug)]
pub(crate) struct Setup {
    /// The rude ones come first.
    pub(crate) peers: Vec<Manner>,
    pub(crate) replicas: Replicas,
    pub(crate) auth: Auth,
    pub(crate) has_key: bool,
    pub(crate) has_fallback: bool,
    /// The limits for all peers together are so low that anyone can fill them.
    pub(crate) is_crowded: bool,
    /// The host polls only when all that is due at one time has been fed in.
    pub(crate) is_lazy: bool,
    pub(crate) keep_alive: Duration,
    pub(crate) grace: Duration,
    pub(crate) noise: u8,
    /// How long things run on after the last move.
    pub(crate) aftermath: Duration,
    /// The servers are shut down amid the faults.
    pub(crate) ends_early: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Manner {
    pub(crate) version: Version,
    pub(crate) is_http: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Replicas {
    One,
    /// Each peer stays with one, while that is up.
    Sticky,
    /// They take requests in turn, and one that gets 421 goes on to the other.
    RoundRobin,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Auth {
    None,
    /// The host is asked about each token, and takes this long.
    Verified(Duration),
    /// A layer in front names the principal.
    InFront,
}

impl Setup {
    pub(crate) const RUDE_PEERS: usize = 2;
    pub(crate) const PEER_CALLS: usize = 8;
    pub(crate) const MESSAGE_BYTES: usize = 4096;
    pub(crate) const STALL: Duration = Duration::from_secs(5);
    pub(crate) const SESSION_IDLE: Duration = Duration::from_secs(20);
    pub(crate) const TASK_TTL: Duration = Duration::from_secs(15);
    pub(crate) const CALL_TIMEOUT: Duration = Duration::from_secs(30);

    pub(super) fn draw(choices: &mut Choices, words: Words) -> Self {
        let sessions = match words {
            Words::Stock => choices.pick(&[1, 1, 2, 2, 3]),
            Words::Raw => choices.pick(&[0, 0, 0, 1]),
        };
        let manner = |_| {
            let choice = choices.below(32);
            let version = match choice / 4 {
                0..3 => Version::V2026_07_28,
                3..6 => Version::V2025_11_25,
                6 => Version::V2025_03_26,
                _ if choice.is_multiple_of(2) => Version::V2025_06_18,
                _ => Version::V2024_11_05,
            };
            Manner { version, is_http: !(choice + choice / 4).is_multiple_of(3) }
        };
        let peers = (0..Self::RUDE_PEERS + sessions).map(manner).collect();
        let replicas =
            choices.pick(&[Replicas::One, Replicas::One, Replicas::Sticky, Replicas::RoundRobin]);
        let verified = |millis| Auth::Verified(Duration::from_millis(millis));
        Self {
            peers,
            replicas,
            auth: choices.pick(&[Auth::None, Auth::None, Auth::InFront, verified(0), verified(8)]),
            has_key: choices.one_in(2) || replicas != Replicas::One,
            has_fallback: choices.one_in(4),
            is_crowded: choices.one_in(6),
            is_lazy: choices.one_in(3),
            keep_alive: choices.millis(&[15_000, 15_000, 15_000, 2500]),
            grace: choices.millis(&[4000, 600]),
            noise: choices.byte().saturating_sub(50),
            aftermath: choices.millis(&[30, 0, 700, 5000, 25_000]),
            ends_early: choices.one_in(3),
        }
    }

    pub(crate) fn slots(&self) -> usize {
        if self.replicas == Replicas::One { 1 } else { 2 }
    }

    pub(crate) fn is_rude(peer: Peer) -> bool {
        peer < Self::RUDE_PEERS
    }

    /// A peer's token is also the id of its principal.
    pub(crate) fn token(peer: Peer) -> String {
        format!("user-{peer}")
    }

    pub(crate) fn server(&self) -> EndpointConfig {
        let mut config = EndpointConfig::new(Implementation::new("sim", "1"))
            .path("/mcp")
            .fallback(self.has_fallback)
            .page_size(2)
            .max_message_bytes(Self::MESSAGE_BYTES)
            .max_peer_calls(Self::PEER_CALLS)
            .session_timeout(Self::SESSION_IDLE)
            .question_timeout(Duration::from_secs(10))
            .task_ttl(Self::TASK_TTL)
            .keep_alive(self.keep_alive)
            .stall_timeout(Self::STALL)
            .shutdown_grace(self.grace)
            .allow_origin("https://app.test")
            .expect("an origin");
        if self.is_crowded {
            config = config.max_calls(3).max_sessions(2).max_tasks(1);
        }
        if self.has_key {
            config = config.key([b'k'; 32]).expect("a key that is long enough");
        }
        match self.auth {
            Auth::Verified(_) => config.protect(Protection::oauth(url(), "https://login.test")),
            Auth::None | Auth::InFront => config,
        }
    }

    pub(crate) fn client(&self, peer: Peer) -> Config {
        let Manner { version, is_http } = self.peers[peer];
        let mut config = match is_http {
            true => Config::http(url(), HttpTransport::Streamable),
            false => Config::streams(),
        };
        if is_http && self.auth != Auth::None {
            let value = format!("Bearer {}", Self::token(peer));
            config = config.header("Authorization", &value).expect("a valid header");
        }
        config
            .versions(Version::V2024_11_05..=version)
            .offer(Offer::FormElicitation)
            .offer(Offer::Sampling)
            .offer(Offer::Roots)
            .listen_early(self.noise % 2 == 1)
            .seed(peer as u64)
            .idle_timeout(Duration::from_secs(8))
            .total_timeout(Self::CALL_TIMEOUT)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> {
        let replicas = match self.replicas {
            Replicas::One => "one server",
            Replicas::Sticky => "two replicas, sticky",
            Replicas::RoundRobin => "two replicas, round robin",
        };
        let auth = match self.auth {
            Auth::None => "with no principals",
            Auth::Verified(_) => "with tokens to verify",
            Auth::InFront => "with principals from a layer in front",
        };
        let sessions = self.peers[Self::RUDE_PEERS..].iter().flat_map(|manner| {
            [manner.version.as_str(), if manner.is_http { "over HTTP" } else { "over a pipe" }]
        });
        [replicas, auth].into_iter().chain(sessions).chain(self.is_crowded.then_some("crowded"))
    }
}

fn url() -> mcp_sansio::Url {
    "https://mcp.test/mcp".parse().expect("a URL")
}
