//! The story of a run, for a person.

use std::collections::VecDeque;
use std::fmt::{self, Display};
use std::thread;

use mcp_sansio::{Action, Channel, Instant};

use crate::check::is_searching;
use crate::transport::Signal;

const MAX_LINES: usize = 1000;
const MAX_COLUMNS: usize = 300;

/// The latest lines. They are printed if a panic drops them.
#[derive(Default)]
pub(crate) struct Trace {
    lines: VecDeque<String>,
    dropped: usize,
}

impl Trace {
    pub(crate) fn add(&mut self, now: Instant, who: &str, what: impl Display) {
        if self.lines.len() == MAX_LINES {
            // The first says what kind of server it is.
            self.lines.remove(1);
            self.dropped += 1;
        }
        let mut line = format!("{:>9.3}  {who:<6}  ", (now - Instant::ZERO).as_secs_f64());
        let text = what.to_string().replace("io.modelcontextprotocol/", "…/");
        for (column, letter) in text.chars().enumerate() {
            match letter {
                _ if column == MAX_COLUMNS => {
                    line.push('…');
                    break;
                }
                _ if letter.is_control() => line.extend(letter.escape_debug()),
                _ => line.push(letter),
            }
        }
        self.lines.push_back(line);
    }

    pub(crate) fn action(&mut self, now: Instant, action: &Action) {
        let (channel, what) = match action {
            Action::Open(channel) => (channel, "open".into()),
            Action::Write(channel, bytes) => (channel, format!("write {}", text(bytes))),
            Action::Http(channel, it) => {
                (channel, format!("{} {} {}", it.method(), it.url().target(), text(it.body())))
            }
            Action::CloseInput(channel) => (channel, "close input".into()),
            Action::Terminate(channel) => (channel, "terminate".into()),
            Action::Release(channel) => (channel, "release".into()),
            _ => return self.add(now, "client", format_args!("{action:?}")),
        };
        self.add(now, "client", format_args!("#{} {what}", u64::from(*channel)));
    }

    pub(crate) fn signal(&mut self, now: Instant, channel: Channel, signal: &Signal) {
        let what = match signal {
            Signal::Data(bytes) => format!("Data {}", text(bytes)),
            Signal::Stderr(bytes) => format!("Stderr {}", text(bytes)),
            _ => format!("{signal:?}"),
        };
        self.add(now, "input", format_args!("#{} {what}", u64::from(channel)));
    }
}

/// No more than a line can show, with room for the prefixes that are left out of it.
fn text(bytes: &[u8]) -> impl Display {
    String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_COLUMNS * 8)])
}

impl Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, line) in self.lines.iter().enumerate() {
            if index == 1 && self.dropped > 0 {
                writeln!(f, "{:>9}  {} lines are left out", "…", self.dropped)?;
            }
            writeln!(f, "{line}")?;
        }
        Ok(())
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        if thread::panicking() && !is_searching() {
            eprint!("what the test's server saw:\n{self}");
        }
    }
}
