//! SIGTERM and Ctrl-C, which shut down whatever is being served.

use std::io;
use std::sync::{Arc, Mutex};

use super::hub::Hub;
use crate::sync::lock;

/// `None` until the handlers are installed.
static SERVED: Mutex<Option<Vec<Arc<Hub>>>> = Mutex::new(None);

/// While it lives, a signal begins the hub's shutdown.
pub(super) struct Heed(Arc<Hub>);

impl Heed {
    pub(super) fn new(hub: Arc<Hub>) -> io::Result<Self> {
        let mut served = lock(&SERVED);
        if served.is_none() {
            install()?;
        }
        served.get_or_insert_default().push(hub.clone());
        Ok(Self(hub))
    }
}

impl Drop for Heed {
    fn drop(&mut self) {
        if let Some(served) = &mut *lock(&SERVED)
            && let Some(index) = served.iter().position(|hub| Arc::ptr_eq(hub, &self.0))
        {
            served.swap_remove(index);
        }
    }
}

/// Says whether anything was being served. A handler can't be removed, so if not, it has to end the process
/// as the signal would have.
fn shut_down() -> bool {
    let served = lock(&SERVED).clone().unwrap_or_default();
    served.iter().for_each(|hub| hub.shutdown());
    !served.is_empty()
}

#[cfg(unix)]
fn install() -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};
    use signal_hook::low_level::emulate_default_handler;

    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let listen = move || {
        signals.forever().filter(|_| !shut_down()).for_each(|it| drop(emulate_default_handler(it)));
    };
    crate::sync::spawn("mcp-sansio-signals", listen).map(drop)
}

#[cfg(windows)]
fn install() -> io::Result<()> {
    let handler = || {
        if !shut_down() {
            std::process::exit(130);
        }
    };
    match ctrlc::try_set_handler(handler) {
        // The program has a handler of its own, and so its own idea of what to do.
        Ok(()) | Err(ctrlc::Error::MultipleHandlers) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    }
}
