//! The guard through which the hub is reached.

use std::ops::{Deref, DerefMut};
use std::sync::MutexGuard;

use super::state::Hub;
use super::wakers::WakeOnDrop;
use crate::sync::{Mutex, lock};

/// The locked hub. Dropping it unlocks, and then wakes whoever became due.
pub(crate) struct Locked<'a> {
    // Fields are dropped in this order.
    hub: MutexGuard<'a, Hub>,
    #[cfg(feature = "tracing")]
    trace: crate::trace::TraceOnDrop,
    wake: Option<WakeOnDrop>,
}

impl<'a> Locked<'a> {
    #[inline]
    pub(crate) fn new(hub: &'a Mutex<Hub>) -> Self {
        Self {
            hub: lock(hub),
            #[cfg(feature = "tracing")]
            trace: Default::default(),
            wake: None,
        }
    }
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
