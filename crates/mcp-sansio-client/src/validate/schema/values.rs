//! Equality and divisibility of JSON values, as JSON Schema defines them.

use serde_json::{Number, Value};

use super::budget::Budget;
use super::failure::Failure;

/// Bytes that are the same exactly for equal values (Core 4.2.2), unless there are more than `room`.
pub(super) fn canonical(
    value: &Value,
    room: usize,
    budget: &mut Budget<'_>,
) -> Result<Option<Vec<u8>>, Failure> {
    let mut bytes = Vec::new();
    let mut pending = vec![(None, value)];
    while let Some((name, value)) = pending.pop() {
        let (kind, length, text) = match value {
            Value::Null => (b'n', 0, ""),
            Value::Bool(flag) => (b'b', usize::from(*flag), ""),
            Value::Number(_) => (b'd', 0, ""),
            Value::String(text) => (b's', text.len(), text.as_str()),
            Value::Array(items) => (b'a', items.len(), ""),
            Value::Object(members) => (b'o', members.len(), ""),
        };
        let name: &str = name.unwrap_or_default();
        if bytes.len() + name.len() + length > room {
            return Ok(None);
        }
        budget.read(name.len() + length)?;
        bytes.push(kind);
        bytes.extend((name.len() as u32).to_le_bytes());
        bytes.extend((length as u32).to_le_bytes());
        bytes.extend(name.as_bytes());
        bytes.extend(text.as_bytes());
        match value {
            Value::Number(number) => write_number(number, &mut bytes),
            Value::Array(items) => pending.extend(items.iter().map(|item| (None, item))),
            Value::Object(members) => {
                // Another crate in the build may have made maps keep their order.
                let start = pending.len();
                budget.spend(members.len())?;
                pending.extend(members.iter().map(|(name, value)| (Some(name.as_str()), value)));
                pending[start..].sort_unstable_by_key(|&(name, _)| name);
            }
            _ => {}
        }
    }
    Ok(Some(bytes))
}

fn write_number(number: &Number, bytes: &mut Vec<u8>) {
    let float = number.as_f64().unwrap_or(f64::INFINITY);
    let is_whole = float.fract() == 0.0 && float.abs() < 1e38;
    let whole = number.as_i128().or(is_whole.then_some(float as i128));
    bytes.push(whole.is_some().into());
    bytes.extend(whole.unwrap_or(float.to_bits().into()).to_le_bytes());
}

/// The magnitude of a number as it is written, since in binary 0.3 is no multiple of 0.1.
#[derive(Clone, Copy)]
pub(super) struct Decimal {
    digits: u64,
    exponent: i32,
}

impl Decimal {
    pub(super) fn of(number: &Number) -> Option<Self> {
        if let Some(digits) = number.as_u64().or(number.as_i64().map(i64::unsigned_abs)) {
            return Some(Self { digits, exponent: 0 });
        }
        let text = format!("{:e}", number.as_f64()?.abs());
        let (mantissa, exponent) = text.split_once('e')?;
        let digits = mantissa.replace('.', "");
        let exponent = exponent.parse::<i32>().ok()? + 1 - digits.len() as i32;
        Some(Self { digits: digits.parse().ok()?, exponent })
    }

    /// `self` is not zero.
    pub(super) fn divides(self, other: Self) -> bool {
        let (divisor, digits) = (u128::from(self.digits), u128::from(other.digits));
        match other.exponent - self.exponent {
            // A divisor has fewer than 64 factors of 2 or 5, so further zeros change nothing.
            zeros @ 0.. => (0..zeros.min(64)).fold(digits % divisor, |n, _| n * 10 % divisor) == 0,
            places => {
                let scale = 10_u128.checked_pow(places.unsigned_abs());
                let divisor = scale.and_then(|scale| scale.checked_mul(divisor));
                divisor.map_or(digits, |divisor| digits % divisor) == 0
            }
        }
    }
}
