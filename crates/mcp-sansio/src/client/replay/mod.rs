//! Feeding a recording to a new session.

mod timeline;

use alloc::collections::VecDeque;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::time::Duration;

use serde_json::Value;

use timeline::Narrator;

use super::command::Command;
use super::event::Event;
use super::io::Action;
use super::record::fields::{FORMAT_KEY, FORMAT_VERSION, Read, get};
use super::record::{config, entry};
use super::session::Session;
use crate::base::{Error, ErrorKind, Instant};

/// A session multiplies what it is fed: the config by its requests, each message by the calls under
/// way. So a replay may cost this many times the recording's size, on top of the next figure.
const MAX_GROWTH: usize = 64;
const FREE_BYTES: usize = 128 << 20;

/// A recording, played through a new [`Session`] with no server and no clock.
///
/// It yields each thing that the session was fed, and each action and event that came of it. Those
/// are the same as when it was recorded, masked values apart. A damaged line is an error that ends
/// it. A last line that was cut short is not: it ends with a step that says so. One that
/// would cost over 64 times its size, and over 128 MiB, ends with [`ErrorKind::Limit`].
#[derive(Debug)]
pub struct Replay<'a> {
    rest: &'a [u8],
    line: usize,
    session: Session,
    at: Duration,
    narrator: Narrator,
    steps: VecDeque<Result<Step, Error>>,
    over: bool,
    /// The size of the first line, which every request may repeat.
    config_bytes: usize,
    /// The work that the rest may cause, in bytes.
    allowance: usize,
}

/// One thing that happened in a [`Replay`]. It displays as one line of a timeline, without its time.
#[derive(Clone, Debug)]
pub struct Step {
    at: Duration,
    text: String,
    action: Option<Action>,
    event: Option<Event>,
}

impl Step {
    /// When it happened, on the clock that the session was fed.
    pub fn at(&self) -> Duration {
        self.at
    }

    /// The action, if the session asked for one.
    pub fn action(&self) -> Option<&Action> {
        self.action.as_ref()
    }

    /// The event, if the session gave one.
    pub fn event(&self) -> Option<&Event> {
        self.event.as_ref()
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// A command with its time, and how many actions and events were polled before it.
struct Entry(Duration, Command, [u64; 2]);

impl<'a> Replay<'a> {
    /// Reads the first line of a recording.
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`] if its format is a later version, and [`ErrorKind::InvalidInput`]
    /// if it is damaged or no recording at all.
    pub fn new(recording: &'a [u8]) -> Result<Self, Error> {
        let (mut rest, mut line) =
            (recording.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(recording), 0);
        let first = next_line(&mut rest, &mut line)
            .and_then(|first| serde_json::from_slice::<Value>(first).ok());
        let Some((version, first)) =
            first.and_then(|first| Some((first[FORMAT_KEY].as_u64()?, first)))
        else {
            return Err(damage(line.max(1), "it is not the start of a recording"));
        };
        if version != FORMAT_VERSION {
            let message = format!(
                "the recording has format version {version}; this release reads version {FORMAT_VERSION}"
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let session =
            Session::new(config::read(&first["config"]).map_err(|flaw| damage(line, &flaw))?);
        Ok(Self {
            rest,
            line,
            session,
            at: Duration::ZERO,
            narrator: Narrator::default(),
            steps: VecDeque::new(),
            over: false,
            config_bytes: recording.len() - rest.len(),
            allowance: recording.len().saturating_mul(MAX_GROWTH).saturating_add(FREE_BYTES),
        })
    }

    fn advance(&mut self) {
        let line = next_line(&mut self.rest, &mut self.line);
        let entry = line.map(|line| (read_entry(line), line.ends_with(b"\n")));
        if let Some((Ok(Entry(at, command, polled)), _)) = entry {
            let requests = match &command {
                Command::Request(_) => 1,
                Command::Subscribe(interest) => 1 + interest.uris.len(),
                _ => 0,
            };
            let searches =
                line.map_or(0, <[u8]>::len).saturating_mul(self.narrator.calls_under_way() / 512);
            self.charge(self.config_bytes.saturating_mul(requests).saturating_add(searches));
            self.poll(polled);
            if self.allowance == 0 {
                let message = format!(
                    "by line {}, the replay has cost over {MAX_GROWTH} times the recording's size",
                    self.line
                );
                self.over = true;
                return self.steps.push_back(Err(Error::new(ErrorKind::Limit, message)));
            }
            self.at = self.at.max(at);
            let (text, label) = self.narrator.command(&command);
            let call = self.session.apply(Instant::ZERO + at, command);
            let text = self.narrator.name_call(call, label, text);
            return self.push(text, None, None);
        }
        self.poll([u64::MAX; 2]);
        self.over = true;
        match entry {
            Some((Err(flaw), true)) => self.steps.push_back(Err(damage(self.line, &flaw))),
            Some(_) => self.push(
                format!("end    the recording is cut short in line {}", self.line),
                None,
                None,
            ),
            None => {}
        }
    }

    fn poll(&mut self, [actions, events]: [u64; 2]) {
        for _ in 0..actions {
            let Some(action) = self.session.poll_action().filter(|_| self.allowance > 0) else {
                break;
            };
            self.charge(match &action {
                Action::Write(_, bytes) => bytes.len(),
                Action::Http(_, request) => {
                    request.body.len() + request.headers.len() + request.url.as_str().len()
                }
                _ => 0,
            });
            self.push(Narrator::action(&action), Some(action), None);
        }
        let events: Vec<_> = (0..events).map_while(|_| self.session.poll_event()).collect();
        for event in events {
            let text = self.narrator.event(&event);
            self.push(text, None, Some(event));
        }
    }

    fn charge(&mut self, bytes: usize) {
        self.allowance = self.allowance.saturating_sub(bytes);
    }

    fn push(&mut self, text: String, action: Option<Action>, event: Option<Event>) {
        self.charge(text.len());
        self.steps.push_back(Ok(Step { at: self.at, text, action, event }));
    }
}

impl Iterator for Replay<'_> {
    type Item = Result<Step, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.steps.is_empty() && !self.over {
            self.advance();
        }
        self.steps.pop_front()
    }
}

/// The next line that isn't blank, with its newline.
fn next_line<'a>(rest: &mut &'a [u8], number: &mut usize) -> Option<&'a [u8]> {
    rest.split_inclusive(|&byte| byte == b'\n').find(|line| {
        (*rest, *number) = (&rest[line.len()..], *number + 1);
        !line.trim_ascii().is_empty()
    })
}

fn read_entry(line: &[u8]) -> Read<Entry> {
    let entry: Value = serde_json::from_slice(line).map_err(|_| "it is not JSON")?;
    let polled = |key| get::<Option<u64>>(&entry, key).map(Option::unwrap_or_default);
    Ok(Entry(
        Duration::from_nanos(get(&entry, "at")?),
        entry::read(&entry)?,
        [polled("actions")?, polled("events")?],
    ))
}

fn damage(line: usize, flaw: &str) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("line {line} of the recording is damaged: {flaw}"))
}
