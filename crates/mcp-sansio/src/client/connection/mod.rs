//! The connection's life. No phase is final: whatever fails, the next call starts afresh.
//!
//! | Phase      | Leaves it                                 | For                              |
//! |------------|-------------------------------------------|----------------------------------|
//! | Down       | a call is waiting, and may reconnect      | Connecting                       |
//! | Connecting | the handshake is done                     | Ready                            |
//! | Connecting | it fails, or its time is up               | Down, and the waiting calls fail |
//! | Ready      | the link is lost, or the session is dead  | Down                             |
//! | any        | `close`                                   | Closing                          |
//! | Closing    | every channel is released                 | Closed                           |
//! | Closed     | `connect`                                 | Down                             |

mod attempt;
mod back_off;
mod failures;
mod handshake;
mod health;
mod step;
mod versions;

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem;

use attempt::{Attempt, Ended};
use back_off::BackOff;
use handshake::Heard;
use health::{Finding, Health};

use super::agreement::Agreement;
use super::context::Context;
use super::event::{CallId, Event, State};
use super::outgoing::{Leave, LinkId, MessageId};
use super::policy::{LinkVerdict, Stakes};
use super::report::{Cause, Suspect};
use crate::base::{Delivery, Error, ErrorKind, Instant, Json};
use crate::protocol::code;

pub(crate) use health::Doubt;
pub(crate) use step::Step;

#[derive(Default)]
pub(crate) struct Connection {
    phase: Phase,
    back_off: BackOff,
    history: History,
    /// What the server said of itself on the latest link, which outlasts `close`.
    server_info: Option<Json>,
    /// A credential is awaited, for which the connect timeout stands still.
    awaits_login: bool,
    steps: VecDeque<Step>,
}

#[derive(Default)]
enum Phase {
    #[default]
    Down,
    Connecting(Box<Attempt>),
    Ready(Ready),
    /// With the `close` calls that wait, and whether the host has connected again since.
    Closing {
        callers: Vec<CallId>,
        is_reopened: bool,
    },
    Closed,
}

struct Ready {
    agreement: Agreement,
    health: Health,
    /// A notification has been sent, to which no error has come back.
    has_notified: bool,
    /// The server would not describe itself, and no request has worked yet.
    is_unproven: bool,
}

/// What one link leaves for the next to know.
#[derive(Default)]
struct History {
    /// The last handshake found a legacy server, so the next can skip the probe.
    is_legacy: bool,
    /// The last attempt was given up because all its callers had left.
    gave_up: bool,
    /// The server kept state for the last link.
    had_state: bool,
    /// Why the last link ended, if the host wants no other until it says so.
    bar: Option<Error>,
    /// The call by which the host last said so.
    opener: Option<CallId>,
}

/// What the session asks.
impl Connection {
    #[inline]
    pub(crate) fn poll_step(&mut self) -> Option<Step> {
        self.steps.pop_front()
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.attempt()?.deadline()
    }

    pub(crate) fn agreement(&self) -> Option<&Agreement> {
        if let Phase::Ready(ready) = &self.phase { Some(&ready.agreement) } else { None }
    }

    pub(crate) fn server_info(&self) -> Option<&Json> {
        self.server_info.as_ref()
    }

    /// Whether calls can be sent.
    pub(crate) fn is_healthy(&self) -> bool {
        matches!(&self.phase, Phase::Ready(ready) if ready.health.is_good())
    }

    /// Whether the host has closed the session, and has not connected since.
    pub(crate) fn is_closed(&self) -> bool {
        matches!(self.phase, Phase::Closing { is_reopened: false, .. } | Phase::Closed)
    }

    /// Why no call can be taken at all.
    #[inline]
    pub(crate) fn refusal(&self, cx: &Context) -> Option<Error> {
        let versions = &cx.settings.versions;
        if self.is_closed() {
            return Some(Error::new(
                ErrorKind::Closed,
                "the client is closed; connect opens it again",
            ));
        }
        let message = || format!("no protocol revision is in the range {versions:?}");
        versions.is_empty().then(|| Error::new(ErrorKind::InvalidInput, message()))
    }

    pub(crate) fn is_closing(&self) -> bool {
        matches!(self.phase, Phase::Closing { .. })
    }

    pub(crate) fn is_unproven(&self) -> bool {
        matches!(&self.phase, Phase::Ready(ready) if ready.is_unproven)
    }

    pub(crate) fn is_ready_on(&self, cx: &Context, link: LinkId) -> bool {
        link == cx.link() && self.agreement().is_some()
    }

