//! The wait for a credential. It has a limit of its own, and the other clocks stop for it.

use alloc::format;

use super::Session;

use super::clock::Clock;
use crate::{Challenge, Credential, Error, ErrorKind, Event, Instant, QuestionId};

pub(super) struct Login {
    id: QuestionId,
    pub(super) deadline: Instant,
    /// It follows a challenge, so a person may be looking at a login page.
    interactive: bool,
}

impl Session {
    pub(super) fn start_login(&mut self, challenge: Option<Challenge>) {
        let id = self.questions.new_id();
        let deadline = self.now + self.config.login_timeout;
        self.login = Some(Login { id, deadline, interactive: challenge.is_some() });
        self.hold_clocks(true);
        self.events.push(Event::AuthNeeded(id, challenge));
    }

    pub(super) fn end_login(&mut self, id: QuestionId, answer: Result<Credential, Error>) {
        if let Some(login) = self.login.take_if(|login| login.id == id) {
            self.hold_clocks(false);
            self.note_login(login.interactive, answer.as_ref().err());
            self.await_silence();
            self.transport.authorize(answer);
        }
    }

    pub(super) fn withdraw_login(&mut self, error: Error) {
        if let Some(id) = self.login.as_ref().map(|login| login.id) {
            self.events.push(Event::Withdrawn(id));
            self.end_login(id, Err(error));
        }
    }

    /// Says whether the login's time was up.
    pub(super) fn expire_login(&mut self) -> bool {
        let due = self.login.as_ref().is_some_and(|login| login.deadline <= self.now);
        if due {
            let message = format!(
                "the login was not finished within {:?} (login_timeout)",
                self.config.login_timeout
            );
            self.withdraw_login(Error::new(ErrorKind::Unauthorized, message));
        }
        due
    }

    /// Ends a login that no caller waits for any more. Says whether there was one.
    pub(super) fn abandon_login(&mut self) -> bool {
        let abandoned =
            self.login.as_ref().is_some_and(|login| login.interactive || self.connection.closed)
                && self.subscriptions.len() == 0
                && self.calls.load().0 == 0;
        if abandoned {
            let error = Error::new(ErrorKind::Cancelled, "the login was given up");
            self.abort_attempt(error.clone());
            self.withdraw_login(error);
        }
        abandoned
    }

    fn hold_clocks(&mut self, hold: bool) {
        let now = self.now;
        let change = |clock: &mut Clock| if hold { clock.hold(now) } else { clock.release(now) };
        self.connection.attempt().into_iter().for_each(|attempt| change(&mut attempt.clock));
        for call in self.calls.select(|_| true) {
            self.calls.adjust_clock(call, change);
        }
    }
}
