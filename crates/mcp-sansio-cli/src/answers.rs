//! Where the answers to a server's questions come from.

use std::fs::File;
use std::io::{self, BufReader, IsTerminal, Read};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use crate::editor::{self, Editor, Turn};
use crate::failure::{Failure, Outcome};
use crate::output;
use crate::text::Lines;

/// How often a wait checks that its line is still wanted.
const CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// How many lines a program on stdin gets for one field.
const TRIES_ON_STDIN: usize = 5;

/// A command's later connections go on where the last one stopped.
static OPENED: OnceLock<Option<Answers>> = OnceLock::new();

/// Lines of answers. Their source is left alone until the first is wanted.
#[derive(Clone)]
pub(crate) struct Answers {
    /// Whether a person types them, and sees the prompts.
    pub(crate) are_typed: bool,
    /// How many lines may be tried for one field. In a file, the next line is the next field's.
    pub(crate) tries: usize,
    /// The shell's line editor, which nothing else may read the terminal beside.
    editor: Option<&'static Editor>,
    source: Arc<Mutex<Source>>,
}

struct Source {
    unread: Option<Box<dyn Read + Send>>,
    lines: Option<Receiver<io::Result<String>>>,
}

pub(crate) fn is_stdin(path: &Path) -> bool {
    path == Path::new("-") || path == Path::new("/dev/stdin")
}

impl Answers {
    /// Those that `--answers` names, or else the terminal. Any other stdin is a script's own input.
    pub(crate) fn open(named: Option<&Path>) -> Outcome<Option<Self>> {
        match OPENED.get() {
            Some(answers) => Ok(answers.clone()),
            None => Self::new(named).map(|answers| OPENED.get_or_init(|| answers).clone()),
        }
    }

    fn new(named: Option<&Path>) -> Outcome<Option<Self>> {
        let (source, are_typed, tries): (Box<dyn Read + Send>, _, _) = match named {
            Some(path) if !is_stdin(path) => {
                let file = open_file(path).map_err(|cause| {
                    Failure::usage(format!("--answers {}: {cause}", path.display()))
                })?;
                let are_typed = file.is_terminal();
                (Box::new(file), are_typed, 1)
            }
            None if !io::stdin().is_terminal() => return Ok(None),
            _ => (Box::new(io::stdin()), io::stdin().is_terminal(), TRIES_ON_STDIN),
        };
        let tries = if are_typed { usize::MAX } else { tries };
        let editor = editor::running().filter(|_| are_typed);
        let source = Arc::new(Source { unread: Some(source), lines: None }.into());
        Ok(Some(Self { are_typed, tries, editor, source }))
    }

    fn source(&self) -> MutexGuard<'_, Source> {
        self.source.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The line that follows this prompt, or why there is none.
    pub(crate) fn ask(
        &mut self,
        prompt: &str,
        is_wanted: impl Fn() -> bool,
    ) -> Result<String, String> {
        if let Some(editor) = self.editor {
            return editor.answer(prompt, is_wanted);
        }
        output::prompt(prompt);
        let line = self.next(is_wanted);
        if line.is_err() || !self.are_typed {
            output::note("");
        }
        line
    }

    /// Keeps the shell's prompt away until this is dropped.
    pub(crate) fn take_turn(&self) -> Option<Turn> {
        self.editor.map(Editor::take_turn)
    }

    fn next(&mut self, is_wanted: impl Fn() -> bool) -> Result<String, String> {
        let mut source = self.source();
        // A read can't be interrupted, so a withdrawn question would take the next one's line.
        if let Some(unread) = source.unread.take() {
            let (sender, lines) = mpsc::sync_channel(0);
            thread::spawn(move || {
                Lines::new(BufReader::new(unread)).try_for_each(|line| sender.send(line))
            });
            source.lines = Some(lines);
        }
        while let Some(lines) = &source.lines {
            if !is_wanted() {
                return Err("it was withdrawn".into());
            }
            match lines.recv_timeout(CHECK_INTERVAL) {
                Ok(line) => {
                    return line.map_err(|cause| format!("--answers can't be read: {cause}"));
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        Err(if self.are_typed { "the input ended" } else { "--answers has no more lines" }.into())
    }

    /// Gives no more lines. After a form that was left half done, they would meet the wrong fields.
    pub(crate) fn abandon(&mut self) {
        self.source().lines = None;
    }
}

fn open_file(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    if file.metadata()?.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { Ok(file) }
}
