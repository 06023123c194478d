//! Telling what a recording holds, and checking it against a new session.

mod held;
mod rerun;
mod step;
mod timeline;

use alloc::collections::VecDeque;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::time::Duration;

use serde_json::Value;

use rerun::Rerun;
use step::Detail;
pub use step::Step;
use timeline::Timeline;

use super::event::CallId;
use super::record::fields::{DEFERS_KEY, FORMAT_KEY, FORMAT_VERSION, OUTPUTS, get};
use super::record::{config, entry};
use super::session::Deadlines;
use crate::base::{Error, ErrorKind, excerpt};

/// A session multiplies what it is fed: the config by its requests, each message by the calls under
/// way. So a replay may cost this many times the recording's size, on top of the next figure.
const MAX_GROWTH: usize = 64;
const FREE_BYTES: usize = 128 << 20;

/// A recording, step by step, with no server and no clock.
///
/// It yields each thing that the session was fed, and each action and event, as they were recorded.
/// Alongside, it feeds a new [`Session`](crate::Session), and says in one step where that first
/// [differs](Step::is_difference). Format 1 has no outputs, so there it yields those of the new
/// session. Sessions that follow each other in one file are played in turn.
///
/// A damaged line is an error that ends it. A last line that was cut short is not: it ends with a
/// step that says so. One that would cost over 64 times its size, and over 128 MiB, ends with
/// [`ErrorKind::Limit`].
#[derive(Debug)]
pub struct Replay<'a> {
    rest: &'a [u8],
    /// The number of the line that was read last.
    line: usize,
    has_outputs: bool,
    /// Gone once it has differed, since the later inputs answer what it did not ask.
    rerun: Option<Rerun>,
    timeline: Timeline,
    at: Duration,
    steps: VecDeque<Result<Step, Error>>,
    is_over: bool,
    earlier_were_closed: bool,
    /// The work that the rest may cause, in bytes.
    allowance: usize,
}

