//! Masking secrets where they come from. A mask keeps the length and the shape of what it hides.

use alloc::format;
use alloc::string::{String, ToString};
use core::fmt::Display;

use serde_json::Value;

use crate::protocol::header;
use crate::secrets::{Secrets, mask_byte};
use crate::wire::Headers;

pub(super) fn mask(secret: &str) -> String {
    secret.bytes().map(mask_byte).map(char::from).collect()
}

/// A URL or a reference, without its query and the parts of its path that may be keys.
pub(super) fn mask_url(url: &str, secrets: &Secrets) -> String {
    let (address, query) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
    let host = address.find("//").map_or(0, |at| at + 2);
    let (origin, path) =
        address.split_at(address[host..].find('/').map_or(address.len(), |at| host + at));
    let (mark, query) = query.split_at(query.len().min(1));
    // Any echo of the origin is masked too, and the two must stay the same.
    let (origin, path) =
        (mask_in(origin, secrets), mask_in(path, &secrets.clone().with_target(path)));
    format!("{origin}{path}{mark}{}", mask(query))
}

/// The headers that say how a message travels, or what it is. Any other may hold a secret.
const READABLE: &str = "accept accept-encoding allow cache-control connection content-encoding \
    content-length content-type date keep-alive last-event-id location mcp-method mcp-name \
    mcp-protocol-version retry-after server transfer-encoding user-agent vary via www-authenticate \
    x-accel-buffering x-powered-by x-request-id";
const READABLE_FAMILIES: [&str; 4] =
    [header::PARAM_PREFIX, "access-control-", "ratelimit", "x-ratelimit-"];

pub(super) fn is_readable(name: &str) -> bool {
    let starts_with =
        |start: &str| name.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start));
    READABLE.split(' ').any(|it| it.eq_ignore_ascii_case(name))
        || READABLE_FAMILIES.into_iter().any(starts_with)
}

/// The names of the headers whose values are no use to a reader.
pub(super) fn masked_names(headers: &Headers) -> impl Iterator<Item = &str> {
    headers.iter().map(|(name, _)| name).filter(|name| !is_readable(name))
}

/// A response header.
pub(super) fn mask_header(name: &str, value: &str, secrets: &Secrets) -> String {
    match name.to_ascii_lowercase().as_str() {
        "content-encoding" | "content-length" | "content-type" | "date" | "retry-after" => {
            value.into()
        }
        "location" => mask_url(value, secrets),
        "set-cookie" => {
            let (cookie, attributes) = value.split_at(value.find(';').unwrap_or(value.len()));
            let (name, secret) = cookie.split_at(cookie.find('=').unwrap_or(0));
            format!("{}{}{}", mask_in(name, secrets), mask(secret), mask_in(attributes, secrets))
        }
        _ if is_readable(name) => mask_in(value, secrets),
        _ => mask(value),
    }
}

pub(super) fn mask_json(value: &impl Display, secrets: &Secrets) -> Value {
    serde_json::from_str(&mask_in(&value.to_string(), secrets)).unwrap_or_default()
}

pub(super) fn mask_in(text: &str, secrets: &Secrets) -> String {
    String::from_utf8_lossy(&secrets.mask(text.as_bytes())).into()
}
