//! Writing down what a session is fed and what it gives, and reading that back.
//!
//! A recording is JSON lines. The first has the format's version and the config. Each other has a
//! command with its time in nanoseconds (`entry`), or an action or an event (`output`). An output is
//! written when it is polled, since polling is what makes bytes count as sent. Each line also says
//! which kinds of output were `waiting` after it, so that a replay can tell when it has one too many.
//!
//! A chunk of data may end inside a secret, so its last word is written with the next. `held` then
//! says how many bytes were held back before and after it, from which a replay restores the chunk.
//!
//! For people, an action also has all that it `sent`, and lines with the key `oauth` tell of the
//! exchanges of a login. A replay checks neither.
//!
//! Version 1 has no outputs. Each command there says how many were polled just before it.

pub(crate) mod config;
pub(crate) mod entry;
pub(crate) mod fields;
mod mask;
pub(crate) mod output;
mod recorder;
mod sent;

pub(crate) use recorder::{Moment, Recorder};