    pub(crate) fn is_connecting_on(&self, cx: &Context, link: LinkId) -> bool {
        link == cx.link() && self.attempt().is_some_and(Attempt::has_begun)
    }

    /// Whether this message is one of the handshake's, and is still out.
    pub(crate) fn awaits(&self, message: MessageId) -> bool {
        self.attempt().is_some_and(|attempt| attempt.awaits(message))
    }

    /// The handshake's request that an error under no known id answers. Legacy servers refuse a
    /// probe so.
    pub(crate) fn oldest_request(&self) -> Option<MessageId> {
        self.attempt()?.oldest_request()
    }

    pub(crate) fn newest_message(&self) -> Option<MessageId> {
        self.attempt()?.newest_message()
    }

    /// Why a call has not been sent, given what the transport knows of a message.
    pub(crate) fn clue(
        &self,
        of_transport: impl FnOnce(Option<MessageId>) -> Option<String>,
    ) -> Option<String> {
        match &self.phase {
            Phase::Connecting(attempt) => {
                Some(attempt.describe(of_transport(attempt.newest_message())))
            }
            Phase::Ready(ready) if !ready.health.is_good() => {
                Some("the client was still waiting on a ping, after an earlier failure".into())
            }
            _ => None,
        }
    }

    fn attempt(&self) -> Option<&Attempt> {
        if let Phase::Connecting(attempt) = &self.phase { Some(attempt) } else { None }
    }

    fn ready(&mut self) -> Option<&mut Ready> {
        if let Phase::Ready(ready) = &mut self.phase { Some(ready) } else { None }
    }
}

/// Connecting.
impl Connection {
    /// Takes the step that fits whether any call is waiting. Says whether there was one.
    #[inline]
    pub(crate) fn take_demand(&mut self, cx: &mut Context, has_waiting: bool) -> bool {
        match (&mut self.phase, has_waiting) {
            (Phase::Ready(ready), true) => {
                let Some(timeout) = ready.health.begin_check(cx) else { return false };
                self.steps.push_back(Step::Ping(timeout));
            }
            (Phase::Down, true) => match &self.history.bar {
                Some(cause) => self.steps.push_back(Step::FailWaiting(failures::barred(cause))),
                None => self.begin_attempt(cx),
            },
            // An attempt that has outlasted its callers may be stuck, and would stall the next ones.
            // Or it may be slow. So a first launch, which may be downloading the server, is left to
            // finish, and so is the attempt after one that was given up.
            (Phase::Connecting(_), false)
                if !self.history.gave_up
                    && (!cx.transport.owns_server || self.history.had_state) =>
            {
                self.give_up(cx);
                self.history.gave_up = true;
            }
            _ => return false,
        }
        true
    }

    fn begin_attempt(&mut self, cx: &mut Context) {
        let start = self.back_off.start(cx);
        let mut attempt = Attempt::new(cx, &mut self.steps, start, self.history.is_legacy);
        if self.awaits_login {
            attempt.hold(cx);
        }
        self.phase = Phase::Connecting(Box::new(attempt));
        cx.events.set_state(State::Connecting);
    }

    /// Ends the attempt, if there is one, because no call waits for it.
    pub(crate) fn give_up(&mut self, cx: &mut Context) {
        self.abort_attempt(
            cx,
            Error::new(ErrorKind::Cancelled, "no call waits for the connection any more"),
        );
    }

    pub(crate) fn abort_attempt(&mut self, cx: &mut Context, error: Error) {
        self.drive_attempt(cx, |attempt, _, steps| attempt.abort(steps, error));
    }

    /// The attempt's [`deadline`](Self::deadline) has come.
    pub(crate) fn expire(&mut self, cx: &mut Context, clue: Option<String>) {
        self.drive_attempt(cx, |attempt, cx, steps| attempt.expire(cx, steps, clue));
    }

    pub(crate) fn take_opened(&mut self, cx: &mut Context, link: LinkId) {
        if self.is_connecting_on(cx, link) {
            self.drive_attempt(cx, |attempt, cx, steps| attempt.hear(cx, steps, Heard::Opened));
        }
    }

    pub(crate) fn take_suspect(&mut self, cx: &Context, suspect: Suspect) {
        if let Phase::Connecting(attempt) = &mut self.phase {
            attempt.take_suspect(cx, suspect);
        }
    }

    /// The link on which the handshake runs is gone.
    pub(crate) fn take_lost_attempt(&mut self, cx: &mut Context, error: Error) {
        self.drive_attempt(cx, |attempt, cx, steps| attempt.hear(cx, steps, Heard::Lost(error)));
    }

