//! The start and the end of a process. Both can block, so other threads do them.

use std::fmt::Display;
use std::io;
use std::process::Stdio;
use std::sync::Arc;

use futures_channel::oneshot;
use mcp_sansio::Secrets;

use super::command;
use super::group::ProcessGroup;
use super::launcher::Launcher;
use super::platform;
use crate::io::{Reader, Writer};
use crate::server::{Launch, Program, Voice};

/// A child with its stdin, stdout and stderr, or why there is none.
pub(super) type Launched = Result<(Child, Writer, Reader, Reader), String>;

/// Kills its group when dropped.
pub(super) struct Child {
    pub(super) group: ProcessGroup,
    pub(super) voice: Option<Box<dyn Voice>>,
    /// Those that the session may not know of, since a hook has added them.
    pub(super) secrets: Secrets,
    /// Both are let go once it has been reaped.
    holds: Option<(oneshot::Sender<()>, Arc<Launcher>)>,
}

impl Child {
    /// `gone` is dropped once no process is left of this launch.
    pub(super) async fn launch(mut program: Program, gone: oneshot::Sender<()>) -> Launched {
        let mut prepared = None;
        // Not on the launcher's thread, where a slow hook would hold up other servers.
        if let Some(prepare) = program.on_launch.clone() {
            let (changed, launch) = prepare(program, command::build).await?;
            (program, prepared) = (changed, Some(launch));
        }
        let failure = |cause: &dyn Display| format!("could not start the server: {cause}");
        let (tell, told) = oneshot::channel();
        let queued = Launcher::run(move |launcher| {
            if !tell.is_canceled() {
                let launched = Self::start(&program, prepared, (gone, launcher));
                drop(tell.send(launched.map_err(|error| command::explain(&program, &error))));
            }
        });
        queued.map_err(|error| failure(&error))?;
        told.await.unwrap_or_else(|_| Err(failure(&"it panicked")))
    }

    fn start(
        program: &Program,
        prepared: Option<Launch>,
        holds: (oneshot::Sender<()>, Arc<Launcher>),
    ) -> io::Result<(Self, Writer, Reader, Reader)> {
        let secrets = if prepared.is_some() { program.secrets() } else { Secrets::new() };
        let mut launch = prepared.unwrap_or_else(|| command::build(program));
        launch.stderr(Stdio::piped());
        let (group, stdin, stdout, stderr) = ProcessGroup::launch(launch)?;
        let voice = program.on_stderr.as_ref().map(|relay| relay.voice(program.secrets()));
        let child = Self { group, voice, secrets, holds: Some(holds) };
        let stderr = stderr.ok_or(io::ErrorKind::BrokenPipe)?;
        let (stdin, stdout, stderr) = platform::adopt(stdin, stdout, stderr)?;
        Ok((child, stdin, stdout, stderr))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.voice.iter_mut().for_each(|voice| voice.finish());
        let (voice, holds) = (self.voice.take(), self.holds.take());
        self.group.kill(Box::new(move || {
            voice.into_iter().for_each(|voice| voice.drain());
            drop(holds);
        }));
    }
}
