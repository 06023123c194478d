//! A server that is a child process.

mod command;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::sync::Arc;
use std::time::Duration;

use futures_channel::oneshot;
use mcp_sansio::{Channel, HiddenStream, Input, Instant, Secrets};

use self::platform::Group;
use super::pipes::{Inflow, Pipes};
use crate::reactor::ReadyQueue;
use crate::server::{Launch, Relay};
use crate::sync::spawn;

/// How often to look for an exit while the session waits. The output's end is no sure sign of one,
/// since a grandchild can hold the pipe open, and a library has no claim on `SIGCHLD`.
const EXIT_TICK: Duration = Duration::from_millis(100);
/// The first tick once an exit is expected, and the quiet spell after which a write looks first.
const QUICK_TICK: Duration = Duration::from_millis(1);
/// How long a server's end waits for the handler to take its last words.
const DRAIN_WAIT: Duration = Duration::from_millis(50);

pub(super) struct Process {
    /// First, so that the group is killed before its pipes are closed.
    child: Child,
    pub(super) pipes: Pipes,
    stderr: Inflow,
    announced: bool,
    exited: bool,
    looked_at: Instant,
    /// The tick while an exit is expected. It doubles, in case the process stays after all.
    tick: Duration,
}

impl Process {
    pub(super) fn launch(
        launch: &Launch,
        channel: Channel,
        ready: &ReadyQueue,
    ) -> Result<Self, String> {
        let explain = |error| command::explain(launch, &error);
        let (group, stdin, stdout, stderr) =
            Group::spawn(command::build(launch)).map_err(explain)?;
        let voice = launch.on_stderr.clone().map(|relay| Voice {
            relay,
            secrets: launch.secrets(),
            stream: HiddenStream::default(),
        });
        let child = Child { group: Some(group), voice, gone: None };
        let (stdin, stdout, stderr) = platform::adopt(stdin, stdout, stderr).map_err(explain)?;
        let mut pipes = Pipes::new(channel, ready);
        pipes.attach(stdout, stdin);
        Ok(Self {
            child,
            pipes,
            stderr: Inflow::new(Some(stderr), ready.bell(channel)),
            announced: false,
            exited: false,
            looked_at: Instant::ZERO,
            tick: QUICK_TICK,
        })
    }

    pub(super) fn terminate(&mut self) {
        self.child.group.iter_mut().for_each(Group::terminate);
        self.tick = QUICK_TICK;
    }

    /// The result ends when the process is gone.
    pub(super) fn kill(mut self) -> oneshot::Receiver<()> {
        let (tell, told) = oneshot::channel();
        self.child.gone = Some(tell);
        told
    }

    pub(super) fn wake(&self) {
        self.pipes.wake();
        self.stderr.wake();
    }

    pub(super) fn poll(&mut self, now: Instant, inputs: &mut Vec<Input>) {
        let channel = self.pipes.channel;
        if !std::mem::replace(&mut self.announced, true) {
            inputs.push(Input::opened(channel));
        }
        let exit = self.look_for_exit(now);
        if exit.is_some() {
            // A grandchild may hold the pipe, and would swallow a call that no server will run.
            self.pipes.drop_input();
        }
        self.pipes.poll(inputs);
        let stderr = self.stderr.poll(|bytes| {
            self.child.voice.iter_mut().for_each(|voice| voice.pass(&bytes));
            inputs.push(Input::stderr(channel, bytes));
        });
        if stderr.is_ready() {
            self.child.voice.iter_mut().for_each(Voice::finish);
            inputs.push(Input::stderr_ended(channel));
        }
        inputs.extend(exit.map(|status| Input::exited(channel, status)));
    }

    pub(super) fn poll_timeout(&self, busy: bool) -> Option<Instant> {
        let watching = !self.exited && (busy || self.pipes.is_closing());
        watching.then(|| self.looked_at + self.interval())
    }

    fn interval(&self) -> Duration {
        if self.pipes.is_closing() { self.tick } else { EXIT_TICK }
    }

    fn look_for_exit(&mut self, now: Instant) -> Option<String> {
        let interval = if self.pipes.has_unsent() { QUICK_TICK } else { self.interval() };
        if self.exited || now - self.looked_at < interval {
            return None;
        }
        self.looked_at = now;
        if self.pipes.is_closing() {
            self.tick = EXIT_TICK.min(self.tick * 2);
        }
        let status = match self.child.group.as_mut()?.try_wait() {
            Ok(status) => status?.to_string(),
            // The host ignores `SIGCHLD`, or reaps every child itself.
            Err(_) => "exit status unknown".into(),
        };
        self.exited = true;
        Some(status)
    }
}

/// Kills the group when dropped, and leaves the waiting to a thread.
struct Child {
    group: Option<Group>,
    voice: Option<Voice>,
    gone: Option<oneshot::Sender<()>>,
}

impl Drop for Child {
    fn drop(&mut self) {
        let Some(mut group) = self.group.take() else { return };
        group.kill();
        self.voice.iter_mut().for_each(Voice::finish);
        let (voice, gone) = (self.voice.take(), self.gone.take());
        let _ = spawn("mcp-sansio-reaper", move || {
            let _ = group.wait();
            voice.into_iter().for_each(|voice| voice.relay.drain(DRAIN_WAIT));
            drop((group, gone));
        });
    }
}

/// A server's stderr on its way to the user's handler, with its secrets hidden.
struct Voice {
    relay: Arc<Relay>,
    secrets: Secrets,
    stream: HiddenStream,
}

impl Voice {
    fn pass(&mut self, chunk: &[u8]) {
        self.relay.pass(&self.stream.push(&self.secrets, chunk));
    }

    fn finish(&mut self) {
        self.relay.pass(&self.stream.finish(&self.secrets));
    }
}
