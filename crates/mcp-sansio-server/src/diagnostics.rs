//! Where diagnostics go by default.

use std::io::{self, Write};
use std::sync::LazyLock;
use std::sync::mpsc::{SyncSender, sync_channel};

use crate::sync::spawn;

/// Writes a line to stderr from a thread, since a host that never reads stderr must not stop the server.
/// Lines are skipped while that thread is far behind.
pub(crate) fn to_stderr(message: &str) {
    static LINES: LazyLock<SyncSender<String>> = LazyLock::new(|| {
        let (sender, lines) = sync_channel::<String>(256);
        let write = |line: String| drop(io::stderr().write_all(line.as_bytes()));
        drop(spawn("mcp-sansio-stderr", move || lines.into_iter().for_each(write)));
        sender
    });
    let _ = LINES.try_send(format!("mcp-sansio: {}\n", message.replace(char::is_control, " ")));
}
