//! A setting that may get past a failure.

use alloc::boxed::Box;
use alloc::string::String;
use core::{fmt, iter};

/// A setting that may get past a failure.
///
/// An [`Error`](crate::Error) displays it as the library's method. A program whose users have flags
/// or a form instead can look the method up, and name its own control.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remedy {
    purpose: &'static str,
    method: &'static str,
    value: Option<String>,
    next: Option<Box<Self>>,
}

impl Remedy {
    /// A remedy, for layers built on the core.
    pub fn new(purpose: &'static str, method: &'static str) -> Self {
        Self { purpose, method, value: None, next: None }
    }

    /// The same remedy, with the value to set.
    #[must_use]
    pub fn with_value(self, value: impl Into<String>) -> Self {
        Self { value: Some(value.into()), ..self }
    }

    /// The same remedy, with a further setting that has to be made along with it.
    #[must_use]
    pub fn and(self, method: &'static str, value: impl Into<String>) -> Self {
        let next = match self.next {
            Some(next) => next.and(method, value),
            None => Self::new(self.purpose, method).with_value(value),
        };
        Self { next: Some(Box::new(next)), ..self }
    }

    /// Each method with its value: this remedy's own, and then those that go along with it.
    pub fn settings(&self) -> impl Iterator<Item = (&'static str, Option<&str>)> {
        iter::successors(Some(self), |it| it.next.as_deref()).map(|it| (it.method, it.value()))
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

    /// That of a timeout.
    pub(crate) fn longer(method: &'static str) -> Self {
        Self::new("to wait longer", method)
    }

    pub(crate) fn hide(&mut self, hide: &dyn Fn(&str) -> String) {
        self.value = self.value.as_deref().map(hide);
        self.next.iter_mut().for_each(|next| next.hide(hide));
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},", self.purpose)?;
        for (at, (method, value)) in self.settings().enumerate() {
            write!(f, " {} {method}", if at == 0 { "use" } else { "and" })?;
            value.iter().try_for_each(|value| write!(f, " with {value:?}"))?;
        }
        Ok(())
    }
}
