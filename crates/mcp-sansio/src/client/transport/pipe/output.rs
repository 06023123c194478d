//! Picking messages out of a stdout that also carries banners and logs.

use alloc::string::String;
use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use bytes::Bytes;

use super::stray::Stray;
use crate::base::{EXCERPT, Instant, find, last_word};
use crate::client::context::Context;
use crate::client::outgoing::{LinkId, MessageId};
use crate::client::report::{Report, Suspect};
use crate::client::transport::lookalike;
use crate::client::transport::unpack::{MAX_SKIP_TIME, note_noise, unpack};
use crate::wire;
use crate::wire::{Frame, GrowingJson, Lines, Message};

/// How many objects in a line of noise are tried for being a message.
const MAX_FALSE_STARTS: usize = 8;
/// How many spaces or zeros may follow a message that lacks its newline.
const MAX_PADDING: usize = 64;
/// How long stdout may stop in the middle of a line before that is looked into.
const PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(super) struct Output {
    link: LinkId,
    lines: Lines,
    /// Follows the unfinished line, in case its newline never comes.
    unfinished: GrowingJson,
    /// The lines so far of JSON that was printed with indentation.
    block: Vec<u8>,
    /// A message has come on one line.
    has_plain_message: bool,
    rest: Rest,
    stray: Stray,
}

/// Where the last chunk has left off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Rest {
    AfterLine,
    /// After a message that was taken without its newline.
    AfterMessage,
    /// Inside a line, with when to look into that.
    InLine(Instant),
    /// Inside one that seems to be a response, to this request if it shows which.
    InResponse(Option<MessageId>),
    /// Inside one that may be a prompt.
    InText,
    /// Inside a line that is too large, with when to stop waiting for its end.
    Skipping(Instant),
}

impl Output {
    pub(super) fn new(cx: &Context, is_process: bool) -> Self {
        Self {
            link: cx.link(),
            lines: Lines::new(cx.settings.limits.message_bytes),
            unfinished: GrowingJson::default(),
            block: Vec::new(),
            has_plain_message: false,
            rest: Rest::AfterLine,
            stray: Stray::new(is_process),
        }
    }

    pub(super) fn is_skipping(&self) -> bool {
        matches!(self.rest, Rest::Skipping(_))
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        if let Rest::InLine(at) | Rest::Skipping(at) = self.rest { Some(at) } else { None }
    }

    /// What the server has written beside its messages.
    pub(super) fn quote(&self) -> Option<String> {
        self.stray.quote(self.unread())
    }

    fn unread(&self) -> &[u8] {
        if self.block.is_empty() { self.lines.unfinished() } else { &self.block }
    }

    #[inline]
    pub(super) fn note_write(&mut self, now: Instant) {
        self.stray.note_write(now);
    }

    pub(super) fn take_stderr(&mut self, cx: &mut Context, bytes: &[u8]) {
        self.stray.take_stderr(cx, self.link, bytes);
    }

    pub(super) fn feed(&mut self, cx: &mut Context, mut bytes: Bytes) {
        match (self.rest, bytes.first()) {
            (_, None) => return,
            (Rest::AfterMessage, Some(first)) if !b"\r\n".contains(first) => {
                cx.report_note(format_args!("a message did not end with a newline"))
            }
            (Rest::InText, _) => self.stray.take_unfinished(cx, self.link, b""),
            (Rest::InResponse(request), _) => cx.report(Report::Suspect(Suspect {
                link: self.link,
                request,
                error: None,
                bare_key: None,
            })),
            _ => {}
        }
        while let Some(line) = self.lines.next(&mut bytes) {
            self.take_line(cx, line);
        }
        if self.is_skipping() {
        } else if self.unread().is_empty() {
            self.rest = Rest::AfterLine;
        } else if self.is_unfinished_line_whole() {
            let line = self.lines.finish();
            self.take_line(cx, line);
            self.rest = Rest::AfterMessage;
        } else {
            // A server that has shown that it works may be behind a slow link.
            let timeout = cx
                .settings
                .idle_timeout
                .or(cx.settings.total_timeout)
                .filter(|_| self.stray.has_message());
            self.rest = Rest::InLine(
                cx.now + timeout.map_or(PAUSE, |it| (it / 6).clamp(PAUSE, LONGEST_PAUSE)),
            );
        }
    }

