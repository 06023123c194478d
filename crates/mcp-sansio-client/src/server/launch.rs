//! A command that is about to be launched.

use std::ffi::OsStr;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::process::Command;

/// What [`Server::on_launch`](crate::Server::on_launch) is given. It dereferences to the [`Command`],
/// which may be changed or replaced.
///
/// The child gets the variables that are set on the command and no others, so a new `Command` leaks
/// none of the host's. Its stdin, stdout, stderr and process group are set afterwards.
pub struct Launch {
    pub(crate) command: Command,
    #[cfg(windows)]
    pub(crate) creation_flags: Option<u32>,
}

impl Launch {
    pub(crate) fn new(command: Command) -> Self {
        Self {
            command,
            #[cfg(windows)]
            creation_flags: None,
        }
    }

    /// Runs `wrapper` with `args`, followed by the program and its arguments. The variables and the
    /// working directory are kept. Nothing else can be read from a `Command`, so make settings such as
    /// `uid` and `pre_exec` after this.
    pub fn wrap(
        &mut self,
        wrapper: impl AsRef<OsStr>,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> &mut Self {
        let mut outer = Command::new(wrapper);
        outer.args(args).arg(self.get_program()).args(self.get_args());
        outer.envs(self.get_envs().filter_map(|(name, value)| Some((name, value?))));
        if let Some(directory) = self.get_current_dir() {
            outer.current_dir(directory);
        }
        self.command = outer;
        self
    }

    /// Sets the process creation flags, in the place of `CREATE_NO_WINDOW`. The job object overwrites
    /// any that are set on the `Command` itself.
    #[cfg(windows)]
    pub fn creation_flags(&mut self, flags: u32) -> &mut Self {
        self.creation_flags = Some(flags);
        self
    }
}

impl Deref for Launch {
    type Target = Command;

    fn deref(&self) -> &Command {
        &self.command
    }
}

impl DerefMut for Launch {
    fn deref_mut(&mut self) -> &mut Command {
        &mut self.command
    }
}

/// Shows no argument or variable, since any can hold a secret.
impl fmt::Debug for Launch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Launch").field(&self.get_program()).finish()
    }
}
