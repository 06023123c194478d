//! A replay in words: `host` for what the host did, `out` for actions, `in` for inputs, and `event`.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use bytes::Bytes;

use crate::base::{Delivery, excerpt};
use crate::client::command::Command;
use crate::client::event::{CallId, Change, Event, State};
use crate::client::io::{Action, Channel, Signal};
use crate::wire;
use crate::wire::Message;

/// How much of a message one line shows.
const SHOWN_BYTES: usize = 120;

#[derive(Debug, Default)]
pub(super) struct Narrator {
    /// What each call under way is.
    calls: BTreeMap<CallId, String>,
}

impl Narrator {
    pub(super) fn calls_under_way(&self) -> usize {
        self.calls.len()
    }

    /// The line for a command, and what to call the call if it starts one.
    pub(super) fn command(&self, command: &Command) -> (String, Option<String>) {
        let starts = |label: &str, detail: String| (detail, Some(brief(label.as_bytes())));
        let text = match command {
            Command::Connect => return starts("connect", String::new()),
            Command::Close => return starts("close", String::new()),
            Command::Subscribe(_) => return starts("subscribe", String::new()),
            Command::Request(request) => {
                let params = request.params.as_ref().map(|params| brief(params.as_object()));
                return starts(&request.method, params.unwrap_or_default());
            }
            Command::Cancel(call) => format!("host   cancels {}", self.call(*call)),
            Command::Answer(id, Ok(answer)) => {
                format!("host   answers question {}: {}", id.0, brief(answer.as_bytes()))
            }
            Command::Answer(id, Err(refusal)) => {
                format!("host   refuses question {}: {refusal}", id.0)
            }
            Command::Authorize(_, Ok(_)) => "host   has a credential, or goes on without".into(),
            Command::Authorize(_, Err(error)) => {
                format!("host   has no credential: {}", brief(format!("{error}").as_bytes()))
            }
            Command::ForgetCredential => "host   takes its credential back".into(),
            Command::Timeout => "clock  ticks".into(),
            Command::Input(input) => {
                format!("in     {} {}", channel(input.channel), signal(&input.signal))
            }
        };
        (text, None)
    }

    /// Completes the line of a command that started a call.
    pub(super) fn name_call(
        &mut self,
        call: CallId,
        label: Option<String>,
        text: String,
    ) -> String {
        let Some(label) = label else { return text };
        self.calls.insert(call, label);
        format!("host   starts {} {text}", self.call(call)).trim_end().into()
    }

    pub(super) fn action(action: &Action) -> String {
        let (on, text) = match action {
            Action::Open(on) => (on, "open".into()),
            Action::Write(on, bytes) => (on, format!("write {}", messages(bytes))),
            Action::Http(on, request) => {
                let resumed = request
                    .headers
                    .get("last-event-id")
                    .map(|id| format!("from event {}", brief(id.as_bytes())));
                let detail = resumed.unwrap_or_else(|| messages(request.body()));
                (on, format!("{} {} {detail}", request.method(), request.url().target()))
            }
            Action::CloseInput(on) => (on, "close stdin".into()),
            Action::Terminate(on) => (on, "terminate".into()),
            Action::Release(on) => (on, "release".into()),
        };
        format!("out    {} {}", channel(*on), text.trim_end())
    }

    pub(super) fn event(&mut self, event: &Event) -> String {
        let text = match event {
            Event::Completed(call, outcome) => {
                let name = self.call(*call);
                self.calls.remove(call);
                match outcome {
                    Ok(result) => format!("{name} succeeded: {}", brief(result.as_bytes())),
                    Err(error) => format!("{name} failed, {}: {error}", delivery(error.delivery())),
                }
            }
            Event::Notification(it) => {
                format!("{} {}", brief(it.method.as_bytes()), brief(it.params.as_bytes()))
            }
            Event::Changed(call, Change::Interrupted(error)) => {
                format!("subscription {} is interrupted: {error}", call.0)
            }
            Event::Changed(call, change) => format!("subscription {} hears {change:?}", call.0),
            Event::Question(it) => {
                format!("question {} ({:?}) {}", it.id.0, it.kind, brief(it.params.as_bytes()))
            }
            Event::AuthNeeded(_, None) => "a credential is needed".into(),
            Event::AuthNeeded(_, Some(challenge)) => {
                format!("a credential is needed after HTTP {}", challenge.status())
            }
            Event::Withdrawn(id) => format!("question {} is withdrawn", id.0),
            Event::State(State::Disconnected(error)) => format!("disconnected: {error}"),
            Event::State(state) => format!("{state:?}").to_lowercase(),
            Event::StateLost => "the server's state is lost".into(),
            Event::Diagnostic(diagnostic) => format!("note: {diagnostic}"),
            Event::Lagged(count) => format!("{count} notifications were dropped"),
        };
        format!("event  {}", excerpt(text.as_bytes()))
    }

    fn call(&self, call: CallId) -> String {
        self.calls.get(&call).map_or_else(
            || format!("call {}", call.0),
            |label| format!("call {} ({label})", call.0),
        )
    }
}

fn channel(channel: Channel) -> String {
    format!("#{}", u64::from(channel))
}

fn delivery(delivery: Delivery) -> &'static str {
    match delivery {
        Delivery::NotRun => "not run",
        Delivery::MayHaveRun => "may have run",
        Delivery::Answered => "answered",
    }
}

fn brief(bytes: &[u8]) -> String {
    match bytes.get(..SHOWN_BYTES).filter(|shown| shown.len() < bytes.len()) {
        Some(shown) => {
            format!("{}… ({} bytes)", excerpt(shown).trim_end_matches('\u{FFFD}'), bytes.len())
        }
        None => excerpt(bytes),
    }
}

fn signal(signal: &Signal) -> String {
    match signal {
        Signal::Opened => "opened".into(),
        Signal::Written => "written".into(),
        Signal::Head(status, headers) => format!(
            "HTTP {status} {}",
            brief(headers.get("content-type").unwrap_or_default().as_bytes())
        )
        .trim_end()
        .into(),
        Signal::Data(bytes) => brief(bytes),
        Signal::Ended => "ended".into(),
        Signal::Stderr(bytes) => format!("stderr: {}", brief(bytes)),
        Signal::StderrEnded => "stderr ended".into(),
        Signal::Exited(status) => format!("exited: {}", excerpt(status.as_bytes())),
        Signal::NotSent(cause) => format!("not sent: {}", excerpt(cause.as_bytes())),
        Signal::Failed(cause) => format!("failed: {}", excerpt(cause.as_bytes())),
    }
}

/// The method and id of each message that the client sends.
fn messages(bytes: &Bytes) -> String {
    let mut names = Vec::new();
    wire::parse(bytes, usize::MAX, &mut |message| {
        names.push(match message {
            Message::Request { id, method, .. } => {
                format!("{} (id {})", brief(method.as_bytes()), brief(&id.to_json()))
            }
            Message::Notification { method, .. } => brief(method.as_bytes()),
            Message::Response(_) => "a response".into(),
        });
    });
    names.join(", ")
}
