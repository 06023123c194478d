//! One attempt to connect: carrying out the handshake's steps, within one deadline.

use alloc::boxed::Box;
use alloc::format;
use core::time::Duration;

use super::Session;
use super::clock::{Clock, Expiry};
use super::connection::Phase;
use super::dispatch::mirror_headers;
use super::handshake::{Handshake, Heard, Step};
use super::versions::Answer;
use crate::io::Headers;
use crate::transport::{Kind, Outgoing, Parting, Ticket};
use crate::wire::Object;
use crate::{Error, ErrorKind, Instant, Json, Version};

/// How long silence lasts before the handshake hears it, if the connect timeout is near its default.
const PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Attempt {
    handshake: Handshake,
    /// Its idle limit is the connect timeout. Its alarm ends the back-off, and then each silence.
    pub(super) clock: Clock,
    begun: bool,
    /// The handshake's messages that are out.
    probe: Option<Ticket>,
    initialize: Option<Ticket>,
    confirmation: Option<Ticket>,
}

impl Attempt {
    pub(super) fn has_begun(&self) -> bool {
        self.begun
    }

    pub(super) fn awaits(&self, ticket: Ticket) -> bool {
        [self.probe, self.initialize, self.confirmation].contains(&Some(ticket))
    }

    /// The request that an error under no known id answers: on a pipe, the oldest.
    pub(super) fn oldest_request(&self) -> Option<Ticket> {
        self.probe.into_iter().chain(self.initialize).min()
    }
}

impl Session {
    pub(super) fn start_attempt(&mut self, at: Instant) {
        let mut clock = Clock::start(self.now, Some(self.config.connect_timeout), None);
        clock.set_alarm(at);
        if self.login.is_some() {
            clock.hold(self.now);
        }
        let handshake = Handshake::new(&self.config, self.connection.legacy);
        let attempt = Attempt {
            handshake,
            clock,
            begun: false,
            probe: None,
            initialize: None,
            confirmation: None,
        };
        self.connection.phase = Phase::Connecting(Box::new(attempt));
    }

    /// Acts on the attempt's clock. Says whether anything was due.
    pub(super) fn expire_attempt(&mut self) -> bool {
        let Some(attempt) = self.connection.attempt() else { return false };
        match attempt.clock.expiry(self.now) {
            None => return false,
            Some(Expiry::Alarm) if !attempt.begun => {
                attempt.begun = true;
                self.transport.open(attempt.handshake.over_sse());
            }
            // No answer can come while the request waits for a login.
            Some(Expiry::Alarm) if self.login.is_some() => {}
            Some(Expiry::Alarm) => self.hear(Heard::Silence),
            Some(Expiry::Idle(limit) | Expiry::Total(limit)) => {
                let message = format!(
                    "the server did not finish the handshake within {limit:?} (connect_timeout)"
                );
                let mut error = Error::new(ErrorKind::Timeout, message);
                if let Some(stderr) = self.transport.stderr().filter(|_| attempt.begun) {
                    error = error.remark(format_args!("its stderr ends: {stderr}"));
                }
                self.abort_attempt(error);
            }
        }
        true
    }

    pub(super) fn abort_attempt(&mut self, error: Error) {
        if let Some(attempt) = self.connection.attempt() {
            let error = attempt.handshake.verdict("then", error);
            self.take_step(Step::Fail(error));
        }
    }

    pub(super) fn give_up_attempt(&mut self) {
        if self.calls.next_waiting().is_none() {
            self.abort_attempt(Error::new(
                ErrorKind::Cancelled,
                "no call waits for the connection any more",
            ));
        }
    }

    /// Gives the server its few seconds anew.
    pub(super) fn await_silence(&mut self) {
        let limit = self.config.connect_timeout;
        let until = self.now + PATIENCE.clamp(limit / 10, limit / 3);
        if let Some(attempt) = self.connection.attempt().filter(|attempt| attempt.begun) {
            attempt.clock.set_alarm(until);
        }
    }

