//! A server that is a child process.

mod command;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod relay;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use mcp_sansio::{Channel, Input, Instant};

use self::platform::Group;
pub(crate) use self::platform::Inlet;
use self::relay::Relay;
use super::pipes::{Inflow, Pipes};
use super::ready::ReadyQueue;
use crate::io::Io;
use crate::server::Launch;

/// How often to look for an exit while the session waits. The output's end is no sure sign of one,
/// since a grandchild can hold the pipe open, and a library has no claim on `SIGCHLD`.
pub(crate) const EXIT_TICK: Duration = Duration::from_millis(100);
/// The first tick once an exit is expected, and the quiet spell after which a write looks first.
const QUICK_TICK: Duration = Duration::from_millis(1);
/// How long a release holds up the driver for a killed process to be gone.
const REAP_WAIT: Duration = Duration::from_millis(250);

pub(super) struct Process {
    /// First, so that the group is killed before its pipes are closed.
    child: Child,
    pub(super) pipes: Pipes,
    stderr: Inflow,
    relay: Option<Relay>,
    announced: bool,
    exited: bool,
    looked_at: Instant,
    /// The tick while an exit is expected. It doubles, in case the process stays after all.
    tick: Duration,
}

impl Process {
    pub(super) fn launch(
        io: &dyn Io,
        launch: &Launch,
        channel: Channel,
        ready: &ReadyQueue,
    ) -> Result<Self, String> {
        let explain = |error| command::explain(launch, &error);
        let relay = launch.on_stderr.clone().map(|handler| Relay::start(handler, launch.secrets()));
        let relay = relay.transpose().map_err(explain)?;
        let (group, stdin, stdout, stderr) =
            Group::spawn(command::build(launch)).map_err(explain)?;
        let inlet = io.allows_direct_writes().then(|| Inlet::new(channel, &group, &stdin));
        let child = Child(Some(group));
        let (stdin, stdout, stderr) = io.adopt(stdin, stdout, stderr).map_err(explain)?;
        let mut pipes = Pipes::new(channel, ready);
        pipes.attach(stdout, stdin);
        pipes.inlet = inlet.flatten().map(Arc::new);
        Ok(Self {
            child,
            pipes,
            stderr: Inflow::new(Some(stderr), ready.bell(channel)),
            relay,
            announced: false,
            exited: false,
            looked_at: Instant::ZERO,
            tick: QUICK_TICK,
        })
    }

    pub(super) fn terminate(&mut self) {
        self.child.0.iter_mut().for_each(Group::terminate);
        self.tick = QUICK_TICK;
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
            self.relay.iter_mut().for_each(|relay| relay.pass(&bytes));
            inputs.push(Input::stderr(channel, bytes));
        });
        if stderr.is_ready() {
            self.relay.iter_mut().for_each(Relay::finish);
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
        let status = match self.child.0.as_mut()?.try_wait() {
            Ok(status) => status?.to_string(),
            // The host ignores `SIGCHLD`, or reaps every child itself.
            Err(_) => "exit status unknown".into(),
        };
        self.exited = true;
        Some(status)
    }
}

/// Kills the group and reaps its leader when dropped.
struct Child(Option<Group>);

impl Drop for Child {
    fn drop(&mut self) {
        let Some(mut group) = self.0.take() else { return };
        group.kill();
        let began = std::time::Instant::now();
        while let Ok(None) = group.try_wait() {
            if began.elapsed() > REAP_WAIT {
                // It is stuck in the kernel, or not ours to kill.
                let reaper = thread::Builder::new().name("mcp-sansio-reaper".into());
                let _ = reaper.spawn(move || group.wait());
                return;
            }
            thread::sleep(Duration::from_micros(200));
        }
    }
}
