//! The shell's line editor. It alone reads the terminal, for commands and for answers.
//!
//! A read can't be called off, so it runs on a thread, and whoever wants a line takes over the read
//! that is under way.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use rustyline::completion::{Completer, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::Hinter;
use rustyline::history::MemHistory;
use rustyline::validate::Validator;
use rustyline::{Behavior, CompletionType, Config, Context, Helper};

use crate::history::{self, History};
use crate::{output, prompt_line};

/// How often a wait checks that its line is still wanted.
const TICK: Duration = Duration::from_millis(50);

static EDITOR: OnceLock<Editor> = OnceLock::new();
static HAS_QUESTION: AtomicBool = AtomicBool::new(false);

/// Takes the line up to the cursor. Gives where its last word begins, and what that could be.
pub(crate) type Complete = Box<dyn Fn(&str) -> (usize, Vec<Pair>) + Send>;

type Line = Result<String, ReadlineError>;

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Command,
    Answer,
}

pub(crate) struct Editor {
    prompts: Sender<(Purpose, String)>,
    reads: Mutex<Reads>,
}

struct Reads {
    under_way: Option<Purpose>,
    lines: Receiver<Line>,
}

/// While this lasts, lines go to a question.
pub(crate) struct Turn(());

impl Drop for Turn {
    fn drop(&mut self) {
        HAS_QUESTION.store(false, Ordering::SeqCst);
    }
}

pub(crate) fn running() -> Option<&'static Editor> {
    EDITOR.get()
}

pub(crate) fn start(complete: Complete) -> Result<&'static Editor, ReadlineError> {
    let behavior = if io::stdout().is_terminal() { Behavior::Stdio } else { Behavior::PreferTerm };
    let config = Config::builder()
        .max_history_size(history::KEPT)?
        .history_ignore_space(true)
        .completion_type(CompletionType::List)
        .completion_show_all_if_ambiguous(true)
        .behavior(behavior)
        .build();
    let memory = MemHistory::with_config(&config);
    let mut editor = rustyline::Editor::with_history(config, memory)?;
    let (history, earlier) = History::open();
    earlier.into_iter().try_for_each(|line| editor.add_history_entry(line).map(drop))?;
    editor.set_helper(Some(Assistant(complete)));

    let ((prompts, asked), (typed, lines)) =
        (mpsc::channel::<(Purpose, String)>(), mpsc::channel());
    thread::Builder::new().spawn(move || {
        for (purpose, prompt) in asked {
            let line = prompt_line::during(&prompt, || editor.readline(&prompt));
            if let Ok(line) = &line
                && purpose == Purpose::Command
                && !has_question()
                && editor.add_history_entry(line).is_ok_and(|is_new| is_new)
            {
                history.add(line);
            }
            let _ = typed.send(line);
        }
    })?;
    Ok(EDITOR.get_or_init(|| Editor { prompts, reads: Reads { under_way: None, lines }.into() }))
}

fn has_question() -> bool {
    HAS_QUESTION.load(Ordering::SeqCst)
}

impl Editor {
    /// The next command line, or `None` at the end of the input.
    pub(crate) fn command(&self, prompt: &str) -> Result<Option<String>, ReadlineError> {
        loop {
            if has_question() {
                thread::sleep(TICK);
                continue;
            }
            match self.poll(Purpose::Command, prompt) {
                // What was meant for a question that has gone must not be run.
                None | Some((Purpose::Answer, _) | (_, Err(ReadlineError::Interrupted))) => {}
                Some((_, Err(ReadlineError::Eof))) => return Ok(None),
                Some((_, line)) => return line.map(Some),
            }
        }
    }

    pub(crate) fn take_turn(&self) -> Turn {
        HAS_QUESTION.store(true, Ordering::SeqCst);
        Turn(())
    }

    /// The answer to a question, or why there is none.
    pub(crate) fn answer(
        &self,
        prompt: &str,
        is_wanted: impl Fn() -> bool,
    ) -> Result<String, String> {
        if self.reads.lock().unwrap_or_else(PoisonError::into_inner).under_way.is_some() {
            output::note(&format!("{prompt}(answer on the line below)"));
        }
        while is_wanted() {
            match self.poll(Purpose::Answer, prompt).map(|(_, line)| line) {
                Some(Err(ReadlineError::Interrupted | ReadlineError::Eof)) => {
                    return Err("you cancelled it".into());
                }
                Some(line) => return line.map_err(|cause| cause.to_string()),
                None => {}
            }
        }
        Err("it was withdrawn; press Enter".into())
    }

    /// Waits a moment for a line. It comes with the purpose of the prompt that it was typed at.
    fn poll(&self, purpose: Purpose, prompt: &str) -> Option<(Purpose, Line)> {
        let reads = &mut *self.reads.lock().unwrap_or_else(PoisonError::into_inner);
        let purpose = *reads.under_way.get_or_insert_with(|| {
            // An editor that has gone shows below.
            let _ = self.prompts.send((purpose, prompt.into()));
            purpose
        });
        let line = match reads.lines.recv_timeout(TICK) {
            Err(RecvTimeoutError::Timeout) => return None,
            line => line.unwrap_or(Err(ReadlineError::Eof)),
        };
        reads.under_way = None;
        Some((purpose, line))
    }
}

/// Completes commands, and follows the line as it changes.
struct Assistant(Complete);

impl Completer for Assistant {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        Ok(if has_question() { (cursor, Vec::new()) } else { self.0(&line[..cursor]) })
    }
}

impl Hinter for Assistant {
    type Hint = String;

    fn hint(&self, line: &str, cursor: usize, _: &Context<'_>) -> Option<String> {
        prompt_line::update(line, cursor);
        None
    }
}

impl Highlighter for Assistant {
    fn highlight_char(&self, line: &str, cursor: usize, _: CmdKind) -> bool {
        prompt_line::update(line, cursor);
        false
    }
}

impl Validator for Assistant {}
impl Helper for Assistant {}
