//! Puts a server's questions to the user, a line at a time.

mod dialog;
mod field;
mod format;
mod visit;

use std::sync::{Mutex, OnceLock, PoisonError};

use mcp_sansio_blocking::Asking;
use mcp_sansio_blocking::model::{ElicitMode, ElicitRequest, ElicitResult};

use crate::answers::Answers;
use crate::{escape, output, trace};
use dialog::{Dialog, Refusal};
pub(crate) use visit::describe as describe_visit;

/// What the server calls itself, once it has said.
static OWN_NAME: OnceLock<String> = OnceLock::new();

/// Has questions show this name beside the one that the user gave.
pub(crate) fn introduce(own_name: &str) {
    OWN_NAME.get_or_init(|| format!("{:?} ", own_name.chars().take(64).collect::<String>()));
}

/// Answers one question at a time.
pub(crate) struct Person {
    server: String,
    answers: Option<Mutex<Answers>>,
}

impl Person {
    pub(crate) fn new(server: &str, answers: Option<Answers>) -> Self {
        Self { server: escape::line(server), answers: answers.map(Mutex::new) }
    }

    pub(crate) fn ask(&self, request: &ElicitRequest, asking: &Asking) -> ElicitResult {
        let mut answers =
            self.answers.as_ref().map(|it| it.lock().unwrap_or_else(PoisonError::into_inner));
        let _turn = answers.as_ref().and_then(|answers| answers.take_turn());
        trace::settle();
        // The user must know which server asks (Elicitation, "User Interaction Model").
        let (name, server) = (OWN_NAME.get().map_or("", String::as_str), &self.server);
        // No line of the message can pass for one of the command's own.
        let message = request.message.trim().replace('\n', "\n  | ");
        output::note(&format!("The server {name}({server}) asks: {message}"));
        let is_visit = request.mode == ElicitMode::Url;
        let url = request.url.as_deref().filter(|url| is_visit && !url.trim().is_empty());
        if let Some(url) = url {
            // The URL is only shown. Whether to open it is up to the user.
            output::note(&format!("It wants you to open {}", describe_visit(url)));
        }
        let answer = match answers.as_deref_mut().map(|answers| Dialog { answers, asking }) {
            _ if is_visit && url.is_none() => Err(Refusal::Cancelled("it names no page to open".into())),
            None => Err(Refusal::Cancelled(
                "stdin is not a terminal. Give answers with --answers FILE, or --answers - for stdin".into(),
            )),
            Some(mut dialog) if is_visit => {
                dialog.confirm("Will you?").map(|()| ElicitResult::accept_url())
            }
            Some(mut dialog) => dialog.fill_in(&request.requested_schema.clone().unwrap_or_default()),
        };
        answer.unwrap_or_else(|refusal| match refusal {
            Refusal::Declined => ElicitResult::decline(),
            Refusal::Cancelled(why) => {
                output::note(&format!("warning: the question is left unanswered: {why}"));
                answers.iter_mut().filter(|it| !it.are_typed).for_each(|it| it.abandon());
                ElicitResult::cancel()
            }
        })
    }
}
