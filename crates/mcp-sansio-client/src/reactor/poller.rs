//! A reactor on `polling`, for the library's thread and for a blocked caller.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use polling::{Event, Events};

use crate::by_id::IdMap;
use crate::io::{Descriptor, Direction, Watcher};
use crate::sync::{Mutex, lock, wake};

pub(crate) struct Poller {
    system: polling::Poller,
    watches: Mutex<IdMap<usize, Watch>>,
    keys: AtomicUsize,
    /// Held by the one thread that waits.
    buffers: Mutex<(Events, Vec<Waker>)>,
}

/// Each array is indexed by [`Direction`].
struct Watch {
    descriptor: Descriptor,
    is_ready: [bool; 2],
    wakers: [Option<Waker>; 2],
}

impl Poller {
    pub(super) fn new() -> io::Result<Arc<Self>> {
        let (watches, keys, buffers) = Default::default();
        Ok(Arc::new(Self { system: polling::Poller::new()?, watches, keys, buffers }))
    }

    /// The watcher doesn't keep the poller open, and fails once that is gone.
    #[expect(unsafe_code, reason = "`polling` leaves it to us to keep a descriptor open")]
    pub(super) fn watch(self: &Arc<Self>, descriptor: Descriptor) -> io::Result<Registration> {
        let key = self.keys.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the table holds the descriptor until it is deleted, or `system` has been dropped.
        unsafe { self.system.add(&rustix::fd::AsFd::as_fd(&descriptor), Event::none(key))? };
        let watch = Watch { descriptor, is_ready: [false; 2], wakers: [None, None] };
        lock(&self.watches).insert(key, watch);
        Ok(Registration { poller: Arc::downgrade(self), key })
    }

    /// Blocks until a descriptor is ready, `until` comes or it is interrupted. Then calls `awake`,
    /// and after that wakes whoever waits for those descriptors.
    pub(super) fn wait(&self, mut until: Option<Instant>, awake: &dyn Fn()) {
        let (events, wakers) = &mut *lock(&self.buffers);
        loop {
            events.clear();
            // Only a poller that is not one can fail, and the caller's loop tries again.
            let _ = match until {
                Some(until) => self.system.wait_deadline(events, until),
                None => self.system.wait(events, None),
            };
            let watches = &mut *lock(&self.watches);
            for event in events.iter() {
                let Some(watch) = watches.get_mut(&event.key) else { continue };
                // An event switches its descriptor off, so both directions have to look again.
                for (direction, has_come) in
                    [event.readable, event.writable].into_iter().enumerate()
                {
                    watch.is_ready[direction] |= has_come;
                    wakers.extend(watch.wakers[direction].take());
                }
            }
            if events.len() < events.capacity().get() {
                break;
            }
            until = Some(Instant::now());
        }
        awake();
        wakers.drain(..).for_each(wake);
    }

    /// Ends the wait that is under way, or else the next.
    pub(super) fn interrupt(&self) {
        let _ = self.system.notify();
    }
}

/// Here `polling` frees a watch only when a wait collects the news that it was cancelled.
#[cfg(windows)]
impl Drop for Poller {
    fn drop(&mut self) {
        for (_, watch) in lock(&self.watches).drain() {
            let _ = self.system.delete(&watch.descriptor);
        }
        let _ = self.system.wait(&mut lock(&self.buffers).0, Some(std::time::Duration::ZERO));
    }
}

pub(super) struct Registration {
    poller: Weak<Poller>,
    key: usize,
}

impl Watcher for Registration {
    fn poll_ready(&mut self, cx: &mut Context<'_>, direction: Direction) -> Poll<io::Result<()>> {
        let poller = self.poller.upgrade().ok_or(io::ErrorKind::NotFound)?;
        let watches = &mut *lock(&poller.watches);
        let watch = watches.get_mut(&self.key).ok_or(io::ErrorKind::NotFound)?;
        if std::mem::take(&mut watch.is_ready[direction as usize]) {
            return Poll::Ready(Ok(()));
        }
        if watch.wakers[direction as usize].replace(cx.waker().clone()).is_none() {
            let [reads, writes] = watch.wakers.each_ref().map(Option::is_some);
            poller.system.modify(&watch.descriptor, Event::new(self.key, reads, writes))?;
        }
        Poll::Pending
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let Some(poller) = self.poller.upgrade() else { return };
        let watch = lock(&poller.watches).remove(&self.key);
        watch.into_iter().for_each(|watch| drop(poller.system.delete(&watch.descriptor)));
    }
}
