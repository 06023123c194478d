//! One known member of an object: how its value is read, and what is done without one.

use alloc::collections::BTreeMap;
use alloc::string::{String, ToString};

use bytes::Bytes;

use super::field::Field;
use super::reader::{BadItem, ReadError, Reader};
use crate::base::{Json, scan};

/// The members of a JSON object, with their values left raw.
pub type Members = BTreeMap<String, Json>;

/// A known member of an object: its key, and what to do without it.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub(crate) key: &'static str,
    need: Need,
    form: Form,
    bad_item: BadItem,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Whatever the field's type takes.
    Typed,
    Object,
    Text,
    Capability,
}

#[derive(Clone, Copy, PartialEq)]
enum Need {
    Required,
    Outcome(&'static [&'static str]),
    Payload(&'static str),
    Defaulted(&'static str),
    Optional,
    Nullable(&'static str),
}

impl Member {
    /// The object means nothing without it.
    pub(crate) const fn required(key: &'static str) -> Self {
        Self { key, need: Need::Required, form: Form::Typed, bad_item: BadItem::LeftOut }
    }

    /// The list that makes a reply a result. It may be `null`, which is how Go writes an empty one,
    /// but can be left out only if one of the members in `unless` is there. While those are
    /// blank, unknown members may hold the result, so there must be none.
    pub(crate) const fn outcome(key: &'static str, unless: &'static [&'static str]) -> Self {
        Self { need: Need::Outcome(unless), ..Self::required(key) }.whole()
    }

    /// What the message is for, which must make sense. If it is absent it is the JSON `empty`,
    /// unless unknown members stand in its place.
    pub(crate) const fn payload(key: &'static str, empty: &'static str) -> Self {
        Self { need: Need::Payload(empty), ..Self::required(key) }
    }

    /// The specification requires it, but the JSON `default` will do.
    pub(crate) const fn defaulted(key: &'static str, default: &'static str) -> Self {
        Self { need: Need::Defaulted(default), ..Self::required(key) }
    }

    /// If it is absent, the field is its type's default.
    pub(crate) const fn optional(key: &'static str) -> Self {
        Self { need: Need::Optional, ..Self::required(key) }
    }

    /// It is optional, and its `null` is a value if the object has the member `beside` too.
    pub(crate) const fn nullable(key: &'static str, beside: &'static str) -> Self {
        Self { need: Need::Nullable(beside), ..Self::required(key) }
    }

    /// For a raw value that has to be an object.
    pub(crate) const fn object(self) -> Self {
        Self { form: Form::Object, ..self }
    }

    /// For text to be read, in whose place any other value stands for its JSON.
    pub(crate) const fn text(self) -> Self {
        Self { form: Form::Text, ..self }
    }

    /// For an object that announces a feature, as `true` does too.
    pub(crate) const fn capability(self) -> Self {
        Self { form: Form::Capability, ..self }
    }

    /// For a value that can't be set aside, in whole or in part, without changing the message.
    pub(crate) const fn whole(self) -> Self {
        Self { bad_item: BadItem::Fatal, ..self }
    }

    /// For a list in which a blank item shows that one couldn't be read.
    pub(crate) const fn with_blanks(self) -> Self {
        Self { bad_item: BadItem::Blank, ..self }
    }

    pub(super) fn is_optional(&self) -> bool {
        matches!(self.need, Need::Optional | Need::Nullable(_))
    }

    /// Says whether there was a value for the field.
    #[inline]
    pub(super) fn read(
        &self,
        reader: &mut Reader<'_>,
        slot: &mut dyn Slot,
        extra: &mut Members,
    ) -> Result<bool, ReadError> {
        if reader.eat(b"null") {
            return Ok(false);
        }
        match reader.attempt(|reader| self.fill(reader, slot)) {
            Ok(()) => Ok(true),
            Err(error) => self.read_odd(error, reader, slot, extra),
        }
    }

    #[inline]
    fn fill(&self, reader: &mut Reader<'_>, slot: &mut dyn Slot) -> Result<(), ReadError> {
        if self.form == Form::Object && reader.peek() != Some(b'{') {
            // Only `[]` gets past this.
            reader.any_object(&mut |_, _| Ok(()))?;
            return fill_from(slot, "{}");
        }
        reader.bad_item = self.bad_item;
        slot.fill(reader)
    }

    /// Tries the other things that a value can mean, once it has failed with `error`.
    #[cold]
    fn read_odd(
        &self,
        error: ReadError,
        reader: &mut Reader<'_>,
        slot: &mut dyn Slot,
        extra: &mut Members,
    ) -> Result<bool, ReadError> {
        // What a list holds has been read already, as its items.
        let is_list = slot.is_list() && reader.peek() == Some(b'[');
        let mut fill = |reader: &mut Reader<'_>| match self.form {
            // As text, `[1]` says more than `1` does.
            Form::Text if reader.peek() != Some(b'"') => Err(error),
            _ => self.fill(reader, slot),
        };
        if !is_list && reader.unwrap(error, &mut fill).is_ok() {
            return Ok(true);
        }
        let value = reader.raw()?;
        match (self.form, value.as_bytes()) {
            (Form::Text, json) if scan::is_json(json) => {
                reader.report(error, format_args!("read as its JSON text"));
                let text = Json::encode(&value.to_string()).map_err(|_| error)?;
                reader.within(&text, &mut |reader| slot.fill(reader)).map(|()| true)
            }
            (Form::Capability, b"true") => {
                reader.repaired("is true", "an empty object");
                fill_from(slot, "{}").map(|()| true)
            }
            (_, json) if self.bad_item == BadItem::Fatal && !scan::is_nothing(json) => Err(error),
            _ if self.is_optional() || matches!(self.need, Need::Defaulted(_)) => {
                extra.insert(self.key.into(), value);
                reader.report(error, format_args!("kept {} among the unknown members", self.key));
                Ok(false)
            }
            _ => Err(error),
        }
    }

    /// Whether there is anything to do if it has no value.
    #[inline]
    pub(super) fn is_missed(&self, has_key: bool) -> bool {
        !self.is_optional() || has_key && self.need != Need::Optional
    }

    /// What to fill the field from, if anything. `is_blank` says of a key whether its value is
    /// [blank](Field::is_blank), if the object had the key at all.
    pub(super) fn stand_in(
        &self,
        reader: &mut Reader<'_>,
        is_blank: &dyn Fn(&str) -> Option<bool>,
        extra: &Members,
    ) -> Result<Option<&'static str>, ReadError> {
        let has = |key| is_blank(key).is_some();
        let excuses = |key: &&str| is_blank(key).is_some_and(|blank| !blank || extra.is_empty());
        let default = match self.need {
            Need::Optional => return Ok(None),
            Need::Nullable(beside) => return Ok(has(beside).then_some("null")),
            Need::Defaulted(default) => default,
            Need::Payload(empty) if has(self.key) || extra.is_empty() => empty,
            Need::Outcome(unless) if has(self.key) || unless.iter().any(excuses) => "[]",
            _ => return Err(reader.error("is missing")),
        };
        reader.repaired("is missing", default);
        Ok(Some(default))
    }
}

/// A field of any type, to be read into.
pub(crate) trait Slot {
    fn fill(&mut self, reader: &mut Reader<'_>) -> Result<(), ReadError>;

    fn is_blank(&self) -> bool;

    fn is_list(&self) -> bool;
}

impl<T: Field> Slot for T {
    fn fill(&mut self, reader: &mut Reader<'_>) -> Result<(), ReadError> {
        T::read(reader).map(|value| self.set(value))
    }

    fn is_blank(&self) -> bool {
        Field::is_blank(self)
    }

    fn is_list(&self) -> bool {
        T::IS_LIST
    }
}

pub(super) fn fill_from(slot: &mut dyn Slot, json: &'static str) -> Result<(), ReadError> {
    slot.fill(&mut Reader::new("", &Json(Bytes::from_static(json.as_bytes())), &mut drop)?)
}
