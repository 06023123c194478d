//! The new session that a replay feeds, kept to a cost in proportion to the recording.

use alloc::format;
use alloc::string::String;
use core::time::Duration;

use serde_json::Value;

use super::step::Detail;
use crate::base::{Error, ErrorKind, Instant};
use crate::client::command::Command;
use crate::client::config::Config;
use crate::client::event::CallId;
use crate::client::io::Action;
use crate::client::record::output;
use crate::client::session::{Deadlines, Session};
use crate::secrets::Secrets;

/// One input can hold many diagnostics, each searched for every secret, or many questions, each
/// compared with every open one. No allowance can stop that halfway, so these two are capped.
const MAX_SECRET_FORMS: usize = 2048;
const MAX_OPEN_QUESTIONS: usize = 1024;

#[derive(Debug)]
pub(super) struct Rerun {
    session: Session,
    /// What the recorded session did about them in commands other than a timeout.
    deadlines: Deadlines,
    /// The size of the first line, which every request may repeat.
    config_bytes: usize,
    /// The work done since it was last asked for, in bytes.
    cost: usize,
}

impl Rerun {
    pub(super) fn new(
        mut config: Config,
        config_bytes: usize,
        deadlines: Deadlines,
    ) -> Result<Self, Error> {
        let questions = &mut config.settings.limits.questions;
        *questions = (MAX_OPEN_QUESTIONS + 1).min(*questions);
        let mut session = Session::new(config);
        if session.secrets().forms() > MAX_SECRET_FORMS {
            return Err(too_many("secrets in its headers".into()));
        }
        Ok(Self { session, deadlines, config_bytes, cost: 0 })
    }

    /// Returns the call that the command starts, if it starts one.
    pub(super) fn feed(&mut self, at: Duration, command: Command) -> Result<CallId, Error> {
        let config_uses = match &command {
            Command::Request(_) | Command::Authorize(..) => 1,
            Command::Subscribe(interest) => 1 + interest.uris.len(),
            _ => 0,
        };
        self.cost = self.cost.saturating_add(self.config_bytes.saturating_mul(config_uses));
        let deadlines =
            if matches!(command, Command::Timeout) { Deadlines::Judge } else { self.deadlines };
        let call = self.session.run(Instant::ZERO + at, command, deadlines);
        if self.session.open_questions() > MAX_OPEN_QUESTIONS {
            return Err(too_many(format!("questions open at once (over {MAX_OPEN_QUESTIONS})")));
        }
        Ok(call)
    }

    /// The next `"action"` or `"event"`, and the line that a recording would have for it. All that
    /// the session was fed is masked already.
    pub(super) fn poll(&mut self, kind: &str) -> Option<(Value, Detail)> {
        if kind == "event" {
            let event = self.session.poll_event()?;
            return Some((output::of_event(&event, &Secrets::new()), Detail::Event(event)));
        }
        let action = self.session.poll_action()?;
        self.cost = self.cost.saturating_add(match &action {
            Action::Write(_, bytes) => bytes.len(),
            Action::Http(_, it) => it.body.len() + it.headers.len() + it.url.as_str().len(),
            _ => 0,
        });
        Some((output::of_action(&action, &Secrets::new()), Detail::Action(action)))
    }

    pub(super) fn take_cost(&mut self) -> usize {
        core::mem::take(&mut self.cost)
    }
}

fn too_many(what: String) -> Error {
    Error::new(ErrorKind::Limit, format!("the recording has too many {what} to be replayed"))
}