    /// Takes the outcome of one of the handshake's messages.
    pub(super) fn hear_of(&mut self, ticket: Ticket, outcome: Answer<Json>) {
        let Some(attempt) = self.connection.attempt() else { return };
        let is = |slot: &mut Option<Ticket>| slot.take_if(|sent| *sent == ticket).is_some();
        let heard = if is(&mut attempt.probe) {
            Heard::Probe(outcome)
        } else if is(&mut attempt.initialize) {
            Heard::Initialize(outcome)
        } else if is(&mut attempt.confirmation) {
            Heard::Confirmation(outcome.map(drop).map_err(|(_, error)| error))
        } else {
            return;
        };
        self.transport.finish(ticket);
        self.hear(heard);
    }

    pub(super) fn hear(&mut self, heard: Heard) {
        let Some(attempt) = self.connection.attempt() else { return };
        let was_silence = matches!(heard, Heard::Silence);
        let step = attempt.handshake.hear(heard);
        if !(was_silence && matches!(step, Step::Wait)) {
            self.await_silence();
        }
        self.take_step(step);
    }

    fn take_step(&mut self, step: Step) {
        match step {
            Step::Wait => {}
            Step::Probe(version) => self.send_handshake(Kind::Probe, "server/discover", version),
            Step::Initialize(version) => {
                self.send_handshake(Kind::Initialize, "initialize", version)
            }
            Step::Confirm(version) => {
                self.transport.agree(version);
                self.send_handshake(Kind::Notice, "notifications/initialized", version);
            }
            Step::Reopen { over_sse } => {
                self.recall_handshake();
                self.withdraw_questions_of_link(self.transport.link());
                self.transport.leave(Parting::Abrupt);
                self.transport.open(over_sse);
            }
            Step::Done(hello) => {
                self.recall_handshake();
                let conclusive =
                    self.connection.attempt().is_some_and(|it| it.handshake.is_conclusive());
                self.connection.legacy = conclusive && !hello.version.is_modern();
                if self.connection.attempt().is_some_and(|it| it.handshake.was_overtaken())
                    && !hello.version.is_modern()
                {
                    self.note(format!("using {}, since the server answered server/discover too late; a longer connect_timeout waits longer", hello.version));
                }
                self.become_ready(hello);
            }
            Step::Fail(error) => {
                self.recall_handshake();
                self.fail_attempt(error);
            }
        }
    }

    /// Withdraws the handshake's messages that are still out.
    pub(super) fn recall_handshake(&mut self) {
        let Some(attempt) = self.connection.attempt() else { return };
        for ticket in [attempt.probe.take(), attempt.initialize.take(), attempt.confirmation.take()]
            .into_iter()
            .flatten()
        {
            self.transport.withdraw(ticket);
        }
    }

    fn send_handshake(&mut self, kind: Kind, method: &str, version: Version) {
        let Some(attempt) = self.connection.attempt() else { return };
        let ticket = self.calls.new_ticket();
        let slot = match kind {
            Kind::Probe => &mut attempt.probe,
            Kind::Initialize => &mut attempt.initialize,
            _ => &mut attempt.confirmation,
        };
        if let Some(older) = slot.replace(ticket) {
            self.transport.withdraw(older);
        }
        let mut message = Object::envelope(self.greeting.meta_len());
        if kind != Kind::Notice {
            message.number("id", ticket);
        }
        message.string("method", method).nested("params", |params| match kind {
            Kind::Probe => {
                _ = params.nested("_meta", |meta| self.greeting.write_meta(meta, version))
            }
            Kind::Initialize => self.greeting.write_initialize(params, version),
            _ => {}
        });
        let headers = if kind == Kind::Probe {
            mirror_headers(version, method, b"{}")
        } else {
            Headers::default()
        };
        self.transport.send(Outgoing {
            ticket,
            link: self.transport.link(),
            kind,
            body: message.finish(),
            headers,
        });
    }
}
