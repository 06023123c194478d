//! What decoding adds to a [`Scanner`]: which member is being read, and reports of repairs.

use alloc::borrow::Cow;
use alloc::format;
use core::fmt;

use crate::base::scan::{self, ARRAY, Brackets, OBJECT, Scanner};
use crate::base::{Diagnostic, Json, string};

/// A tool result can hold another, so the types alone don't bound the recursion.
const MAX_DEPTH: usize = 32;
/// A long list can have the same fault in every item.
const MAX_REPORTS: usize = 64;

/// Why a value could not be read. It quotes nothing of the value, which may be a secret.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReadError {
    place: Place,
    problem: &'static str,
}

/// A type's name and one of its keys, or `""` for the value as a whole.
pub(super) type Place = (&'static str, &'static str);

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            (name, "") => write!(f, "{name} {}", self.problem),
            (name, key) => write!(f, "{name}.{key} {}", self.problem),
        }
    }
}

/// What becomes of an item of a list that can't be read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BadItem {
    LeftOut,
    Blank,
    Fatal,
}

/// Gets a key, and must pass its value.
type Visit<'v, 'a> = &'v mut dyn FnMut(&mut Reader<'a>, Cow<'a, str>) -> Result<(), ReadError>;

/// After a [`ReadError`] the position is anywhere, unless the read was an [`attempt`](Self::attempt).
pub(crate) struct Reader<'a> {
    source: &'a Json,
    /// The source, known to be UTF-8.
    text: &'a str,
    scanner: Scanner<'a>,
    pub(super) place: Place,
    /// For the member that is about to be read, if it is a list.
    pub(super) bad_item: BadItem,
    /// Whether an enum's value in another case or style is taken for the known one.
    pub(super) respells_names: bool,
    /// How deep the source lies in the message.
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
    ) -> Result<Self, ReadError> {
        let place = (name, "");
        let text = simdutf8::basic::from_utf8(&source.0)
            .or(Err(ReadError { place, problem: "is not UTF-8" }))?;
        Ok(Self {
            source,
            text,
            scanner: Scanner::new(&source.0),
            place,
            bad_item: BadItem::LeftOut,
            respells_names: true,
            depth: 0,
            reports: 0,
            has_left_out: false,
            report,
        })
    }

    pub(crate) fn error(&self, problem: &'static str) -> ReadError {
        ReadError { place: self.place, problem }
    }

    /// Reports what was done about an error.
    #[cold]
    pub(crate) fn report(&mut self, error: ReadError, remedy: fmt::Arguments<'_>) {
        self.reports += 1;
        if self.reports <= MAX_REPORTS {
            (self.report)(Diagnostic::new(format!("{error}: {remedy}")));
        } else if self.reports == MAX_REPORTS + 1 {
            let message = "more was skipped or repaired in the same message than is reported";
            (self.report)(Diagnostic::new(message));
        }
    }

    /// Reports that an error has cost an item. The first is reported however much came before it.
    #[cold]
    pub(crate) fn left_out(&mut self, error: ReadError, item: fmt::Arguments<'_>) {
        if !core::mem::replace(&mut self.has_left_out, true) || self.reports < MAX_REPORTS {
            self.reports += usize::from(self.reports < MAX_REPORTS);
            (self.report)(Diagnostic::omission(format!("{error}: left out {item}")));
        } else {
            self.report(error, item);
        }
    }

    /// Reports that the value here is spelled oddly, and was understood.
    #[cold]
    pub(crate) fn repaired(&mut self, problem: &'static str, meaning: &str) {
        self.report(self.error(problem), format_args!("read as {meaning}"));
    }

    /// Runs `read`, and steps back to where it began if it fails.
    #[inline]
    pub(crate) fn attempt<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, ReadError>,
    ) -> Result<T, ReadError> {
        let start = (self.scanner.clone(), self.place);
        read(self).inspect_err(|_| (self.scanner, self.place) = start)
    }

    /// Runs `read` on `json`, which stands for the value here.
    #[cold]
    pub(super) fn within(
        &mut self,
        json: &Json,
        read: &mut dyn FnMut(&mut Reader<'_>) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        let mut inner = Reader {
            place: self.place,
            depth: self.depth + self.scanner.depth() + 1,
            reports: self.reports,
            has_left_out: self.has_left_out,
            ..Reader::new(self.place.0, json, self.report)?
        };
        let outcome = read(&mut inner);
        (self.reports, self.has_left_out) = (inner.reports, inner.has_left_out);
        outcome
    }

    /// After `read` has failed with `error`, runs it on what the value here wraps, if anything: the
    /// one item of a list, as R writes any value, or the object or list in a string of JSON.
    #[cold]
    pub(super) fn unwrap(
        &mut self,
        error: ReadError,
        read: &mut dyn FnMut(&mut Reader<'_>) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        let outcome = self.attempt(|reader| {
            let value = reader.raw()?;
            let (inner, problem, meaning) = match value.as_bytes() {
                [b'[', ..] => (only_item(&value), "is a list", "its one item"),
                _ => (quoted_json(&value), "is a string", "the JSON in it"),
            };
            reader.within(&inner.ok_or(error)?, read)?;
            reader.repaired(problem, meaning);
            Ok(())
        });
        outcome.or(Err(error))
    }

    /// The next byte that isn't white space.
    #[inline]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        self.scanner.peek()
    }

    /// The text from the next token to the end of the message.
    #[inline]
    pub(crate) fn ahead(&mut self) -> &'a [u8] {
        self.scanner.ahead()
    }

    pub(crate) fn at_null(&mut self) -> bool {
        self.ahead().starts_with(b"null")
    }

    /// Passes `token` if it comes next.
    #[inline]
    pub(super) fn eat<const N: usize>(&mut self, token: &[u8; N]) -> bool {
        let found = self.ahead().first_chunk() == Some(token);
        if found {
            self.scanner.advance(N);
        }
        found
    }

    /// Passes any value, and gives its text.
    pub(super) fn skip(&mut self) -> Result<&'a str, ReadError> {
        self.scanner.value().and_then(|value| self.text.get(value)).ok_or_else(|| self.malformed())
    }

    /// Passes any value, and gives it as a slice of the message.
    pub(crate) fn raw(&mut self) -> Result<Json, ReadError> {
        self.skip().map(|value| Json(self.source.0.slice_ref(value.as_bytes())))
    }

    /// Passes a string. It is copied only if it has an escape.
    #[inline(always)]
    pub(super) fn string(&mut self) -> Result<Cow<'a, str>, ReadError> {
        if self.peek() != Some(b'"') {
            return Err(self.error("is not a string"));
        }
        let rest = &self.text[self.scanner.position()..];
        let string = string::decode(rest).ok_or_else(|| self.malformed())?;
        self.scanner.advance(string.length);
        if string.had_lone_surrogate {
            self.repaired("has half of a surrogate pair", "U+FFFD");
        }
        Ok(string.text)
    }

    /// Passes an object that is `start` and then only a flawless string, if that comes next.
    #[inline]
    pub(crate) fn object_ending_in_string(&mut self, start: &str) -> Option<Cow<'a, str>> {
        let rest = self.text[self.scanner.position()..].strip_prefix(start)?;
        let string = string::decode(rest).filter(|string| !string.had_lone_surrogate)?;
        rest[string.length..].starts_with('}').then(|| {
            self.scanner.advance(start.len() + string.length + 1);
            string.text
        })
    }

    /// Passes an object. `visit` gets each key, and must pass its value.
    pub(super) fn object(
        &mut self,
        mut visit: impl FnMut(&mut Self, Cow<'a, str>) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        if self.peek() == Some(b'{') {
            self.items(OBJECT, |reader| match reader.string() {
                Ok(key) if reader.scanner.eat(b':') => visit(reader, key),
                _ => Err(reader.malformed()),
            })
        } else if self.scanner.open(ARRAY) == Some(false) {
            self.repaired("is an empty list", "an empty object");
            Ok(())
        } else {
            Err(self.error("is not an object"))
        }
    }

    /// The same where speed matters less than having one copy of it in a binary.
    pub(super) fn any_object(&mut self, visit: Visit<'_, 'a>) -> Result<(), ReadError> {
        self.object(visit)
    }

    /// Passes the object or array that comes next. `visit` must pass one item each time.
    pub(crate) fn items(
        &mut self,
        brackets: Brackets,
        mut visit: impl FnMut(&mut Self) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        if self.depth + self.scanner.depth() >= MAX_DEPTH {
            return Err(self.error("is nested too deep"));
        }
        let mut has_item = self.scanner.open(brackets);
        while has_item.ok_or_else(|| self.malformed())? {
            visit(self)?;
            has_item = self.scanner.next_item(brackets);
        }
        Ok(())
    }

    fn malformed(&self) -> ReadError {
        self.error("is not valid JSON")
    }
}

fn only_item(list: &Json) -> Option<Json> {
    let mut scanner = Scanner::new(list.as_bytes());
    scanner.open(ARRAY)?;
    let item = scanner.value().filter(|item| scanner.text(item) != b"null")?;
    (!scanner.next_item(ARRAY)?).then(|| Json(list.0.slice(item)))
}

fn quoted_json(string: &Json) -> Option<Json> {
    let text = scan::string(string.as_bytes())?;
    let json = text.trim_ascii().as_bytes();
    let is_compound = matches!(json, [b'{' | b'[', ..]) && scan::is_json(json);
    is_compound.then(|| Json(json.to_vec().into()))
}
