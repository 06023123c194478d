//! Makes serde read JSON as its schema does.
//!
//! By itself serde refuses `5.0` for an integer, which JSON Schema allows (Validation, section 6.1.1), and
//! fills a struct from an array by position, which puts values in the wrong fields. What it buffers, for
//! `flatten`, `tag` and `untagged`, is out of reach.

use std::fmt;

use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error, IgnoredAny, MapAccess, SeqAccess, Unexpected,
    VariantAccess, Visitor,
};

/// How numbers and booleans are written.
#[derive(Clone, Copy)]
pub(crate) enum Scalars {
    Json,
    /// In strings, as every argument of a prompt and every variable of a template is.
    Text,
}

/// A deserializer, or anything that leads to one.
pub(crate) struct Fit<T>(pub(crate) T, pub(crate) Scalars);

/// A visitor, with what it has asked for.
struct Expect<V>(V, Kind, Scalars);

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Boolean,
    Integer,
    Number,
    Array,
    Object,
    Other,
}

/// From here on, a float can stand for more than one integer.
const INEXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

macro_rules! unchanged {
    ($($method:ident)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.0.$method(visitor)
        }
    )+};
}

macro_rules! scalars {
    ($($kind:ident: $($method:ident)+;)+) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            let visitor = Expect(visitor, Kind::$kind, self.1);
            match self.1 {
                Scalars::Json => self.0.$method(visitor),
                Scalars::Text => self.0.deserialize_any(visitor),
            }
        }
    )+)+};
}

macro_rules! containers {
    ($($kind:ident: $method:ident($($name:ident: $type:ty),*);)+) => {$(
        fn $method<V: Visitor<'de>>(self, $($name: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            self.0.$method($($name,)* Expect(visitor, Kind::$kind, self.1))
        }
    )+};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Fit<D> {
    type Error = D::Error;

    unchanged! {
        deserialize_any deserialize_ignored_any deserialize_identifier deserialize_i128 deserialize_u128
        deserialize_char deserialize_str deserialize_string deserialize_bytes deserialize_byte_buf
    }

    scalars! {
        Boolean: deserialize_bool;
        Integer: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64;
        Integer: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64;
        Number: deserialize_f32 deserialize_f64;
    }

    containers! {
        Array: deserialize_seq();
        Other: deserialize_tuple(length: usize);
        Other: deserialize_tuple_struct(name: &'static str, length: usize);
        Object: deserialize_map();
        Object: deserialize_struct(name: &'static str, fields: &'static [&'static str]);
        Other: deserialize_option();
        Other: deserialize_newtype_struct(name: &'static str);
        Other: deserialize_enum(name: &'static str, variants: &'static [&'static str]);
    }

    /// A handler that wants no arguments is still sent an object.
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_ignored_any(IgnoredAny)?;
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.deserialize_unit(visitor)
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Expect<V> {
    type Value = V::Value;

    /// In the schema's words, since a model has not seen the Rust types.
    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.1 {
            Kind::Boolean => "true or false",
            Kind::Integer => "an integer",
            Kind::Number => "a number",
            Kind::Array => "an array",
            Kind::Object => "an object",
            Kind::Other => return self.0.expecting(f),
        })
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<V::Value, E> {
        self.0.visit_bool(value)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<V::Value, E> {
        self.0.visit_i64(value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<V::Value, E> {
        self.0.visit_u64(value)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<V::Value, E> {
        if self.1 != Kind::Integer {
            self.0.visit_f64(value)
        } else if value.fract() != 0.0 || value.abs() >= INEXACT {
            Err(E::invalid_type(Unexpected::Float(value), &self))
        } else if value < 0.0 {
            self.0.visit_i64(value as i64)
        } else {
            self.0.visit_u64(value as u64)
        }
    }

    /// Only a scalar that is written as text gets here.
    fn visit_str<E: Error>(self, text: &str) -> Result<V::Value, E> {
        match (self.1, text.trim()) {
            (Kind::Boolean, word @ ("true" | "false")) => self.visit_bool(word == "true"),
            (Kind::Integer | Kind::Number, digits) => {
                match (digits.parse(), digits.parse(), digits.parse::<f64>()) {
                    (Ok(value), ..) => self.visit_u64(value),
                    (_, Ok(value), _) => self.visit_i64(value),
                    (.., Ok(value)) if value.is_finite() => self.visit_f64(value),
                    _ => Err(E::invalid_value(Unexpected::Str(text), &self)),
                }
            }
            _ => Err(E::invalid_value(Unexpected::Str(text), &self)),
        }
    }

    fn visit_none<E: Error>(self) -> Result<V::Value, E> {
        self.0.visit_none()
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.0.visit_some(Fit(inner, self.2))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.0.visit_newtype_struct(Fit(inner, self.2))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<V::Value, A::Error> {
        if self.1 == Kind::Object {
            return Err(Error::invalid_type(Unexpected::Other("array"), &self));
        }
        self.0.visit_seq(Fit(items, self.2))
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<V::Value, A::Error> {
        self.0.visit_map(Fit(members, self.2))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, choice: A) -> Result<V::Value, A::Error> {
        self.0.visit_enum(Fit(choice, self.2))
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Fit<S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, inner: D) -> Result<S::Value, D::Error> {
        self.0.deserialize(Fit(inner, self.1))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Fit<A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.0.next_element_seed(Fit(seed, self.1))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Fit<A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.0.next_key_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.0.next_value_seed(Fit(seed, self.1))
    }
}

impl<'de, A: EnumAccess<'de>> EnumAccess<'de> for Fit<A> {
    type Error = A::Error;
    type Variant = Fit<A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), A::Error> {
        self.0.variant_seed(seed).map(|(name, rest)| (name, Fit(rest, self.1)))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Fit<A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.0.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        self.0.newtype_variant_seed(Fit(seed, self.1))
    }

    fn tuple_variant<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.0.tuple_variant(length, Expect(visitor, Kind::Other, self.1))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.0.struct_variant(fields, Expect(visitor, Kind::Object, self.1))
    }
}
