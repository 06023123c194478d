//! A short cut for the usual event, which lies whole in one chunk and has one `data` line.
//!
//! The benchmark's row "SSE decoder, 200 B events" needs it.

use crate::base::search::find_either;

/// The fields of such an event, and the bytes that it takes up with its blank line.
pub(super) struct WholeEvent<'a> {
    pub(super) name: Option<&'a [u8]>,
    pub(super) id: Option<&'a [u8]>,
    pub(super) data: &'a [u8],
    pub(super) length: usize,
}

/// The event at the start of `chunk`. Each field may come once, so a failure wastes three lines at most.
#[inline(always)]
pub(super) fn read(chunk: &[u8]) -> Option<WholeEvent<'_>> {
    let (mut name, mut id, mut data, mut rest) = (None, None, None, chunk);
    loop {
        let (slot, value, end) = if let Some(value) = rest.strip_prefix(b"data: ") {
            (&mut data, value, memchr::memchr2(b'\r', b'\n', value))
        } else if let Some(value) = rest.strip_prefix(b"event: ") {
            (&mut name, value, find_either(b'\r', b'\n', value))
        } else if let Some(value) = rest.strip_prefix(b"id: ") {
            (&mut id, value, find_either(b'\r', b'\n', value))
        } else {
            let length = chunk.len() - after_line_end(rest)?.len();
            return Some(WholeEvent { name, id, data: data?, length });
        };
        let (value, ending) = value.split_at(end?);
        slot.replace(value).is_none().then_some(())?;
        rest = after_line_end(ending)?;
    }
}

#[inline(always)]
fn after_line_end(text: &[u8]) -> Option<&[u8]> {
    text.strip_prefix(b"\n").or_else(|| text.strip_prefix(b"\r\n"))
}
