//! What a machine and its embedder call one pipe or exchange.

/// One launch of a server, one pair of byte streams, or one HTTP exchange. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Channel(u64);

/// For keeping channels in a table, or passing them to another language.
impl From<Channel> for u64 {
    fn from(channel: Channel) -> Self {
        channel.0
    }
}

impl From<u64> for Channel {
    fn from(number: u64) -> Self {
        Self(number)
    }
}
