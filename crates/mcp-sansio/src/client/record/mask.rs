//! Masking secrets where they come from. A mask keeps the length and the shape of what it hides.

use alloc::format;
use alloc::string::{String, ToString};
use core::fmt::Display;

use serde_json::Value;

use crate::secrets::{Secrets, mask_byte};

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

/// A response header. Only those that the core acts on are left readable.
pub(super) fn mask_header(name: &str, value: &str, secrets: &Secrets) -> String {
    match name.to_ascii_lowercase().as_str() {
        "content-encoding" | "content-length" | "content-type" | "date" | "retry-after" => {
            value.into()
        }
        "www-authenticate" => mask_in(value, secrets),
        "location" => mask_url(value, secrets),
        "set-cookie" => {
            let (cookie, attributes) = value.split_at(value.find(';').unwrap_or(value.len()));
            let (name, secret) = cookie.split_at(cookie.find('=').unwrap_or(0));
            format!("{}{}{}", mask_in(name, secrets), mask(secret), mask_in(attributes, secrets))
        }
        _ => mask(value),
    }
}

pub(super) fn mask_json(value: &impl Display, secrets: &Secrets) -> Value {
    serde_json::from_str(&mask_in(&value.to_string(), secrets)).unwrap_or_default()
}

pub(super) fn mask_in(text: &str, secrets: &Secrets) -> String {
    String::from_utf8_lossy(&secrets.mask(text.as_bytes())).into()
}
