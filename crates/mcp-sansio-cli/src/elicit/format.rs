//! The formats that a form can ask of a string (Elicitation, "Requested Schema").

use std::fmt;

#[derive(Clone, Copy)]
pub(super) enum Format {
    Email,
    Uri,
    Date,
    DateTime,
}

impl Format {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name {
            "email" => Some(Self::Email),
            "uri" => Some(Self::Uri),
            "date" => Some(Self::Date),
            "date-time" => Some(Self::DateTime),
            _ => None,
        }
    }

    pub(super) fn admits(self, text: &str) -> bool {
        match self {
            Self::Email => is_email(text),
            Self::Uri => fluent_uri::Iri::parse(text).is_ok(),
            Self::Date => is_date(text),
            Self::DateTime => text
                .split_once(['T', 't'])
                .is_some_and(|(date, time)| is_date(date) && is_time(time)),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Email => "an email address",
            Self::Uri => "a URI such as https://example.com/page",
            Self::Date => "a date such as 2030-01-31",
            Self::DateTime => {
                "a date-time such as 2030-01-31T17:00:00Z or 2030-01-31T18:00:00+01:00"
            }
        })
    }
}

/// A mailbox (RFC 5321, section 4.1.2), in any script (RFC 6531, section 3.3).
fn is_email(text: &str) -> bool {
    let is_dotted = |text: &str, marks: &str| {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || !c.is_ascii() || marks.contains(c);
        text.split('.').all(|word| !word.is_empty() && word.chars().all(is_allowed))
    };
    let is_within =
        |text: &str, open, close| text.len() > 2 && text.starts_with(open) && text.ends_with(close);
    text.rsplit_once('@').is_some_and(|(local, domain)| {
        (is_dotted(local, "!#$%&'*+-/=?^_`{|}~") || is_within(local, '"', '"'))
            && (is_dotted(domain, "-") || is_within(domain, '[', ']'))
    })
}

/// RFC 3339, section 5.6, `full-date`.
fn is_date(text: &str) -> bool {
    numbers(text, '-', [4, 2, 2]).is_some_and(|[year, month, day]| {
        let days = match month {
            2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
            4 | 6 | 9 | 11 => 30,
            1..=12 => 31,
            _ => 0,
        };
        (1..=days).contains(&day)
    })
}

/// RFC 3339, section 5.6, `full-time`.
fn is_time(text: &str) -> bool {
    let Some(zone) = text.find(['Z', 'z', '+', '-']) else { return false };
    let (time, zone) = text.split_at(zone);
    let (time, fraction) = time.split_once('.').unwrap_or((time, "0"));
    let offset = zone.strip_prefix(['+', '-']).and_then(|offset| numbers(offset, ':', [2, 2]));
    matches!(numbers(time, ':', [2, 2, 2]), Some([..24, ..60, ..=60]))
        && is_digits(fraction)
        && (zone.eq_ignore_ascii_case("z") || matches!(offset, Some([..24, ..60])))
}

/// Numbers of exactly these widths, with `separator` between them.
fn numbers<const N: usize>(text: &str, separator: char, widths: [usize; N]) -> Option<[u32; N]> {
    let (mut parts, mut numbers) = (text.splitn(N, separator), [0; N]);
    for (number, width) in numbers.iter_mut().zip(widths) {
        *number = parts.next().filter(|it| it.len() == width && is_digits(it))?.parse().ok()?;
    }
    Some(numbers)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_takes_its_own_and_no_more() {
        for (name, good, bad) in [
            (
                "email",
                "a.b+c@d-e.example|zoë@例え.example|\"a b\"@[::1]",
                "a|a@|@b|a b@c|a@b@c|a@b..c",
            ),
            ("uri", "https://a.example/é?b#c|urn:a:b|mailto:a@b", "a.example|/a|http://a b|a:%zz"),
            (
                "date",
                "2024-02-29|2000-02-29|2030-12-31",
                "2100-02-29|2030-04-31|2030-13-01|2030-1-01|2030-01-+1",
            ),
            (
                "date-time",
                "2030-01-31T23:59:60Z|2030-01-31t00:00:00.123-08:00",
                "2030-01-31|2030-01-31T10:00:00|2030-01-31T24:00:00Z|2030-01-31T10:00Z|2030-01-31T10:00:00.Z",
            ),
        ] {
            let format = Format::named(name).unwrap();
            good.split('|').for_each(|text| assert!(format.admits(text), "{text}"));
            bad.split('|').for_each(|text| assert!(!format.admits(text), "{text}"));
        }
    }
}
