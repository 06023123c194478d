//! A subscriber's interest, in the words of each era.

use alloc::format;
use alloc::vec::Vec;

use crate::base::{Error, ErrorKind, scan};
use crate::client::agreement::Agreement;
use crate::client::event::Change;
use crate::client::request::{Interest, Request};
use crate::protocol::method;

/// The requests that subscribe. There may be none, and an error if the server can't be asked.
///
/// In 2026-07-28 one `subscriptions/listen` carries it all (Subscriptions, "Notification Filter").
/// Before, lists need no request, and each resource has its own.
pub(super) fn requests(interest: &Interest, server: &Agreement) -> Result<Vec<Request>, Error> {
    let lists = [
        ("tools", interest.tools),
        ("prompts", interest.prompts),
        ("resources", interest.resources),
    ];
    let mut lists = lists.into_iter().filter(|(_, is_wanted)| *is_wanted).map(|(name, _)| name);
    if server.version.is_modern() {
        let mut filter = serde_json::json!({});
        lists.for_each(|name| filter[format!("{name}ListChanged")] = true.into());
        if !interest.uris.is_empty() {
            filter["resourceSubscriptions"] = interest.uris.clone().into();
        }
        return Ok(
            [Request::new(method::LISTEN, serde_json::json!({"notifications": filter}))].into()
        );
    }
    // The flags inside a capability are too often wrong to go by.
    if interest.uris.is_empty() && !lists.any(|name| server.has_capability(name)) {
        return Err(nothing_offered());
    }
    Ok(interest
        .uris
        .iter()
        .map(|uri| Request::new(method::SUBSCRIBE, serde_json::json!({"uri": uri})))
        .collect())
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