impl<'a> Replay<'a> {
    /// Reads the first line of a recording.
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`] if its format is a later version, [`ErrorKind::InvalidInput`] if
    /// it is damaged or no recording at all, and [`ErrorKind::Limit`] if its config has many
    /// hundreds of secrets.
    pub fn new(recording: &'a [u8]) -> Result<Self, Error> {
        let mut replay = Self {
            rest: recording.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(recording),
            line: 0,
            has_outputs: false,
            rerun: None,
            timeline: Timeline::default(),
            at: Duration::ZERO,
            steps: VecDeque::new(),
            is_over: false,
            earlier_were_closed: true,
            allowance: recording.len().saturating_mul(MAX_GROWTH).saturating_add(FREE_BYTES),
        };
        let first = replay.next_line().unwrap_or_default();
        replay.start_session(&serde_json::from_slice(first).unwrap_or_default(), first.len())?;
        Ok(replay)
    }

    /// Whether each session so far has been closed. If not by the last step, the program was killed,
    /// never closed its session, or lost the end of the recording.
    pub fn is_complete(&self) -> bool {
        self.earlier_were_closed && self.timeline.is_closed()
    }

    /// The next line that isn't blank, with its newline.
    fn next_line(&mut self) -> Option<&'a [u8]> {
        self.rest.split_inclusive(|&byte| byte == b'\n').find(|line| {
            (self.rest, self.line) = (&self.rest[line.len()..], self.line + 1);
            !line.trim_ascii().is_empty()
        })
    }

    fn start_session(&mut self, first: &Value, size: usize) -> Result<(), Error> {
        let Some(version) = first[FORMAT_KEY].as_u64() else {
            return Err(damage(self.line, "it is not the start of a recording"));
        };
        if !(1..=FORMAT_VERSION).contains(&version) {
            let message = format!(
                "the recording has format version {version}; this release reads versions 1 to {FORMAT_VERSION}"
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let config = config::read(&first["config"]).map_err(|flaw| damage(self.line, &flaw))?;
        let deadlines = if first[DEFERS_KEY] == true { Deadlines::Defer } else { Deadlines::Judge };
        self.rerun = Some(Rerun::new(config, size, deadlines)?);
        (self.has_outputs, self.timeline, self.at) =
            (version > 1, Timeline::default(), Duration::ZERO);
        Ok(())
    }

    fn advance(&mut self) -> Result<(), Error> {
        let Some(text) = self.next_line() else {
            self.is_over = true;
            return self.show_unrecorded([u64::MAX; 2]);
        };
        let played = match serde_json::from_slice::<Value>(text) {
            Ok(line) => self.play(&line, text.len()),
            Err(_) => Err(damage(self.line, "it is not JSON")),
        };
        let Err(error) = played else { return self.check_allowance() };
        if error.kind() != ErrorKind::InvalidInput {
            return Err(error);
        }
        self.show_unrecorded([u64::MAX; 2])?;
        if text.ends_with(b"\n") {
            return Err(error);
        }
        self.push(format!("end    the recording is cut short in line {}", self.line), Detail::None);
        Ok(())
    }

    fn play(&mut self, line: &Value, size: usize) -> Result<(), Error> {
        if line.get(FORMAT_KEY).is_some() {
            self.show_unrecorded([u64::MAX; 2])?;
            self.earlier_were_closed = self.is_complete();
            return self.start_session(line, size);
        }
        if let Some(summary) = self.read::<Option<&str>>(line, "oauth")? {
            self.at = self.at.max(Duration::from_nanos(self.read(line, "at")?));
            let channel: u64 = self.read(line, "channel")?;
            self.push(format!("oauth  #{channel} {}", excerpt(summary.as_bytes())), Detail::None);
            return Ok(());
        }
        let waiting: Option<Vec<&str>> = self.read(line, "waiting")?;
        match OUTPUTS.into_iter().find(|kind| self.has_outputs && line.get(kind).is_some()) {
            Some(kind) => self.play_output(line, kind)?,
            None => self.play_command(line, size)?,
        }
        for kind in OUTPUTS {
            let had_none = self.has_outputs && !waiting.iter().flatten().any(|it| *it == kind);
            if had_none && let Some((extra, _)) = self.poll(kind) {
                self.differ(&format!("no {kind}"), &self.timeline.quote(&extra, &[]));
            }
        }
        Ok(())
    }

    fn play_command(&mut self, line: &Value, size: usize) -> Result<(), Error> {
        let at = Duration::from_nanos(self.read(line, "at")?);
        let command = entry::read(line).map_err(|flaw| damage(self.line, &flaw))?;
        let recorded_call = (self.has_outputs && command.starts_call())
            .then(|| self.read(line, "call").map(CallId))
            .transpose()?;
        let polled = |key| self.read(line, key).map(Option::unwrap_or_default);
        self.show_unrecorded([polled("actions")?, polled("events")?])?;

        self.at = self.at.max(at);
        let mut new_call = None;
        if let Some(rerun) = &mut self.rerun {
            let mut as_fed = command.clone();
            let restored = held::restore(&mut as_fed, line, self.rest);
            let cost = restored.map_err(|flaw| damage(self.line, &flaw))?;
            new_call = Some(rerun.feed(at, as_fed)?);
            self.charge(cost);
            self.charge(size.saturating_mul(self.timeline.calls_under_way() / 512));
        }
        let text = self.timeline.command(&command, recorded_call.or(new_call).unwrap_or(CallId(0)));
        self.push(text, Detail::None);
        if let Some((then, now)) = recorded_call.zip(new_call).filter(|(then, now)| then != now) {
            self.differ(&format!("call {}", then.0), &format!("call {}", now.0));
        }
        Ok(())
    }

    fn play_output(&mut self, recorded: &Value, kind: &str) -> Result<(), Error> {
        self.read::<&str>(recorded, "text")?;
        let mut detail = Detail::None;
        match self.poll(kind) {
            Some((new, output)) => match &unlike_facts(recorded, &new)[..] {
                [] => detail = output,
                facts => {
                    // Of two unlike kinds of output, the words say enough.
                    let facts = if facts.contains(&kind) { &[] } else { facts };
                    let [then, now] = [recorded, &new].map(|it| self.timeline.quote(it, facts));
                    self.differ(&then, &now);
                }
            },
            None => self.differ(&self.timeline.quote(recorded, &[]), &format!("no {kind}")),
        }
        let text = self.timeline.output(recorded);
        self.push(text, detail);
        Ok(())
    }

    /// In format 1, the new session's outputs stand in for those that were polled.
    fn show_unrecorded(&mut self, counts: [u64; 2]) -> Result<(), Error> {
        for (kind, count) in OUTPUTS.into_iter().zip(if self.has_outputs { [0; 2] } else { counts })
        {
            for _ in 0..count {
                let Some((line, detail)) = self.poll(kind) else { break };
                let text = self.timeline.output(&line);
                self.push(text, detail);
                self.check_allowance()?;
            }
        }
        Ok(())
    }

    fn poll(&mut self, kind: &str) -> Option<(Value, Detail)> {
        self.rerun.as_mut()?.poll(kind)
    }

    /// Says what the recording has and what the new session has, if this is the first difference.
    fn differ(&mut self, then: &str, now: &str) {
        if self.rerun.take().is_some() {
            let text = format!("differs at line {}: recorded {then}, but now {now}", self.line);
            self.push(text, Detail::Difference);
        }
    }

    fn read<'v, T: serde::Deserialize<'v>>(&self, line: &'v Value, key: &str) -> Result<T, Error> {
        get(line, key).map_err(|flaw| damage(self.line, &flaw))
    }

    fn push(&mut self, text: String, detail: Detail) {
        self.charge(text.len());
        self.steps.push_back(Ok(Step { at: self.at, text, detail }));
    }

    fn charge(&mut self, bytes: usize) {
        self.allowance = self.allowance.saturating_sub(bytes);
    }

    fn check_allowance(&mut self) -> Result<(), Error> {
        let cost = self.rerun.as_mut().map_or(0, Rerun::take_cost);
        self.charge(cost);
        if self.allowance > 0 {
            return Ok(());
        }
        let message = format!(
            "by line {}, the replay has cost over {MAX_GROWTH} times the recording's size",
            self.line
        );
        Err(Error::new(ErrorKind::Limit, message))
    }
}

impl Iterator for Replay<'_> {
    type Item = Result<Step, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.steps.is_empty() && !self.is_over {
            if let Err(error) = self.advance() {
                self.is_over = true;
                self.steps.push_back(Err(error));
            }
        }
        self.steps.pop_front()
    }
}

/// The facts that differ between two lines. One that either line lacks was masked there.
fn unlike_facts<'a>(recorded: &Value, new: &'a Value) -> Vec<&'a str> {
    let facts = new.as_object().into_iter().flatten().filter(|(key, _)| *key != "text");
    let unlike = facts.filter(|(key, now)| recorded.get(key).is_some_and(|then| then != *now));
    unlike.map(|(key, _)| key.as_str()).collect()
}

fn damage(line: usize, flaw: &str) -> Error {
    let message = format!("line {} of the recording is damaged: {flaw}", line.max(1));
    Error::new(ErrorKind::InvalidInput, message)
}
