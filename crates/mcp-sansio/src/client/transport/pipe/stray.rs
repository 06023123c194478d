//! What a server writes that is no message: its stderr, and banners and logs on its stdout.
//!
//! It explains an exit or a timeout. Before the first message, it can also show that none is coming:
//! a launcher is asking a question, or the program is no server at all.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use crate::base::{
    EXCERPT, Error, ErrorKind, Instant, Tail, excerpt, excerpt_of_start, find, mentions,
};
use crate::client::context::Context;
use crate::client::outgoing::LinkId;
use crate::client::report::{Report, Suspect};
use crate::client::transport::lookalike;

/// Output that follows a write this closely, after a longer silence, was caused by it.
const REACTION: Duration = Duration::from_millis(250);
const SILENCE: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(super) struct Stray {
    is_process: bool,
    /// Only what has come since the last message.
    stdout: Tail,
    stderr: Tail,
    has_message: bool,
    last_output: Option<Instant>,
    /// When a request was written into a silence.
    asked: Option<Instant>,
    /// The output since then repeats what came before.
    is_repeating: bool,
    /// The latest line has raised a suspicion, which the next may take back.
    is_suspect: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stream {
    Stdout,
    Stderr,
}

impl Stray {
    pub(super) fn new(is_process: bool) -> Self {
        Self { is_process, ..Self::default() }
    }

    pub(super) fn has_message(&self) -> bool {
        self.has_message
    }

    #[inline]
    pub(super) fn note_message(&mut self) {
        self.has_message = true;
        self.stdout.clear();
    }

    #[inline]
    pub(super) fn note_write(&mut self, now: Instant) {
        if !self.has_message && self.last_output.is_some_and(|last| now - last >= SILENCE) {
            self.asked = Some(now);
        }
    }

    /// Takes a line of stdout that is no message, though it may quote one.
    pub(super) fn take_line(
        &mut self,
        cx: &mut Context,
        link: LinkId,
        line: &[u8],
        has_quote: bool,
    ) {
        self.note_output(cx.now, line, Stream::Stdout);
        self.stdout.push(line);
        self.stdout.push(b"\n");
        if !has_quote && !lookalike::report(cx, link, None, line, "is not a JSON-RPC message") {
            self.judge(cx, link, line, true);
        }
    }

    /// Stdout has stopped for now, in the middle of this line.
    pub(super) fn take_unfinished(&mut self, cx: &mut Context, link: LinkId, line: &[u8]) {
        self.judge(cx, link, line, false);
    }

    pub(super) fn take_stderr(&mut self, cx: &mut Context, link: LinkId, bytes: &[u8]) {
        self.note_output(cx.now, bytes, Stream::Stderr);
        self.stderr.push(bytes);
        if self.has_message {
            return;
        }
        let flaw = "was written to stderr, not to stdout";
        if !bytes.starts_with(b"{") || !lookalike::report(cx, link, None, bytes, flaw) {
            let tail = self.stderr.whole_words().to_vec();
            let line = tail.trim_ascii_end().rsplit(|&byte| byte == b'\n').next();
            self.judge(cx, link, line.unwrap_or_default(), tail.ends_with(b"\n"));
        }
    }

    fn note_output(&mut self, now: Instant, bytes: &[u8], stream: Stream) {
        let last = self.last_output.replace(now);
        let Some(asked) = self.asked.filter(|&asked| now - asked <= REACTION) else {
            return self.is_repeating = false;
        };
        if last.is_some_and(|last| last < asked) {
            // A complaint may go on to quote the request.
            let start = bytes.split(|byte| b"{\n".contains(byte)).next().unwrap_or_default();
            let before = if stream == Stream::Stdout { &self.stdout } else { &self.stderr };
            self.is_repeating = start.len() > 3
                && !is_progress(&excerpt(start))
                && find(before.as_bytes(), start).is_some();
        }
    }

    /// Says what the latest line shows, which replaces what any earlier one did.
    fn judge(&mut self, cx: &mut Context, link: LinkId, line: &[u8], is_ended: bool) {
        if self.has_message {
            return;
        }
        let message = if is_prompt(line, is_ended) {
            Some(format!("the server waits for a person to answer it: {}", excerpt(line)))
        } else {
            let said = self.is_repeating.then(|| self.quote(&[])).flatten();
            said.map(|said| format!("the server answers each request with no message; {said}"))
        };
        let error = message.map(|message| Error::new(ErrorKind::InvalidReply, message));
        if mem::replace(&mut self.is_suspect, error.is_some()) || error.is_some() {
            cx.report(Report::Suspect(Suspect { link, request: None, error, bare_key: None }));
        }
    }

    /// The end of each stream that has any text, given the line of stdout that is `unfinished`.
    pub(super) fn quote(&self, unfinished: &[u8]) -> Option<String> {
        let stdout = [self.stdout.excerpt(), quote_unfinished(unfinished)].join(" ");
        let name = if self.is_process { "stdout" } else { "output" };
        let quotes = [(name, stdout.trim()), ("stderr", &self.stderr.excerpt())]
            .map(|(name, text)| (!text.is_empty()).then(|| format!("its {name} ends: {text}")));
        let quotes: Vec<_> = quotes.into_iter().flatten().collect();
        (!quotes.is_empty()).then(|| quotes.join("; "))
    }
}

/// Its last word is left out if that may be a part of a secret.
fn quote_unfinished(text: &[u8]) -> String {
    match text.last() {
        None | Some(b':' | b'?' | b')' | b'>' | b']' | b'}' | ..=b' ') => excerpt(text),
        _ if text.len() > EXCERPT => excerpt(text),
        _ => excerpt_of_start(text),
    }
}

/// A question, with or without its choices, or a label for input that leaves the cursor behind it.
fn is_prompt(line: &[u8], is_ended: bool) -> bool {
    const ASKS: [&str; 3] = ["press enter", "press return", "press any key"];
    const LABELS: [&str; 16] = [
        "choice",
        "choose",
        "code",
        "email",
        "enter",
        "id",
        "input",
        "key",
        "login",
        "name",
        "passphrase",
        "password",
        "path",
        "select",
        "token",
        "username",
    ];
    let line = excerpt(line).to_ascii_lowercase();
    let words = || line.split(|c: char| !c.is_alphanumeric() && c != '/');
    let choices = line.rsplit_once('?').map(|(_, rest)| rest.trim_start());
    let is_label = line.ends_with(':') && words().any(|word| LABELS.contains(&word));
    choices.is_some_and(|rest| rest.is_empty() || mentions(&line, "? (") || mentions(&line, "? ["))
        || ASKS.iter().any(|words| mentions(&line, words))
        || words().any(|word| word == "y/n" || word == "yes/no")
        || !is_ended
            && !is_progress(&line)
            && (is_label || line.ends_with('>') && !line.contains(' '))
}

/// Whether a line tells of work under way, as `Loading the index` does.
fn is_progress(line: &str) -> bool {
    line.ends_with("...") || line.split([' ', ':']).next().is_some_and(|word| word.ends_with("ing"))
}

#[cfg(test)]
mod tests {
    use super::is_prompt;

    #[test]
    fn a_prompt_is_told_from_progress() {
        for (line, is_ended, expected) in [
            ("Ok to proceed? (y) ", false, true),
            ("Install it? [Y/n]", true, true),
            ("Are you sure?", true, true),
            ("Press ENTER to continue...", true, true),
            ("me@host's password: ", false, true),
            (">>> ", false, true),
            ("Need to install the following packages:", true, false),
            ("Downloading (this takes a while)... ", false, false),
            ("Loading the index: ", false, false),
            ("API key: ", false, true),
            ("Model: ", false, false),
            ("Indexing /home/mary/notes", true, false),
            ("GET https://packages.test/repository/npm/a", true, false),
            ("[=====>    ] 50%", false, false),
            ("Questions? See the manual.", true, false),
            ("GET https://files.test/a?b=[1]", true, false),
            ("", false, false),
        ] {
            assert_eq!(is_prompt(line.as_bytes(), is_ended), expected, "{line}");
        }
    }
}
