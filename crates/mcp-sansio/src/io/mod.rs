//! The words in which an embedder tells a machine of its I/O, for either role.

mod channel;
mod input;

pub use channel::Channel;
pub use input::Input;
pub(crate) use input::Signal;
