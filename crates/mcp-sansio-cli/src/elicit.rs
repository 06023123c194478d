//! Puts a server's questions to the user, a line at a time.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use mcp_sansio_blocking::model::{ElicitMode, ElicitRequest, ElicitResult};
use mcp_sansio_blocking::{Asking, Json, Value};
use serde_json::value::{RawValue, to_raw_value};

use crate::arguments::{Object, Parameter, Schema, Shape};
use crate::{escape, output};

const DECLINE: &str = "/decline";
/// How often a prompt checks that its answer is still wanted.
const PATIENCE: Duration = Duration::from_millis(100);

/// Answers one question at a time. Stdin is left alone until the first.
#[derive(Default)]
pub(crate) struct Person(Mutex<Option<Receiver<String>>>);

/// Why a question got no answer.
enum Refusal {
    Declined,
    Cancelled,
}

impl Person {
    pub(crate) fn ask(&self, request: &ElicitRequest, asking: &Asking) -> ElicitResult {
        let mut lines = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let dialog = Dialog { lines: lines.get_or_insert_with(read_lines), asking };
        output::note(&format!("The server asks: {}", request.message.trim()));
        let answer = match request.mode {
            ElicitMode::Url => dialog.visit(request.url.as_deref().unwrap_or_default()),
            _ => dialog.fill_in(&request.requested_schema.clone().unwrap_or_default()),
        };
        answer.unwrap_or_else(|refusal| match refusal {
            Refusal::Declined => ElicitResult::decline(),
            Refusal::Cancelled => ElicitResult::cancel(),
        })
    }
}

/// A read of stdin can't be interrupted, so a withdrawn question would take the next one's line.
fn read_lines() -> Receiver<String> {
    let (sender, lines) = mpsc::sync_channel(0);
    thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    lines
}

struct Dialog<'a> {
    lines: &'a Receiver<String>,
    asking: &'a Asking,
}

impl Dialog<'_> {
    /// The URL is only shown. Whether to open it is up to the user.
    fn visit(&self, url: &str) -> Result<ElicitResult, Refusal> {
        output::note(&format!("It wants you to open {}", escape::line(url)));
        self.confirm("Will you?").map(|()| ElicitResult::accept_url())
    }

    fn fill_in(&self, schema: &Json) -> Result<ElicitResult, Refusal> {
        let schema = Schema::new(schema);
        let (fields, mut content) = (schema.signature().parameters, Object::new());
        if fields.is_empty() {
            self.confirm("Do you agree?")?;
        } else {
            output::note(&format!(
                "(Enter skips what is optional, {DECLINE} refuses, Ctrl-D cancels.)"
            ));
        }
        for field in &fields {
            content.extend(self.field(field)?.map(|value| (field.name.into(), value)));
        }
        let mut result = ElicitResult::accept(Value::Null);
        result.content = Json::encode(&content).ok();
        Ok(result)
    }

    /// Asks until the answer fits. The session fills in the default of a field that is skipped.
    fn field(&self, field: &Parameter<'_>) -> Result<Option<Box<RawValue>>, Refusal> {
        let items = field.schema.get("items").map(Shape::of);
        let wanted = match &items {
            Some(item) => format!("a list with commas, each {item}"),
            None => field.shape.to_string(),
        };
        let need = match field.default {
            Some(default) => format!("; default {default}"),
            None if field.required => String::new(),
            None => "; optional".into(),
        };
        for about in field.description.map(String::from).into_iter().chain(legend(field.schema)) {
            output::note(&escape::line(&about));
        }
        loop {
            let line = self.line(&format!("{} ({wanted}{need}):", field.name))?;
            let value = field.shape.read(&line).or_else(|| read_list(&line, items.as_ref()?));
            let flaw = match value {
                _ if line.is_empty() && field.required => "is required".into(),
                _ if line.is_empty() => return Ok(None),
                None => format!("takes {wanted}"),
                Some(value) => match out_of_bounds(&value, field.schema) {
                    None => return Ok(Some(value)),
                    Some(flaw) => flaw,
                },
            };
            output::note(&escape::line(&format!("{} {flaw}.", field.name)));
        }
    }

    fn confirm(&self, question: &str) -> Result<(), Refusal> {
        match self.line(&format!("{question} [y/N]"))?.to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Refusal::Declined),
        }
    }

    fn line(&self, prompt: &str) -> Result<String, Refusal> {
        output::prompt(&(escape::line(prompt) + " "));
        while !self.asking.is_withdrawn() {
            let line = match self.lines.recv_timeout(PATIENCE) {
                Ok(line) => line.trim().to_owned(),
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            if !io::stdin().is_terminal() {
                output::note("");
            }
            return if line == DECLINE { Err(Refusal::Declined) } else { Ok(line) };
        }
        output::note("(cancelled)");
        Err(Refusal::Cancelled)
    }
}

/// What each choice stands for, where the form says.
fn legend(field: &Value) -> Vec<String> {
    let schema = field.get("items").unwrap_or(field);
    let list = |keyword| schema[keyword].as_array().into_iter().flatten();
    let titled =
        list("oneOf").chain(list("anyOf")).map(|choice| (&choice["const"], &choice["title"]));
    let pairs = titled.chain(list("enum").zip(list("enumNames")));
    pairs
        .filter_map(|(choice, title)| Some(format!("- {}: {}", choice.as_str()?, title.as_str()?)))
        .collect()
}

fn read_list(line: &str, item: &Shape<'_>) -> Option<Box<RawValue>> {
    let items: Option<Vec<_>> = line.split(',').map(|word| item.read(word.trim())).collect();
    to_raw_value(&items?).ok()
}

/// A slip that the server found would cost the user the whole form.
fn out_of_bounds(value: &RawValue, schema: &Value) -> Option<String> {
    let (size, [least, most], unit) = match serde_json::from_str(value.get()).ok()? {
        Value::Number(number) => (number.as_f64()?, ["minimum", "maximum"], ""),
        Value::String(text) => {
            (text.chars().count() as f64, ["minLength", "maxLength"], " characters")
        }
        Value::Array(items) => (items.len() as f64, ["minItems", "maxItems"], " items"),
        _ => return None,
    };
    match (schema[least].as_f64(), schema[most].as_f64()) {
        (Some(least), _) if size < least => Some(format!("must be at least {least}{unit}")),
        (_, Some(most)) if size > most => Some(format!("must be at most {most}{unit}")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn choices_are_explained_in_each_form() {
        let titled = json!([{"const": "r", "title": "Red"}]);
        for field in [
            json!({"oneOf": titled}),
            json!({"items": {"anyOf": titled}}),
            json!({"enum": ["r"], "enumNames": ["Red"]}),
        ] {
            assert_eq!(legend(&field), ["- r: Red"]);
        }
    }

    #[test]
    fn several_choices_are_typed_with_commas() {
        let item = json!({"enum": ["1", "b c"]});
        assert_eq!(read_list("1, b c", &Shape::of(&item)).unwrap().get(), r#"["1","b c"]"#);
        assert!(read_list("1, d", &Shape::of(&item)).is_none());
    }
}
