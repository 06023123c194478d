//! Waiting for sockets, pipes and the clock. Nothing here knows of sessions.

mod lent;
mod library;
mod needed;
mod park;
mod polled;
mod poller;
mod ready;
pub(crate) mod transfer;

pub(crate) use self::lent::{Lent, Waiter};
pub(crate) use self::library::Timer;
pub(crate) use self::needed::may_block;
pub(crate) use self::park::{block_for, block_on};
pub(crate) use self::polled::Polled;
pub(crate) use self::ready::{Bell, ReadyQueue};
