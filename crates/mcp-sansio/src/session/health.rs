//! Telling a dead session from an ordinary refusal, which must not cost the server's state.
//!
//! After anything that may mean either, the next call waits for a `ping`.

use core::mem;
use core::time::Duration;

use super::Session;
use super::calls::{Flow, Owner};
use super::connection::Phase;
use super::versions::is_modern;
use crate::transport::{Link, Parting};
use crate::{Delivery, Error, ErrorKind, Json, Request};

/// A server that has just refused something can answer a ping at once.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Health {
    Good,
    Doubted(Doubt),
    /// The ping is out.
    Checking {
        /// How many messages the session had heard by then.
        heard: u64,
        /// A challenge has been met with a new credential since.
        renewed: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Doubt {
    /// A request was refused, or a connection broke.
    Refusal,
    /// A call timed out, and the server may have hung.
    Silence,
}

impl Session {
    pub(super) fn doubt(&mut self, link: Link, doubt: Doubt) {
        if self.is_current(link)
            && let Phase::Ready(_, health @ Health::Good) = &mut self.connection.phase
        {
            *health = Health::Doubted(doubt);
        }
    }

    pub(super) fn check_health(&mut self, doubt: Doubt) {
        // A busy server may be stuck in a tool. It gets as long as leaves the next call time to connect.
        let long =
            self.config.connect_timeout.min(self.config.idle_timeout.unwrap_or(Duration::MAX) / 2);
        let patience = if doubt == Doubt::Silence { long } else { long.min(REFUSAL_PATIENCE) };
        self.set_health(Health::Checking { heard: self.connection.heard, renewed: false });
        let ping = Request::new("ping", ()).idle_timeout(patience).total_timeout(None);
        let ping = self.start_call(Owner::HealthCheck, ping);
        self.dispatch(ping);
    }

    pub(super) fn end_health_check(&mut self, outcome: Result<Json, Error>) {
        let Phase::Ready(hello, Health::Checking { heard, .. }) = &self.connection.phase else {
            return;
        };
        let Err(error) = outcome else { return self.set_health(Health::Good) };
        let is_working = self.calls.any(|call| call.owner == Owner::Host && call.sent().is_some());
        let has_task = self.calls.any(|call| matches!(call.flow, Flow::Task(_)));
        let refusal = self.connection.refusal.take();
        let alive = match (error.kind(), error.status()) {
            (ErrorKind::Closed, _) => return,
            // The ping never left, so nothing is known, and the calls would fare no better.
            (ErrorKind::Unreachable, _) => {
                self.set_health(Health::Doubted(Doubt::Refusal));
                return self.fail_waiting_calls(&error);
            }
            // It may be busy with other calls, and a new process would cost those too.
            (ErrorKind::Timeout, _) if !self.transport.is_http() => {
                is_working || *heard != self.connection.heard
            }
            _ if !self.transport.is_http() => is_working || error.delivery() == Delivery::Answered,
            (_, Some(408 | 429)) => true,
            // A task would die with its session, so trouble on the way is not enough to go by.
            (ErrorKind::Timeout | ErrorKind::ConnectionClosed, _) | (_, Some(500..))
                if has_task =>
            {
                true
            }
            // Once, that may be the gateway's own trouble. Twice, the session's node is gone.
            (_, Some(502..=504)) => !mem::replace(&mut self.connection.gateway_failed, true),
            _ if hello.version.is_modern() || is_modern(&error) => false,
            (_, Some(404)) => false,
            // The very error that a call got is about neither, though it echoes their ids.
            (_, Some(400..500)) if error.rpc() == refusal.as_ref() => false,
            _ => error.delivery() == Delivery::Answered,
        };
        if alive {
            self.set_health(Health::Good);
        } else {
            self.drop_link(error.context("the session is dead"), Parting::Abrupt);
        }
    }

    /// Takes note of how a wait for a credential ended, in case the ping was what waited.
    pub(super) fn note_login(&mut self, challenged: bool, failure: Option<&Error>) {
        let Phase::Ready(_, Health::Checking { renewed, .. }) = &mut self.connection.phase else {
            return;
        };
        match failure {
            None => *renewed |= challenged,
            // A 401 that a new credential didn't cure is a dead session, and a new one may need no login.
            Some(_) if *renewed => {}
            // Otherwise a new session would only ask the same person again at once.
            Some(error) => {
                if !challenged {
                    self.set_health(Health::Doubted(Doubt::Refusal));
                }
                self.fail_waiting_calls(error);
            }
        }
    }

    fn set_health(&mut self, new: Health) {
        if let Phase::Ready(_, health) = &mut self.connection.phase {
            *health = new;
        }
    }
}
