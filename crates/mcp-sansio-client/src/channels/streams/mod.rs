//! Streams of bytes or of whole messages, which the user's own code opens.
//!
//! That code may block, or need its runtime, so it is never polled in a turn. A task on the user's
//! runtime does that, and trades actions and inputs with the turns.

mod lines;
#[cfg(feature = "messages")]
mod messages;
mod remote;
mod task;

pub use self::lines::streams;
#[cfg(feature = "messages")]
pub use self::messages::messages;
