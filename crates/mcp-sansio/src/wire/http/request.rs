//! HTTP requests and headers, with no opinion on how they travel.

use alloc::format;
use alloc::string::String;
use core::fmt;

use bytes::Bytes;

use super::url::Url;
use crate::base::{Error, ErrorKind, excerpt};

/// What the client calls itself, unless the user says otherwise (RFC 9110, section 10.1.5).
pub const USER_AGENT: &str = concat!("mcp-sansio/", env!("CARGO_PKG_VERSION"));

/// A whole HTTP request, less what belongs to the connection: `Host` and `Content-Length`.
///
/// `Debug` shows no header value, path or body, since any of them can hold a secret.
#[derive(Clone, PartialEq, Eq)]
pub struct HttpRequest {
    pub(crate) method: &'static str,
    pub(crate) url: Url,
    pub(crate) headers: Headers,
    pub(crate) body: Bytes,
}

impl HttpRequest {
    /// A `GET` with no headers.
    pub fn get(url: Url) -> Self {
        Self { method: "GET", url, headers: Headers::default(), body: Bytes::new() }
    }

    /// A `POST` with no headers.
    pub fn post(url: Url, body: impl Into<Bytes>) -> Self {
        Self { method: "POST", body: body.into(), ..Self::get(url) }
    }

    /// Adds a header.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidInput`] if the name or value can't be sent, as with a line break.
    pub fn add_header(&mut self, name: &str, value: &str) -> Result<(), Error> {
        self.headers.try_push(name, value)
    }

    /// `GET`, `POST` or `DELETE`.
    pub fn method(&self) -> &str {
        self.method
    }

    /// Where to send it.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Names and values, all safe to write to the wire as they are.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter()
    }

    /// The body, empty unless this is a `POST`.
    pub fn body(&self) -> &Bytes {
        &self.body
    }
}

impl fmt::Debug for HttpRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?} {:?} ({} bytes)", self.method, self.url, self.headers, self.body.len())
    }
}

/// Header fields as `name:value` lines in one string, so that a set costs one allocation.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Headers(String);

impl Headers {
    pub(crate) fn with_room() -> Self {
        Self(String::with_capacity(384))
    }

    /// Keeps the fields that are well formed, which makes any of them safe to send back.
    pub(crate) fn received<N: AsRef<[u8]>, V: AsRef<[u8]>>(
        fields: impl IntoIterator<Item = (N, V)>,
    ) -> Self {
        let mut headers = Self::with_room();
        for (name, value) in fields {
            let name = String::from_utf8_lossy(name.as_ref());
            let value = String::from_utf8_lossy(value.as_ref().trim_ascii());
            if Self::is_name(&name) && Self::is_value(&value) {
                headers.push(&name, &value);
            }
        }
        headers
    }

    /// Whether `name` is a token (RFC 9110, section 5.6.2).
    pub(crate) fn is_name(name: &str) -> bool {
        let allowed = |b: u8| b.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&b);
        !name.is_empty() && name.bytes().all(allowed)
    }

    pub(crate) fn is_value(value: &str) -> bool {
        value.bytes().all(|b| b == b'\t' || !b.is_ascii_control())
    }

    /// For fields that are known to be well formed.
    pub(crate) fn push(&mut self, name: &str, value: &str) {
        self.0.extend([name, ":", value, "\n"]);
    }

    pub(crate) fn try_push(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let flaw = if !Self::is_name(name) {
            // What follows the first odd character may be a value that was pasted with its name.
            let start = name.split([':', ' ', '=']).next().unwrap_or_default();
            let start = excerpt(start.as_bytes());
            format!(
                "the header name starting \"{start}\" is empty or has a character that HTTP forbids"
            )
        } else if !Self::is_value(value) {
            format!("the value of the header {name} has a line break or another control character")
        } else {
            self.push(name, value.trim_ascii());
            return Ok(());
        };
        Err(Error::new(ErrorKind::InvalidInput, flaw))
    }

    #[cfg(feature = "record")]
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn append(&mut self, other: &Self) {
        self.0.push_str(&other.0);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut start = 0;
        memchr::memchr_iter(b'\n', self.0.as_bytes()).filter_map(move |end| {
            let line = &self.0[core::mem::replace(&mut start, end + 1)..end];
            let colon = line.bytes().position(|byte| byte == b':')?;
            Some((&line[..colon], &line[colon + 1..]))
        })
    }

    pub(crate) fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.iter().filter(move |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub(crate) fn get<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.all(name).next()
    }
}

impl fmt::Debug for Headers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(|(name, _)| name)).finish()
    }
}
