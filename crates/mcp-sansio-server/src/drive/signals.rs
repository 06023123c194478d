//! SIGTERM and Ctrl-C, which shut down whatever is being served.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};

use super::hub::Hub;
use crate::sync::lock;

/// `None` until the handlers are installed.
static SERVED: Mutex<Option<Vec<Arc<Hub>>>> = Mutex::new(None);

/// Whether nothing is served. A handler can't be removed, so then it has to end the process as the signal
/// would have.
static IS_IDLE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// While it lives, a signal begins the hub's shutdown.
pub(super) struct Heed(Arc<Hub>);

impl Heed {
    pub(super) fn new(hub: Arc<Hub>) -> io::Result<Self> {
        let mut served = lock(&SERVED);
        if served.is_none() {
            install()?;
        }
        served.get_or_insert_default().push(hub.clone());
        IS_IDLE.store(false, SeqCst);
        Ok(Self(hub))
    }
}

impl Drop for Heed {
    fn drop(&mut self) {
        if let Some(served) = &mut *lock(&SERVED)
            && let Some(index) = served.iter().position(|hub| Arc::ptr_eq(hub, &self.0))
        {
            served.swap_remove(index);
            IS_IDLE.store(served.is_empty(), SeqCst);
        }
    }
}

fn shut_down() {
    let served = lock(&SERVED).clone().unwrap_or_default();
    served.iter().for_each(|hub| hub.shutdown());
}

#[cfg(unix)]
fn install() -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    // This is decided as the signal comes. A moment later, a program that hears it too may have dropped its
    // serving, and be cleaning up.
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, IS_IDLE.clone())?;
    }
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let listen = move || signals.forever().for_each(|_| shut_down());
    crate::sync::spawn("mcp-sansio-signals", listen).map(drop)
}

#[cfg(windows)]
fn install() -> io::Result<()> {
    let handler = || {
        if IS_IDLE.load(SeqCst) {
            std::process::exit(130);
        }
        shut_down();
    };
    match ctrlc::try_set_handler(handler) {
        // The program has a handler of its own, and so its own idea of what to do.
        Ok(()) | Err(ctrlc::Error::MultipleHandlers) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    }
}
