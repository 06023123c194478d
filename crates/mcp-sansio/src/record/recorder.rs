//! Writing a session's commands down as they come.

use alloc::collections::{BTreeSet, VecDeque};
use alloc::format;
use alloc::string::{String, ToString};
use core::mem;

use super::fields::nanos;
use super::mask::Echoes;
use super::{FORMAT_KEY, FORMAT_VERSION, config, entry};
use crate::command::Command;
use crate::{Action, Channel, Config, Instant};

#[derive(Debug)]
pub(crate) struct Recorder {
    lines: VecDeque<String>,
    /// How many actions and events have been polled since the last line.
    actions: u64,
    events: u64,
    open: BTreeSet<Channel>,
    echoes: Echoes,
}

impl Recorder {
    pub(crate) fn new(config: &Config) -> Self {
        let first =
            format!("{{\"{FORMAT_KEY}\":{FORMAT_VERSION},\"config\":{}}}", config::write(config));
        Self {
            lines: [first].into(),
            actions: 0,
            events: 0,
            open: BTreeSet::new(),
            echoes: Echoes::default(),
        }
    }

    pub(crate) fn write(&mut self, now: Instant, command: &Command, secrets: &[String]) {
        let mut entry = entry::write(command, secrets, &mut self.echoes);
        if let Command::Input(input) = command
            && !self.open.contains(&input.channel)
        {
            self.echoes.forget(input.channel);
        }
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
            Action::Open(channel) | Action::Http(channel, _) => _ = self.open.insert(*channel),
            Action::Release(channel) => {
                self.open.remove(channel);
                self.echoes.forget(*channel);
            }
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
