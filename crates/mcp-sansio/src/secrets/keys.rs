//! Which values are secrets.
//!
//! Keys travel in headers, URLs and variables, and so do dates, versions and plain words. Hiding
//! those would make errors unreadable, and recordings unplayable.

use alloc::string::String;
use alloc::vec::Vec;
use core::mem;

use crate::base::{ends_word, mentions};
use crate::protocol::Version;

/// Anything shorter turns up in ordinary text all the time.
const SHORTEST_CREDENTIAL: usize = 4;
const SHORTEST_OTHER: usize = 6;
/// A run of letters this long is no word.
const LONGEST_WORD: usize = 15;
/// The same for a segment of a URL's path, where a key is as likely as a long word.
const LONGEST_WORD_IN_PATH: usize = 11;
/// Each part costs a pass over every text, and a peer can choose a token or an endpoint.
const MAX_PARTS: usize = 64;

/// What the words in the names of credentials end in.
const CREDENTIAL_WORDS: &str = "auth bearer cookie cookies credential credentials jwt key keys pass passcode passphrase \
    passwd password passwords pwd secret secrets token tokens";
/// The same, but only as a name's last word.
const LAST_CREDENTIAL_WORDS: &str = "authorization sig signature";
/// The last words of names that only say where a credential is, or of what kind.
const DESCRIPTIONS: &str = "dir enabled endpoint file host limit method mode name path provider sock ttl type uri url version";

/// The words that the session reads in a message, which a recording must therefore keep.
const PROTOCOL_WORDS: &str = "application arguments bearer call cancel cancelled capabilities \
    code complete completed content contents create cursor data discover elicitation endpoint error \
    event event-stream execution failed false form initialize initialized input json jsonrpc list logging \
    message messages meta method mode modelcontextprotocol name notifications null optional params \
    ping private progress prompts public read requests required resources result retry roots \
    sampling secret server status stream subscriptions supported task tasks text tools true type \
    working inputrequests nextcursor progresstoken protocolversion requestid requeststate resulttype \
    supportedversions taskid";

/// Where a value was found, which says how likely it is to be a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// It is one, or stands under the name of one.
    Credential,
    /// A header or a query. It is one unless it is short, a date or a version.
    Request,
    /// A cookie or a session id. The same holds, but it has no parts.
    Issued,
    /// A segment of a URL's path. It is one unless it is short and made of words.
    Segment,
    /// A variable, or a part of a longer value. It is one if it looks like nothing else.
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
        let is_known = |word: &str| {
            !word.bytes().any(|byte| byte.is_ascii_digit())
                && PROTOCOL_WORDS.split(' ').any(|it| it.eq_ignore_ascii_case(word))
        };
        let is_short = value.len() < SHORTEST_OTHER;
        let is_plain = match self {
            Self::Credential => value.len() < SHORTEST_CREDENTIAL,
            Self::Request => {
                value.len() <= SHORTEST_CREDENTIAL
                    || is_short && is_words(value, LONGEST_WORD)
                    || is_version(value)
            }
            Self::Issued => is_short || is_version(value),
            Self::Segment => {
                is_short
                    || value.len() <= LONGEST_WORD
                        && (is_version(value) || is_words(value, LONGEST_WORD_IN_PATH))
            }
            Self::Setting => is_short || is_version(value) || is_words(value, LONGEST_WORD),
        };
        let names_revision =
            || Version::ALL.iter().any(|version| mentions(version.as_str(), value));
        !is_plain && !names_revision() && !value.split(['/', '_']).all(is_known)
    }
}

/// Visits a value if it is a secret, and each part of it that is one. A quote may end between two
/// words, and a server may repeat just one field.
pub(super) fn each_key(source: Source, value: &str, visit: &mut dyn FnMut(&str)) {
    let (value, mut parts) = (value.trim(), Vec::new());
    let is_json = source != Source::Issued && value.starts_with(['{', '[']) && value.contains('"');
    // Of JSON, and of a setting with a URL in it, much is plain and is needed to make sense of a text.
    if !(is_json || source == Source::Setting && mentions(value, "://")) {
        parts.push((source, value));
    }
    // A URL's password, host or query may hold what otherwise ends a word.
    let urls =
        value.split(|c: char| c.is_whitespace() || c == '"').filter_map(|it| it.split_once("://"));
    for (_, rest) in urls.take(if source == Source::Issued { 0 } else { MAX_PARTS }) {
        let (authority, target) = split_authority(rest);
        let login = authority.rsplit_once('@').map_or("", |(login, _)| login);
        parts.push((
            Source::Credential,
            login.split_once(':').map_or(login, |(_, password)| password),
        ));
        parts.extend(url_parts(target));
    }
    let of_part = if source == Source::Credential { source } else { Source::Setting };
    let words = value
        .split(|c: char| c.is_ascii() && ends_word(c as u8))
        .filter(|word| !matches!(*word, "" | ":"));
    let mut last_word = "";
    for word in words.take(if source == Source::Issued { 0 } else { MAX_PARTS }) {
        // As in `Bearer key`, `Key: key` and `"key":"key"`.
        let source = if names_credential(mem::replace(&mut last_word, word)) {
            Source::Credential
        } else {
            of_part
        };
        parts.extend(
            parts_of_word(source, word)
                .take(MAX_PARTS)
                .filter(|(_, part)| part.len() < value.len()),
        );
    }
    let is_scheme =
        |part: &str| ["basic", "dpop", "token"].iter().any(|it| it.eq_ignore_ascii_case(part));
    let mut keys = Vec::new();
    for (source, part) in parts {
        if keys.len() < MAX_PARTS
            && source.is_key(part)
            && !is_scheme(part)
            && !keys.contains(&part)
        {
            keys.push(part);
            visit(part);
        }
    }
}

