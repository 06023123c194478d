//! Which values are secrets.
//!
//! Keys travel in headers, URLs and variables, and so do dates, versions and plain words. Hiding
//! those would make errors unreadable, and recordings unplayable.

use crate::base::ends_word;

/// Anything shorter turns up in ordinary text all the time.
const SHORTEST_CREDENTIAL: usize = 4;
const SHORTEST_OTHER: usize = 6;
/// A run of letters this long is no word.
const LONGEST_WORD: usize = 15;
/// Each part costs a pass over every text, and a peer can choose a token or an endpoint.
const MAX_PARTS: usize = 64;

/// What the names of credentials hold, and what they end in when they only say where one is.
const CREDENTIAL_NAMES: &str =
    "auth bearer cookie credential jwt key pass pwd secret session sig token";
const PLACE_NAMES: &str = "dir endpoint file host path sock uri url";

/// The words that the session reads in a message, which a recording must therefore keep.
const PROTOCOL_WORDS: &str = "application arguments bearer call cancel cancelled capabilities \
    code complete completed content contents create cursor data discover elicitation endpoint error \
    event event-stream execution failed false form initialize initialized input json jsonrpc list logging \
    message messages meta method mode modelcontextprotocol name notifications null optional params \
    ping private progress prompts public read requests required resources result retry roots \
    sampling secret server status stream subscriptions supported task tasks text tools true type \
    working";

/// Where a value was found, which says how likely it is to be a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// It is one, or stands under the name of one.
    Credential,
    /// A header or a query. It is one unless it is short, a date or a version.
    Request,
    /// A cookie or a session id. The same holds, but it has no parts.
    Issued,
    /// A variable or a segment of a path. It is one if it looks like nothing else.
    Setting,
}

impl Source {
    pub(crate) fn of_header(name: &str) -> Self {
        if names_credential(name) { Self::Credential } else { Self::Request }
    }

    pub(super) fn of_variable(name: &str) -> Self {
        if names_credential(name) { Self::Credential } else { Self::Setting }
    }

    fn is_key(self, value: &str) -> bool {
        let is_known =
            |word: &str| PROTOCOL_WORDS.split(' ').any(|it| it.eq_ignore_ascii_case(word));
        let is_plain = match self {
            Self::Credential => value.len() < SHORTEST_CREDENTIAL,
            Self::Request | Self::Issued => value.len() < SHORTEST_OTHER || is_version(value),
            Self::Setting => value.len() < SHORTEST_OTHER || is_version(value) || is_words(value),
        };
        !is_plain && !value.split(['/', '_']).all(is_known)
    }
}

/// Visits a value if it is a secret, and each part of it that is one.
pub(super) fn each_key(source: Source, value: &str, visit: &mut dyn FnMut(&str)) {
    let value = value.trim();
    let url = value.split_once("://").filter(|_| source == Source::Setting).map(|(_, rest)| rest);
    let mut consider = |source: Source, part: &str| {
        if source.is_key(part) {
            visit(part);
        }
    };
    if let Some(rest) = url {
        let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let login = authority.rsplit_once('@').map_or("", |(login, _)| login);
        consider(Source::Credential, login.split_once(':').map_or(login, |(_, password)| password));
        return url_parts(target).for_each(|(source, part)| consider(source, part));
    }
    consider(source, value);
    // A quote may end between two words, and a server may repeat just one field.
    let is_separator = |c: char| c == ';' || c == '&' || c.is_ascii() && ends_word(c as u8);
    let is_scheme =
        |part: &str| ["basic", "dpop", "token"].iter().any(|it| it.eq_ignore_ascii_case(part));
    let parts = value.split(is_separator).filter(|part| !part.is_empty() && !is_scheme(part));
    for part in parts.take(if source == Source::Issued { 0 } else { MAX_PARTS }) {
        if part.len() < value.len() {
            consider(source, part);
        }
        if let Some((name, field)) = part.split_once('=') {
            consider(if names_credential(name) { Source::Credential } else { source }, field);
        }
    }
}

/// The segments of a URL's path, and the values in its query.
pub(super) fn url_parts(target: &str) -> impl Iterator<Item = (Source, &str)> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let fields = query.split('&').map(|field| field.split_once('=').unwrap_or(("", field)));
    let segments = path.split('/').map(|segment| (Source::Setting, segment));
    segments.chain(fields.map(|(name, value)| (Source::of_header(name), value))).take(MAX_PARTS)
}

fn names_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_place =
        name == "pwd" || name == "oldpwd" || PLACE_NAMES.split(' ').any(|it| name.ends_with(it));
    !is_place && CREDENTIAL_NAMES.split(' ').any(|word| name.contains(word))
}

fn words(value: &str) -> impl Iterator<Item = &str> {
    value.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Such as `2025-11-25`, `v1.20.3` and `127.0.0.1:8080`.
fn is_version(value: &str) -> bool {
    let mut numbers = value.trim_start_matches('v').split(['-', '.', ':']);
    value.len() <= 21
        && numbers.clone().count() > 1
        && numbers.all(|it| it.len() <= 5 && it.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Such as `production`, `us-east-1` and `en_US.UTF-8`. Of a file's path, the start is enough.
fn is_words(value: &str) -> bool {
    let is_path = value.starts_with(['/', '~', '.']) || value.get(1..3) == Some(":\\");
    words(value).take(if is_path { 1 } else { usize::MAX }).all(|word| {
        let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = word.len() - letters.len();
        let is_cased = |case: fn(char) -> bool| letters.chars().skip(1).all(case);
        letters.len() <= LONGEST_WORD
            && digits <= if letters.is_empty() { 5 } else { usize::from(letters.len() <= 2) * 2 }
            && (is_cased(char::is_lowercase) || letters.len() <= 5 && is_cased(char::is_uppercase))
    })
}
