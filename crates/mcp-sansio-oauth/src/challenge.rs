//! What a server's challenge asks for: `WWW-Authenticate` (RFC 9110, section 11.6.1), read leniently.

use alloc::string::String;

use mcp_sansio::Challenge;

use crate::dpop::USE_NONCE;
use crate::net::NONCE_HEADER;
use crate::scopes::Scopes;

#[derive(Default)]
pub(crate) struct BearerChallenge {
    /// The token is good, but not for this request (RFC 6750, section 3.1).
    pub(crate) more_scope: bool,
    pub(crate) scopes: Scopes,
    /// RFC 9728, section 5.1.
    pub(crate) metadata_url: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) nonce: Option<String>,
    /// The token is good, but its proof lacked the nonce (RFC 9449, section 9).
    pub(crate) wants_nonce: bool,
}

impl BearerChallenge {
    pub(crate) fn read(challenge: &Challenge) -> Self {
        let mut read = Self {
            more_scope: challenge.status() == 403,
            nonce: challenge.header(NONCE_HEADER).next().map(String::from),
            ..Self::default()
        };
        for header in challenge.header("WWW-Authenticate") {
            read.read_header(header);
        }
        read
    }

    /// One header can hold several challenges. A word with no `=` after it begins the next.
    fn read_header(&mut self, mut rest: &str) {
        let mut about_tokens = true;
        while !rest.is_empty() {
            let name = take_word(&mut rest, &['=']);
            if let Some(after) = rest.trim_start().strip_prefix('=') {
                rest = after.trim_start();
                let value = take_value(&mut rest);
                if about_tokens {
                    self.note(name, value);
                }
            } else {
                about_tokens = ["Bearer", "DPoP"].iter().any(|s| s.eq_ignore_ascii_case(name));
            }
            rest = rest.trim_start_matches(is_separator);
        }
    }

    fn note(&mut self, name: &str, value: String) {
        match name.to_ascii_lowercase().as_str() {
            "scope" => self.scopes.add(&Scopes::from_iter([value])),
            "resource_metadata" => _ = self.metadata_url.get_or_insert(value),
            "error_description" => _ = self.description.get_or_insert(value),
            "error" => self.wants_nonce |= value == USE_NONCE,
            _ => {}
        }
    }
}

fn is_separator(c: char) -> bool {
    c == ',' || c.is_whitespace()
}

fn take_word<'a>(rest: &mut &'a str, stops: &[char]) -> &'a str {
    let end = rest.find(|c| is_separator(c) || stops.contains(&c)).unwrap_or(rest.len());
    let word;
    (word, *rest) = rest.split_at(end);
    word
}

fn take_value(rest: &mut &str) -> String {
    let Some(quoted) = rest.strip_prefix('"') else { return take_word(rest, &[]).into() };
    let (mut value, mut characters) = (String::new(), quoted.chars());
    while let Some(c) = characters.next().filter(|c| *c != '"') {
        value.extend(if c == '\\' { characters.next() } else { Some(c) });
    }
    *rest = characters.as_str();
    value
}
