//! Bytes to messages and back. Nothing here knows which side of the protocol it is on.

mod params;
pub(crate) mod scan;

pub(crate) use params::Params;
