//! Suggestions for an argument of a prompt or a resource template.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

use super::codec::{open_enum, record};
use super::{Members, ResultType};

record! {
    /// What to suggest values for.
    CompleteRequest {
        /// The prompt or resource template.
        reference: Reference = required("ref"),
        /// The argument that is being typed.
        argument: CompleteArgument = required("argument"),
        /// What else is known.
        context: Option<CompleteContext> = optional("context"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// A prompt, by its `name`, or a resource template, by its `uri`.
    Reference {
        /// Which of the two it is.
        kind: ReferenceKind = required("type"),
        /// The prompt's name.
        name: Option<String> = optional("name"),
        /// The prompt's name for people.
        title: Option<String> = optional("title"),
        /// The template.
        uri: Option<String> = optional("uri"),
    }
}

open_enum! {
    /// What a [`Reference`] refers to.
    ReferenceKind {
        /// A prompt.
        #[default]
        Prompt = "ref/prompt",
        /// A resource template.
        Resource = "ref/resource",
    }
}

record! {
    /// An argument that is being typed.
    CompleteArgument {
        /// Its name.
        name: String = required("name"),
        /// What has been typed so far.
        value: String = defaulted("value", r#""""#),
    }
}

record! {
    /// What is known besides the argument that is being typed.
    CompleteContext {
        /// The arguments that have their values.
        arguments: BTreeMap<String, String> = optional("arguments"),
    }
}

record! {
    /// The result of [`Request::complete`](crate::Request::complete).
    CompleteResult {
        /// The suggestions.
        completion: Completion = payload("completion", "{}"),
        /// The kind of result.
        result_type: Option<ResultType> = optional("resultType"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// Suggested values.
    Completion {
        /// The values, best first.
        values: Vec<String> = payload("values", "[]"),
        /// How many there are in all.
        total: Option<u64> = optional("total"),
        /// Whether there are more than these.
        has_more: bool = optional("hasMore"),
    }
}

impl CompleteRequest {
    /// For an argument of the prompt `name`, of which `value` has been typed.
    pub fn prompt(
        name: impl Into<String>,
        argument: impl Into<String>,
        value: impl Into<String>,
    ) -> Self {
        let (kind, name) = (ReferenceKind::Prompt, Some(name.into()));
        Self::new(Reference { kind, name, ..Reference::default() }, argument.into(), value.into())
    }

    /// For a variable of a resource template, of which `value` has been typed.
    pub fn resource(
        uri_template: impl Into<String>,
        argument: impl Into<String>,
        value: impl Into<String>,
    ) -> Self {
        let (kind, uri) = (ReferenceKind::Resource, Some(uri_template.into()));
        Self::new(Reference { kind, uri, ..Reference::default() }, argument.into(), value.into())
    }

    /// Adds another argument that has its value already.
    #[must_use]
    pub fn given(mut self, argument: impl Into<String>, value: impl Into<String>) -> Self {
        self.context.get_or_insert_default().arguments.insert(argument.into(), value.into());
        self
    }

    fn new(reference: Reference, name: String, value: String) -> Self {
        let argument = CompleteArgument { name, value, ..CompleteArgument::default() };
        Self { reference, argument, ..Self::default() }
    }
}

impl CompleteResult {
    /// Suggests these values, best first.
    pub fn new(values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let values = values.into_iter().map(Into::into).collect();
        Self { completion: Completion { values, ..Completion::default() }, ..Self::default() }
    }
}