    /// Takes a chunk that is a message of its own.
    pub(super) fn take_whole(&mut self, cx: &mut Context, bytes: Bytes) {
        if bytes.len() <= cx.settings.limits.message_bytes {
            return self.unpack(cx, &Frame::Whole(bytes));
        }
        let kept = EXCERPT.min(bytes.len());
        let ends = [bytes.slice(..kept), bytes.slice(bytes.len() - kept..)];
        self.unpack(cx, &Frame::Overflow(ends[0].clone()));
        self.unpack(cx, &Frame::Skipped(ends.into()));
    }

    /// A message ends with a newline (stdio, "Transport"), but some servers write none, or a zero.
    fn is_unfinished_line_whole(&mut self) -> bool {
        let line = self.lines.unfinished();
        let padding = line.iter().rev().take(MAX_PADDING).take_while(|&&byte| byte <= b' ').count();
        let text = &line[..line.len() - padding];
        match self.block.is_empty() {
            true => {
                (text.ends_with(b"}") || text.ends_with(b"}]")) && self.unfinished.is_whole(text)
            }
            false => text == b"}",
        }
    }

    /// The [`deadline`](Self::deadline) of a line that is not too large has come.
    pub(super) fn take_pause(&mut self, cx: &mut Context) {
        // Its last word may be a part of a secret.
        let words = &self.unread()[..last_word(self.unread())];
        self.rest = match lookalike::suspect(self.link, None, words, "stops before its end") {
            Some(suspect) => {
                let request = suspect.request;
                cx.report(Report::Suspect(suspect));
                Rest::InResponse(request)
            }
            None => {
                self.stray.take_unfinished(cx, self.link, self.lines.unfinished());
                Rest::InText
            }
        };
    }

    pub(super) fn finish(&mut self, cx: &mut Context) {
        let last = self.lines.finish();
        self.take_line(cx, last);
        self.end_block(cx);
    }

    #[inline]
    fn take_line(&mut self, cx: &mut Context, line: Frame) {
        self.unfinished = GrowingJson::default();
        self.rest = match line {
            Frame::Overflow(_) => Rest::Skipping(cx.now + MAX_SKIP_TIME),
            _ => Rest::AfterLine,
        };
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
            let block = Frame::Whole(mem::take(&mut self.block).into());
            match self.has_plain_message {
                true => self.unpack_as(cx, &block, Report::Indented),
                false => self.unpack_as(cx, &block, plain),
            };
        }
    }

    #[inline]
    fn unpack(&mut self, cx: &mut Context, frame: &Frame) {
        self.has_plain_message |= self.unpack_as(cx, frame, plain);
    }

    /// Says whether it held a message.
    fn unpack_as(
        &mut self,
        cx: &mut Context,
        frame: &Frame,
        report: fn(LinkId, Message) -> Report,
    ) -> bool {
        let (link, mut has_message) = (self.link, false);
        let noise = unpack(cx, frame, |cx, message| {
            has_message = true;
            self.stray.note_message();
            cx.report(report(link, message))
        });
        if !noise.is_empty() {
            self.take_noise(cx, &noise);
        }
        has_message
    }

    /// A print with no newline puts a message behind it. A debug log of one looks the same.
    #[cold]
    fn take_noise(&mut self, cx: &mut Context, noise: &Bytes) {
        note_noise(cx, noise);
        let (link, mut rest, mut has_message) = (self.link, noise.clone(), false);
        for _ in 0..MAX_FALSE_STARTS {
            let Some(start) = rest.get(1..).and_then(|rest| find(rest, b"{\"")) else {
                break;
            };
            rest =
                wire::parse(&rest.slice(start + 1..), cx.settings.limits.nesting, &mut |message| {
                    has_message = true;
                    self.stray.note_message();
                    cx.report(Report::MaybeLogged(link, message))
                });
        }
        self.stray.take_line(cx, link, noise, has_message);
    }
}

fn plain(link: LinkId, message: Message) -> Report {
    Report::Message { link, via: None, message }
}
