//! Reading and writing an object with known members. One table-driven routine serves every type.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

use bytes::Bytes;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::field::Field;
use super::reader::{BadItem, ReadError, Reader};
use crate::base::{Json, scan};

/// The members of a JSON object, with their values left raw.
pub type Members = BTreeMap<String, Json>;

/// A struct that [`record!`](super::record!) wrote. A `kind` is the `type` of a content block.
pub(crate) trait Record: Sized {
    fn read_record(reader: &mut Reader<'_>, has_kind: bool) -> Result<Self, ReadError>;

    fn write_record<S: Serializer>(&self, kind: Option<&str>, to: S) -> Result<S::Ok, S::Error>;
}

/// A known member of an object: its key, and what to do without it.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    key: &'static str,
    need: Need,
    is_object: bool,
    bad_item: BadItem,
}

#[derive(Clone, Copy, PartialEq)]
enum Need {
    Required,
    Outcome(&'static [&'static str]),
    Payload(&'static str),
    Defaulted(&'static str),
    Optional,
}

impl Member {
    /// The object means nothing without it.
    pub(crate) const fn required(key: &'static str) -> Self {
        Self { key, need: Need::Required, is_object: false, bad_item: BadItem::LeftOut }
    }

    /// The list that makes a reply a result. It may be `null`, which is how Go writes an empty one,
    /// but can be left out only if one of the members in `unless` is there.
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

    /// For a raw value that has to be an object.
    pub(crate) const fn object(self) -> Self {
        Self { is_object: true, ..self }
    }

    /// For a value that can't be set aside, in whole or in part, without changing the message.
    pub(crate) const fn whole(self) -> Self {
        Self { bad_item: BadItem::Fatal, ..self }
    }

    /// For a list in which a blank item shows that one couldn't be read.
    pub(crate) const fn with_blanks(self) -> Self {
        Self { bad_item: BadItem::Blank, ..self }
    }

    /// Says whether there was a value for the field.
    #[inline]
    fn read(
        &self,
        reader: &mut Reader<'_>,
        slot: &mut dyn Slot,
        extra: &mut Members,
    ) -> Result<bool, ReadError> {
        if reader.eat(b"null") {
            return Ok(false);
        }
        let outcome = reader.attempt(|reader| {
            if self.is_object && reader.peek() != Some(b'{') {
                // Only `[]` gets past this.
                reader.any_object(&mut |_, _| Ok(()))?;
                return fill_from(slot, "{}");
            }
            reader.bad_item = self.bad_item;
            slot.fill(reader)
        });
        match (outcome, self.need) {
            (Err(error), Need::Defaulted(_) | Need::Optional) => {
                let value = reader.raw()?;
                if self.bad_item == BadItem::Fatal && !scan::is_nothing(value.as_bytes()) {
                    return Err(error);
                }
                extra.insert(self.key.into(), value);
                reader.report(error, format_args!("kept {} among the unknown members", self.key));
                Ok(false)
            }
            (outcome, _) => outcome.map(|()| true),
        }
    }

    /// `has` says whether the object had a key, if only with `null`.
    fn read_absent(
        &self,
        reader: &mut Reader<'_>,
        slot: &mut dyn Slot,
        has: &dyn Fn(&str) -> bool,
        extra: &Members,
    ) -> Result<(), ReadError> {
        let default = match self.need {
            Need::Optional => return Ok(()),
            Need::Defaulted(default) => default,
            Need::Payload(empty) if has(self.key) || extra.is_empty() => empty,
            Need::Outcome(unless) if has(self.key) || unless.iter().any(|key| has(key)) => "[]",
            _ => return Err(reader.error("is missing")),
        };
        reader.repaired("is missing", default);
        fill_from(slot, default)
    }
}

/// A field of any type, to be read into.
pub(crate) trait Slot {
    fn fill(&mut self, reader: &mut Reader<'_>) -> Result<(), ReadError>;
}

impl<T: Field> Slot for T {
    fn fill(&mut self, reader: &mut Reader<'_>) -> Result<(), ReadError> {
        T::read(reader).map(|value| *self = value)
    }
}

fn fill_from(slot: &mut dyn Slot, json: &'static str) -> Result<(), ReadError> {
    slot.fill(&mut Reader::new("", &Json(Bytes::from_static(json.as_bytes())), &mut drop)?)
}

/// Which members an object had, a bit each, so that `"isError": false` is written back and an absent
/// one is not. It is no part of the value: all compare equal.
#[derive(Clone, Copy, Default)]
pub(crate) struct Presence(u32);

impl Presence {
    fn has(self, index: usize) -> bool {
        self.0 & (1 << index) != 0
    }
}

impl PartialEq for Presence {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Reads the object of the type `name`: each of `members` into its slot, and the rest into `extra`.
pub(crate) fn read_members(
    reader: &mut Reader<'_>,
    name: &'static str,
    has_kind: bool,
    members: &[Member],
    slots: &mut [&mut dyn Slot],
    extra: &mut Members,
) -> Result<Presence, ReadError> {
    let (outside, mut present, mut keys) = (reader.place, Presence::default(), Presence::default());
    reader.object(|reader, key| {
        if let Some(index) = members.iter().position(|member| member.key == key) {
            reader.place = (name, members[index].key);
            keys.0 |= 1 << index;
            present.0 |= u32::from(members[index].read(reader, slots[index], extra)?) << index;
            reader.place = outside;
        } else if has_kind && key == "type" {
            reader.skip()?;
        } else {
            extra.insert(key.into_owned(), reader.raw()?);
        }
        Ok(())
    })?;
    let has =
        |key: &str| members.iter().position(|it| it.key == key).is_some_and(|at| keys.has(at));
    for (index, member) in members.iter().enumerate() {
        if member.need != Need::Optional && !present.has(index) {
            reader.place = (name, member.key);
            member.read_absent(reader, slots[index], &has, extra)?;
        }
    }
    reader.place = outside;
    Ok(present)
}

/// Writes an object: its members in the order of their declaration, and then the unknown ones.
pub(crate) struct Writer<M> {
    map: M,
    present: Presence,
    index: usize,
    written: Vec<&'static str>,
}

impl<M: SerializeMap> Writer<M> {
    pub(crate) fn new(mut map: M, kind: Option<&str>, present: Presence) -> Result<Self, M::Error> {
        let mut written = Vec::new();
        if let Some(kind) = kind {
            map.serialize_entry("type", kind)?;
            written.push("type");
        }
        Ok(Self { map, present, index: 0, written })
    }

    pub(crate) fn member<T: Field>(&mut self, member: Member, value: &T) -> Result<(), M::Error> {
        let expected = member.need != Need::Optional || self.present.has(self.index);
        self.index += 1;
        if value.is_none() || (!expected && *value == T::default()) {
            return Ok(());
        }
        self.written.push(member.key);
        self.map.serialize_entry(member.key, &Written(value))
    }

    /// A field wins over an entry of `extra` with its key, so that no key is written twice.
    pub(crate) fn finish(mut self, extra: &Members) -> Result<M::Ok, M::Error> {
        for (key, value) in extra {
            if !self.written.contains(&key.as_str()) {
                self.map.serialize_entry(key, value)?;
            }
        }
        self.map.end()
    }
}

struct Written<'a, T>(&'a T);

impl<T: Field> Serialize for Written<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.write(serializer)
    }
}
