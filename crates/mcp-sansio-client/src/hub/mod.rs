//! What lies behind a session's mutex: the session, and everyone who waits on it.

mod backlog;
mod feeds;
mod locked;
mod slots;
mod state;
mod wakers;

pub(crate) use self::locked::Locked;
pub(crate) use self::slots::News;
pub(crate) use self::state::{Hub, IoState};
