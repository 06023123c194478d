//! A process, with all that it starts.

use std::io::Read;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use std::{fmt, io};

use super::platform::Group;
use crate::server::Launch;
use crate::sync::spawn;

/// A server's process in a process group of its own, or a job object on Windows, for a host that runs
/// the bare core.
///
/// To drop it is to perform `Release`: the group is killed at once, and reaped on another thread. The
/// group is ended also if the host dies.
pub struct ProcessGroup(Option<Group>);

impl ProcessGroup {
    /// Performs `Open`. Gives pipes, which block, for stdin and stdout, and for stderr if `command`
    /// asks for one.
    ///
    /// # Errors
    /// If the process can't be started.
    pub fn spawn(
        command: Command,
    ) -> io::Result<(Self, ChildStdin, ChildStdout, Option<ChildStderr>)> {
        Self::launch(Launch::new(command))
    }

    pub(super) fn launch(
        launch: Launch,
    ) -> io::Result<(Self, ChildStdin, ChildStdout, Option<ChildStderr>)> {
        let (group, stdin, stdout, stderr) = Group::spawn(launch)?;
        Ok((Self(Some(group)), stdin, stdout, stderr))
    }

    /// Performs `Terminate`, by `SIGTERM`. Windows has no gentler way than to kill the group.
    pub fn terminate(&mut self) {
        self.0.iter_mut().for_each(Group::terminate);
    }

    /// How the process ended, if it has, for [`Input::exited`](mcp_sansio::Input::exited). Look now
    /// and then, since a grandchild can keep the pipes from ending.
    pub fn exit_status(&mut self) -> Option<String> {
        match self.0.as_mut()?.try_wait() {
            Ok(status) => status.map(|status| status.to_string()),
            // The host ignores `SIGCHLD`, or reaps every child itself.
            Err(_) => Some("exit status unknown".into()),
        }
    }

    /// Kills the group. The thread that reaps it calls `then`.
    pub(super) fn kill(&mut self, then: Box<dyn FnOnce() + Send>) {
        let Some(mut group) = self.0.take() else { return };
        group.kill();
        let _ = spawn("mcp-sansio-reaper", move || {
            let _ = group.wait();
            let stdin = group.into_stdin_reader();
            then();
            if let Some(mut stdin) = stdin {
                while stdin.read(&mut [0; 4096]).is_ok_and(|count| count > 0) {}
            }
        });
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill(Box::new(|| {}));
    }
}

impl fmt::Debug for ProcessGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProcessGroup").finish_non_exhaustive()
    }
}
