//! Cookies, by which a load balancer finds the node that holds a session.

use alloc::string::String;
use alloc::vec::Vec;
use core::time::Duration;

use super::date;
use crate::Instant;
use crate::io::Headers;

/// The least that RFC 6265 asks a client to keep.
const MAX_COOKIES: usize = 50;
const MAX_COOKIE_BYTES: usize = 4096;

/// A session talks to one endpoint of one origin, so every cookie goes back with every request.
#[derive(Default)]
pub(super) struct Jar(Vec<Cookie>);

struct Cookie {
    name: String,
    value: String,
    /// The value before, which the reply that replaces it may quote.
    previous: String,
    expires: Option<Instant>,
}

impl Jar {
    pub(super) fn store(&mut self, now: Instant, headers: &Headers) {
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
            let today = || {
                headers.get("date").or(Some("Sat, 01 Jan 2000 00:00:00")).and_then(date::seconds)
            };
            let lifetime = max_age.or_else(|| Some(expires?.saturating_sub(today()?)));
            let expires = lifetime.map(|seconds| now + Duration::from_secs(seconds));

            let replaced = self.0.iter().position(|cookie| cookie.name == name.trim());
            let previous = replaced.map(|index| self.0.remove(index).value).unwrap_or_default();
            self.0.retain(|cookie| cookie.is_live(now));
            if self.0.len() == MAX_COOKIES {
                self.0.remove(0);
            }
            self.0.push(Cookie {
                name: name.trim().into(),
                value: value.trim().into(),
                previous,
                expires,
            });
        }
    }

    pub(super) fn expire(&mut self, now: Instant) {
        self.0.iter_mut().for_each(|cookie| cookie.expires = Some(now));
    }

    /// Adds the one `Cookie` header: the user's own cookies, then the server's.
    pub(super) fn add_to(&self, headers: &mut Headers, now: Instant, own: &str) {
        let mut line = String::from(own);
        for cookie in self.0.iter().filter(|cookie| cookie.is_live(now)) {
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
        self.0.iter().flat_map(|cookie| [cookie.value.as_str(), &cookie.previous])
    }
}

impl Cookie {
    fn is_live(&self, now: Instant) -> bool {
        self.expires.is_none_or(|expires| now < expires)
    }
}
