//! The arguments of a tool, a prompt or a request, from `KEY=VALUE` words and from JSON.

mod schema;
mod shape;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io::{self, Read};

use serde_json::value::RawValue;

use crate::failure::{Failure, Outcome};
use crate::{escape, suggest};
pub(crate) use schema::{Parameter, Schema, Signature};
pub(crate) use shape::Shape;

const MAX_STDIN_MIB: u64 = 64;

/// Values by name, each kept as JSON text.
pub(crate) type Object = BTreeMap<String, Box<RawValue>>;

/// Arguments as the user gave them. They are read before a server is started, and typed after.
#[derive(Debug, Default)]
pub(crate) struct Arguments {
    json: Option<Object>,
    words: BTreeMap<String, String>,
}

impl Arguments {
    /// Takes a JSON object, or `-` to read one from stdin.
    pub(crate) fn add_json(&mut self, source: &str) -> Outcome {
        let text = if source == "-" { &read_stdin()? } else { source };
        let object: Object = serde_json::from_str(text).map_err(|cause| {
            Failure::usage(format!("the arguments are not a JSON object: {cause}"))
        })?;
        self.json.get_or_insert_default().extend(object);
        Ok(())
    }

    pub(crate) fn add_word(&mut self, name: &str, word: &str) -> Outcome {
        match self.words.insert(name.into(), word.into()) {
            None => Ok(()),
            Some(_) => Err(Failure::usage(format!("the argument {name:?} is given twice"))
                .hint(format!(r#"write a list as JSON: {name}='["a", "b"]'"#))),
        }
    }

    pub(crate) fn has_words(&self) -> bool {
        !self.words.is_empty()
    }

    pub(crate) fn is_json_alone(&self) -> bool {
        self.json.is_some() && !self.has_words()
    }

    /// Gives each word its type. JSON goes as it is, and a word replaces its member of that name.
    pub(crate) fn typed(self, owner: &str, signature: &Signature<'_>) -> Outcome<Object> {
        let (mut object, parameters) = (self.json.unwrap_or_default(), &signature.parameters);
        let shapes: BTreeMap<_, _> = parameters.iter().map(|it| (it.name, &it.shape)).collect();
        for (name, word) in self.words {
            let Some(shape) = shapes.get(&*name).copied().or(signature.others.as_ref()) else {
                let known = parameters.iter().map(|parameter| parameter.name);
                return Err(suggest::unknown(owner, "argument", &name, known));
            };
            let value = shape.read(&word).ok_or_else(|| misfit(&name, &word, shape))?;
            object.insert(name, value);
        }

        let missing: Vec<String> = parameters
            .iter()
            .filter(|parameter| parameter.required && !object.contains_key(parameter.name))
            .map(|parameter| escape::line(&parameter.usage()))
            .collect();
        match missing.len() {
            0 => Ok(object),
            1 => Err(Failure::usage(format!("{owner} needs the argument {}", missing[0]))),
            _ => Err(Failure::usage(format!("{owner} needs the arguments {}", missing.join(" ")))),
        }
    }
}

/// The object that the words of a flag such as `--meta` spell.
pub(crate) fn members(flag: &str, words: &[String]) -> Outcome<Object> {
    let mut members = Arguments::default();
    for word in words {
        match word.split_once('=') {
            _ if word.starts_with('{') => members.add_json(word)?,
            Some((key, value)) if !key.is_empty() => members.add_word(key, value)?,
            _ => return Err(Failure::usage(format!("{flag} takes KEY=VALUE, or a JSON object"))),
        }
    }
    members.typed(flag, &Signature::open())
}

fn misfit(name: &str, word: &str, shape: &Shape<'_>) -> Failure {
    let failure = Failure::usage(format!("the argument {name:?} takes {shape}, not {word:?}"));
    match shape.is_compound() {
        true => {
            failure.hint(r#"write arrays and objects as JSON, in quotes: '["a", "b"]', '{"a": 1}'"#)
        }
        false => failure,
    }
}

fn read_stdin() -> Outcome<String> {
    let (limit, mut bytes) = (MAX_STDIN_MIB << 20, Vec::new());
    let unreadable =
        |cause| Failure::usage(format!("can't read the arguments from stdin: {cause}"));
    let length = io::stdin().take(limit + 1).read_to_end(&mut bytes);
    if length.map_err(|cause| unreadable(cause.to_string()))? as u64 > limit {
        return Err(unreadable(format!("they are larger than the limit of {MAX_STDIN_MIB} MiB")));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(unreadable("they are not UTF-8 text".into())),
    }
}
