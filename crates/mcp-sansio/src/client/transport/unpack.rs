//! From a frame to the messages in it.

use core::time::Duration;

use bytes::Bytes;

use crate::base::excerpt;
use crate::client::context::Context;
use crate::wire;
use crate::wire::{Flaw, Frame, Message};

/// How long a shared stream may spend on a message that is too large before it counts as lost.
pub(super) const MAX_SKIP_TIME: Duration = Duration::from_secs(3);

/// Passes each message in `frame` to `take`, and returns what was no message.
#[inline]
pub(super) fn unpack(
    cx: &mut Context,
    frame: &Frame,
    mut take: impl FnMut(&mut Context, Message),
) -> Bytes {
    let limits = cx.settings.limits;
    let fragment = match frame {
        Frame::Whole(text) => {
            return wire::parse(text, limits.nesting, &mut |message| take(cx, message));
        }
        Frame::Overflow(start) => {
            cx.report_note(format_args!("skipping a message: {}", limits.breach(Flaw::TooLarge)));
            wire::parse_fragment(start, None, Flaw::TooLarge)
        }
        Frame::Skipped(ends) => wire::parse_fragment(&ends[0], Some(&ends[1]), Flaw::TooLarge),
    };
    if let Some(message) = fragment {
        take(cx, message);
    }
    Bytes::new()
}

pub(super) fn note_noise(cx: &mut Context, noise: &[u8]) {
    if !noise.is_empty() {
        cx.report_note(format_args!("skipped output that is not a message: {}", excerpt(noise)));
    }
}
