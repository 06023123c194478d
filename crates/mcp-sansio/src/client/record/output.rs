//! An action or an event as one line of a recording has it.
//!
//! Its `text` is for the timeline. Its other members are facts, which a replay compares with those
//! of its own session. So a fact is nothing that masking or a change of wording could alter. A
//! message or a result is only summed up, since its bytes are among the inputs.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use bytes::Bytes;
use serde_json::{Value, json};

use super::fields::{KINDS, name_of};
use super::mask::{mask_in, mask_url};
use crate::base::{Delivery, Error, Json, excerpt};
use crate::client::event::{Change, Event, QuestionKind, State};
use crate::client::io::Action;
use crate::protocol::header;
use crate::secrets::Secrets;
use crate::wire::{self, HttpRequest, Message};

/// How much of a message one line shows.
const SHOWN_BYTES: usize = 120;

pub(crate) fn of_action(action: &Action, secrets: &Secrets) -> Value {
    let mut line = Line { members: json!({}), secrets };
    let (name, channel, text) = match action {
        Action::Open(on) => ("open", on, "open".into()),
        Action::Write(on, bytes) => ("write", on, format!("write {}", line.messages(bytes))),
        Action::Http(on, request) => ("http", on, line.request(request)),
        Action::CloseInput(on) => ("close_input", on, "close stdin".into()),
        Action::Terminate(on) => ("terminate", on, "terminate".into()),
        Action::Release(on) => ("release", on, "release".into()),
    };
    line.set("action", name);
    line.set("channel", u64::from(*channel));
    line.set("text", text.trim_end());
    line.members
}

pub(crate) fn of_event(event: &Event, secrets: &Secrets) -> Value {
    let mut line = Line { members: json!({}), secrets };
    let (name, text) = match event {
        Event::Completed(call, outcome) => {
            line.set("call", call.0);
            match outcome {
                Ok(result) => ("succeeded", format!("succeeded: {}", line.json(result))),
                Err(error) => {
                    ("failed", format!("failed, {}: {}", delivery(error), line.error(error)))
                }
            }
        }
        Event::Notification(it) => {
            line.set("call", it.call.map(u64::from));
            let method = line.word("method", &it.method);
            ("notification", format!("{method} {}", line.json(&it.params)))
        }
        Event::Changed(call, change) => {
            line.set("call", call.0);
            let (name, news) = line.change(change);
            (name, format!("subscription {} {news}", call.0))
        }
        Event::Question(it) => {
            line.set("question", it.id.0);
            line.set("for_call", it.call.map(u64::from));
            let name = match it.kind {
                QuestionKind::Elicitation => "elicitation",
                QuestionKind::Sampling => "sampling",
                QuestionKind::Roots => "roots",
                QuestionKind::Other => "request",
            };
            let method = line.word("method", &it.method);
            (name, format!("question {} ({method}) {}", it.id.0, line.json(&it.params)))
        }
        Event::AuthNeeded(id, challenge) => {
            let status = challenge.as_ref().map(|it| it.status());
            line.set("question", id.0);
            line.set("status", status);
            let cause = status.map(|status| format!(" after HTTP {status}")).unwrap_or_default();
            ("auth_needed", format!("a credential is needed{cause}"))
        }
        Event::Withdrawn(id) => {
            line.set("question", id.0);
            ("withdrawn", format!("question {} is withdrawn", id.0))
        }
        Event::State(State::Idle) => ("idle", "idle".into()),
        Event::State(State::Connecting) => ("connecting", "connecting".into()),
        Event::State(State::Connected) => ("connected", "connected".into()),
        Event::State(State::Disconnected(error)) => {
            ("disconnected", format!("disconnected: {}", line.error(error)))
        }
        Event::State(State::Closed) => ("closed", "closed".into()),
        Event::StateLost => ("state_lost", "the server's state is lost".into()),
        Event::Diagnostic(it) => ("note", format!("note: {}", mask_in(&it.to_string(), secrets))),
        Event::Lagged(count) => {
            line.set("count", *count);
            ("lagged", format!("{count} notifications were dropped"))
        }
    };
    line.set("event", name);
    line.set("text", excerpt(text.as_bytes()));
    line.members
}

/// A line in the making. Each method notes the facts about a value, and returns it in words, masked.
struct Line<'a> {
    members: Value,
    secrets: &'a Secrets,
}

