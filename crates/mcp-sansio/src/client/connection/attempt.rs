//! One attempt to connect: carrying out the handshake's steps, within one deadline.

use alloc::collections::VecDeque;
use alloc::format;
use alloc::string::String;
use core::time::Duration;

use super::handshake::{Handshake, Heard, Next};
use super::step::Step;
use super::versions::Answer;
use crate::base::{Error, ErrorKind, Instant, Json};
use crate::client::agreement::Agreement;
use crate::client::clock::{Clock, Expiry};
use crate::client::context::Context;
use crate::client::outgoing::{Kind, Leave, MessageId};
use crate::protocol::Version;

/// How long a server may be silent before the handshake tries something else, if the connect
/// timeout is near its default.
const SILENCE: Duration = Duration::from_secs(3);

pub(super) struct Attempt {
    handshake: Handshake,
    /// Its idle limit is the connect timeout. Its alarm ends the back-off, and then each silence.
    clock: Clock,
    /// The back-off is over, and a link has been asked for.
    has_begun: bool,
    /// The handshake's messages that are out.
    probe: Option<MessageId>,
    initialize: Option<MessageId>,
    confirmation: Option<MessageId>,
}

/// How an attempt has ended, if it has.
pub(super) type Ended = Option<Result<Agreement, Error>>;

impl Attempt {
    /// An attempt that begins at `start`. The wait until then counts against its time.
    pub(super) fn new(
        cx: &Context,
        steps: &mut VecDeque<Step>,
        start: Instant,
        is_legacy: bool,
    ) -> Self {
        let mut attempt = Self {
            handshake: Handshake::new(cx, is_legacy),
            clock: Clock::start(cx.now, Some(cx.settings.connect_timeout), None),
            has_begun: false,
            probe: None,
            initialize: None,
            confirmation: None,
        };
        if start > cx.now {
            attempt.clock.set_alarm(start);
        } else {
            attempt.begin(steps);
        }
        attempt
    }

    fn begin(&mut self, steps: &mut VecDeque<Step>) {
        self.has_begun = true;
        steps.push_back(Step::Open { over_sse: self.handshake.over_sse() });
    }

    pub(super) fn handshake(&self) -> &Handshake {
        &self.handshake
    }

    pub(super) fn has_begun(&self) -> bool {
        self.has_begun
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.clock.due()
    }

    pub(super) fn awaits(&self, message: MessageId) -> bool {
        [self.probe, self.initialize, self.confirmation].contains(&Some(message))
    }

    /// The request that an error under no known id answers: on a pipe, the oldest.
    pub(super) fn oldest_request(&self) -> Option<MessageId> {
        self.probe.into_iter().chain(self.initialize).min()
    }

    /// The clock stands still while a credential is awaited.
    pub(super) fn hold(&mut self, cx: &Context) {
        self.clock.hold(cx.now);
    }

    pub(super) fn release(&mut self, cx: &Context) {
        self.clock.release(cx.now);
        self.await_silence(cx);
    }

    /// Acts on the clock, which is due. `stderr` is the end of what the server has written there.
    pub(super) fn expire(
        &mut self,
        cx: &mut Context,
        steps: &mut VecDeque<Step>,
        stderr: Option<String>,
    ) -> Ended {
        match self.clock.expiry(cx.now)? {
            Expiry::Alarm if !self.has_begun => {
                self.begin(steps);
                None
            }
            // No answer can come while the request waits for a credential.
            Expiry::Alarm if self.clock.is_held() => None,
            Expiry::Alarm => self.hear(cx, steps, Heard::Silence),
            Expiry::Idle(limit) | Expiry::Total(limit) => {
                let message = format!(
                    "the server did not finish the handshake within {limit:?} (connect_timeout)"
                );
                let mut error = Error::new(ErrorKind::Timeout, message);
                if let Some(stderr) = stderr.filter(|_| self.has_begun) {
                    error = error.remark(format_args!("its stderr ends: {stderr}"));
                }
                self.abort(steps, error)
            }
        }
    }

    /// Ends the attempt from outside, with whatever the handshake has met so far.
    pub(super) fn abort(&mut self, steps: &mut VecDeque<Step>, error: Error) -> Ended {
        self.withdraw(steps);
        Some(Err(self.handshake.verdict("then", error)))
    }

    /// Takes the outcome of one of the handshake's messages.
    pub(super) fn hear_of(
        &mut self,
        cx: &mut Context,
        steps: &mut VecDeque<Step>,
        message: MessageId,
        outcome: Answer<Json>,
    ) -> Ended {
        let is = |slot: &mut Option<MessageId>| slot.take_if(|sent| *sent == message).is_some();
        let heard = if is(&mut self.probe) {
            Heard::Probe(outcome)
        } else if is(&mut self.initialize) {
            Heard::Initialize(outcome)
        } else if is(&mut self.confirmation) {
            Heard::Confirmation(outcome.map(drop).map_err(|(_, error)| error))
        } else {
            return None;
        };
        steps.push_back(Step::Finish(message));
        self.hear(cx, steps, heard)
    }

    pub(super) fn hear(
        &mut self,
        cx: &mut Context,
        steps: &mut VecDeque<Step>,
        heard: Heard,
    ) -> Ended {
        let was_silence = matches!(heard, Heard::Silence);
        let next = self.handshake.hear(heard);
        if !(was_silence && matches!(next, Next::Wait)) {
            self.await_silence(cx);
        }
        match next {
            Next::Wait => {}
            Next::Probe(version) => self.send(cx, steps, Kind::Probe, version),
            Next::Initialize(version) => self.send(cx, steps, Kind::Initialize, version),
            Next::Confirm(version) => {
                steps.push_back(Step::Agreed(version));
                self.send(cx, steps, Kind::Notification, version);
            }
            Next::Reopen { over_sse } => {
                self.withdraw(steps);
                steps.push_back(Step::Leave(Leave::Abruptly));
                steps.push_back(Step::Open { over_sse });
            }
            Next::Done(outcome) => {
                self.withdraw(steps);
                return Some(outcome);
            }
        }
        None
    }

    /// Withdraws the handshake's messages that are still out.
    pub(super) fn withdraw(&mut self, steps: &mut VecDeque<Step>) {
        let out = [self.probe.take(), self.initialize.take(), self.confirmation.take()];
        out.into_iter().flatten().for_each(|message| steps.push_back(Step::Withdraw(message)));
    }

    fn send(&mut self, cx: &mut Context, steps: &mut VecDeque<Step>, kind: Kind, version: Version) {
        let message = cx.new_message();
        let slot = match kind {
            Kind::Probe => &mut self.probe,
            Kind::Initialize => &mut self.initialize,
            _ => &mut self.confirmation,
        };
        if let Some(earlier) = slot.replace(message) {
            steps.push_back(Step::Withdraw(earlier));
        }
        steps.push_back(Step::Send(message, kind, version));
    }

    /// Gives the server its few seconds anew.
    fn await_silence(&mut self, cx: &Context) {
        let limit = cx.settings.connect_timeout;
        if self.has_begun {
            self.clock.set_alarm(cx.now + SILENCE.clamp(limit / 10, limit / 3));
        }
    }
}
