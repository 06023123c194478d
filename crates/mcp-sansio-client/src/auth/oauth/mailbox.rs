//! Answers on their way from other threads to the driver.

use std::mem;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use mcp_sansio::{Channel, Error, Instant};
use mcp_sansio_oauth::{Authorizer, Record};

use crate::shared::lock;

pub(super) enum Answer {
    Loaded(Option<Record>),
    Saved,
    Listening(String),
    Redirect(String),
    Assertion(String),
    Failed(Error),
}

#[derive(Clone, Default)]
pub(super) struct Mailbox(Arc<Mutex<Inner>>);

#[derive(Default)]
struct Inner {
    answers: Vec<(Channel, Answer)>,
    driver: Option<Waker>,
}

/// Where the answers for one channel go.
#[derive(Clone)]
pub(super) struct Address(Mailbox, Channel);

impl Mailbox {
    pub(super) fn address(&self, channel: Channel) -> Address {
        Address(self.clone(), channel)
    }

    /// Feeds the machine what has come, and has `driver` woken for the next.
    pub(super) fn deliver(&self, machine: &mut Authorizer, now: Instant, driver: &Waker) {
        let waiting = Inner { answers: Vec::new(), driver: Some(driver.clone()) };
        let Inner { answers, .. } = mem::replace(&mut *lock(&self.0), waiting);
        for (channel, answer) in answers {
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
        let driver = {
            let mut inner = lock(&self.0.0);
            inner.answers.push((self.1, answer));
            inner.driver.take()
        };
        driver.into_iter().for_each(Waker::wake);
    }

    /// Tells the machine if `outcome` is a failure.
    pub(super) fn report(&self, outcome: Result<(), Error>) {
        if let Err(error) = outcome {
            self.send(Answer::Failed(error));
        }
    }
}
