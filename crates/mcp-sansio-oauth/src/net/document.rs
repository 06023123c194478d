//! The fields of a reply, read by what they can only mean: `null` and `""` are absent, and a number
//! or a boolean may come as a string.

use alloc::format;
use alloc::string::String;

use serde_json::{Map, Value};

use crate::text::{Secret, quote_without};

#[derive(Default)]
pub(crate) struct Document(Map<String, Value>);

impl Document {
    pub(crate) fn from_json(body: &[u8]) -> Option<Self> {
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        serde_json::from_slice(body).ok().map(Self)
    }

    pub(crate) fn from_form(body: &[u8]) -> Self {
        form_urlencoded::parse(body.trim_ascii()).collect()
    }

    /// Providers answer in either form, whatever the content type says.
    pub(crate) fn from_either(body: &[u8]) -> Self {
        Self::from_json(body).unwrap_or_else(|| Self::from_form(body))
    }

    /// The member that has the field `name`, if this lacks it and has just one such.
    pub(crate) fn holder_of(&self, name: &str) -> Option<Self> {
        let members = self.0.values().filter_map(Value::as_object);
        let mut holders = members.filter(|it| it.get(name).is_some_and(Value::is_string));
        let holder = holders.next().filter(|_| self.text(name).is_none())?;
        holders.next().is_none().then(|| Self(holder.clone()))
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.exact_text(name).filter(|text| !text.is_empty())
    }

    /// For a field that must match something if it is there at all, even empty.
    pub(crate) fn exact_text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    /// An identifier, which some providers write as a number.
    pub(crate) fn id(&self, name: &str) -> Option<String> {
        let number = || self.0.get(name)?.as_number().map(|number| format!("{number}"));
        self.text(name).map(String::from).or_else(number)
    }

    /// A count of seconds above zero.
    pub(crate) fn seconds(&self, name: &str) -> Option<u64> {
        let number = self.0.get(name)?.as_f64().or_else(|| self.text(name)?.trim().parse().ok())?;
        (number >= 1.0).then_some(number as u64)
    }

    pub(crate) fn flag(&self, name: &str) -> bool {
        self.0.get(name) == Some(&Value::Bool(true)) || self.text(name) == Some("true")
    }

    /// The strings of an array, or a lone string.
    pub(crate) fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        let items = self.0.get(name).and_then(Value::as_array).into_iter().flatten();
        items.filter_map(Value::as_str).chain(self.text(name))
    }

    /// An error's words for people, under OAuth's name for them or a gateway's.
    pub(crate) fn description(&self) -> Option<&str> {
        let nested = || self.0.get("error")?.get("message")?.as_str();
        let names = ["error_description", "message", "errorSummary", "detail"];
        names.into_iter().find_map(|name| self.text(name)).or_else(nested)
    }

    /// The faults that a web framework lists in place of a description, without the input that they echo.
    pub(crate) fn listed_faults(&self) -> Option<String> {
        let faults =
            ["detail", "errors"].into_iter().find_map(|name| self.0.get(name)?.as_array())?;
        let parts = faults.iter().flat_map(|fault| {
            let named = ["loc", "field", "path", "msg", "message"]
                .into_iter()
                .filter_map(|it| fault.get(it));
            named.chain(fault.is_string().then_some(fault))
        });
        parts.map(|part| format!("{part}")).reduce(|all, next| all + " " + &next)
    }

    /// The OAuth error in it, for people, less any of the `secrets` that it echoes.
    pub(crate) fn error_text(&self, secrets: &[Secret]) -> Option<String> {
        let code = quote_without(self.text("error")?, secrets);
        Some(match self.description() {
            Some(description) => format!("{code} ({})", quote_without(description, secrets)),
            None => code,
        })
    }
}

impl<N: Into<String>, V: Into<Value>> FromIterator<(N, V)> for Document {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(fields: I) -> Self {
        Self(fields.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}
