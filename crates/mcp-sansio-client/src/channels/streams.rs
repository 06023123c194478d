//! A pair of byte streams that the user's own code opens.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Poll;

use mcp_sansio::{Channel, Input};

use super::pipes::Pipes;
use super::ready::{Bell, ReadyQueue};
use crate::server::{Opener, Opening};

pub(super) struct Streams {
    pub(super) pipes: Pipes,
    stage: Stage,
}

enum Stage {
    Opening(Opening, Bell),
    Open,
    Broken,
}

impl Streams {
    pub(super) fn new(open: Opener, channel: Channel, ready: &ReadyQueue) -> Self {
        let opening = Box::pin(async move { open().await });
        let stage = Stage::Opening(opening, ready.bell(channel));
        Self { pipes: Pipes::new(channel, ready), stage }
    }

    /// A panic in the user's code costs this connection, and not the driver.
    pub(super) fn poll(&mut self, inputs: &mut Vec<Input>) {
        if catch_unwind(AssertUnwindSafe(|| self.advance(inputs))).is_ok() {
            return;
        }
        let channel = self.pipes.channel;
        inputs.push(match std::mem::replace(&mut self.stage, Stage::Broken) {
            Stage::Open => Input::failed(channel, "the server's streams panicked"),
            _ => Input::not_sent(channel, "could not open the server's streams: it panicked"),
        });
    }

    fn advance(&mut self, inputs: &mut Vec<Input>) {
        let channel = self.pipes.channel;
        if let Stage::Opening(opening, bell) = &mut self.stage {
            match bell.answer().map(|mut cx| opening.as_mut().poll(&mut cx)) {
                None | Some(Poll::Pending) => {}
                Some(Poll::Ready(Ok((reader, writer)))) => {
                    self.pipes.attach(reader, writer);
                    self.stage = Stage::Open;
                    inputs.push(Input::opened(channel));
                }
                Some(Poll::Ready(Err(error))) => {
                    self.stage = Stage::Broken;
                    let cause = format!("could not open the server's streams: {error}");
                    inputs.push(Input::not_sent(channel, cause));
                }
            }
        }
        if let Stage::Open = self.stage {
            self.pipes.poll(inputs);
        }
    }
}