/// The parts of a URL, of `name:password@host`, and of `name=value;name=value`.
fn parts_of_word(source: Source, word: &str) -> impl Iterator<Item = (Source, &str)> {
    let after_scheme = word.split_once("://").map(|(_, rest)| rest);
    let login = after_scheme.unwrap_or(word).rsplit_once('@').and_then(|(login, _)| {
        match login.split_once(':') {
            Some((_, password)) => Some(password),
            None => after_scheme.filter(|_| !login.contains('/')).and(Some(login)),
        }
    });
    let fields = word.split([';', '&']).flat_map(move |field| {
        let target = field.split_once("://").map(|(_, rest)| split_authority(rest).1);
        let named = field.split_once(['=', ':']).filter(|_| target.is_none());
        let named = named.map(|(name, value)| {
            (if names_credential(name) { Source::Credential } else { source }, value)
        });
        let whole = (target.is_none() || source == Source::Credential).then_some((source, field));
        whole.into_iter().chain(named).chain(target.into_iter().flat_map(url_parts))
    });
    login.map(|password| (Source::Credential, password)).into_iter().chain(fields)
}

/// Splits what follows a URL's `://` into its authority, and its path with its query.
fn split_authority(rest: &str) -> (&str, &str) {
    rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()))
}

/// The segments of a URL's path, and the values in its query.
pub(super) fn url_parts(target: &str) -> impl Iterator<Item = (Source, &str)> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let fields = query.split('&').map(|field| field.split_once('=').unwrap_or(("", field)));
    let segments = path.split('/').map(|segment| (Source::Segment, segment));
    segments.chain(fields.map(|(name, value)| (Source::of_header(name), value))).take(MAX_PARTS)
}

/// Whether a header, a variable or an option with this name holds a credential.
pub fn names_credential(name: &str) -> bool {
    if name.is_empty() {
        return false;
    }
    let name = snake_case(name);
    let words = || words(&name).map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()));
    let last = words().last().unwrap_or_default();
    let is_credential = |word| ends_in(word, CREDENTIAL_WORDS) && word != "bypass";
    // A language model's tokens are counted, not kept.
    let is_count =
        last == "tokens" && words().any(|word| matches!(word, "max" | "input" | "output"));
    let only_describes =
        matches!(&*name, "pwd" | "oldpwd") || ends_in(last, DESCRIPTIONS) || is_count;
    !only_describes && (ends_in(last, LAST_CREDENTIAL_WORDS) || words().any(is_credential))
}

#[inline(never)]
fn ends_in(word: &str, endings: &str) -> bool {
    endings.split(' ').any(|ending| word.ends_with(ending))
}

/// Such as `secret_value` for `secretValue`.
fn snake_case(name: &str) -> String {
    let (mut snake, mut last) = (String::with_capacity(name.len()), ' ');
    for c in name.chars() {
        if mem::replace(&mut last, c).is_ascii_lowercase() && c.is_ascii_uppercase() {
            snake.push('_');
        }
        snake.push(c.to_ascii_lowercase());
    }
    snake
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
fn is_words(value: &str, longest: usize) -> bool {
    let is_path = value.starts_with(['/', '~', '.']) || value.get(1..3) == Some(":\\");
    words(value).take(if is_path { 1 } else { usize::MAX }).all(|word| {
        let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = word.len() - letters.len();
        let is_cased = |case: fn(char) -> bool| letters.chars().skip(1).all(case);
        letters.len() <= longest
            && digits <= if letters.is_empty() { 5 } else { usize::from(letters.len() <= 2) * 2 }
            && (is_cased(char::is_lowercase) || letters.len() <= 5 && is_cased(char::is_uppercase))
    })
}
