//! Picking messages out of a stdout that also carries banners and logs.

use alloc::vec::Vec;

use bytes::Bytes;

use crate::base::Instant;
use crate::client::context::Context;
use crate::client::outgoing::LinkId;
use crate::client::report::Report;
use crate::client::transport::unpack::{MAX_SKIP_TIME, note_noise, unpack};
use crate::wire;
use crate::wire::{Frame, Lines};

/// How many objects in a line of noise are tried for being a message.
const MAX_FALSE_STARTS: usize = 8;

#[derive(Debug)]
pub(super) struct Output {
    link: LinkId,
    lines: Lines,
    /// The lines so far of JSON that was printed with indentation.
    block: Vec<u8>,
    /// While a line that is too large is being skipped: when to stop waiting for its end.
    pub(super) skip_deadline: Option<Instant>,
}

impl Output {
    pub(super) fn new(cx: &Context) -> Self {
        let lines = Lines::new(cx.settings.limits.message_bytes);
        Self { link: cx.link(), lines, block: Vec::new(), skip_deadline: None }
    }

    pub(super) fn feed(&mut self, cx: &mut Context, mut bytes: Bytes) {
        while let Some(line) = self.lines.next(&mut bytes) {
            self.take_line(cx, line);
        }
    }

    pub(super) fn finish(&mut self, cx: &mut Context) {
        let last = self.lines.finish();
        self.take_line(cx, last);
        self.end_block(cx);
    }

    #[inline]
    fn take_line(&mut self, cx: &mut Context, line: Frame) {
        self.skip_deadline = matches!(line, Frame::Overflow(_)).then(|| cx.now + MAX_SKIP_TIME);
        if let Frame::Whole(text) = &line
            && !self.block.is_empty()
            && matches!(text.first(), Some(b' ' | b'\t' | b'"' | b'}'))
            && self.block.len() + text.len() <= cx.settings.limits.message_bytes
        {
            self.block.extend_from_slice(text);
            if text.starts_with(b"}") {
                self.end_block(cx);
            }
            return;
        }
        self.end_block(cx);
        match &line {
            Frame::Whole(text) if text.trim_ascii_end() == b"{" => self.block.push(b'{'),
            _ => self.unpack(cx, &line),
        }
    }

    fn end_block(&mut self, cx: &mut Context) {
        if !self.block.is_empty() {
            let block = Frame::Whole(core::mem::take(&mut self.block).into());
            self.unpack(cx, &block);
        }
    }

    #[inline]
    fn unpack(&self, cx: &mut Context, frame: &Frame) {
        let link = self.link;
        let mut noise = unpack(cx, frame, |cx, message| {
            cx.report(Report::Message { link, via: None, message })
        });
        note_noise(cx, &noise);
        // A print with no newline puts a message behind it. A debug log of one looks the same.
        for _ in 0..MAX_FALSE_STARTS {
            let Some(start) = noise.get(1..).and_then(|rest| memchr::memmem::find(rest, b"{\""))
            else {
                return;
            };
            noise = wire::parse(
                &noise.slice(start + 1..),
                cx.settings.limits.nesting,
                &mut |message| cx.report(Report::MaybeLogged(link, message)),
            );
        }
    }
}
