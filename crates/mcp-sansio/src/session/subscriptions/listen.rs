//! From 2026-07-28: a `subscriptions/listen` request for each subscription.

use super::{Stage, nothing_offered};
use crate::session::Session;
use crate::session::calls::Owner;
use crate::wire::scan;
use crate::{CallId, Change, Delivery, Error, ErrorKind, Interest, Request};

pub(super) const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";

impl Session {
    /// The subscription that a message of 2026-07-28 is for, by its stream or its tag.
    pub(super) fn tagged(&self, via: Option<CallId>, tag: Option<&[u8]>) -> Option<CallId> {
        let ticket = tag.and_then(scan::integer).and_then(|ticket| ticket.try_into().ok());
        let call =
            self.calls.get(ticket.and_then(|ticket| self.calls.by_ticket(ticket)).or(via)?)?;
        match call.owner {
            Owner::Subscription(id) if call.method == "subscriptions/listen" => Some(id),
            _ => None,
        }
    }

    pub(in crate::session) fn take_acknowledgement(&mut self, via: Option<CallId>, params: &[u8]) {
        let oldest =
            || self.subscriptions.select(|it| it.stage == Stage::Requesting).first().copied();
        let tag = scan::get(params, &["_meta", SUBSCRIPTION_KEY]);
        let Some(id) = self.tagged(via, tag).or_else(|| oldest().filter(|_| tag.is_none())) else {
            return;
        };
        let mut grants_any = false;
        let granted = scan::get(params, &["notifications"]);
        scan::members(granted.unwrap_or_default(), |_, value| {
            grants_any |= !scan::is_nothing(value)
        });
        if granted.is_some() && !grants_any {
            self.lose_subscription(id, nothing_offered());
        } else {
            self.go_live(id, Some(Change::Missed));
        }
    }

    pub(in crate::session) fn end_listen_request(&mut self, request_id: &[u8]) {
        if let Some(id) = self.tagged(None, Some(request_id)) {
            self.lose_subscription(id, ended_by_the_server());
        }
    }
}

pub(super) fn listen_request(interest: &Interest) -> Request {
    let lists = [
        ("toolsListChanged", interest.tools),
        ("promptsListChanged", interest.prompts),
        ("resourcesListChanged", interest.resources),
    ];
    let mut filter = serde_json::json!({});
    lists
        .into_iter()
        .filter(|(_, wanted)| *wanted)
        .for_each(|(name, _)| filter[name] = true.into());
    if !interest.uris.is_empty() {
        filter["resourceSubscriptions"] = interest.uris.clone().into();
    }
    Request::new("subscriptions/listen", serde_json::json!({"notifications": filter}))
}

pub(super) fn ended_by_the_server() -> Error {
    Error::new(ErrorKind::ConnectionClosed, "the server ended the subscription")
        .with_delivery(Delivery::Answered)
}
