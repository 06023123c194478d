//! What the clones of a client, their calls and the driver have in common.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mcp_sansio::{Event, Instant};

use crate::auth::MakeSource;
use crate::hub::{Hub, Place, WakeOnDrop};
use crate::io::Io;
use crate::questions::Questions;
use crate::{Server, driver};

pub(crate) struct Shared {
    pub(crate) hub: Mutex<Hub>,
    pub(crate) io: Arc<dyn Io>,
    pub(crate) server: Server,
    pub(crate) questions: Questions,
    pub(crate) credentials: Option<MakeSource>,
    /// Present if results are to be validated.
    #[cfg(feature = "validate")]
    pub(crate) schemas: Option<crate::validate::Schemas>,
    /// When the session's clock read zero.
    pub(crate) origin: std::time::Instant,
    pub(crate) built_hosted: bool,
}

impl Shared {
    pub(crate) fn now(&self) -> Instant {
        Instant::ZERO + self.origin.elapsed()
    }

    /// For whatever doesn't give the session work. For that, there is [`update`](Self::update).
    pub(crate) fn lock(&self) -> Locked<'_> {
        Locked {
            hub: lock(&self.hub),
            #[cfg(feature = "tracing")]
            trace: Default::default(),
            wake: None,
        }
    }

    /// Makes a change to the session, and sets going whatever follows from it.
    pub(crate) fn update<R>(self: &Arc<Self>, change: impl FnOnce(&mut Hub, Instant) -> R) -> R {
        let now = self.now();
        let hub = &mut *self.lock();
        let outcome = change(hub, now);
        hub.route_events();
        if hub.driver.place == Place::Nowhere {
            if hub.needs_driver() {
                driver::start_thread(self, hub, now);
            } else {
                hub.report_closed();
            }
        } else if hub.driver.waker.is_some() {
            hub.write_if_alone(now);
            hub.rouse_driver();
        }
        outcome
    }

    /// Tells every watcher.
    pub(crate) fn announce(&self, event: &Event) {
        self.lock().announce(event);
    }
}

impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.server.fmt(f)
    }
}

/// Ignores poison: one thread's panic is no reason for every other to fail.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The locked hub. Dropping it unlocks, and then wakes whoever became due.
pub(crate) struct Locked<'a> {
    // Fields are dropped in this order.
    hub: MutexGuard<'a, Hub>,
    #[cfg(feature = "tracing")]
    trace: crate::trace::TraceOnDrop,
    wake: Option<WakeOnDrop>,
}

impl Drop for Locked<'_> {
    #[inline]
    fn drop(&mut self) {
        #[cfg(feature = "record")]
        self.hub.pass_on_recording();
        #[cfg(feature = "tracing")]
        std::mem::swap(&mut self.trace, &mut self.hub.traced);
        self.wake = self.hub.due.take();
    }
}

impl Deref for Locked<'_> {
    type Target = Hub;

    fn deref(&self) -> &Hub {
        &self.hub
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut Hub {
        &mut self.hub
    }
}

/// A hold on a session, shared by a client's clones and their calls.
#[derive(Debug)]
pub(crate) struct Hold {
    pub(crate) shared: Arc<Shared>,
    /// False for the client that a handler is lent, which must not keep the session open.
    pub(crate) closes_on_drop: bool,
}

impl Drop for Hold {
    fn drop(&mut self) {
        if self.closes_on_drop {
            self.shared.update(|hub, now| {
                hub.abandoned = true;
                hub.close(now);
            });
        }
    }
}
