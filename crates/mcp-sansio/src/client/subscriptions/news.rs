//! What the subscriptions are told.

use crate::base::Error;
use crate::client::agreement::Agreement;
use crate::client::event::{CallId, Change};
use crate::client::report::StreamState;

/// A subscription is named by the id of the call that began it.
#[derive(Clone, Copy)]
pub(crate) enum News<'a> {
    Connected(&'a Agreement),
    Disconnected(&'a Error),
    /// The shared stream stands so now, and the subscriptions that work are to hear this change.
    SharedStream(&'a StreamState, Option<&'a Change>),
    /// It has been refused after it had worked.
    SharedStreamRefused,
    /// One of a subscription's own calls has ended.
    CallEnded {
        subscription: CallId,
        call: CallId,
        error: Option<&'a Error>,
    },
    /// The server has acknowledged a `subscriptions/listen`, with these parameters.
    Acknowledged(Addressee, &'a [u8]),
    Changed(Addressee, &'a Change),
    /// The server has ended a `subscriptions/listen`.
    StreamEnded(CallId),
    /// The earliest back-off is over.
    Rested,
    /// A call of the host's has succeeded.
    Served,
    /// The host has cancelled this, which may be no subscription.
    Cancelled(CallId, &'a Error),
    /// Every channel has been dropped, which ends those that have not worked yet.
    Aborted(&'a Error),
    Closing(&'a Error),
}

/// Which subscription a message of 2026-07-28 is for (Subscriptions, "Receiving Notifications").
#[derive(Clone, Copy)]
pub(crate) enum Addressee {
    /// It doesn't say.
    Any,
    One(CallId),
    /// It names one that has ended.
    Gone,
}
