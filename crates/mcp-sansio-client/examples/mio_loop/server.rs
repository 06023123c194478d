//! A child process with pipes that never block. It knows nothing of MCP.

use std::io::{self, ErrorKind, Read, Write};
use std::process::Command;

use bytes::{Buf, Bytes};
use mcp_sansio::{Channel, Input};
use mcp_sansio_client::io::ProcessGroup;
use mio::unix::pipe::{Receiver, Sender};
use mio::{Interest, Poll, Token};

pub(crate) struct Server {
    pub(crate) channel: Channel,
    /// Dropping it kills and reaps the server, with whatever that has started.
    pub(crate) group: ProcessGroup,
    exited: bool,
    stdin: Option<Sender>,
    stdout: Option<Receiver>,
    unwritten: Bytes,
}

impl Server {
    pub(crate) fn launch(channel: Channel, command: Command, poll: &Poll) -> io::Result<Self> {
        let (group, stdin, stdout, _) = ProcessGroup::spawn(command)?;
        let (mut stdin, mut stdout) = (Sender::from(stdin), Receiver::from(stdout));
        stdin.set_nonblocking(true).and(stdout.set_nonblocking(true))?;
        poll.registry().register(&mut stdin, Token(0), Interest::WRITABLE)?;
        poll.registry().register(&mut stdout, Token(1), Interest::READABLE)?;
        let (stdin, stdout) = (Some(stdin), Some(stdout));
        Ok(Self { channel, group, exited: false, stdin, stdout, unwritten: Bytes::new() })
    }

    /// There is no queue: the session sends the next write only when this one is reported.
    pub(crate) fn write(&mut self, bytes: Bytes) {
        self.unwritten = bytes;
    }

    pub(crate) fn close_input(&mut self) {
        self.stdin = None;
    }

    /// The next thing to report. After `None`, both pipes would block and it is safe to wait.
    pub(crate) fn poll_input(&mut self) -> Option<Input> {
        self.poll_write().or_else(|| self.poll_read()).or_else(|| self.poll_exit())
    }

    fn poll_write(&mut self) -> Option<Input> {
        let stdin = self.stdin.as_mut().filter(|_| !self.unwritten.is_empty())?;
        while !self.unwritten.is_empty() {
            match stdin.write(&self.unwritten) {
                Ok(count) => self.unwritten.advance(count),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return None,
                Err(error) => return self.stdin.take().map(|_| Input::failed(self.channel, error)),
            }
        }
        Some(Input::written(self.channel))
    }

    fn poll_read(&mut self) -> Option<Input> {
        let mut buffer = [0; 16 * 1024];
        match self.stdout.as_mut()?.read(&mut buffer) {
            Ok(0) => self.stdout.take().map(|_| Input::ended(self.channel)),
            Ok(count) => Some(Input::data(self.channel, buffer[..count].to_vec())),
            Err(error) if error.kind() == ErrorKind::WouldBlock => None,
            Err(error) => self.stdout.take().map(|_| Input::failed(self.channel, error)),
        }
    }

    fn poll_exit(&mut self) -> Option<Input> {
        let status = self.group.exit_status().filter(|_| !self.exited)?;
        self.exited = true;
        Some(Input::exited(self.channel, status))
    }
}
