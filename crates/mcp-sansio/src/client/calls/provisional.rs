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

impl Calls {
    /// Takes a response that may be only a log of one. If it doesn't fit the call, it is a log of another
    /// exchange, such as the server's own with a backend.
    pub(crate) fn take_logged_response(&mut self, cx: &Context, id: CallId, response: Response) {
        if let (Some(call), Outcome::Result(reply)) = (self.table.get(id), &response.outcome)
            && !fits_result(
                call.flow.task().map_or(&*call.method, |task| task.method()),
                &reply.json,
            )
        {
            return;
        }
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
    pub(crate) fn take_suspect(&mut self, cx: &Context, Suspect { link, request, error }: Suspect) {
        let call = match request {
            Some(message) => self.table.by_message(message),
            None => self.likely_call(cx, link),
        };
        match (call, error) {
            (Some(id), Some(error)) => {
                let error = error.with_delivery(Delivery::MayHaveRun);
                self.keep_provisional(id, Provisional::Suspected(error), cx.now + SUSPECT_WAIT);
            }
            (Some(id), None) => self.drop_provisional(id),
            (None, _) => {}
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
