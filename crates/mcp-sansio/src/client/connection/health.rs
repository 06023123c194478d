//! Telling a dead session from an ordinary refusal, which must not cost the server's state.
//!
//! The spec gives a dead session a 404 (2025-11-25, Transports, "Session Management"). Real servers
//! also show one by a 400, a 401 or an error under no id, and so do they show an ordinary refusal. So
//! after anything that may mean either, the next call waits for a `ping`.

use core::mem;
use core::time::Duration;

use crate::base::{Delivery, Error, ErrorKind, RpcError};
use crate::client::context::Context;
use crate::client::policy::Stakes;
use crate::protocol::code;
use crate::wire::Trouble;

/// A server that has just refused something can answer a ping at once.
const PING_TIMEOUT_AFTER_REFUSAL: Duration = Duration::from_secs(4);

#[derive(Default)]
pub(super) struct Health {
    stage: Stage,
    /// The last ping met a gateway's 5xx, and no call has been answered since.
    gateway_failed: bool,
    /// The JSON-RPC error with which the server last refused a call with a 4xx.
    refusal: Option<RpcError>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Good,
    Doubted(Doubt),
    /// The ping is out.
    Checking {
        /// How many messages the session had heard by then.
        heard: u64,
        /// A challenge has been met with a new credential since.
        has_new_credential: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Doubt {
    /// A request was refused, or a connection broke.
    Refusal,
    /// A call timed out, and the server may have hung.
    Silence,
}

/// What a ping that failed has shown.
pub(super) enum Finding {
    Alive,
    Dead,
    /// It never left, so nothing is known, and the calls would fare no better.
    Unreachable,
}

impl Health {
    pub(super) fn is_good(&self) -> bool {
        self.stage == Stage::Good
    }

    pub(super) fn doubt(&mut self, doubt: Doubt) {
        if self.is_good() {
            self.stage = Stage::Doubted(doubt);
        }
    }

    pub(super) fn note_answer(&mut self) {
        self.gateway_failed = false;
    }

    pub(super) fn note_failure(&mut self, error: &Error) {
        if matches!(error.status(), Some(400..500)) {
            self.refusal = error.rpc().cloned();
        }
    }

    /// If there is a doubt to settle, begins the check and says how long its ping may take.
    pub(super) fn begin_check(&mut self, cx: &Context) -> Option<Duration> {
        let Stage::Doubted(doubt) = self.stage else { return None };
        self.stage = Stage::Checking { heard: cx.heard, has_new_credential: false };
        // A busy server may be stuck in a tool. It gets as long as leaves the next call time to connect.
        let long =
            cx.settings.connect_timeout.min(cx.settings.idle_timeout.unwrap_or(Duration::MAX) / 2);
        Some(if doubt == Doubt::Silence { long } else { long.min(PING_TIMEOUT_AFTER_REFUSAL) })
    }

    pub(super) fn pass_check(&mut self) {
        if matches!(self.stage, Stage::Checking { .. }) {
            self.stage = Stage::Good;
        }
    }

    /// Judges the failure of the ping, unless the check has been called off.
    pub(super) fn fail_check(
        &mut self,
        cx: &Context,
        error: &Error,
        is_modern: bool,
        stakes: Stakes,
    ) -> Option<Finding> {
        let Stage::Checking { heard, .. } = self.stage else { return None };
        let (refusal, is_answered) = (self.refusal.take(), error.delivery() == Delivery::Answered);
        let is_alive = match (error.kind(), Trouble::behind(error)) {
            (ErrorKind::Closed, _) => return None,
            (ErrorKind::Unreachable, _) => {
                self.stage = Stage::Doubted(Doubt::Refusal);
                return Some(Finding::Unreachable);
            }
            // A process may be busy with other calls, and a new one would cost those too.
            (ErrorKind::Timeout, _) if cx.transport.owns_server => {
                stakes.has_request_out || heard != cx.heard
            }
            _ if cx.transport.owns_server => stakes.has_request_out || is_answered,
            (_, Some(Trouble::Busy)) => true,
            // A task would die with its session, so trouble on the way is not enough to go by.
            (ErrorKind::Timeout | ErrorKind::ConnectionClosed, _) | (_, Some(_))
                if stakes.has_task =>
            {
                true
            }
            // Once, that may be the gateway's own trouble. Twice, the session's node is gone.
            (_, Some(Trouble::Gateway)) => !mem::replace(&mut self.gateway_failed, true),
            // There is no session to lose, and the server may have been replaced.
            _ if is_modern || code::is_modern(error) => false,
            _ => match error.status() {
                Some(404) => false,
                // The very error that a call got is about neither, though it echoes their ids.
                Some(400..500)
                    if error.rpc().map(RpcError::parts)
                        == refusal.as_ref().map(RpcError::parts) =>
                {
                    false
                }
                _ => is_answered,
            },
        };
        self.stage = Stage::Good;
        Some(if is_alive { Finding::Alive } else { Finding::Dead })
    }

    /// A wait for a credential has ended, and the ping may be what waited. Says whether the calls
    /// behind it are to fail too.
    pub(super) fn end_login(&mut self, was_challenged: bool, has_failed: bool) -> bool {
        let Stage::Checking { has_new_credential, .. } = &mut self.stage else { return false };
        // A 401 that a new credential didn't cure is a dead session, and a new one may need no login.
        if !has_failed || *has_new_credential {
            *has_new_credential |= was_challenged;
            return false;
        }
        // Otherwise a new session would only ask the same person again at once.
        if !was_challenged {
            self.stage = Stage::Doubted(Doubt::Refusal);
        }
        true
    }
}
