//! A cursor over JSON text that knows which member it is in, and reports repairs.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;
use core::fmt;

use super::field::BadItem;
use super::string;
use crate::base::scan::Scanner;
use crate::base::{Diagnostic, Json};

/// A tool result can hold another, so the types alone don't bound the recursion.
const MAX_DEPTH: usize = 32;
/// A long list can have the same fault in every item.
const MAX_REPORTS: usize = 64;

/// Why a value could not be read. It quotes nothing of the value, which may be a secret.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flaw {
    place: Place,
    problem: &'static str,
}

/// A type's name and one of its keys, or `""` for the value as a whole.
pub(super) type Place = (&'static str, &'static str);

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            (name, "") => write!(f, "{name} {}", self.problem),
            (name, key) => write!(f, "{name}.{key} {}", self.problem),
        }
    }
}

/// After a [`Flaw`] the position is anywhere, unless the read was an [`attempt`](Self::attempt).
pub(crate) struct Reader<'a> {
    source: &'a Json,
    text: &'a str,
    at: usize,
    pub(super) place: Place,
    /// For the member that is about to be read, if it is a list.
    pub(super) bad_item: BadItem,
    depth: usize,
    reports: usize,
    has_left_out: bool,
    report: &'a mut dyn FnMut(Diagnostic),
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        name: &'static str,
        source: &'a Json,
        report: &'a mut dyn FnMut(Diagnostic),
    ) -> Result<Self, Flaw> {
        let place = (name, "");
        let text = simdutf8::basic::from_utf8(&source.0)
            .or(Err(Flaw { place, problem: "is not UTF-8" }))?;
        Ok(Self {
            source,
            text,
            at: 0,
            place,
            bad_item: BadItem::LeftOut,
            depth: 0,
            reports: 0,
            has_left_out: false,
            report,
        })
    }

    pub(crate) fn flaw(&self, problem: &'static str) -> Flaw {
        Flaw { place: self.place, problem }
    }

    /// Reports what was done about a flaw.
    #[cold]
    pub(crate) fn report(&mut self, flaw: Flaw, remedy: fmt::Arguments<'_>) {
        self.reports += 1;
        if self.reports <= MAX_REPORTS {
            (self.report)(Diagnostic::new(format!("{flaw}: {remedy}")));
        } else if self.reports == MAX_REPORTS + 1 {
            let message = "more was skipped or repaired in the same message than is reported";
            (self.report)(Diagnostic::new(message));
        }
    }

    /// Reports that a flaw has cost an item. The first is reported however much came before it.
    #[cold]
    pub(crate) fn left_out(&mut self, flaw: Flaw, item: fmt::Arguments<'_>) {
        if !core::mem::replace(&mut self.has_left_out, true) || self.reports < MAX_REPORTS {
            self.reports += usize::from(self.reports < MAX_REPORTS);
            (self.report)(Diagnostic::omission(format!("{flaw}: left out {item}")));
        } else {
            self.report(flaw, item);
        }
    }

    /// Reports that the value here is spelled oddly, and was understood.
    #[cold]
    pub(crate) fn repaired(&mut self, problem: &'static str, meaning: &str) {
        self.report(self.flaw(problem), format_args!("read as {meaning}"));
    }

    /// Runs `read`, and steps back to where it began if it fails.
    #[inline]
    pub(crate) fn attempt<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Flaw>,
    ) -> Result<T, Flaw> {
        let start = (self.at, self.place, self.depth);
        read(self).inspect_err(|_| (self.at, self.place, self.depth) = start)
    }

    /// The next byte that isn't white space.
    #[inline]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                ..=b' ' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// The text from the next token to the end of the message.
    #[inline]
    pub(crate) fn ahead(&mut self) -> &'a [u8] {
        self.peek();
        &self.text.as_bytes()[self.at..]
    }

    pub(crate) fn at_null(&mut self) -> bool {
        self.ahead().starts_with(b"null")
    }

    /// Passes `token` if it comes next.
    #[inline]
    pub(super) fn eat<const N: usize>(&mut self, token: &[u8; N]) -> bool {
        let found = self.ahead().first_chunk() == Some(token);
        if found {
            self.at += N;
        }
        found
    }

    /// Passes any value, and gives its text.
    pub(super) fn skip(&mut self) -> Result<&'a str, Flaw> {
        let length = Scanner::new(self.ahead()).value().map(|range| range.end);
        let value = length.and_then(|length| self.text.get(self.at..self.at + length));
        value.inspect(|value| self.at += value.len()).ok_or_else(|| self.malformed())
    }

    /// Passes any value, and gives it as a slice of the message.
    pub(crate) fn raw(&mut self) -> Result<Json, Flaw> {
        self.skip().map(|value| Json(self.source.0.slice_ref(value.as_bytes())))
    }

    /// Passes a string. It is copied only if it has an escape.
    #[inline(always)]
    pub(super) fn string(&mut self) -> Result<Cow<'a, str>, Flaw> {
        if !self.eat(b"\"") {
            return Err(self.flaw("is not a string"));
        }
        let inside = &self.text[self.at..];
        let Some(plain) = string::plain(inside) else { return self.escaped_string(inside) };
        self.at += plain.len() + 1;
        Ok(Cow::Borrowed(plain))
    }

    #[inline(never)]
    fn escaped_string(&mut self, inside: &str) -> Result<Cow<'a, str>, Flaw> {
        let (text, length, cut) = string::unescape(inside).ok_or_else(|| self.malformed())?;
        self.at += length;
        if cut {
            self.repaired("has half of a surrogate pair", "U+FFFD");
        }
        Ok(Cow::Owned(text))
    }

    /// Passes an object that is `start` and then only a flawless string, if that comes next.
    #[inline]
    pub(crate) fn string_after(&mut self, start: &str) -> Option<String> {
        let inside = self.text[self.at..].strip_prefix(start)?.strip_prefix('"')?;
        let (text, length, cut) = match string::plain(inside) {
            Some(plain) => (plain.into(), plain.len() + 1, false),
            None => string::unescape(inside)?,
        };
        let rest = inside[length..].strip_prefix('}').filter(|_| !cut)?;
        self.at = self.text.len() - rest.len();
        Some(text)
    }

    /// Passes an object. `visit` gets each key, and must pass its value.
    pub(super) fn object(
        &mut self,
        mut visit: impl FnMut(&mut Self, Cow<'a, str>) -> Result<(), Flaw>,
    ) -> Result<(), Flaw> {
        if self.eat(b"{") {
            self.sequence(b"}", |reader| match reader.string() {
                Ok(key) if reader.eat(b":") => visit(reader, key),
                _ => Err(reader.malformed()),
            })
        } else if self.eat(b"[") && self.eat(b"]") {
            self.repaired("is an empty list", "an empty object");
            Ok(())
        } else {
            Err(self.flaw("is not an object"))
        }
    }

    /// Passes an array. `visit` must pass one item each time.
    pub(crate) fn array(
        &mut self,
        visit: impl FnMut(&mut Self) -> Result<(), Flaw>,
    ) -> Result<(), Flaw> {
        if self.eat(b"[") { self.sequence(b"]", visit) } else { Err(self.flaw("is not a list")) }
    }

    fn sequence(
        &mut self,
        close: &[u8; 1],
        mut visit: impl FnMut(&mut Self) -> Result<(), Flaw>,
    ) -> Result<(), Flaw> {
        if self.depth == MAX_DEPTH {
            return Err(self.flaw("is nested too deep"));
        }
        self.depth += 1;
        let mut more = !self.eat(close);
        while more {
            visit(self)?;
            more = self.eat(b",");
            if !more && !self.eat(close) {
                return Err(self.malformed());
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn malformed(&self) -> Flaw {
        self.flaw("is not valid JSON")
    }
}
