//! A setting that may get past a failure.

use alloc::string::String;
use core::fmt;

/// A setting that may get past a failure.
///
/// An [`Error`](crate::Error) displays it as the library's method. A program whose users have flags
/// or a form instead can look the method up, and name its own control.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remedy {
    purpose: &'static str,
    method: &'static str,
    value: Option<String>,
}

impl Remedy {
    /// A remedy, for layers built on the core.
    pub fn new(purpose: &'static str, method: &'static str) -> Self {
        Self { purpose, method, value: None }
    }

    /// The same remedy, with the value to set.
    #[must_use]
    pub fn with_value(self, value: impl Into<String>) -> Self {
        Self { value: Some(value.into()), ..self }
    }

    /// When it helps, as the start of a sentence: `to wait longer`.
    pub fn purpose(&self) -> &'static str {
        self.purpose
    }

    /// The method that makes the setting: `Config::connect_timeout`.
    pub fn method(&self) -> &'static str {
        self.method
    }

    /// The value to set, if one is known. It may come from the server, so quote it for a shell.
    pub fn value(&self) -> Option<&str> {
        self.value.as_deref()
    }

    pub(crate) fn hide(&mut self, hide: impl Fn(&str) -> String) {
        self.value = self.value.as_deref().map(hide);
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, use {}", self.purpose, self.method)?;
        self.value.iter().try_for_each(|value| write!(f, " with {value:?}"))
    }
}
