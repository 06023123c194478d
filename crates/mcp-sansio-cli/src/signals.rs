//! Hears of the signals that ask a command to stop.

use std::io;

/// Calls `stop` on another thread, with the exit code that a shell gives for the signal.
#[cfg(unix)]
pub(crate) fn on_stop(stop: impl Fn(u8) + Send + 'static) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let listen = move || signals.forever().for_each(|signal| stop(128 + signal as u8));
    std::thread::Builder::new().spawn(listen).map(drop)
}

/// Calls `stop` on another thread, with the exit code for Ctrl-C.
#[cfg(windows)]
pub(crate) fn on_stop(stop: impl Fn(u8) + Send + 'static) -> io::Result<()> {
    ctrlc::set_handler(move || stop(130)).map_err(io::Error::other)
}
