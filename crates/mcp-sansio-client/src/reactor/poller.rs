//! A reactor on `polling`, for the library's thread and for a blocked caller.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use polling::{Event, Events, PollMode};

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
    /// What the system reports. It stays on after an event, since the same wait mostly comes again.
    is_on: [bool; 2],
}

impl Watch {
    /// Has the system report just the directions that are waited for.
    fn switch(&mut self, system: &polling::Poller, key: usize) -> io::Result<()> {
        self.is_on = self.wakers.each_ref().map(Option::is_some);
        let [reads, writes] = self.is_on;
        // A hang-up is reported even if nothing is asked for, and once is enough.
        let mode = if reads || writes { PollMode::Level } else { PollMode::Oneshot };
        system.modify_with_mode(&self.descriptor, Event::new(key, reads, writes), mode)
    }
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
        let watch =
            Watch { descriptor, is_ready: [false; 2], wakers: [None, None], is_on: [false; 2] };
        lock(&self.watches).insert(key, watch);
        Ok(Registration { poller: Arc::downgrade(self), key })
    }

    /// Blocks until a descriptor is ready, `until` comes or it is interrupted. Then calls `awake`,
    /// and after that wakes whoever waits for those descriptors.
    pub(super) fn wait(&self, mut until: Option<Instant>, awake: &dyn Fn()) {
        #[cfg(target_os = "linux")]
        if until.is_none()
            && let Some(waker) = self.wait_for_lone_reader()
        {
            awake();
            return wake(waker);
        }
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
                let before = wakers.len();
                for (direction, has_come) in
                    [event.readable, event.writable].into_iter().enumerate()
                {
                    if let Some(waker) = watch.wakers[direction].take_if(|_| has_come) {
                        watch.is_ready[direction] = true;
                        wakers.push(waker);
                    }
                }
                if wakers.len() == before && watch.is_on != [false; 2] {
                    let _ = watch.switch(&self.system, event.key);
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

    /// A blocked caller mostly waits to read one descriptor. That takes one system call here, where
    /// `polling` makes three. Gives nothing if that is not the case, or something else ends the wait.
    #[cfg(target_os = "linux")]
    fn wait_for_lone_reader(&self) -> Option<Waker> {
        use rustix::event::{PollFd, PollFlags, poll};
        const READ: usize = Direction::Read as usize;

        let watches = lock(&self.watches);
        let (&key, watch) = (watches.len() == 1).then(|| watches.iter().next())??;
        let [Some(_), None] = watch.wakers else { return None };
        let lone = Descriptor(Arc::clone(&watch.descriptor.0));
        drop(watches);
        let mut both =
            [PollFd::new(&lone, PollFlags::IN), PollFd::new(&self.system, PollFlags::IN)];
        poll(&mut both, None).ok()?;
        let watches = &mut *lock(&self.watches);
        let watch = watches.get_mut(&key).filter(|_| !both[0].revents().is_empty())?;
        watch.is_ready[READ] = true;
        watch.wakers[READ].take()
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
        watch.wakers[direction as usize] = Some(cx.waker().clone());
        if !watch.is_on[direction as usize] {
            watch.switch(&poller.system, self.key)?;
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
