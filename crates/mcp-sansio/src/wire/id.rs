//! The id that pairs a response with its request (JSON-RPC 2.0, section 4).

use bytes::Bytes;

use crate::base::scan;

/// An id as its sender wrote it. `7` and `"7"` are different ids.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum RequestId {
    /// Plain digits, which is nearly every id, and needs no buffer.
    Number(u64),
    /// The JSON text of any other.
    Other(Bytes),
}

impl RequestId {
    /// Reads the JSON value `id`, which lies within `message`.
    #[inline]
    pub(crate) fn read(message: &Bytes, id: &[u8]) -> Self {
        // Up to 18 digits can't overflow.
        let is_short = matches!(id, [b'0'] | [b'1'..=b'9', ..]) && id.len() <= 18;
        let add =
            |sum, digit: &u8| digit.is_ascii_digit().then(|| sum * 10 + u64::from(digit - b'0'));
        let number = is_short.then(|| id.iter().try_fold(0, add)).flatten();
        number.map_or_else(|| Self::Other(message.slice_ref(id)), Self::Number)
    }

    /// The number that it stands for, also where a loosely typed peer has written `"7"` or `7.0`.
    #[inline]
    pub(crate) fn number(&self) -> Option<u64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Other(text) => scan::integer(text)?.try_into().ok(),
        }
    }

    /// Whether the two are the same but for quotes, which such a peer may have added or dropped.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let unquoted = |id: &Self| match id {
            Self::Other(text) if text.len() >= 2 && text.starts_with(b"\"") => {
                text.slice(1..text.len() - 1)
            }
            _ => id.to_json(),
        };
        unquoted(self) == unquoted(other)
    }

    pub(crate) fn to_json(&self) -> Bytes {
        match self {
            Self::Number(number) => {
                Bytes::copy_from_slice(itoa::Buffer::new().format(*number).as_bytes())
            }
            Self::Other(text) => text.clone(),
        }
    }
}
