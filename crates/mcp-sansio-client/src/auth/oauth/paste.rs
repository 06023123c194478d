//! A login on a machine with no browser: the page is printed, and the redirect is pasted.

use std::io::{self, BufRead, Read};
use std::sync::Mutex;

use super::Login;
use crate::HandlerError;
use crate::sync::lock;

const MAX_LINE_BYTES: u64 = 64 << 10;

/// The logins that wait for a line. There is one reader of stdin for as long as there are any,
/// since one that was left over from an earlier login would swallow the line meant for the next.
static WAITING: Mutex<Vec<Login>> = Mutex::new(Vec::new());

pub(super) fn ask(login: Login) -> Result<(), HandlerError> {
    eprintln!("Open this page in a browser, and log in:\n\n{}\n", login.url());
    eprintln!("Then paste here the address that the browser ends at, even if it fails to load:");
    {
        let mut waiting = lock(&WAITING);
        let has_reader = !waiting.is_empty();
        waiting.retain(|login| !login.is_over());
        waiting.push(login);
        if has_reader {
            return Ok(());
        }
    }
    while offer(read_line()) {}
    Ok(())
}

/// The next line, or `None` if there will be no more.
fn read_line() -> Option<String> {
    let mut line = Vec::new();
    let length = io::stdin().lock().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok()?;
    (length > 0).then(|| String::from_utf8_lossy(&line).into_owned())
}

/// Gives the line to the login that it belongs to, and says whether any is left waiting.
fn offer(line: Option<String>) -> bool {
    let mut waiting = lock(&WAITING);
    waiting.retain(|login| !login.is_over());
    match line {
        None => waiting.drain(..).for_each(|login| login.fail("stdin ended before the login did")),
        Some(line) if line.trim().is_empty() => {}
        Some(line) => {
            let (before, mut complaint) = (waiting.len(), None);
            waiting.retain(|login| login.finish(&line).map_err(|e| complaint = Some(e)).is_err());
            if let Some(complaint) = complaint.filter(|_| waiting.len() == before) {
                eprintln!("That won't do: {complaint}. Try again:");
            }
        }
    }
    !waiting.is_empty()
}
