//! A child in a process group of its own.

use std::ffi::OsStr;
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus};
use std::sync::Mutex;

use mcp_sansio::Channel;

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

/// A second way into a child's input, which any thread can use without waiting.
#[derive(Debug)]
pub(crate) struct Inlet {
    channel: Channel,
    pipe: PipeWriter,
    process: u32,
}

impl Inlet {
    /// The pipe must be made non-blocking before the first write.
    pub(super) fn new(channel: Channel, group: &Group, stdin: &ChildStdin) -> Option<Self> {
        let pipe = stdin.as_fd().try_clone_to_owned().ok()?.into();
        Some(Self { channel, pipe, process: group.leader.id() })
    }

    /// Writes all of `bytes` or none, and says which. Whatever is wrong is for the driver to find.
    pub(crate) fn write_whole(&self, channel: Channel, bytes: &[u8]) -> bool {
        channel == self.channel
            // Up to this size, a pipe never takes only a part. Its type varies with the platform.
            && bytes.len() as u64 <= libc::PIPE_BUF as u64
            // A grandchild may hold the pipe, and would swallow a call that no server will run.
            && is_running(self.process)
            && (&self.pipe).write(bytes).is_ok()
    }
}

/// Leaves a child that has exited for its owner to reap.
#[expect(unsafe_code, reason = "std can look at a child only through its owner")]
fn is_running(child: u32) -> bool {
    let look_only = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: all zeroes are a valid `siginfo_t`, and the call only fills it in.
    unsafe {
        let mut exit: libc::siginfo_t = std::mem::zeroed();
        libc::waitid(libc::P_PID, child as libc::id_t, &raw mut exit, look_only) == 0
            && exit.si_signo == 0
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
