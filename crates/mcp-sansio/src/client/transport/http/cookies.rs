//! Cookies, by which a load balancer finds the node that holds a session.

use alloc::collections::VecDeque;
use alloc::string::String;
use alloc::vec::Vec;
use core::time::Duration;

use super::date;
use crate::base::Instant;
use crate::wire::Headers;

/// The least that RFC 6265 asks a client to keep.
const MAX_COOKIES: usize = 50;
const MAX_COOKIE_BYTES: usize = 4096;

/// A session talks to one endpoint of one origin, so every cookie goes back with every request.
#[derive(Default)]
pub(super) struct Jar {
    cookies: Vec<Cookie>,
    /// The last values to leave the jar, which the reply to an earlier request may still quote.
    retired: VecDeque<String>,
}

struct Cookie {
    name: String,
    value: String,
    expires: Option<Instant>,
}

impl Jar {
    /// Says whether there was a cookie to store.
    pub(super) fn store(&mut self, now: Instant, headers: &Headers) -> bool {
        let (mut stored, mut today) = (false, None);
        for line in headers.all("set-cookie").filter(|line| line.len() <= MAX_COOKIE_BYTES) {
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
                headers.get("date").or(Some("Sat, 01 Jan 2000 00:00:00")).and_then(date::seconds)
            });
            let lifetime = max_age.or_else(|| Some(expires?.saturating_sub(today?)));
            let expires = lifetime.map(|seconds| now + Duration::from_secs(seconds));

            self.make_room(now, name.trim());
            self.cookies.push(Cookie {
                name: name.trim().into(),
                value: value.trim().into(),
                expires,
            });
            stored = true;
        }
        stored
    }

    /// Retires the cookie of this name, those that have expired and, if the jar is full, the oldest.
    fn make_room(&mut self, now: Instant, name: &str) {
        let is_stale = |cookie: &Cookie| cookie.name == name || !cookie.is_live(now);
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

    pub(super) fn expire(&mut self, now: Instant) {
        self.cookies.iter_mut().for_each(|cookie| cookie.expires = Some(now));
    }

    /// Adds the one `Cookie` header: the user's own cookies, then the server's.
    pub(super) fn add_to(&self, headers: &mut Headers, now: Instant, own: &str) {
        let mut line = String::from(own);
        for cookie in self.cookies.iter().filter(|cookie| cookie.is_live(now)) {
            line.extend([
                if line.is_empty() { "" } else { "; " },
                &cookie.name,
                "=",
                &cookie.value,
            ]);
        }
        if !line.is_empty() {
            headers.push("Cookie", &line);
        }
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &str> {
        self.cookies.iter().map(|cookie| &cookie.value).chain(&self.retired).map(String::as_str)
    }
}

impl Cookie {
    fn is_live(&self, now: Instant) -> bool {
        self.expires.is_none_or(|expires| now < expires)
    }
}
