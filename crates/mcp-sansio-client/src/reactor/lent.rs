//! The reactor that a caller lends for its turn, so that what it waits for wakes its own thread.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::needed::IS_NEEDED;
use super::park::{Parker, Seat};
use super::poller::Poller;
use crate::fork::Generation;
use crate::io::{Descriptor, Io, Reactor, Watcher};

thread_local! {
    static CURRENT: RefCell<Lent> = const { RefCell::new(Lent(None)) };
}

/// How a caller waits.
pub(crate) enum Waiter<'a> {
    /// On whatever runtime polls it.
    Awaiting,
    Blocked(&'a mut Parker),
}

impl Waiter<'_> {
    /// For one that doesn't lead, or no longer does.
    pub(crate) fn stop_watching(&mut self) {
        if let Self::Blocked(parker) = self {
            parker.seat = None;
        }
    }
}

/// A caller's reactor, or none, in which case the library's thread does the watching.
#[derive(Default)]
pub(crate) struct Lent(Option<(Id, Kind)>);

/// Tells one lent reactor from every other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Id(u64);

enum Kind {
    Runtime(Box<dyn Reactor>),
    Poller(Arc<Seat>),
}

impl Lent {
    /// Becomes the reactor on which `waiter` is about to wait, unless it is that already.
    pub(crate) fn renew(&mut self, io: &dyn Io, waiter: &mut Waiter<'_>) {
        waiter.stop_watching();
        match (&*waiter, self.0.as_ref().map(|(_, kind)| kind)) {
            (Waiter::Awaiting, Some(Kind::Runtime(reactor))) if reactor.is_current() => {}
            // After a fork, a runtime's poller may be the parent's too.
            (Waiter::Awaiting, _) if !Generation::current().is_first() => self.set(None),
            (Waiter::Awaiting, _) => self.set(io.reactor().map(Kind::Runtime)),
            (Waiter::Blocked(_), Some(Kind::Poller(seat))) if Arc::strong_count(seat) == 1 => {}
            (Waiter::Blocked(_), _) => {
                self.set(Poller::new().ok().map(|poller| Kind::Poller(Seat(poller).into())));
            }
        }
        if let (Waiter::Blocked(parker), Some((_, Kind::Poller(seat)))) = (waiter, &self.0) {
            parker.seat = Some(Arc::clone(seat));
        }
    }

    /// For a turn whose taker has yet to say how it will wait.
    pub(crate) fn keep_if_usable(&mut self) {
        self.0.take_if(|(_, kind)| matches!(kind, Kind::Runtime(reactor) if !reactor.is_current()));
    }

    fn set(&mut self, reactor: Option<Kind>) {
        static MADE: AtomicU64 = AtomicU64::new(0);
        self.0 = reactor.map(|kind| (Id(MADE.fetch_add(1, Ordering::Relaxed)), kind));
    }

    pub(crate) fn id(&self) -> Option<Id> {
        self.0.as_ref().map(|&(id, _)| id)
    }

    /// Has each [`Polled`](super::Polled) that waits during `work` do so on this reactor.
    pub(crate) fn during<R>(&mut self, work: impl FnOnce() -> R) -> R {
        struct Restore<'a>(&'a mut Lent, bool);

        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                self.0.swap_with_current();
                IS_NEEDED.set(self.1);
            }
        }

        self.swap_with_current();
        let _restore = Restore(self, IS_NEEDED.replace(true));
        work()
    }

    /// A thread that is ending has no such place, and so lends nothing.
    fn swap_with_current(&mut self) {
        let _ = CURRENT.try_with(|current| std::mem::swap(self, &mut current.borrow_mut()));
    }
}

pub(super) fn current_id() -> Option<Id> {
    CURRENT.try_with(|current| current.borrow().id()).ok()?
}

/// Watches on the reactor that is lent to this thread, if there is one and it can.
pub(super) fn watch(descriptor: Descriptor) -> Option<Box<dyn Watcher>> {
    let watch = |current: &RefCell<Lent>| match &current.borrow().0.as_ref()?.1 {
        Kind::Runtime(reactor) => reactor.watch(descriptor).ok(),
        Kind::Poller(seat) => Some(Box::new(seat.0.watch(descriptor).ok()?) as _),
    };
    CURRENT.try_with(watch).ok()?
}