    /// Takes the outcome of a message, if it is one of the handshake's.
    pub(crate) fn take_outcome(
        &mut self,
        cx: &mut Context,
        message: MessageId,
        outcome: Result<Json, (Cause, Error)>,
    ) {
        self.drive_attempt(cx, |attempt, cx, steps| attempt.hear_of(cx, steps, message, outcome));
    }

    fn drive_attempt(
        &mut self,
        cx: &mut Context,
        tell: impl FnOnce(&mut Attempt, &mut Context, &mut VecDeque<Step>) -> Ended,
    ) {
        let Phase::Connecting(attempt) = &mut self.phase else { return };
        match tell(attempt, cx, &mut self.steps) {
            None => {}
            Some(Ok(agreement)) => {
                let (handshake, version) = (attempt.handshake(), agreement.version);
                self.history.is_legacy = handshake.is_conclusive() && !version.is_modern();
                if handshake.was_overtaken() && !version.is_modern() {
                    cx.note(format_args!(
                        "using {version}, since the server answered server/discover too late"
                    ));
                }
                self.become_ready(cx, agreement);
            }
            Some(Err(error)) => {
                let error = failures::with_path(error, &cx.settings.target);
                self.fail_attempt(cx, error.with_delivery(Delivery::NotRun))
            }
        }
    }

    fn become_ready(&mut self, cx: &mut Context, agreement: Agreement) {
        self.history.gave_up = false;
        self.server_info = Some(agreement.json.clone());
        self.steps.push_back(Step::Ready(agreement.clone()));
        let (has_notified, is_unproven) = (!agreement.version.is_modern(), agreement.is_blank);
        self.phase =
            Phase::Ready(Ready { agreement, health: Health::default(), has_notified, is_unproven });
        cx.events.set_state(State::Connected);
    }

    /// Learns whether the server keeps state for the new link, and tells the host if it has lost some.
    pub(crate) fn note_state(&mut self, cx: &mut Context, is_stateful: bool) {
        if mem::replace(&mut self.history.had_state, is_stateful) {
            cx.emit(Event::StateLost);
        }
    }

    /// Tears a failed attempt down whole, so that nothing of it can stick.
    fn fail_attempt(&mut self, cx: &mut Context, error: Error) {
        // A probe can leave a legacy process alive but deaf, so the next attempt goes without.
        let may_be_wedged = matches!(error.kind(), ErrorKind::Timeout | ErrorKind::InvalidReply)
            && cx.transport.owns_server;
        (self.history.is_legacy, self.history.gave_up) =
            (may_be_wedged && !self.history.is_legacy, false);
        self.go_down(cx, error.clone(), Leave::Abruptly);
        self.steps.push_back(Step::FailWaiting(error));
    }

    /// Every request waits for a credential.
    pub(crate) fn begin_login(&mut self, cx: &Context) {
        if !mem::replace(&mut self.awaits_login, true)
            && let Phase::Connecting(attempt) = &mut self.phase
        {
            attempt.hold(cx);
        }
    }

    pub(crate) fn end_login(
        &mut self,
        cx: &Context,
        was_challenged: bool,
        failure: Option<&Error>,
    ) {
        if !mem::take(&mut self.awaits_login) {
            return;
        }
        if let Phase::Connecting(attempt) = &mut self.phase {
            attempt.release(cx);
        } else if self
            .ready()
            .is_some_and(|ready| ready.health.end_login(was_challenged, failure.is_some()))
            && let Some(error) = failure
        {
            self.steps.push_back(Step::FailWaiting(error.clone()));
        }
    }
}

/// While it is ready.
impl Connection {
    /// A request has had a result, so the handshake was right.
    #[inline]
    pub(crate) fn note_result(&mut self) {
        self.ready().into_iter().for_each(|ready| ready.is_unproven = false);
    }

    /// The server has answered a call of the host's, which is real work.
    #[inline]
    pub(crate) fn note_answer(&mut self) {
        self.back_off.reset();
        self.ready().into_iter().for_each(|ready| ready.health.note_answer());
    }

    /// A call has failed. If the ping meets the same error, the session is dead.
    pub(crate) fn note_failure(&mut self, error: &Error) {
        self.ready().into_iter().for_each(|ready| ready.health.note_failure(error));
    }

    pub(crate) fn note_notification(&mut self) {
        self.ready().into_iter().for_each(|ready| ready.has_notified = true);
    }

    /// Whether an error that names no call is only how this server meets a notification.
    pub(crate) fn explains(&mut self, error: &Error) -> bool {
        matches!(error.code(), Some(code::INVALID_REQUEST | code::METHOD_NOT_FOUND))
            && self.ready().is_some_and(|ready| mem::take(&mut ready.has_notified))
    }