impl Line<'_> {
    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.members[key] = value.into();
    }

    fn request(&mut self, request: &HttpRequest) -> String {
        // A server's schema names the mirrored headers, so a mask can change those.
        let names = request.headers().map(|(name, _)| name);
        let names = names.filter(|name| !name.starts_with(header::PARAM_PREFIX));
        let mut names: Vec<_> = names.map(str::to_ascii_lowercase).collect();
        names.sort_unstable();
        self.set("headers", names.join(" "));
        self.set("method", request.method);
        // As a URL with an empty host, so that no part of the path can pass for one.
        let target = mask_url(&format!("//{}", request.url.target()), self.secrets).split_off(2);
        if target == request.url.target() {
            self.set("target", &*target);
        }
        let detail = match request.headers.get("last-event-id") {
            Some(id) => format!("from event {}", self.word("last_event_id", id)),
            None => self.messages(&request.body),
        };
        format!("{} {target} {detail}", request.method)
    }

    /// The method and the id of each message. Those are the client's own, and hold no secret.
    fn messages(&mut self, bytes: &Bytes) -> String {
        let (mut methods, mut words) = (Vec::new(), Vec::new());
        wire::parse(bytes, usize::MAX, &mut |message| {
            let (method, id) = match message {
                Message::Request { id, method, .. } => {
                    (Some(brief(method.as_bytes())), format!(" (id {})", brief(&id.to_json())))
                }
                Message::Notification { method, .. } => (Some(brief(method.as_bytes())), "".into()),
                Message::Response(_) => (None, "".into()),
            };
            words.push(format!("{}{id}", method.as_deref().unwrap_or("a response")));
            methods.push(method);
        });
        self.set("messages", methods);
        if self.secrets.mask(bytes) == *bytes {
            self.set("checksum", checksum(bytes));
        }
        words.join(", ")
    }

    fn change(&mut self, change: &Change) -> (&'static str, String) {
        let name = match change {
            Change::Tools => "tools_changed",
            Change::Prompts => "prompts_changed",
            Change::Resources => "resources_changed",
            Change::Missed => "changes_missed",
            Change::Resource(uri) => {
                return ("updated", format!("hears Resource({:?})", self.word("uri", uri)));
            }
            Change::Refused(part) => {
                let (name, _) = self.change(part);
                self.set("part", name);
                let what = if let Change::Resource(uri) = &**part {
                    self.word("uri", uri)
                } else {
                    format!("{part:?}")
                };
                return ("refused", format!("is refused {what}"));
            }
            Change::Interrupted(error) => {
                return ("interrupted", format!("is interrupted: {}", self.error(error)));
            }
        };
        (name, format!("hears {change:?}"))
    }

    fn error(&mut self, error: &Error) -> String {
        self.set("error", name_of(error.kind(), &KINDS));
        self.set("delivery", delivery(error));
        self.set("status", error.status());
        mask_in(&error.to_string(), self.secrets)
    }

    /// Bytes with a secret in them get no checksum, since guesses could be tried against it.
    fn json(&mut self, json: &Json) -> String {
        let masked = self.secrets.mask(json.as_bytes());
        if masked == json.as_bytes() {
            self.set("checksum", checksum(&masked));
        }
        brief(&masked)
    }

    fn word(&mut self, key: &str, word: &str) -> String {
        let masked = mask_in(word, self.secrets);
        if masked == word {
            self.set(key, word);
        }
        brief(masked.as_bytes())
    }
}

/// The sum of the 64-bit FNV-1a hashes of the pieces between braces and commas. It leaves out the
/// order of an object's members, which depends on the features that `serde_json` is built with.
fn checksum(json: &[u8]) -> String {
    let hash = |piece: &[u8]| {
        let mix = |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        piece.iter().fold(0xcbf2_9ce4_8422_2325, mix)
    };
    let pieces = json.split(|byte| matches!(byte, b'{' | b'}' | b','));
    format!("{:016x}", pieces.map(hash).fold(0, u64::wrapping_add))
}

fn delivery(error: &Error) -> &'static str {
    match error.delivery() {
        Delivery::NotRun => "not run",
        Delivery::MayHaveRun => "may have run",
        Delivery::Answered => "answered",
    }
}

/// The start of some bytes, on one line. It may cut a word, so mask them first.
pub(crate) fn brief(bytes: &[u8]) -> String {
    match bytes.get(..SHOWN_BYTES).filter(|shown| shown.len() < bytes.len()) {
        Some(shown) => {
            format!("{}… ({} bytes)", excerpt(shown).trim_end_matches('\u{FFFD}'), bytes.len())
        }
        None => excerpt(bytes),
    }
}
