//! Restoring a chunk of data to the bounds that it came with.
//!
//! The recorder writes a chunk's last word with the next chunk, where it can be masked whole. But
//! the bounds decide when a limit is met, so the new session must be fed the same ones.

use serde_json::Value;

use crate::client::command::Command;
use crate::client::record::fields::{FORMAT_KEY, Read, damaged, get, get_bytes};
use crate::io::{Input, Signal};

/// Far more than the recorder holds back, which is up to 16 times the longest secret.
const MAX_HELD_BYTES: usize = 64 << 20;

/// Fetches the word that was held back from the `later` lines. If it was never written, a mask
/// stands for it. Returns what that cost, in bytes.
pub(super) fn restore(command: &mut Command, line: &Value, later: &[u8]) -> Read<usize> {
    let held: Option<[usize; 2]> = get(line, "held")?;
    let (Command::Input(Input { signal: Signal::Data(chunk), .. }), Some([before, after])) =
        (command, held)
    else {
        return Ok(0);
    };
    if after > MAX_HELD_BYTES || before > chunk.len() + after {
        return Err(damaged("held"));
    }
    let (mut bytes, length, mut cost) = (chunk.to_vec(), chunk.len() + after, after);
    let mut later = later.split_inclusive(|&byte| byte == b'\n');
    while bytes.len() < length
        && let Some(text) = later.next()
    {
        cost += text.len();
        let next: Value = serde_json::from_slice(text).unwrap_or_default();
        let is_same = next["channel"] == line["channel"];
        if is_same && next["do"] == "data" {
            bytes.extend(get_bytes(&next, "text").unwrap_or_default());
        } else if is_same && next["action"] == "release" || next.get(FORMAT_KEY).is_some() {
            break;
        }
    }
    bytes.resize(length, b'x');
    *chunk = bytes.split_off(before).into();
    Ok(cost)
}
