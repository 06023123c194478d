//! Events for `tracing`. They give ids, kinds and sizes, and never a message's text, a header or a
//! URL, any of which can hold a secret.

use mcp_sansio::{Action, CallId, Event, State};
use tracing::{Level, debug, info, trace, warn};

pub(crate) fn call(call: CallId, method: &str) {
    debug!(?call, method, "call began");
}

pub(crate) fn action(action: &Action) {
    match action {
        Action::Write(channel, bytes) => trace!(?channel, bytes = bytes.len(), "write"),
        Action::Http(channel, request) => {
            trace!(
                ?channel,
                method = request.method(),
                bytes = request.body().len(),
                "HTTP request"
            );
        }
        Action::Open(channel) => trace!(?channel, "open"),
        Action::CloseInput(channel) => trace!(?channel, "close input"),
        Action::Terminate(channel) => trace!(?channel, "terminate"),
        Action::Release(channel) => trace!(?channel, "release"),
        _ => {}
    }
}

/// What is traced on drop, since a subscriber must not run under the session's lock.
#[derive(Debug, Default)]
pub(crate) struct TraceOnDrop {
    events: Vec<Event>,
}

impl TraceOnDrop {
    pub(crate) fn push(&mut self, event: &Event) {
        if tracing::level_filters::LevelFilter::current() >= Level::WARN {
            self.events.push(event.clone());
        }
    }
}

impl Drop for TraceOnDrop {
    fn drop(&mut self) {
        self.events.iter().for_each(event);
    }
}

fn event(event: &Event) {
    match event {
        Event::Completed(call, Ok(result)) => {
            debug!(?call, bytes = result.as_bytes().len(), "call succeeded");
        }
        Event::Completed(call, Err(error)) => {
            let (kind, delivery, status) = (error.kind(), error.delivery(), error.status());
            debug!(?call, ?kind, ?delivery, status, "call failed");
        }
        Event::State(State::Disconnected(error)) => {
            warn!(kind = ?error.kind(), status = error.status(), "disconnected");
        }
        Event::State(state) => info!(?state, "state changed"),
        Event::StateLost => warn!("the server's state for this client was lost"),
        Event::Notification(note) => trace!(call = ?note.call(), "notification"),
        Event::Question(question) => {
            debug!(id = ?question.id(), kind = ?question.kind(), "question")
        }
        Event::AuthNeeded(id, _) => debug!(?id, "credential needed"),
        Event::Withdrawn(id) => debug!(?id, "withdrawn"),
        Event::Diagnostic(_) => {
            debug!("something was skipped or repaired; `Client::watch` says what")
        }
        _ => {}
    }
}
