//! Protocol revisions.

use alloc::format;
use core::fmt;
use core::str::FromStr;

use crate::base::{Error, ErrorKind, excerpt};

/// A revision of the protocol that this crate speaks. Later ones compare greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(u8);

/// Oldest first. A version is its place in here.
const DATES: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];

impl Version {
    /// 2024-11-05.
    pub const V2024_11_05: Self = Self(0);
    /// 2025-03-26.
    pub const V2025_03_26: Self = Self(1);
    /// 2025-06-18.
    pub const V2025_06_18: Self = Self(2);
    /// 2025-11-25, the last with an `initialize` handshake.
    pub const V2025_11_25: Self = Self(3);
    /// 2026-07-28, the first without sessions.
    pub const V2026_07_28: Self = Self(4);

    /// Newest first.
    pub(crate) const ALL: [Self; 5] = [
        Self::V2026_07_28,
        Self::V2025_11_25,
        Self::V2025_06_18,
        Self::V2025_03_26,
        Self::V2024_11_05,
    ];

    /// The revision's date, as it is written on the wire.
    pub fn as_str(self) -> &'static str {
        DATES[usize::from(self.0)]
    }

    /// Whether every request carries its own version and capabilities, with no `initialize`.
    pub(crate) fn is_modern(self) -> bool {
        self >= Self::V2026_07_28
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|version| version.as_str() == text.trim()).ok_or_else(|| {
            let (text, known) = (excerpt(text.as_bytes()), Self::ALL.map(Self::as_str).join(", "));
            let message = format!("protocol revision \"{text}\" is not one of {known}");
            Error::new(ErrorKind::Unsupported, message)
        })
    }
}

impl fmt::Debug for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Version").field(&self.as_str()).finish()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
