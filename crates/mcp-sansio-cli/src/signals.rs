//! Hears of the signals that ask a command to stop.

use std::io;

/// Calls `stop` on another thread, with the exit code that a shell gives for the signal. One that
/// the command was started to ignore, as by `nohup`, stays ignored.
#[cfg(unix)]
pub(crate) fn on_stop(stop: impl Fn(u8) + Send + 'static) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};

    // Once SIGXFSZ is caught, a write past `ulimit -f` fails as any other does, and costs no result.
    let heeded =
        [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ].into_iter().filter(|&it| !is_ignored(it));
    let mut signals = signal_hook::iterator::Signals::new(heeded)?;
    let listen = move || {
        signals.forever().filter(|&it| it != SIGXFSZ).for_each(|signal| stop(128 + signal as u8))
    };
    std::thread::Builder::new().spawn(listen).map(drop)
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "neither std nor signal-hook can read a signal's disposition")]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}

/// Calls `stop` on another thread, with the exit code for Ctrl-C.
#[cfg(windows)]
pub(crate) fn on_stop(stop: impl Fn(u8) + Send + 'static) -> io::Result<()> {
    ctrlc::set_handler(move || stop(130)).map_err(io::Error::other)
}
