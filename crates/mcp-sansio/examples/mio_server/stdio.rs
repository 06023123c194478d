//! This process's stdin and stdout, made never to block. They know nothing of MCP.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;

use bytes::{Buf, Bytes};
use mcp_sansio::{Channel, Input};
use mio::unix::pipe::{Receiver, Sender};
use mio::{Interest, Poll, Token};

pub(crate) struct Stdio {
    channel: Channel,
    stdin: Option<Receiver>,
    stdout: Sender,
    unwritten: Bytes,
}

impl Stdio {
    pub(crate) fn new(channel: Channel, poll: &Poll) -> io::Result<Self> {
        let mut stdin = Receiver::from(io::stdin().as_fd().try_clone_to_owned()?);
        let mut stdout = Sender::from(io::stdout().as_fd().try_clone_to_owned()?);
        poll.registry().register(&mut stdin, Token(0), Interest::READABLE)?;
        poll.registry().register(&mut stdout, Token(1), Interest::WRITABLE)?;
        stdin.set_nonblocking(true).and(stdout.set_nonblocking(true))?;
        Ok(Self { channel, stdin: Some(stdin), stdout, unwritten: Bytes::new() })
    }

    /// There is no queue: the endpoint sends the next write only when this one is reported.
    pub(crate) fn write(&mut self, bytes: Bytes) {
        self.unwritten = bytes;
    }

    /// The next thing to report. After `None`, nothing more can be done without waiting.
    pub(crate) fn poll_input(&mut self, may_read: bool) -> Option<Input> {
        self.poll_write().or_else(|| may_read.then(|| self.poll_read())?)
    }

    fn poll_write(&mut self) -> Option<Input> {
        while !self.unwritten.is_empty() {
            match self.stdout.write(&self.unwritten) {
                Ok(count) if count == self.unwritten.len() => {
                    self.unwritten.clear();
                    return Some(Input::written(self.channel));
                }
                Ok(count) => self.unwritten.advance(count),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Some(Input::failed(self.channel, error)),
            }
        }
        None
    }

    fn poll_read(&mut self) -> Option<Input> {
        let mut buffer = [0; 16 * 1024];
        match self.stdin.as_mut()?.read(&mut buffer) {
            Ok(0) => self.stdin.take().map(|_| Input::ended(self.channel)),
            Ok(count) => Some(Input::data(self.channel, buffer[..count].to_vec())),
            Err(error) if error.kind() == ErrorKind::WouldBlock => None,
            Err(error) => Some(Input::failed(self.channel, error)),
        }
    }
}
