//! A child in a process group of its own.

use std::ffi::OsStr;
use std::fs::File;
use std::io::ErrorKind::{BrokenPipe, NotFound, PermissionDenied};
use std::io::{self, PipeReader};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::io::{Reader, Writer};
use crate::reactor::Polled;
use crate::server::{Launch, Program};

/// Ends its process group once its input does, which is when the host is gone, however it went. The
/// server gets the stages of any shutdown. Linux's parent-death signal would give it no time to
/// save its work, and would miss what a launcher has started.
/// It keeps none of the host's descriptors, such as that of a lock, as far as a shell can name them.
const GUARD: &str = "trap '' HUP INT QUIT TERM TSTP TTIN TTOU USR1 USR2; \
    exec 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-; \
    read -r _; PATH=/usr/bin:/bin:$PATH; sleep 2; kill -s TERM 0; sleep 1; kill -s KILL 0";

/// The variables that a child gets unasked.
pub(super) const BASE_ENV: &[&str] = &[
    "HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ",
    "USER",
];

pub(super) fn program(program: &Program) -> &OsStr {
    &program.name
}

pub(super) fn adopt(
    stdin: ChildStdin,
    stdout: ChildStdout,
    stderr: ChildStderr,
) -> io::Result<(Writer, Reader, Reader)> {
    let polled = |pipe: OwnedFd| {
        rustix::io::ioctl_fionbio(&pipe, true)?;
        io::Result::Ok(Box::pin(Polled::new(File::from(pipe))))
    };
    Ok((polled(stdin.into())?, polled(stdout.into())?, polled(stderr.into())?))
}

pub(super) struct Group {
    leader: Child,
    /// `None` on a system with no shell.
    guard: Option<Child>,
    /// A pipe that has a reader never raises `SIGPIPE`. It is held only where that signal would be
    /// fatal, since it also hides from a write that the server has closed its input.
    stdin_reader: Option<PipeReader>,
}

impl Group {
    pub(super) fn spawn(
        Launch { mut command }: Launch,
    ) -> io::Result<(Self, ChildStdin, ChildStdout, Option<ChildStderr>)> {
        let (reader, stdin) = io::pipe()?;
        let stdin_reader = sigpipe_is_fatal().then(|| reader.try_clone()).transpose()?;
        let mut leader = command.stdin(reader).stdout(Stdio::piped()).process_group(0).spawn()?;
        // Its copy of the pipe's far end is a descriptor that the guard may need.
        drop(command);
        let (stdout, stderr) = (leader.stdout.take().ok_or(BrokenPipe)?, leader.stderr.take());
        let mut group = Self { leader, guard: None, stdin_reader };
        match group.start_guard() {
            // The second is the system's word for a group whose leader has exited already.
            Err(error) if !matches!(error.kind(), NotFound | PermissionDenied) => {
                group.kill();
                return group.wait().and(Err(error));
            }
            guard => group.guard = guard.ok(),
        }
        Ok((group, OwnedFd::from(stdin).into(), stdout, stderr))
    }

    fn start_guard(&self) -> io::Result<Child> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD, "mcp-sansio-guard"]).current_dir("/");
        guard.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        guard.process_group(self.leader.id().cast_signed()).spawn()
    }

    pub(super) fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.leader.try_wait()
    }

    pub(super) fn wait(&mut self) -> io::Result<ExitStatus> {
        let _ = self.guard.as_mut().map(Child::wait);
        self.leader.wait()
    }

    /// Lets go of all but what a write that is still blocked needs in order to end with no `SIGPIPE`.
    pub(super) fn into_stdin_reader(self) -> Option<PipeReader> {
        self.stdin_reader
    }

    pub(super) fn terminate(&mut self) {
        self.signal(Signal::TERM);
    }

    pub(super) fn kill(&mut self) {
        self.signal(Signal::KILL);
        // The leader may have moved to another group.
        let _ = self.leader.kill();
    }

    fn signal(&self, signal: Signal) {
        // It fails harmlessly if the group is empty.
        let _ = kill_process_group(Pid::from_child(&self.leader), signal);
    }
}

/// Rust programs ignore the signal, unless they opt out or are a library in another language's.
#[expect(unsafe_code, reason = "neither std nor rustix can read a signal's disposition")]
fn sigpipe_is_fatal() -> bool {
    // SAFETY: all zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGPIPE, std::ptr::null(), &raw mut current);
        current.sa_sigaction == libc::SIG_DFL
    }
}
