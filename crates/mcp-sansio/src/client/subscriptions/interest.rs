//! A subscriber's interest, in the words of each era.

use alloc::collections::BTreeSet;
use alloc::string::String;
use alloc::vec::Vec;

use bytes::Bytes;

use crate::base::{Error, ErrorKind, Object, scan};
use crate::client::agreement::Agreement;
use crate::client::event::Change;
use crate::client::request::{Interest, Request};
use crate::protocol::method;
use crate::wire::Params;

/// The requests that subscribe. There may be none, and an error if the server can't be asked.
///
/// In 2026-07-28 one `subscriptions/listen` carries it all (Subscriptions, "Notification Filter").
/// Before, lists need no request, and each resource has its own.
pub(super) fn requests(interest: &Interest, server: &Agreement) -> Result<Vec<Request>, Error> {
    if server.version.is_modern() {
        let mut params = Object::new();
        params.nested("notifications", |filter| write_filter(filter, interest));
        let params = Ok(Params::from_object(params));
        return Ok([Request::with_params(method::LISTEN.into(), params)].into());
    }
    // The flags inside a capability are too often wrong to go by.
    let is_offered = interest.tools && server.has_capability("tools")
        || interest.prompts && server.has_capability("prompts")
        || interest.resources && server.has_capability("resources");
    if interest.uris.is_empty() && !is_offered {
        return Err(nothing_offered());
    }
    Ok(interest
        .uris
        .iter()
        .map(|uri| Request::with_string(method::SUBSCRIBE, "uri", uri))
        .collect())
}

fn write_filter(filter: &mut Object, interest: &Interest) {
    if interest.prompts {
        filter.raw("promptsListChanged", "true");
    }
    if !interest.uris.is_empty() {
        filter.raw("resourceSubscriptions", serde_json::to_vec(&interest.uris).unwrap_or_default());
    }
    if interest.resources {
        filter.raw("resourcesListChanged", "true");
    }
    if interest.tools {
        filter.raw("toolsListChanged", "true");
    }
}

/// The resources of `ended` that none of the `others` wants, each once and in order.
pub(super) fn left_over<'a>(
    ended: Interest,
    others: impl Iterator<Item = &'a Interest>,
) -> impl Iterator<Item = String> {
    let (mut uris, mut wanted) = (BTreeSet::new(), BTreeSet::new());
    uris.extend(ended.uris.into_iter().map(Bytes::from));
    for uri in others.flat_map(|other| &other.uris) {
        wanted.extend(uris.get(uri.as_bytes()).cloned());
    }
    let unwanted = uris.into_iter().filter(move |uri| !wanted.contains(uri));
    unwanted.map(|uri| String::from_utf8_lossy(&uri).into())
}

pub(super) fn covers(interest: &Interest, change: &Change) -> bool {
    // A server may report a part of the resource that was subscribed to.
    let is_within = |uri: &str, whole: &str| {
        uri.strip_prefix(whole).is_some_and(|rest| {
            rest.is_empty() || whole.ends_with('/') || rest.starts_with(['/', '#', '?'])
        })
    };
    match change {
        Change::Tools => interest.tools,
        Change::Prompts => interest.prompts,
        Change::Resources => interest.resources,
        Change::Resource(uri) => interest.uris.iter().any(|whole| is_within(uri, whole)),
        _ => false,
    }
}

/// Whether an acknowledgement names what it grants, and grants nothing (Subscriptions, "Acknowledgment").
pub(super) fn grants_nothing(acknowledgement: &[u8]) -> bool {
    let (granted, mut grants_any) = (scan::get(acknowledgement, &["notifications"]), false);
    scan::members(granted.unwrap_or_default(), |_, value| grants_any |= !scan::is_nothing(value));
    granted.is_some() && !grants_any
}

pub(super) fn nothing_offered() -> Error {
    Error::new(ErrorKind::Unsupported, "the server offers none of these notifications")
}
