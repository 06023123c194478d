//! A child in a process group of its own.

use std::ffi::OsStr;
use std::io::{self, PipeReader};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus};
use std::sync::Mutex;

use crate::channels::lock;
use crate::server::Launch;

/// The variables that a child gets unasked.
pub(super) const BASE_ENV: &[&str] = &[
    "HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ",
    "USER",
];

pub(super) fn program(launch: &Launch) -> &OsStr {
    &launch.program
}

pub(super) struct Group {
    leader: Child,
    /// A pipe that has a reader never raises `SIGPIPE`. It is held only where that signal would be
    /// fatal, since it also hides from a write that the server has closed its input.
    _stdin_reader: Option<PipeReader>,
}

impl Group {
    pub(super) fn spawn(
        mut command: Command,
    ) -> io::Result<(Self, ChildStdin, ChildStdout, ChildStderr)> {
        // macOS marks a pipe close-on-exec only after making it, and a launch in between would
        // inherit it.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = lock(&ONE_AT_A_TIME);
        let (reader, stdin) = io::pipe()?;
        let _stdin_reader = sigpipe_is_fatal().then(|| reader.try_clone()).transpose()?;
        let mut leader = command.stdin(reader).process_group(0).spawn()?;
        let (stdout, stderr) =
            leader.stdout.take().zip(leader.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Self { leader, _stdin_reader }, OwnedFd::from(stdin).into(), stdout, stderr))
    }

    pub(super) fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.leader.try_wait()
    }

    pub(super) fn wait(&mut self) -> io::Result<ExitStatus> {
        self.leader.wait()
    }

    pub(super) fn terminate(&mut self) {
        self.signal(libc::SIGTERM);
    }

    pub(super) fn kill(&mut self) {
        self.signal(libc::SIGKILL);
        // The leader may have moved to another group.
        let _ = self.leader.kill();
    }

    #[expect(unsafe_code, reason = "std can't signal a process group")]
    fn signal(&self, signal: libc::c_int) {
        // SAFETY: `killpg` takes no pointer. It fails harmlessly if the group is empty.
        unsafe { libc::killpg(self.leader.id().cast_signed(), signal) };
    }
}

/// Rust programs ignore the signal, unless they opt out or are a library in another language's.
#[expect(unsafe_code, reason = "std can't read a signal's disposition")]
fn sigpipe_is_fatal() -> bool {
    // SAFETY: all zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGPIPE, std::ptr::null(), &raw mut current);
        current.sa_sigaction == libc::SIG_DFL
    }
}
