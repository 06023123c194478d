//! Answers on their way from other threads to the machine.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use futures_core::Stream;
use mcp_sansio::{Channel, Error, Instant};
use mcp_sansio_oauth::{Authorizer, Record};

pub(super) enum Answer {
    Loaded(Option<Record>),
    Saved,
    Listening(String),
    Redirect(String),
    Assertion(String),
    Failed(Error),
}

pub(super) struct Mailbox(UnboundedSender<(Channel, Answer)>, UnboundedReceiver<(Channel, Answer)>);

/// Where the answers for one channel go.
#[derive(Clone)]
pub(super) struct Address(UnboundedSender<(Channel, Answer)>, Channel);

impl Mailbox {
    pub(super) fn new() -> Self {
        let (sender, answers) = mpsc::unbounded();
        Self(sender, answers)
    }

    pub(super) fn address(&self, channel: Channel) -> Address {
        Address(self.0.clone(), channel)
    }

    /// Feeds the machine what has come, and has `cx` woken for the next.
    pub(super) fn deliver(&mut self, machine: &mut Authorizer, now: Instant, cx: &mut Context<'_>) {
        while let Poll::Ready(Some((channel, answer))) = Pin::new(&mut self.1).poll_next(cx) {
            match answer {
                Answer::Loaded(record) => machine.handle_loaded(now, channel, record),
                Answer::Saved => machine.handle_saved(now, channel),
                Answer::Listening(uri) => machine.handle_listening(now, channel, &uri),
                Answer::Redirect(redirect) => machine.handle_redirect(now, channel, &redirect),
                Answer::Assertion(token) => machine.handle_assertion(now, channel, &token),
                Answer::Failed(error) => machine.handle_failure(now, channel, error),
            }
        }
    }
}

impl Address {
    pub(super) fn send(&self, answer: Answer) {
        // Nobody needs an answer once the mailbox is gone.
        let _ = self.0.unbounded_send((self.1, answer));
    }

    /// Tells the machine if `outcome` is a failure.
    pub(super) fn report(&self, outcome: Result<(), Error>) {
        if let Err(error) = outcome {
            self.send(Answer::Failed(error));
        }
    }
}
