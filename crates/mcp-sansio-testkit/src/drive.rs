//! A ready-made loop, for a test that can lend its session.

use std::time::Duration;

use mcp_sansio::{CallId, Error, Event, Instant, Json, Session};

use crate::server::ScriptedServer;

/// Driving a bare session.
impl ScriptedServer {
    /// Runs the session until it has an event, for `span` at most.
    pub fn next_event(&mut self, session: &mut Session, span: Duration) -> Option<Event> {
        self.event_before(session, Some(self.now() + span))
    }

    /// Runs the session until this call ends. Other events go only into the trace.
    ///
    /// # Panics
    /// If nothing more can happen and the call has not ended, as when an earlier wait took its end.
    #[track_caller]
    pub fn outcome(&mut self, session: &mut Session, call: CallId) -> Result<Json, Error> {
        loop {
            match self.event_before(session, None) {
                Some(Event::Completed(id, outcome)) if id == call => return outcome,
                Some(_) => {}
                None => panic!("nothing more can happen, and {call:?} has not ended"),
            }
        }
    }

    fn event_before(&mut self, session: &mut Session, end: Option<Instant>) -> Option<Event> {
        let mut inputs = self.wait(Some(self.now()));
        loop {
            inputs.into_iter().for_each(|input| session.handle_input(self.now(), input));
            session.handle_timeout(self.now());
            while let Some(action) = session.poll_action() {
                self.perform(action);
            }
            if let Some(event) = session.poll_event() {
                self.note(format_args!("{event:?}"));
                self.empty_waits = 0;
                return Some(event);
            }
            if end.is_some_and(|end| end <= self.now()) {
                return None;
            }
            let deadline = session.poll_timeout().into_iter().chain(end).min();
            inputs = self.wait(deadline);
            if inputs.is_empty() && deadline.is_none() {
                return None;
            }
        }
    }
}
