//! What an adapter supplies, which is a way to borrow its runtime. Only adapters need this.
//!
//! The sockets, pipes and timers are the client's own, and the library's thread can serve them all.
//! So an [`Io`] with no methods is a whole adapter. With a [`Reactor`], a small call crosses no
//! thread. With an [`Executor`], the user's async code can use its runtime's tasks and sockets.

mod threads;
mod traits;

pub use futures_io::{AsyncRead, AsyncWrite};

pub use self::threads::{unblock, unblock_reader, unblock_writer};
pub(crate) use self::traits::Pollable;
pub use self::traits::{
    BoxFuture, Descriptor, Direction, Executor, Io, Reactor, Reader, Watcher, Writer,
};
pub use crate::channels::{ProcessGroup, streams};
