//! The wait for a credential. It has a limit of its own, since a person may be logging in.

use alloc::format;
use alloc::string::String;

use super::context::Context;
use super::event::{Event, QuestionId};
use super::io::Challenge;
use crate::base::{Error, ErrorKind, Instant, Remedy};

#[derive(Default)]
pub(crate) struct Login {
    wait: Option<Wait>,
    /// The `WWW-Authenticate` headers that led to the latest wait.
    www_authenticate: Option<String>,
}

struct Wait {
    id: QuestionId,
    deadline: Instant,
    prompt: Prompt,
}

/// Why a credential was asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Prompt {
    /// There is none yet, or it has run out. No person is asked.
    Expiry,
    /// The server has refused one, so a person may be looking at a login page.
    Challenge,
}

impl Login {
    pub(crate) fn begin(&mut self, cx: &mut Context, challenge: Option<Challenge>) {
        let (id, deadline) = (cx.new_question(), cx.now + cx.settings.login_timeout);
        let prompt = if challenge.is_some() { Prompt::Challenge } else { Prompt::Expiry };
        self.wait = Some(Wait { id, deadline, prompt });
        self.www_authenticate = challenge.as_ref().and_then(Challenge::www_authenticate);
        cx.emit(Event::AuthNeeded(id, challenge));
    }

    /// Gives the error that has ended a wait the challenge that began it.
    pub(crate) fn explain(&mut self, error: Error) -> Error {
        error.with_www_authenticate(self.www_authenticate.take())
    }

    /// Ends the wait, if `id` is the one that is open.
    pub(crate) fn answer(&mut self, id: QuestionId) -> Option<Prompt> {
        self.wait.take_if(|wait| wait.id == id).map(|wait| wait.prompt)
    }

    /// Ends the wait, if there is one, and tells the host.
    pub(crate) fn withdraw(&mut self, cx: &mut Context) -> Option<Prompt> {
        let wait = self.wait.take()?;
        cx.emit(Event::Withdrawn(wait.id));
        Some(wait.prompt)
    }

    /// Whether the wait would bother a person, so that it is worth ending when no call needs it.
    pub(crate) fn needs_person(&self) -> bool {
        self.wait.as_ref().is_some_and(|wait| wait.prompt == Prompt::Challenge)
    }

    pub(crate) fn is_waiting(&self) -> bool {
        self.wait.is_some()
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.wait.as_ref().map(|wait| wait.deadline)
    }

    /// The error of a wait whose time is up.
    #[inline]
    pub(crate) fn overdue(&self, cx: &Context) -> Option<Error> {
        self.deadline().filter(|&deadline| deadline <= cx.now)?;
        let message = format!("the login was not finished within {:?}", cx.settings.login_timeout);
        let remedy = Remedy::longer("Config::login_timeout");
        Some(Error::new(ErrorKind::Unauthorized, message).with_remedy(remedy))
    }
}
