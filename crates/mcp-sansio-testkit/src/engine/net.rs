//! The channels, and the noise on them.

use std::collections::BTreeMap;
use std::time::Duration;

use mcp_sansio::{Channel, Instant};

use super::faults::Ending;
use super::work::Tag;
use crate::choices::Generator;

pub type WireId = usize;

/// A session and an OAuth machine number their channels apart. The owner serves the latter's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Session,
    Oauth,
}

pub struct Net {
    pub wires: Vec<Wire>,
    pub(super) open: BTreeMap<(Side, Channel), WireId>,
    noise: Option<Generator>,
}

pub struct Wire {
    pub side: Side,
    pub channel: Channel,
    pub released: bool,
    /// Nothing more comes from its far end.
    pub ended: bool,
    /// Nothing more comes from its far end, and the client is not told so.
    pub stalled: bool,
    /// It has carried bytes that may spoil the next message.
    pub soiled: bool,
    /// It is cut after this many more bytes.
    pub cut: Option<(usize, Ending)>,
    /// The server's stream that it carries.
    pub stream: Option<usize>,
    /// The stream that it was opened to resume.
    pub resumes: Option<usize>,
    /// The call whose request it carries.
    pub tag: Option<Tag>,
    pub has_head: bool,
    pub since: Instant,
    /// The start of a line whose end has yet to be written.
    pub(super) unfinished: Vec<u8>,
    pub(super) busy_until: Instant,
}

impl Net {
    pub(super) fn new(noise: u64) -> Self {
        let noise = (noise != 0).then_some(Generator(noise));
        Self { wires: Vec::new(), open: BTreeMap::new(), noise }
    }

    /// Zero on a steady network.
    pub fn roll(&mut self, bound: usize) -> usize {
        self.noise.as_mut().map_or(0, |noise| noise.below(bound))
    }

    pub(super) fn latency(&mut self) -> Duration {
        Duration::from_millis([1, 1, 0, 2, 5, 15][self.roll(6)])
    }

    /// The wire of a channel that has not been released.
    pub fn wire_of(&self, side: Side, channel: Channel) -> Option<WireId> {
        self.open.get(&(side, channel)).copied()
    }

    pub fn open_wires(&self) -> Vec<WireId> {
        self.open.values().copied().collect()
    }
}

impl Wire {
    pub fn is_up(&self) -> bool {
        !(self.released || self.ended || self.stalled)
    }
}