    pub(crate) fn doubt(&mut self, cx: &Context, link: LinkId, doubt: Doubt) {
        if let Some(ready) = self.ready().filter(|_| link == cx.link()) {
            ready.health.doubt(doubt);
        }
    }

    /// Acts on what a failure says about the link, if that is still the current one.
    pub(crate) fn take_verdict(
        &mut self,
        cx: &mut Context,
        link: LinkId,
        verdict: LinkVerdict,
        error: &Error,
    ) {
        match verdict {
            LinkVerdict::Keep => {}
            LinkVerdict::Check => self.doubt(cx, link, Doubt::Refusal),
            LinkVerdict::Expired => self.drop_link(
                cx,
                link,
                error.clone().context("the session has expired"),
                Leave::Silently,
            ),
            LinkVerdict::Mistaken => self.drop_link(cx, link, error.clone(), Leave::Abruptly),
        }
    }

    /// The ping has ended.
    pub(crate) fn end_check(
        &mut self,
        cx: &mut Context,
        outcome: Result<Json, Error>,
        stakes: Stakes,
    ) {
        let Some(Ready { health, agreement, .. }) = self.ready() else { return };
        let Err(error) = outcome else { return health.pass_check() };
        match health.fail_check(cx, &error, agreement.version.is_modern(), stakes) {
            None | Some(Finding::Alive) => {}
            Some(Finding::Unreachable) => self.steps.push_back(Step::FailWaiting(error)),
            Some(Finding::Dead) => {
                self.drop_link(cx, cx.link(), error.context("the session is dead"), Leave::Abruptly)
            }
        }
    }

    /// Gives up on a link, if it is the one that is ready. Calls that wait will make a new one.
    pub(crate) fn drop_link(&mut self, cx: &mut Context, link: LinkId, error: Error, leave: Leave) {
        if self.is_ready_on(cx, link) {
            if self.back_off.has_lasted(cx.now) {
                self.back_off.reset();
            }
            self.go_down(cx, error.clone(), leave);
            self.steps.push_back(Step::Lost(link, error));
        }
    }

    fn go_down(&mut self, cx: &mut Context, error: Error, leave: Leave) {
        self.back_off.take_failure(cx, &error);
        self.phase = Phase::Down;
        // An attempt that its callers left has not failed.
        if !cx.settings.reconnects && error.kind() != ErrorKind::Cancelled {
            self.history.bar = Some(error.clone());
        }
        cx.events.set_state(State::Disconnected(error.with_delivery(Delivery::NotRun)));
        self.steps.push_back(Step::EndPing);
        self.steps.push_back(Step::Leave(leave));
    }
}

/// Closing (2025-11-25, Lifecycle, "Shutdown").
impl Connection {
    /// Begins to close for the call `caller`, and forgets all that was learned of the server.
    pub(crate) fn close(&mut self, caller: CallId) {
        let (mut callers, leave) = match mem::take(&mut self.phase) {
            Phase::Closing { callers, .. } => (callers, Leave::Gracefully),
            Phase::Connecting(mut attempt) => {
                attempt.withdraw(&mut self.steps);
                (Vec::new(), Leave::Abruptly)
            }
            Phase::Down | Phase::Ready(_) | Phase::Closed => (Vec::new(), Leave::Gracefully),
        };
        callers.push(caller);
        self.phase = Phase::Closing { callers, is_reopened: false };
        (self.back_off, self.history) = Default::default();
        self.steps.push_back(Step::Close(leave));
    }

    /// Every channel has been released.
    pub(crate) fn finish_closing(&mut self, cx: &mut Context) {
        let Phase::Closing { callers, is_reopened } = &mut self.phase else { return };
        cx.events.set_state(State::Closed);
        callers
            .drain(..)
            .for_each(|caller| cx.emit(Event::Completed(caller, Ok(Json::EMPTY_OBJECT))));
        self.phase = if *is_reopened { Phase::Down } else { Phase::Closed };
    }

    pub(crate) fn opener(&self) -> Option<CallId> {
        self.history.opener
    }

    pub(crate) fn note_opener(&mut self, call: CallId) {
        self.history.opener = Some(call);
    }

    /// The host wants a connection again.
    pub(crate) fn reopen(&mut self) {
        self.history.bar = None;
        match &mut self.phase {
            Phase::Closing { is_reopened, .. } => *is_reopened = true,
            Phase::Closed => self.phase = Phase::Down,
            _ => {}
        }
    }
}
