//! Dates in headers. The core has no calendar clock, so it only compares one with the server's `Date`.

use core::time::Duration;

use super::request::Headers;

/// How long a response's `Retry-After` asks to wait, given in seconds or as a date.
pub(crate) fn retry_after(headers: &Headers) -> Option<Duration> {
    let value = headers.get("retry-after")?;
    match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => Some(Duration::from_secs(
            seconds(value)?.saturating_sub(seconds(headers.get("date")?)?),
        )),
    }
}

/// Seconds since the year 0 for `Sun, 06 Nov 1994 08:49:37 GMT`, or that with dashes, as in cookies.
pub(super) fn seconds(date: &str) -> Option<u64> {
    const MONTHS: [&str; 12] =
        ["mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec", "jan", "feb"];
    let mut parts = date.split([' ', '-', ':']).filter(|part| !part.is_empty()).skip(1);
    let (day, month) = (parts.next()?, parts.next()?);
    let month = MONTHS.iter().position(|name| name.eq_ignore_ascii_case(month))? as u64;
    let mut numbers =
        [day].into_iter().chain(parts).map(|part| part.parse::<u16>().ok().map(u64::from));
    let mut number = || numbers.next().flatten();
    let (day, year) = (number()?, number()?);
    let year = year
        + if year < 70 {
            2000
        } else if year < 100 {
            1900
        } else {
            0
        };
    // Years are counted from March, which puts the leap day last.
    let year = year - u64::from(month >= 10);
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day;
    Some(((days * 24 + number()?) * 60 + number()?) * 60 + number()?)
}

#[cfg(test)]
mod tests {
    use super::seconds;

    #[test]
    fn differences_match_unix_time() {
        let since_1970 =
            |date| seconds(date).unwrap() - seconds("Thu, 01-Jan-70 00:00:00 GMT").unwrap();
        assert_eq!(since_1970("Sun, 06 Nov 1994 08:49:37 GMT"), 784_111_777);
        assert_eq!(since_1970("Fri, 01 Mar 2024 00:00:00 GMT"), 1_709_251_200);
        assert_eq!(seconds("soon"), None);
    }
}
