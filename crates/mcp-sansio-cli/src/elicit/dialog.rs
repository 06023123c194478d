//! The exchange of prompts and lines by which one question is answered.

use mcp_sansio_blocking::model::ElicitResult;
use mcp_sansio_blocking::{Asking, Json, Value};
use serde_json::value::RawValue;

use super::field::Field;
use crate::answers::Answers;
use crate::arguments::{Object, Schema};
use crate::{escape, output};

const DECLINE: &str = "/decline";
const CANCEL: &str = "/cancel";

/// Why a question got no answer.
pub(super) enum Refusal {
    Declined,
    Cancelled(String),
}

pub(super) struct Dialog<'a> {
    pub(super) answers: &'a mut Answers,
    pub(super) asking: &'a Asking,
}

impl Dialog<'_> {
    pub(super) fn fill_in(&mut self, schema: &Json) -> Result<ElicitResult, Refusal> {
        let schema = Schema::new(schema);
        let fields: Vec<_> = schema.signature().parameters.into_iter().map(Field::new).collect();
        if fields.is_empty() {
            self.confirm("Do you agree?")?;
        } else if self.answers.are_typed {
            output::note(&format!(
                "(Enter skips what is optional, {DECLINE} refuses, {CANCEL} cancels.)"
            ));
        }
        let mut values: Vec<_> =
            fields.iter().map(|it| self.field(it)).collect::<Result<_, _>>()?;
        if self.answers.are_typed && !fields.is_empty() {
            while let Some(index) = self.review(&fields, &values)? {
                values[index] = self.field(&fields[index])?;
            }
        }
        let given = fields.iter().zip(values);
        let content: Object =
            given.filter_map(|(it, value)| Some((it.name().into(), value?))).collect();
        let mut result = ElicitResult::accept(Value::Null);
        result.content = Json::encode(&content).ok();
        Ok(result)
    }

    /// Shows what would be sent, and gives the field that the user wants to change, if any
    /// (Elicitation, "User Interaction Model").
    fn review(
        &mut self,
        fields: &[Field<'_>],
        values: &[Option<Box<RawValue>>],
    ) -> Result<Option<usize>, Refusal> {
        output::note("Review your answers:");
        for (number, (field, value)) in (1..).zip(fields.iter().zip(values)) {
            let (name, value) = (escape::line(field.name()), field.show(value.as_deref()));
            output::note(&format!("  {number}. {name}: {}", escape::json(&value)));
        }
        loop {
            let line = self.line("Send them? [Y/n, or the number or name of a field to change]")?;
            let numbered = line.parse().ok().filter(|number| (1..=fields.len()).contains(number));
            let named = || fields.iter().position(|field| field.name() == line);
            match (&*line.to_lowercase(), numbered.map(|number| number - 1).or_else(named)) {
                ("" | "y" | "yes", _) => return Ok(None),
                ("n" | "no", _) => return Err(Refusal::Declined),
                (_, Some(index)) => return Ok(Some(index)),
                (_, None) => output::note("There is no such field."),
            }
        }
    }

    /// Asks until the answer fits. The session fills in the default of a field that is skipped.
    fn field(&mut self, field: &Field<'_>) -> Result<Option<Box<RawValue>>, Refusal> {
        field.about().for_each(|about| output::note(&escape::line(&about)));
        let name = escape::line(field.name());
        for _ in 0..self.answers.tries {
            match field.read(&self.line(&field.prompt())?) {
                Ok(value) => return Ok(value),
                Err(flaw) => output::note(&format!("{name} {}.", escape::line(&flaw))),
            }
        }
        Err(Refusal::Cancelled(format!("the line of --answers for {name} doesn't fit")))
    }

    pub(super) fn confirm(&mut self, question: &str) -> Result<(), Refusal> {
        match self.line(&format!("{question} [y/N]"))?.to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Refusal::Declined),
        }
    }

    fn line(&mut self, prompt: &str) -> Result<String, Refusal> {
        let line = self.answers.ask(&(escape::line(prompt) + " "), || !self.asking.is_withdrawn());
        match line.map_err(Refusal::Cancelled)?.trim() {
            DECLINE => Err(Refusal::Declined),
            CANCEL if self.answers.are_typed => Err(Refusal::Cancelled("you cancelled it".into())),
            line => Ok(line.into()),
        }
    }
}
