//! Cookies, by which a load balancer finds the node that holds a session.

use alloc::collections::VecDeque;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::time::Duration;

use super::date;
use super::url::Url;
use crate::base::Instant;

/// The least that a client is asked to keep (RFC 6265, section 6.1).
const MAX_COOKIES: usize = 50;
const MAX_COOKIE_BYTES: usize = 4096;

/// Cookies go back with every request to the origin that set them, and to no other. `Domain` and
/// `Path` are ignored, since a client talks to few paths and should tell no other host anything.
#[derive(Default)]
pub struct CookieJar {
    cookies: Vec<Cookie>,
    /// The last values to leave the jar, which the reply to an earlier request may still quote.
    retired: VecDeque<String>,
}

struct Cookie {
    from: Url,
    name: String,
    value: String,
    expires: Option<Instant>,
}

impl CookieJar {
    /// Takes a response's `Set-Cookie` headers and its `Date` (RFC 6265, section 5.2). Says whether
    /// there was a cookie to store.
    pub fn store<'a>(
        &mut self,
        now: Instant,
        from: &Url,
        lines: impl Iterator<Item = &'a str>,
        date: impl Fn() -> Option<&'a str>,
    ) -> bool {
        let (mut stored, mut today) = (false, None);
        for line in lines.filter(|line| line.len() <= MAX_COOKIE_BYTES) {
            let mut parts = line.split(';').map(|part| part.split_once('='));
            let Some(Some((name, value))) = parts.next() else { continue };
            let (mut max_age, mut expires) = (None, None);
            for (key, value) in parts.flatten() {
                if key.trim().eq_ignore_ascii_case("max-age") {
                    max_age = value.trim().parse::<i64>().ok().map(|age| age.max(0).unsigned_abs());
                } else if key.trim().eq_ignore_ascii_case("expires") {
                    expires = date::seconds(value);
                }
            }
            // With no `Date`, only a date from long ago, the usual way to delete, can be judged.
            let today = *today.get_or_insert_with(|| {
                date().or(Some("Sat, 01 Jan 2000 00:00:00")).and_then(date::seconds)
            });
            let lifetime = max_age.or_else(|| Some(expires?.saturating_sub(today?)));
            let expires = lifetime.map(|seconds| now + Duration::from_secs(seconds));

            self.make_room(now, from, name.trim());
            self.cookies.push(Cookie {
                from: from.clone(),
                name: name.trim().into(),
                value: value.trim().into(),
                expires,
            });
            stored = true;
        }
        stored
    }

    /// Retires the cookie of this name, those that have expired and, if the jar is full, the oldest.
    fn make_room(&mut self, now: Instant, from: &Url, name: &str) {
        let is_stale = |cookie: &Cookie| {
            cookie.name == name && cookie.from.same_origin(from) || !cookie.is_live(now)
        };
        while let Some(index) = self.cookies.iter().position(is_stale) {
            self.retire(index);
        }
        if self.cookies.len() == MAX_COOKIES {
            self.retire(0);
        }
    }

    fn retire(&mut self, index: usize) {
        let value = self.cookies.remove(index).value;
        self.retired.retain(|earlier| *earlier != value);
        self.retired.truncate(MAX_COOKIES - 1);
        self.retired.push_front(value);
    }

    pub(crate) fn expire_all(&mut self, now: Instant) {
        self.cookies.iter_mut().for_each(|cookie| cookie.expires = Some(now));
    }

    /// The value of the one `Cookie` header: the user's `own` cookies, then the server's.
    pub fn header(&self, now: Instant, to: &Url, own: &str) -> Option<String> {
        let mut line = String::from(own);
        for cookie in self.cookies.iter().filter(|it| it.is_live(now) && it.from.same_origin(to)) {
            line.extend([
                if line.is_empty() { "" } else { "; " },
                &cookie.name,
                "=",
                &cookie.value,
            ]);
        }
        (!line.is_empty()).then_some(line)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &str> {
        self.cookies.iter().map(|cookie| &cookie.value).chain(&self.retired).map(String::as_str)
    }
}

/// Shows no cookie.
impl fmt::Debug for CookieJar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CookieJar").finish_non_exhaustive()
    }
}

impl Cookie {
    fn is_live(&self, now: Instant) -> bool {
        self.expires.is_none_or(|expires| now < expires)
    }
}
