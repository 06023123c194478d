//! The GET stream of Streamable HTTP. It never delays a call, and never ends the session.

use core::time::Duration;

use super::Http;
use super::exchange::{Ending, Exchange, Key, Reading};
use super::link::Style;
use crate::base::{GOOD_UPTIME, LISTEN_PAUSE};
use crate::client::context::Context;
use crate::client::report::{Listening, Report};

/// Servers hold the headers back until their first event, so silence this long counts as success.
const HEAD_PATIENCE: Duration = Duration::from_secs(1);

impl Http {
    pub(super) fn begin_listen(&mut self, cx: &mut Context) {
        let key = Key::Listen(cx.link());
        if self.routes.get(cx.link()).is_some_and(|route| route.style == Style::Sse) {
            cx.report(Report::Listening(Listening::Up));
        } else if !self.exchanges.contains_key(&key) {
            self.begin(cx, key, Exchange::new(cx.link()));
        }
    }

    pub(super) fn await_listen_head(&mut self, cx: &Context, key: Key) {
        self.set_timer(key, Some(cx.now + HEAD_PATIENCE));
    }

    pub(super) fn accept_listen(&mut self, cx: &mut Context, key: Key) {
        self.set_timer(key, None);
        self.assume_listening(cx, key);
    }

    pub(super) fn assume_listening(&mut self, cx: &mut Context, key: Key) {
        let Some(stream) = self.exchanges.get_mut(&key).map(|exchange| &mut exchange.stream) else {
            return;
        };
        if stream.up_since.is_none() {
            stream.up_since = Some(cx.now);
            let gap = stream.down_since.is_some() && stream.last_event_id.is_none();
            cx.report(Report::Listening(if gap { Listening::Back } else { Listening::Up }));
        }
    }

    pub(super) fn conclude_listen(
        &mut self,
        cx: &mut Context,
        key: Key,
        ending: &Ending,
        reading: Option<&Reading>,
    ) {
        let Some(stream) = self.exchanges.get_mut(&key).map(|exchange| &mut exchange.stream) else {
            return;
        };
        let error = ending.explain(reading, &self.url).context("the notification stream");
        let refused = match ending {
            Ending::Rejected(_) | Ending::NoCredential(_) => true,
            _ => reading.is_some_and(|reading| !reading.is_stream() && !reading.is_transient()),
        };
        let (had_worked, was_up) = (stream.down_since.is_some(), stream.up_since.is_some());
        if let Some(since) =
            stream.up_since.take().filter(|_| !refused && !matches!(ending, Ending::NotSent(_)))
        {
            stream.down_since = Some(cx.now);
            if cx.now - since >= GOOD_UPTIME && reading.is_none_or(Reading::is_stream) {
                stream.budget.refill();
            }
        }
        // What was refused may be only the place to resume from, so try once without.
        let worth_a_try = !refused
            || stream.last_event_id.take().is_some() && !matches!(ending, Ending::NoCredential(_));
        if if refused { had_worked } else { !matches!(ending, Ending::Read) } {
            cx.report(Report::Listening(Listening::Disrupted { refused }));
        }
        let limit = cx.settings.limits.reconnects;
        match stream.budget.spend(limit, &mut cx.jitter).filter(|_| worth_a_try) {
            Some(delay) => {
                let floor =
                    stream.retry.max(error.retry_after().unwrap_or_default()).max(LISTEN_PAUSE);
                if !was_up {
                    cx.report(Report::Listening(Listening::Retrying));
                }
                self.set_timer(key, Some(cx.now + delay.max(floor)));
            }
            None => {
                self.remove(cx, key);
                let error = match refused {
                    true => error,
                    false => {
                        error.remark(format_args!("gave up: the limit max_reconnects is {limit}"))
                    }
                };
                cx.report(Report::Listening(Listening::Down {
                    error,
                    refused: refused && !had_worked,
                }));
            }
        }
    }
}
