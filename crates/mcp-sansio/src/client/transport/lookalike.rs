//! Telling a response that can't be read from the logs around it.
//!
//! A match only starts a wait, in which a proper response can still come. So the test may be loose,
//! but it must not match what a healthy server logs about other messages.

use alloc::format;
use alloc::vec::Vec;

use memchr::memmem;

use crate::base::{EXCERPT, Error, ErrorKind, excerpt, mentions, scan};
use crate::client::context::Context;
use crate::client::outgoing::{LinkId, MessageId};
use crate::client::report::{Report, Suspect};

/// The keys with which a result begins that was written without its envelope.
const BARE_KEYS: [&str; 7] =
    ["content", "contents", "messages", "prompts", "protocolVersion", "resources", "tools"];

/// Reports `text` if it is a [`suspect`], and says whether it is.
pub(super) fn report(
    cx: &mut Context,
    link: LinkId,
    via: Option<MessageId>,
    text: &[u8],
    flaw: &str,
) -> bool {
    suspect(link, via, text, flaw).map(|suspect| cx.report(Report::Suspect(suspect))).is_some()
}

/// What there is to say of `text`, if that looks like a response: in another language's notation, in UTF-16, cut
/// short, or without its envelope. `flaw` says what is wrong with it, and `via` in whose exchange it came.
#[cold]
pub(super) fn suspect(
    link: LinkId,
    via: Option<MessageId>,
    text: &[u8],
    flaw: &str,
) -> Option<Suspect> {
    let start = &text[..text.len().min(EXCERPT)];
    let is_padding = |byte: &u8| *byte <= b' ' || matches!(byte, b'"' | b'\'' | b'\\');
    let plain: Vec<u8> =
        start.iter().filter(|byte| !is_padding(byte)).map(u8::to_ascii_lowercase).collect();
    let has = |word: &str| mentions(&plain, word);
    let id = id_in(&plain);
    let first_key =
        plain.strip_prefix(b"{").and_then(|rest| rest.split(|&byte| byte == b':').next());
    let bare_key = first_key.and_then(|key| BARE_KEYS.into_iter().find(|it| scan::spells(key, it)));
    let is_bare = bare_key.is_some();
    let is_envelope = match id {
        Some(_) => has("jsonrpc") || has("result:{"),
        None => has("jsonrpc:2.0,result:{") || plain.starts_with(b"{result:{"),
    };
    if !is_bare && (!is_envelope || has("method:") || has("method=")) {
        return None;
    }
    let is_wide = mentions(start, "{\0");
    let flaw = if is_wide { "is in UTF-16, not UTF-8" } else { flaw };
    let message = format!("the server's response {flaw}: {}", excerpt(text));
    Some(Suspect {
        link,
        // What comes in one request's exchange can harm no other.
        request: via.or(id.filter(|_| !is_bare)),
        error: Some(Error::new(ErrorKind::InvalidReply, message)),
        bare_key,
    })
}

/// The number after the first key `id`, in a text without quotes and spaces.
fn id_in(plain: &[u8]) -> Option<MessageId> {
    let is_key =
        |&at: &usize| at > 0 && !plain[at - 1].is_ascii_alphanumeric() && plain[at - 1] != b'_';
    memmem::find_iter(plain, b"id").filter(is_key).find_map(|at| {
        let rest = &plain[at + 2..];
        let value = &rest[rest.iter().take_while(|byte| b":=>".contains(byte)).count()..];
        let digits = &value[..value.iter().take_while(|byte| byte.is_ascii_digit()).count()];
        str::from_utf8(digits).ok()?.parse().ok().map(MessageId)
    })
}
