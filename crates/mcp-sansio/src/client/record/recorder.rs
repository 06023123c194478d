//! Writing a session's commands down as they come.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::format;
use alloc::string::{String, ToString};
use core::mem;

use super::fields::{FORMAT_KEY, FORMAT_VERSION, nanos};
use super::{config, entry};
use crate::base::Instant;
use crate::client::command::Command;
use crate::client::io::{Action, Channel, Input, Signal};
use crate::client::settings::Settings;
use crate::secrets::{HiddenStream, Secrets};

#[derive(Debug)]
pub(crate) struct Recorder {
    lines: VecDeque<String>,
    /// How many actions and events have been polled since the last line.
    actions: u64,
    events: u64,
    /// The output and the stderr of each open channel. A secret can be masked only if it is whole,
    /// so a word that a chunk leaves unfinished is written with the next. It completes no message.
    streams: BTreeMap<Channel, [HiddenStream; 2]>,
}

impl Recorder {
    pub(crate) fn new(config: &Settings) -> Self {
        let first =
            format!("{{\"{FORMAT_KEY}\":{FORMAT_VERSION},\"config\":{}}}", config::write(config));
        Self { lines: [first].into(), actions: 0, events: 0, streams: BTreeMap::new() }
    }

    pub(crate) fn write(&mut self, now: Instant, command: &Command, secrets: &Secrets) {
        let Command::Input(Input { channel, signal }) = command else {
            return self.write_line(now, command, secrets);
        };
        // The session ignores input for a channel that is not open, so only its time counts.
        let Some([output, stderr]) = self.streams.get_mut(channel) else {
            return self.write_line(now, &Command::Timeout, secrets);
        };
        let (rest, signal) = match signal {
            Signal::Data(chunk) => (None, Signal::Data(output.whole_words(secrets, chunk).into())),
            Signal::Stderr(chunk) => {
                (None, Signal::Stderr(stderr.whole_words(secrets, chunk).into()))
            }
            Signal::Ended => (Some(Signal::Data(output.rest().into())), Signal::Ended),
            Signal::StderrEnded => {
                (Some(Signal::Stderr(stderr.rest().into())), Signal::StderrEnded)
            }
            other => (None, other.clone()),
        };
        let rest = rest.filter(
            |it| !matches!(it, Signal::Data(bytes) | Signal::Stderr(bytes) if bytes.is_empty()),
        );
        for signal in rest.into_iter().chain([signal]) {
            self.write_line(now, &Command::Input(Input { channel: *channel, signal }), secrets);
        }
    }

    fn write_line(&mut self, now: Instant, command: &Command, secrets: &Secrets) {
        let mut entry = entry::write(command, secrets);
        entry["at"] = nanos(now - Instant::ZERO).into();
        for (key, polled) in
            [("actions", mem::take(&mut self.actions)), ("events", mem::take(&mut self.events))]
        {
            if polled > 0 {
                entry[key] = polled.into();
            }
        }
        self.lines.push_back(entry.to_string());
    }

    pub(crate) fn count_action(&mut self, action: &Action) {
        self.actions += 1;
        match action {
            Action::Open(channel) | Action::Http(channel, _) => {
                self.streams.insert(*channel, Default::default());
            }
            Action::Release(channel) => _ = self.streams.remove(channel),
            _ => {}
        }
    }

    pub(crate) fn count_event(&mut self) {
        self.events += 1;
    }

    pub(crate) fn pop(&mut self) -> Option<String> {
        self.lines.pop_front()
    }
}
