//! Puts a server's questions to the user, a line at a time.

use std::sync::{Mutex, OnceLock, PoisonError};

use mcp_sansio_blocking::model::{ElicitMode, ElicitRequest, ElicitResult};
use mcp_sansio_blocking::{Asking, Json, Value};
use serde_json::value::{RawValue, to_raw_value};

use crate::answers::Answers;
use crate::arguments::{Object, Parameter, Schema, Shape};
use crate::{digits, escape, output};

const DECLINE: &str = "/decline";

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

/// Why a question got no answer.
enum Refusal {
    Declined,
    Cancelled(String),
}

impl Person {
    pub(crate) fn new(server: &str, answers: Option<Answers>) -> Self {
        Self { server: escape::line(server), answers: answers.map(Mutex::new) }
    }

    pub(crate) fn ask(&self, request: &ElicitRequest, asking: &Asking) -> ElicitResult {
        let mut answers =
            self.answers.as_ref().map(|it| it.lock().unwrap_or_else(PoisonError::into_inner));
        // The user must know which server asks (Elicitation, "User Interaction Model").
        let (name, server) = (OWN_NAME.get().map_or("", String::as_str), &self.server);
        output::note(&format!("The server {name}({server}) asks: {}", request.message.trim()));
        let is_visit = request.mode == ElicitMode::Url;
        if is_visit {
            // The URL is only shown. Whether to open it is up to the user.
            let url = escape::line(request.url.as_deref().unwrap_or_default());
            output::note(&format!("It wants you to open {url}"));
        }
        let answer = match answers.as_deref_mut().map(|answers| Dialog { answers, asking }) {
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

struct Dialog<'a> {
    answers: &'a mut Answers,
    asking: &'a Asking,
}

impl Dialog<'_> {
    fn fill_in(&mut self, schema: &Json) -> Result<ElicitResult, Refusal> {
        let schema = Schema::new(schema);
        let (fields, mut content) = (schema.signature().parameters, Object::new());
        if fields.is_empty() {
            self.confirm("Do you agree?")?;
        } else if self.answers.are_typed {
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
    fn field(&mut self, field: &Parameter<'_>) -> Result<Option<Box<RawValue>>, Refusal> {
        let items = field.schema.get("items").map(Shape::of);
        let wanted = match &items {
            Some(item) => format!("a list with commas, each {item}"),
            None => field.shape.to_string(),
        };
        let need = match field.default {
            Some(default) => format!("; default {}", digits::spell(default)),
            None if field.required => String::new(),
            None => "; optional".into(),
        };
        for about in field.description.map(String::from).into_iter().chain(legend(field.schema)) {
            output::note(&escape::line(&about));
        }
        for _ in 0..self.answers.tries {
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
        Err(Refusal::Cancelled(escape::line(&format!(
            "the line of --answers for {} doesn't fit",
            field.name
        ))))
    }

    fn confirm(&mut self, question: &str) -> Result<(), Refusal> {
        match self.line(&format!("{question} [y/N]"))?.to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Refusal::Declined),
        }
    }

    fn line(&mut self, prompt: &str) -> Result<String, Refusal> {
        output::prompt(&(escape::line(prompt) + " "));
        let line = self.answers.next(|| !self.asking.is_withdrawn());
        if line.is_err() || !self.answers.are_typed {
            output::note("");
        }
        match line.map_err(Refusal::Cancelled)?.trim() {
            DECLINE => Err(Refusal::Declined),
            line => Ok(line.into()),
        }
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
    let (least, most) = (&schema[least], &schema[most]);
    if digits::approximate(least).is_some_and(|least| size < least) {
        Some(format!("must be at least {}{unit}", digits::spell(least)))
    } else if digits::approximate(most).is_some_and(|most| size > most) {
        Some(format!("must be at most {}{unit}", digits::spell(most)))
    } else {
        None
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
    fn a_bound_is_quoted_with_every_digit() {
        let schema = digits::decode(r#"{"minimum":123456789012345678901}"#).unwrap();
        let flaw = out_of_bounds(&to_raw_value(&1).unwrap(), &schema);
        assert_eq!(flaw.unwrap(), "must be at least 123456789012345678901");
    }

    #[test]
    fn several_choices_are_typed_with_commas() {
        let item = json!({"enum": ["1", "b c"]});
        assert_eq!(read_list("1, b c", &Shape::of(&item)).unwrap().get(), r#"["1","b c"]"#);
        assert!(read_list("1, d", &Shape::of(&item)).is_none());
    }
}
