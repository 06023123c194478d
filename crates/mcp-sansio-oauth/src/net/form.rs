//! The parameters of a request, for a form or a query.

use alloc::string::String;
use alloc::vec::Vec;

#[derive(Default)]
pub(crate) struct Form(Vec<(String, String)>);

impl Form {
    /// Replaces any earlier value. An empty one counts as none (RFC 6749, section 3.1).
    pub(crate) fn set<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) {
        self.0.retain(|(own, _)| own != name);
        let value = value.into().filter(|value| !value.is_empty());
        self.0.extend(value.map(|value| (name.into(), value.into())));
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub(crate) fn encode(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish()
    }
}
