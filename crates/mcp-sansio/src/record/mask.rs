//! Masking credentials. A mask keeps the length and the shape of what it hides, so that a replay
//! meets the same limits and parses the same way.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use memchr::memmem;

use crate::{Channel, Url};

fn mask_byte(byte: u8) -> u8 {
    match byte {
        b'0'..=b'9' => b'1',
        b' ' | b'&' | b'=' | b';' | b'"' | b'\\' => byte,
        _ => b'x',
    }
}

pub(super) fn mask(secret: &str) -> String {
    secret.bytes().map(mask_byte).map(char::from).collect()
}

/// A URL or a reference, without its query and the parts of its path that may be keys.
pub(super) fn mask_url(url: &str) -> String {
    let (address, query) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
    let host = address.contains("//").then_some(2);
    let hide = |(index, segment): (usize, &str)| {
        if segment.len() >= Url::KEY_LENGTH && Some(index) != host {
            mask(segment)
        } else {
            segment.into()
        }
    };
    let address: Vec<String> = address.split('/').enumerate().map(hide).collect();
    let (mark, query) = query.split_at(query.len().min(1));
    format!("{}{mark}{}", address.join("/"), mask(query))
}

/// A response header. Only those that the core acts on are left readable.
pub(super) fn mask_header(name: &str, value: &str) -> String {
    match name.to_ascii_lowercase().as_str() {
        "content-encoding" | "content-length" | "content-type" | "date" | "retry-after"
        | "www-authenticate" => value.into(),
        "location" => mask_url(value),
        "set-cookie" => {
            let (cookie, attributes) = value.split_at(value.find(';').unwrap_or(value.len()));
            let (name, secret) = cookie.split_at(cookie.find('=').unwrap_or(0));
            format!("{name}{}{attributes}", mask(secret))
        }
        _ => mask(value),
    }
}

/// Masks the secrets that a server echoes, also where a chunk ends inside one.
#[derive(Debug, Default)]
pub(super) struct Echoes {
    /// The last bytes of each channel, as far as they may begin a secret.
    tails: BTreeMap<Channel, Vec<u8>>,
}

impl Echoes {
    pub(super) fn mask(&mut self, channel: Channel, chunk: &[u8], secrets: &[String]) -> Vec<u8> {
        let mut seen = self.tails.remove(&channel).unwrap_or_default();
        let before = seen.len();
        seen.extend_from_slice(chunk);
        let masked = mask_secrets(&seen, secrets).split_off(before);
        let longest = secrets.iter().map(String::len).max().unwrap_or(0);
        let begins_one = |&start: &usize| {
            secrets.iter().any(|secret| secret.as_bytes().starts_with(&seen[start..]))
        };
        if let Some(start) = (seen.len().saturating_sub(longest)..seen.len()).find(begins_one) {
            self.tails.insert(channel, seen.split_off(start));
        }
        masked
    }

    pub(super) fn forget(&mut self, channel: Channel) {
        self.tails.remove(&channel);
    }
}

pub(super) fn mask_secrets(text: &[u8], secrets: &[String]) -> Vec<u8> {
    let mut masked = text.to_vec();
    for secret in secrets {
        for start in memmem::find_iter(text, secret) {
            masked[start..start + secret.len()]
                .iter_mut()
                .for_each(|byte| *byte = mask_byte(*byte));
        }
    }
    masked
}
