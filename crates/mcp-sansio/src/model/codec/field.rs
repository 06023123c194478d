//! How each kind of value is read, however a loosely typed server spells it.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

use serde::{Serialize, Serializer};

use super::reader::{BadItem, ReadError, Reader};
use crate::base::{Json, Verbatim, scan};

/// The type of a field of a record.
pub(crate) trait Field: Default + PartialEq + Serialize {
    const IS_LIST: bool = false;

    fn read(reader: &mut Reader<'_>) -> Result<Self, ReadError>;

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.serialize(serializer)
    }

    fn is_none(&self) -> bool {
        false
    }

    /// Whether it is `None` or `false`, which says no more than its absence would.
    fn is_blank(&self) -> bool {
        self.is_none()
    }

    /// Takes the value of a member, which may have come before.
    fn set(&mut self, value: Self) {
        *self = value;
    }
}

/// A value as it is written inside a record, which may differ from how it is written alone.
pub(crate) struct Written<'a, T>(pub(crate) &'a T);

impl<T: Field> Serialize for Written<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.write(serializer)
    }
}

impl Field for Json {
    fn read(reader: &mut Reader<'_>) -> Result<Self, ReadError> {
        reader.raw()
    }

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Verbatim(self.as_bytes()).serialize(serializer)
    }
}

impl Field for String {
    fn read(reader: &mut Reader<'_>) -> Result<Self, ReadError> {
        read_text(reader).map(Cow::into_owned)
    }
}

fn read_text<'a>(reader: &mut Reader<'a>) -> Result<Cow<'a, str>, ReadError> {
    if !matches!(reader.peek(), Some(b'-' | b'0'..=b'9')) {
        return reader.string();
    }
    reader.repaired("is a number", "a string");
    reader.skip().map(Cow::Borrowed)
}

/// Reads an enum's value, and respells it if it is one of `known` in another case or style.
pub(crate) fn read_name<'a>(
    reader: &mut Reader<'a>,
    known: &[&'static str],
) -> Result<Cow<'a, str>, ReadError> {
    let name = read_text(reader)?;
    if !known.contains(&&*name)
        && reader.respells_names
        && let Some(known) = known.iter().find(|known| scan::spells(&*name, known))
    {
        reader.repaired("is in the wrong case", known);
        return Ok(Cow::Borrowed(known));
    }
    Ok(name)
}

/// Reads a number or a boolean, in quotes or not.
fn read_scalar<T>(
    reader: &mut Reader<'_>,
    problem: &'static str,
    parse: fn(&str) -> Option<T>,
) -> Result<T, ReadError> {
    let text = reader.skip()?;
    let bare = text.trim_matches('"');
    let value = parse(bare.trim_ascii()).ok_or_else(|| reader.error(problem))?;
    if bare.len() < text.len() {
        reader.repaired("is a string", "the value in it");
    }
    Ok(value)
}

impl Field for bool {
    fn read(reader: &mut Reader<'_>) -> Result<Self, ReadError> {
        let is_true = reader.eat(b"true");
        if is_true || reader.eat(b"false") {
            return Ok(is_true);
        }
        let numeric = matches!(reader.peek(), Some(b'0' | b'1'));
        let value = read_scalar(reader, "is not a boolean", |text| {
            let is = |word: &str, digit| text.eq_ignore_ascii_case(word) || text == digit;
            (is("true", "1") || is("false", "0")).then(|| is("true", "1"))
        })?;
        if numeric {
            reader.repaired("is a number", "a boolean");
        }
        Ok(value)
    }

    fn is_blank(&self) -> bool {
        !self
    }

    /// A second `isError` can't take back the first.
    fn set(&mut self, value: Self) {
        *self |= value;
    }
}

impl Field for u64 {
    fn read(reader: &mut Reader<'_>) -> Result<Self, ReadError> {
        read_scalar(reader, "is not a count", |text| {
            text.parse().ok().or_else(|| whole(text.parse().ok()?)?.try_into().ok())
        })
    }
}

