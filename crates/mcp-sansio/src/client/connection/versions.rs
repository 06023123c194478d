//! Reading which revisions a server speaks out of its results and its errors.

use alloc::format;
use alloc::string::{String, ToString};
use core::ops::RangeInclusive;

use crate::base::{Error, ErrorKind, Json, Remedy, RpcError, excerpt, mentions, scan};
use crate::client::agreement::Agreement;
use crate::client::report::Cause;
use crate::protocol::{Version, code, method, unwrap_result};
use crate::wire::Trouble;

pub(super) type Versions = RangeInclusive<Version>;

/// What came of one request of the handshake.
pub(super) type Answer<T> = Result<T, (Cause, Error)>;

pub(super) fn read_discover(
    allowed: &Versions,
    asked: Version,
    reply: Answer<Json>,
) -> Answer<Agreement> {
    let result = reply?;
    let has = |key| scan::get(result.as_bytes(), &[key]);
    match has("supportedVersions").filter(|list| !scan::is_nothing(list)) {
        Some(list) if names(list, asked) => Ok(Agreement::new(asked, &result)),
        Some(list) => Err(mismatch(allowed, list)),
        None if has("protocolVersion").is_some_and(|version| !names(version, asked)) => {
            Err(says_nothing(&result))
        }
        None if has("capabilities").or(has("resultType")).is_some() => {
            Ok(Agreement::new(asked, &result))
        }
        None => Err(says_nothing(&result)),
    }
}

pub(super) fn read_initialize(
    allowed: &Versions,
    asked: Version,
    reply: Answer<Json>,
) -> Answer<Agreement> {
    let result = reply?;
    let result = unwrap_result(method::INITIALIZE, &result).map_or(result, |(meant, _)| meant);
    let has = |key| scan::get(result.as_bytes(), &[key]);
    let Some(written) = has("protocolVersion") else {
        return has("capabilities")
            .or(has("serverInfo"))
            .map(|_| Agreement::new(asked, &result))
            .ok_or_else(|| says_nothing(&result));
    };
    let is_agreed = |version: &Version| {
        names(written, *version) && allowed.contains(version) && !version.is_modern()
    };
    Version::ALL
        .into_iter()
        .find(is_agreed)
        .map(|version| Agreement::new(version, &result))
        .ok_or_else(|| mismatch(allowed, written))
}

/// A result that names other versions means the same as the error that does.
fn mismatch(allowed: &Versions, theirs: &[u8]) -> (Cause, Error) {
    let (oldest, newest) = (allowed.start(), allowed.end());
    let ours = if oldest == newest { oldest.to_string() } else { format!("{oldest} to {newest}") };
    let message =
        format!("the server speaks protocol revision {}, and this client {ours}", excerpt(theirs));
    let data = Json([b"{\"supported\":", theirs, b"}"].concat().into());
    let rpc =
        RpcError::new(code::UNSUPPORTED_VERSION, "Unsupported protocol version").with_data(data);
    (Cause::Isolated, Error::new(ErrorKind::Unsupported, message).with_rpc(rpc))
}

fn says_nothing(result: &Json) -> (Cause, Error) {
    let message = format!("the result says nothing of the server: {}", excerpt(result.as_bytes()));
    (Cause::Isolated, Error::new(ErrorKind::InvalidReply, message))
}

pub(super) fn is_inconclusive(error: &Error) -> bool {
    matches!(error.status(), Some(401 | 403)) || Trouble::behind(error).is_some()
}

/// Whether this is how a legacy server, rather than a gateway or the network, meets a probe.
pub(super) fn is_legacy_refusal(error: &Error) -> bool {
    !is_inconclusive(error)
        && (error.rpc().is_some()
            || error.status() == Some(400)
            || error.kind() == ErrorKind::InvalidReply)
}

/// Whether `initialize` is refused for something that an earlier revision would not have had. Strict
/// decoders refuse the members that 2025-11-25 added to the capabilities.
pub(super) fn is_too_new(asked: Version, error: &Error) -> bool {
    asked == Version::V2025_11_25 && names_offer(error)
        || says(error, &["protocol version", "protocolversion"]) && supported(error).is_none()
}

/// Adds the setting that may get past a refusal of the revision `asked`.
pub(super) fn with_advice(error: Error, allowed: &Versions, asked: Version) -> Error {
    let barred = offered(&error, asked).find(|version| !allowed.contains(version));
    match barred {
        _ if names_offer(&error) && !asked.is_modern() => {
            error.with_remedy(Remedy::new("to offer the server less", "Config::offer"))
        }
        Some(other) => {
            let remedy = Remedy::new("to speak its revision", "Config::versions");
            let is_named = mentions(error.message(), other.as_str());
            let error = error.with_clue((!is_named).then_some(format_args!("it supports {other}")));
            error.with_remedy(remedy.with_value(other.as_str()))
        }
        None => error,
    }
}

fn names_offer(error: &Error) -> bool {
    says(error, &["elicitation", "sampling", "clientcapabilities", "\"form\"", "'form'"])
}

fn says(error: &Error, words: &[&str]) -> bool {
    let message = error.message().to_ascii_lowercase();
    words.iter().any(|word| mentions(&message, word))
}

fn names(text: &[u8], version: Version) -> bool {
    mentions(text, version.as_str())
}

/// The list of versions in an error's data.
pub(super) fn supported(error: &Error) -> Option<&[u8]> {
    let data = error.rpc()?.data()?.as_bytes();
    ["supported", "supportedVersions"].into_iter().find_map(|key| scan::get(data, &[key]))
}

/// The versions that an error offers, newest first: in its data, or else anywhere in its words.
pub(super) fn offered(error: &Error, asked: Version) -> impl Iterator<Item = Version> {
    let words: String = match error.rpc().and_then(RpcError::data) {
        Some(data) => format!("{} {data}", error.message()),
        None => error.message().into(),
    };
    Version::ALL.into_iter().filter(move |&version| match supported(error) {
        Some(list) => names(list, version),
        None => version != asked && names(words.as_bytes(), version),
    })
}
