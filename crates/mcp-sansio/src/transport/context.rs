//! What every transport works with: the time, the limits, and its two outboxes.

use alloc::collections::VecDeque;
use alloc::format;
use alloc::string::String;
use core::time::Duration;

use bytes::Bytes;

use super::{Link, Report};
use crate::budget::Jitter;
use crate::config::Limits;
use crate::text::excerpt;
use crate::wire::{self, Flaw, Frame, Message};
use crate::{Action, Channel, Config, Diagnostic, Instant};

/// How long a shared stream may spend on a message that is too large before it counts as lost.
pub(super) const SKIP_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(super) struct Context {
    pub(super) now: Instant,
    pub(super) link: Link,
    pub(super) limits: Limits,
    pub(super) grace: Duration,
    pub(super) jitter: Jitter,
    pub(super) actions: VecDeque<Action>,
    pub(super) reports: VecDeque<Report>,
    pub(super) secrets_changed: bool,
    channels: u64,
}

impl Context {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            now: Instant::ZERO,
            link: 0,
            limits: config.limits,
            grace: config.shutdown_grace,
            jitter: Jitter(config.seed),
            actions: VecDeque::new(),
            reports: VecDeque::new(),
            secrets_changed: false,
            channels: 0,
        }
    }

    pub(super) fn new_channel(&mut self) -> Channel {
        self.channels += 1;
        self.channels.into()
    }

    pub(super) fn act(&mut self, action: Action) {
        self.actions.push_back(action);
    }

    #[inline]
    pub(super) fn report(&mut self, report: Report) {
        self.reports.push_back(report);
    }

    pub(super) fn note(&mut self, message: impl Into<String>) {
        self.report(Report::Diagnostic(Diagnostic::new(message)));
    }

    pub(super) fn note_noise(&mut self, noise: &[u8]) {
        if !noise.is_empty() {
            self.note(format!("skipped output that is not a message: {}", excerpt(noise)));
        }
    }

    /// Passes each message in `frame` to `take`, and returns what was no message.
    #[inline]
    pub(super) fn unpack(
        &mut self,
        frame: &Frame,
        mut take: impl FnMut(&mut Self, Message),
    ) -> Bytes {
        let fragment = match frame {
            Frame::Whole(text) => {
                return wire::parse(text, self.limits.nesting, &mut |message| take(self, message));
            }
            Frame::Overflow(start) => {
                self.note(format!("skipping a message: {}", self.limits.breach(Flaw::TooLarge)));
                wire::parse_fragment(start, None, Flaw::TooLarge)
            }
            Frame::Skipped(ends) => wire::parse_fragment(&ends[0], Some(&ends[1]), Flaw::TooLarge),
        };
        if let Some(message) = fragment {
            take(self, message);
        }
        Bytes::new()
    }
}
