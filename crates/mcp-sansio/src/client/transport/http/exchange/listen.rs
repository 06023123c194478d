//! The GET stream of Streamable HTTP (2025-11-25, Transports, "Listening for Messages from the
//! Server"). It never delays a call, and never ends the session.

use core::time::Duration;

use super::end::{End, Next};
use super::reading::Reading;
use super::stream::Stream;
use crate::base::{GOOD_UPTIME, Instant, LISTEN_PAUSE};
use crate::client::context::Context;
use crate::client::report::{Listening, Report};
use crate::client::transport::http::env::Env;
use crate::wire::HttpRequest;

/// Servers hold the head back until their first event, so silence this long counts as success.
const HEAD_WAIT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Listen {
    stream: Stream,
    up_since: Option<Instant>,
    has_worked: bool,
}

impl Listen {
    /// Whether an earlier connection was a stream.
    pub(super) fn has_worked(&self) -> bool {
        self.has_worked
    }

    /// Fills a request in, and says until when to wait for its head.
    pub(super) fn hand_out(&self, cx: &Context, request: &mut HttpRequest) -> Instant {
        self.stream.ask_for(request);
        cx.now + HEAD_WAIT
    }

    pub(super) fn assume_up(&mut self, cx: &mut Context) {
        if self.up_since.is_none() {
            self.up_since = Some(cx.now);
            let has_gap = self.has_worked && !self.stream.has_position();
            cx.report(Report::Listening(if has_gap { Listening::Back } else { Listening::Up }));
        }
    }

    pub(super) fn take_end(
        &mut self,
        env: &mut Env<'_>,
        end: &End,
        reading: Option<&Reading>,
    ) -> Next {
        let (cx, error) =
            (&mut *env.cx, end.explain(reading, env.url).context("the notification stream"));
        if reading.is_some_and(Reading::has_real_message) {
            self.stream.note_use();
        }
        self.stream.learn(reading);
        let is_refused = match end {
            End::Rejected(_) | End::NoCredential(_) => true,
            _ => {
                reading.is_some_and(|reading| !reading.is_stream() && !reading.is_passing_trouble())
            }
        };
        let (had_worked, up_since) = (self.has_worked, self.up_since.take());
        if let Some(since) = up_since.filter(|_| !is_refused && !matches!(end, End::NotSent(_))) {
            self.has_worked = true;
            if cx.now - since >= GOOD_UPTIME && reading.is_none_or(Reading::is_stream) {
                self.stream.refill();
            }
        }
        let is_disrupted = if is_refused { had_worked } else { !matches!(end, End::Read) };
        if is_disrupted {
            cx.report(Report::Listening(Listening::Disrupted { refused: is_refused }));
        }
        // What was refused may be only the place to resume from, so try once without.
        let is_worth_a_try =
            !is_refused || self.stream.forget_position() && !matches!(end, End::NoCredential(_));
        if let Some(back_off) = self.stream.spend(cx).filter(|_| is_worth_a_try) {
            if up_since.is_none() {
                cx.report(Report::Listening(Listening::Retrying));
            }
            return Next::Again(back_off.max(self.stream.least_pause(&error)).max(LISTEN_PAUSE));
        }
        let error = if is_refused { error } else { cx.settings.limits.out_of_reconnects(error) };
        cx.report(Report::Listening(Listening::Down { error, refused: is_refused && !had_worked }));
        Next::Over
    }
}