impl Field for f64 {
    fn read(reader: &mut Reader<'_>) -> Result<Self, ReadError> {
        read_scalar(reader, "is not a number", |text| {
            text.parse().ok().filter(|number: &f64| number.is_finite())
        })
    }

    /// Writes `50`, not `50.0`, which a reader that expects an integer refuses.
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match whole(*self) {
            Some(integer) => serializer.serialize_i64(integer),
            None => serializer.serialize_f64(*self),
        }
    }
}

fn whole(number: f64) -> Option<i64> {
    Some(number as i64).filter(|&integer| integer as f64 == number && integer != i64::MAX)
}

impl<T: Field> Field for Option<T> {
    fn read(reader: &mut Reader<'_>) -> Result<Self, ReadError> {
        T::read(reader).map(Some)
    }

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Some(value) => value.write(serializer),
            None => serializer.serialize_none(),
        }
    }

    fn is_none(&self) -> bool {
        Option::is_none(self)
    }
}

impl<T: Field> Field for Box<T> {
    fn read(reader: &mut Reader<'_>) -> Result<Self, ReadError> {
        T::read(reader).map(Box::new)
    }
}

impl<T: Field> Field for BTreeMap<String, T> {
    fn read(reader: &mut Reader<'_>) -> Result<Self, ReadError> {
        let mut map = Self::new();
        reader.any_object(&mut |reader, key| {
            map.insert(key.into_owned(), T::read(reader)?);
            Ok(())
        })?;
        Ok(map)
    }

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(key, value)| (key, Written(value))))
    }
}

impl<T: Field> Field for Vec<T> {
    const IS_LIST: bool = true;

    fn read(reader: &mut Reader<'_>) -> Result<Self, ReadError> {
        let mut list = Self::new();
        read_list(reader, &mut list)?;
        Ok(list)
    }

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter().map(Written))
    }
}

/// A list of any type, to be read into.
trait List {
    /// Reads an item, or with no reader adds a blank one.
    fn add(&mut self, reader: Option<&mut Reader<'_>>) -> Result<(), ReadError>;
}

impl<T: Field> List for Vec<T> {
    fn add(&mut self, reader: Option<&mut Reader<'_>>) -> Result<(), ReadError> {
        self.push(reader.map_or_else(|| Ok(T::default()), T::read)?);
        Ok(())
    }
}

/// Not generic, so that there is one copy of it in a binary.
fn read_list<'a>(reader: &mut Reader<'a>, items: &mut dyn List) -> Result<(), ReadError> {
    let bad_item = reader.bad_item;
    let (list, mut count) = (reader.place.1, 0_usize);
    let mut item = |reader: &mut Reader<'a>| {
        count += 1;
        let error = if reader.at_null() {
            reader.error("has a null item")
        } else {
            match reader.attempt(|reader| items.add(Some(reader))) {
                Err(error) if bad_item == BadItem::LeftOut => error,
                Err(error) if bad_item == BadItem::Blank => {
                    reader.left_out(error, format_args!("what item {count} of {list} holds"));
                    return reader.skip().and_then(|_| items.add(None));
                }
                outcome => return outcome,
            }
        };
        reader.left_out(error, format_args!("item {count} of {list}"));
        reader.skip().map(drop)
    };
    if reader.peek() == Some(b'[') {
        return reader.items(scan::ARRAY, &mut item);
    }
    if reader.eat(b"false") || reader.eat(br#""""#) {
        reader.repaired("is not a list", "an empty one");
    } else if is_list_as_object(reader.ahead()) {
        reader.any_object(&mut |reader, _| item(reader))?;
        reader.repaired("is an object", "a list of its values");
    } else {
        items.add(Some(reader))?;
        reader.repaired("is not a list", "a list of one");
    }
    Ok(())
}

/// Lua writes an empty list as `{}`, and PHP one with gaps as `{"0": …, "2": …}`.
fn is_list_as_object(text: &[u8]) -> bool {
    let inside = text.strip_prefix(b"{").map(<[u8]>::trim_ascii_start);
    matches!(inside, Some([b'}', ..] | [b'"', b'0'..=b'9', ..]))
}
