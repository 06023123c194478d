//! What the connection needs from other parts.

use core::time::Duration;

use crate::base::Error;
use crate::client::agreement::Agreement;
use crate::client::outgoing::{Kind, Leave, LinkId, MessageId};
use crate::protocol::Version;

pub(crate) enum Step {
    /// Open a new link.
    Open {
        over_sse: bool,
    },
    /// Send one of the handshake's messages.
    Send(MessageId, Kind, Version),
    /// That message has had its response.
    Finish(MessageId),
    /// That message is no longer wanted.
    Withdraw(MessageId),
    /// `initialize` has settled on this revision.
    Agreed(Version),
    /// Calls can be sent. Set up again what the last link had.
    Ready(Agreement),
    /// Send a ping, with this long for its answer.
    Ping(Duration),
    /// End the ping, since its link is about to go.
    EndPing,
    Leave(Leave),
    /// The link that was ready is gone, for this reason.
    Lost(LinkId, Error),
    /// No connection can be had for the calls that wait for one.
    FailWaiting(Error),
    /// Leave the link, and give all that is still under way on any link only the shutdown grace.
    Close(Leave),
}
