//! The line that a person is typing, which notes go above, and the terminal's mode meanwhile.
//!
//! The line editor has a printer for this, but with it keys that arrive together are held back.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};

use console::{Term, measure_text_width};

static SHOWN: Mutex<Option<Shown>> = Mutex::new(None);

struct Shown {
    prompt: String,
    line: String,
    cursor: usize,
    #[cfg(unix)]
    mode: Option<rustix::termios::Termios>,
}

fn shown() -> MutexGuard<'static, Option<Shown>> {
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `read`, which shows this prompt.
pub(crate) fn during<T>(prompt: &str, read: impl FnOnce() -> T) -> T {
    *shown() = Some(Shown {
        prompt: prompt.into(),
        line: String::new(),
        cursor: 0,
        #[cfg(unix)]
        mode: rustix::termios::tcgetattr(io::stdin()).ok(),
    });
    let outcome = read();
    *shown() = None;
    outcome
}

/// Takes note of what has been typed, and of the cursor's offset in it.
pub(crate) fn update(line: &str, cursor: usize) {
    if let Some(shown) = &mut *shown() {
        (shown.line, shown.cursor) = (line.into(), cursor);
    }
}

/// What to write to stderr so that `text` appears above the line, if there is one.
pub(crate) fn around(text: String) -> String {
    let shown = shown();
    let Some(Shown { prompt, line, cursor, .. }) = shown.as_ref().filter(|_| can_draw()) else {
        return text;
    };
    let columns = usize::from(Term::stderr().size().1).max(1);
    let whole = format!("{prompt}{line}");
    let (row, column) = place(&whole[..prompt.len() + cursor], columns);
    let (last_row, last_column) = place(&whole, columns);
    let go = |steps, way| if steps > 0 { format!("\x1b[{steps}{way}") } else { String::new() };
    // A terminal leaves the cursor on a row that has just been filled.
    let wrap = if last_column == 0 && !whole.ends_with('\n') { "\n" } else { "" };
    let text = text.strip_suffix('\n').unwrap_or(&text);
    let back = go(last_row - row, 'A') + "\r" + &go(column, 'C');
    format!("\r{}\x1b[J{text}\n{whole}{wrap}{back}", go(row, 'A'))
}

/// Leaves the terminal as it was found, for an exit in the middle of a line.
pub(crate) fn give_up() {
    let Some(_shown) = shown().take() else { return };
    #[cfg(unix)]
    if let Some(mode) = &_shown.mode {
        let _ =
            rustix::termios::tcsetattr(io::stdin(), rustix::termios::OptionalActions::Now, mode);
    }
    if can_draw() {
        // The end of bracketed paste.
        let _ = Term::stderr().write_line("\x1b[?2004l");
    }
}

fn can_draw() -> bool {
    io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|it| it != "dumb")
}

/// The row and the column that follow `text`.
fn place(text: &str, columns: usize) -> (usize, usize) {
    let (above, last) =
        text.rsplit_once('\n').map_or((None, text), |(above, it)| (Some(above), it));
    let rows = |line| measure_text_width(line).div_ceil(columns).max(1);
    let above: usize = above.into_iter().flat_map(|it| it.split('\n')).map(rows).sum();
    let width = measure_text_width(last);
    (above + width / columns, width % columns)
}
