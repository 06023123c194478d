//! The start and the end of a process. Both can block, so other threads do them.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_channel::oneshot;
use mcp_sansio::{HiddenStream, Secrets};

use super::command;
use super::launcher::Launcher;
use super::platform::{self, Group};
use crate::io::{Reader, Writer};
use crate::server::{Launch, Relay};
use crate::sync::spawn;

/// How long a server's end waits for the handler to take its last words.
const DRAIN_WAIT: Duration = Duration::from_millis(50);

/// A child with its stdin, stdout and stderr, or why there is none.
pub(super) type Launched = Result<(Child, Writer, Reader, Reader), String>;

/// Kills its group when dropped.
pub(super) struct Child {
    group: Option<Group>,
    pub(super) voice: Option<Voice>,
    /// Both are let go once it has been reaped.
    holds: Option<(oneshot::Sender<()>, Arc<Launcher>)>,
}

impl Child {
    /// `gone` is dropped once no process is left of this launch.
    pub(super) fn launch(
        launch: Launch,
        gone: oneshot::Sender<()>,
    ) -> io::Result<oneshot::Receiver<Launched>> {
        let (tell, told) = oneshot::channel();
        Launcher::run(move |launcher| {
            if !tell.is_canceled() {
                let launched = Self::start(&launch, (gone, launcher));
                drop(tell.send(launched.map_err(|error| command::explain(&launch, &error))));
            }
        })?;
        Ok(told)
    }

    fn start(
        launch: &Launch,
        holds: (oneshot::Sender<()>, Arc<Launcher>),
    ) -> io::Result<(Self, Writer, Reader, Reader)> {
        let (group, stdin, stdout, stderr) = Group::spawn(command::build(launch))?;
        let voice = launch.on_stderr.clone().map(|relay| Voice {
            relay,
            secrets: launch.secrets(),
            stream: HiddenStream::default(),
        });
        let child = Self { group: Some(group), voice, holds: Some(holds) };
        let (stdin, stdout, stderr) = platform::adopt(stdin, stdout, stderr)?;
        Ok((child, stdin, stdout, stderr))
    }

    pub(super) fn terminate(&mut self) {
        self.group.iter_mut().for_each(Group::terminate);
    }

    /// How it ended, if it has.
    pub(super) fn exit_status(&mut self) -> Option<String> {
        match self.group.as_mut()?.try_wait() {
            Ok(status) => status.map(|status| status.to_string()),
            // The host ignores `SIGCHLD`, or reaps every child itself.
            Err(_) => Some("exit status unknown".into()),
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let Some(mut group) = self.group.take() else { return };
        group.kill();
        self.voice.iter_mut().for_each(Voice::finish);
        let (voice, holds) = (self.voice.take(), self.holds.take());
        let _ = spawn("mcp-sansio-reaper", move || {
            let _ = group.wait();
            voice.into_iter().for_each(|voice| voice.relay.drain(DRAIN_WAIT));
            drop((group, holds));
        });
    }
}

/// A server's stderr on its way to the user's handler, with its secrets hidden.
pub(super) struct Voice {
    relay: Arc<Relay>,
    secrets: Secrets,
    stream: HiddenStream,
}

impl Voice {
    pub(super) fn pass(&mut self, chunk: &[u8]) {
        self.relay.pass(&self.stream.push(&self.secrets, chunk));
    }

    pub(super) fn finish(&mut self) {
        self.relay.pass(&self.stream.finish(&self.secrets));
    }
}
