//! Changes to lists and resources, for a host before 2026-07-28. Each interest of its is a subscription of
//! the session's, so it outlives the server, and a gap is told as a change.

use alloc::string::String;

use super::Relay;
use crate::base::{Instant, Json, RpcError, scan};
use crate::client::{CallId, Change, Interest, Notification};
use crate::protocol::{code, meta, method};
use crate::relay::calls::{Call, Key, Stage};
use crate::relay::description;
use crate::relay::event::UpstreamId;
use crate::relay::translate::{self, topic};
use crate::relay::upstream::{Told, Upstream};
use crate::server::{ListenerId, PeerId, Topic};

impl Relay {
    /// Has the endpoint announce just the lists that the host has been told are announced.
    pub(super) fn declare_lists(&mut self, now: Instant, id: UpstreamId) {
        let Some((upstream, peer)) = self.older_host(id) else { return };
        let server = upstream.server.as_ref().filter(|_| upstream.told != Told::Guess);
        let lists = Interest::announced(description::own_capabilities(server));
        for list in [Change::Tools, Change::Prompts, Change::Resources] {
            let is_wanted = lists.covers(&list);
            if let Some(topic) = topic(list) {
                _ = self.endpoint.set_interest(now, peer, topic, is_wanted);
            }
        }
    }

    /// Gives the call that subscribes, if the server announces any list. With `is_outdated`, the host
    /// hears that all have changed.
    pub(super) fn subscribe_to_lists(
        &mut self,
        now: Instant,
        id: UpstreamId,
        is_outdated: bool,
    ) -> Option<CallId> {
        let (_, peer) = self.older_host(id)?;
        self.declare_lists(now, id);
        if is_outdated {
            self.announce_lists(now, id, peer);
        }
        let upstream = self.upstreams.touch(id)?;
        let lists =
            Interest::announced(upstream.server.as_ref()?.capabilities.as_ref()?.as_bytes());
        upstream.lists = (lists != Interest::new()).then(|| upstream.session.subscribe(now, lists));
        upstream.lists
    }

    /// If this call has subscribed to the lists too late for anyone to wait, a change may have been missed.
    pub(super) fn catch_up(&mut self, now: Instant, id: UpstreamId, call: CallId) {
        let is_late = |it: &Upstream| it.lists == Some(call) && it.is_host_ready;
        if let Some((_, peer)) = self.older_host(id).filter(|(it, _)| is_late(it)) {
            self.announce_lists(now, id, peer);
        }
    }

    fn announce_lists(&mut self, now: Instant, id: UpstreamId, peer: PeerId) {
        let Some(server) = self.upstreams.get(id).and_then(|it| it.server.as_ref()) else { return };
        for (name, topic) in
            [("tools", Topic::Tools), ("prompts", Topic::Prompts), ("resources", Topic::Resources)]
        {
            if server.has(name) {
                self.endpoint.announce_to(now, ListenerId::Peer(peer), topic);
            }
        }
    }

    /// Takes `resources/subscribe` or `resources/unsubscribe`.
    pub(super) fn subscribe(&mut self, now: Instant, key: Key) {
        let Some(ticket) = self.calls.get(key).map(|call| call.request.ticket()) else { return };
        match self.change_interest(now, key) {
            Ok(Some(sent)) => _ = self.calls.set_stage(key, Stage::Sent(sent)),
            outcome => {
                self.remove(now, key);
                self.endpoint.pass(now, ticket, outcome.map(|_| Json::EMPTY_OBJECT), true);
            }
        }
    }

    /// Gives the subscription that the host has to wait for, if there is a new one.
    fn change_interest(&mut self, now: Instant, key: Key) -> Result<Option<CallId>, RpcError> {
        let Some(Call { request, upstream: id, .. }) = self.calls.get(key) else { return Ok(None) };
        let Some(upstream) = self.upstreams.touch(*id) else { return Ok(None) };
        let Some(uri) = scan::get_string(request.params().as_bytes(), &["uri"]).map(String::from)
        else {
            return Err(RpcError::new(code::INVALID_PARAMS, "params.uri must be a string"));
        };
        let is_wanted = request.method() == method::SUBSCRIBE;
        self.endpoint.set_interest(now, request.peer(), Topic::Resource(uri.clone()), is_wanted)?;
        if is_wanted && !upstream.resources.has(&uri) {
            let sent = upstream.session.subscribe(now, Interest::new().resource(&uri));
            upstream.resources.add(uri, sent);
            return Ok(Some(sent));
        } else if !is_wanted && let Some(subscription) = upstream.resources.remove(&uri) {
            upstream.session.cancel(now, subscription);
        }
        Ok(None)
    }

    /// This call has failed or been given up, and may have been a subscription's.
    pub(super) fn forget_subscription(&mut self, now: Instant, id: UpstreamId, call: CallId) {
        let Some(upstream) = self.upstreams.touch(id) else { return };
        upstream.lists.take_if(|lists| *lists == call);
        let uri = upstream.resources.uri_of(call).cloned();
        if let Some((uri, peer)) = uri.zip(upstream.tenant.host.peer()) {
            upstream.resources.remove(&uri);
            _ = self.endpoint.set_interest(now, peer, Topic::Resource(uri), false);
        }
    }

    fn older_host(&self, id: UpstreamId) -> Option<(&Upstream, PeerId)> {
        let upstream = self.upstreams.get(id).filter(|it| !it.tenant.version.is_modern())?;
        Some((upstream, upstream.tenant.host.peer()?))
    }

    /// Passes on a change that names no listener.
    pub(super) fn spread(&mut self, now: Instant, id: UpstreamId, notification: &Notification) {
        let Some((upstream, peer)) = self.older_host(id) else {
            return self.tell_listeners(now, id, notification);
        };
        // A host that has not ended its handshake has listed nothing yet.
        if !upstream.is_host_ready {
            return;
        }
        let params = translate::without_meta(notification.params(), &[meta::SUBSCRIPTION_ID]);
        let (name, listener) = (notification.method(), ListenerId::Peer(peer));
        let is_sent = self.endpoint.send_news(now, listener, name, &params)
            || self.any_stream(id).is_some_and(|via| {
                self.endpoint.send_notification(now, (peer, Some(via)), name, &params)
            });
        if !is_sent && let Some(topic) = notification.change().and_then(topic) {
            self.endpoint.announce_to(now, listener, topic);
        }
    }

    /// What has changed comes as a notification too. This is for the rest.
    pub(super) fn take_change(
        &mut self,
        now: Instant,
        id: UpstreamId,
        subscription: CallId,
        change: Change,
    ) {
        let Some((upstream, peer)) = self.older_host(id) else {
            if let Some(key) = self.calls.by_call(id, Some(subscription)) {
                self.take_listeners_change(now, key, change);
            }
            return;
        };
        match change {
            Change::Missed => match upstream.resources.uri_of(subscription).cloned() {
                Some(uri) => {
                    self.endpoint.announce_to(now, ListenerId::Peer(peer), Topic::Resource(uri))
                }
                None => self.announce_lists(now, id, peer),
            },
            Change::Interrupted(error) => self
                .events
                .note(format_args!("changes are not heard of for now: {}", error.message())),
            _ => {}
        }
    }
}
