//! Outcomes that may not be a call's own. Each counts only if nothing better comes soon.
//!
//! So no call sits out its timeout after bytes that were meant for it, and none fails for a log.

use alloc::boxed::Box;
use core::time::Duration;

use super::call::{Call, Provisional};

use crate::base::{Delivery, Error, Instant};
use crate::client::context::Context;
use crate::client::event::CallId;
use crate::client::outgoing::LinkId;
use crate::client::report::Suspect;
use crate::protocol::{fits_result, method};
use crate::wire::{Outcome, Response};

use super::Calls;

/// How long a proper response gets to overtake one that may not be the call's at all.
const PROVISIONAL_WAIT: Duration = Duration::from_secs(2);
/// The same for bytes that only look like a response. Logs do, and a call must not fail for a log.
const SUSPECT_WAIT: Duration = Duration::from_secs(4);
/// The same for a bare result, if the timeout allows.
const LONGEST_WAIT: Duration = Duration::from_secs(15);

impl Calls {
    /// Whether a response can be the call's. If not, it is a log of another exchange, such as the
    /// server's own with a backend.
    pub(crate) fn fits(&self, id: CallId, response: &Response) -> bool {
        match (self.table.get(id), &response.outcome) {
            (Some(call), Outcome::Result(reply)) => fits_result(call.current_method(), &reply.json),
            _ => true,
        }
    }

    /// Takes a response that may be only a log of one.
    pub(crate) fn take_logged_response(&mut self, cx: &Context, id: CallId, response: Response) {
        self.drop_provisional(id);
        self.keep_provisional(id, Provisional::Logged(response), cx.now + PROVISIONAL_WAIT);
    }

    /// Takes an error that names no call, on a stream that calls share.
    pub(crate) fn take_unclaimed_error(&mut self, cx: &Context, link: LinkId, error: Error) {
        if let Some(id) = self.likely_call(cx, link) {
            let error = error.with_delivery(Delivery::MayHaveRun);
            self.keep_provisional(id, Provisional::Suspected(error), cx.now + PROVISIONAL_WAIT);
        }
    }

    /// Takes what may have been meant as a response. Its call fails unless better comes soon.
    pub(crate) fn take_suspect(&mut self, cx: &Context, suspect: Suspect) {
        let Suspect { link, request, error, bare_key } = suspect;
        let named = request.and_then(|message| self.table.by_message(message));
        let Some(error) = error else {
            return match named {
                Some(id) => self.drop_provisional(id),
                None => self.drop_guesses(),
            };
        };
        let call = if request.is_some() { named } else { self.likely_call(cx, link) };
        let fits = |&id: &CallId| {
            let call = self.table.get(id).filter(|call| call.provisional.is_none());
            call.is_some_and(|call| {
                bare_key.is_none_or(|key| method::result_has(call.current_method(), key))
            })
        };
        let Some(id) = call.filter(fits) else { return };
        let timeout = cx.settings.idle_timeout.or(cx.settings.total_timeout);
        let wait = timeout
            .filter(|_| bare_key.is_some())
            .map_or(SUSPECT_WAIT, |timeout| (timeout / 4).clamp(SUSPECT_WAIT, LONGEST_WAIT));
        let error = error.with_delivery(Delivery::MayHaveRun);
        self.keep_provisional(id, Provisional::Suspected(error), cx.now + wait);
        if named.is_none() {
            self.guesses
                .retain(|&id| self.table.get(id).is_some_and(|it| it.provisional.is_some()));
            self.guesses.push(id);
        }
    }

    /// What named no request may have been about the one that has just been answered, or gone on.
    #[inline]
    pub(super) fn drop_guesses(&mut self) {
        while let Some(id) = self.guesses.pop() {
            let provisional = self.table.get(id).and_then(|call| call.provisional.as_deref());
            if matches!(provisional, Some(Provisional::Suspected(_))) {
                self.drop_provisional(id);
            }
        }
    }

    /// Whom a response that names no call is for: the newest call, if that is the only one, or if
    /// nothing else has come since it left.
    fn likely_call(&self, cx: &Context, link: LinkId) -> Option<CallId> {
        let candidates =
            || self.table.sent_on(link).filter(|(_, call, _)| call.method != method::LISTEN);
        let is_open = |(_, call, _): &(_, &Call, _)| call.provisional.is_none();
        let open = candidates().filter(is_open).count();
        let newest = candidates().filter(|it| open == 0 || is_open(it));
        let (id, _, sent) = newest.max_by_key(|(_, _, sent)| sent.message)?;
        (open <= 1 || sent.heard + 1 >= cx.heard).then_some(id)
    }

    pub(super) fn keep_provisional(&mut self, id: CallId, outcome: Provisional, until: Instant) {
        if let Some(call) = self.table.get_mut(id).filter(|call| call.provisional.is_none()) {
            call.provisional = Some(Box::new(outcome));
            self.table.adjust_clock(id, |clock| clock.set_alarm(until));
        }
    }

    /// The server is still at work on the call, so what seemed to be its outcome was not.
    pub(super) fn drop_provisional(&mut self, id: CallId) {
        let is_wrong = |it: &mut Box<Provisional>| !matches!(**it, Provisional::Elsewhere(_));
        if self.table.get_mut(id).and_then(|call| call.provisional.take_if(is_wrong)).is_some() {
            self.table.adjust_clock(id, |clock| _ = clock.clear_alarm());
        }
    }

    pub(super) fn take_provisional(&mut self, id: CallId) -> Option<Provisional> {
        self.table.get_mut(id)?.provisional.take().map(|provisional| *provisional)
    }
}
