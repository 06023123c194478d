//! Finding or making the upstream for a request, and ending those that are done.

use alloc::format;
use alloc::vec::Vec;

use super::Relay;
use crate::base::{Delivery, Error, ErrorKind, Instant, excerpt};
use crate::client::Session;
use crate::protocol::method;
use crate::relay::calls::{Stage, is_work};
use crate::relay::event::UpstreamId;
use crate::relay::placement::{Candidate, Need, Place, place};
use crate::relay::tenant::{Host, Tenant, answers_any};
use crate::relay::upstream::Upstream;
use crate::server::Incoming;

impl Relay {
    /// With no room for one, the request is refused.
    pub(super) fn find_upstream(&mut self, now: Instant, request: &Incoming) -> Option<UpstreamId> {
        let host = Host::of(request);
        // Even work that can't carry a question would make another's ambiguous.
        let is_private = || host.is_crowd() && is_work(request) && answers_any(request);
        let need = match request.version().is_modern() {
            false => Need::Handshake,
            true if is_private() => Need::Privacy,
            true => Need::Any,
        };
        let id = self.find_or_open(now, request, &host, need)?;
        if need == Need::Privacy && !self.is_spoilt(id) {
            self.retire_spoilt(request, &host);
        }
        Some(id)
    }

    fn is_spoilt(&self, id: UpstreamId) -> bool {
        self.upstreams.get(id).is_some_and(Upstream::is_spoilt)
    }

    /// Listings and listeners must follow the calls, or they would miss what those change.
    fn retire_spoilt(&mut self, request: &Incoming, host: &Host) {
        let is_left = |it: &Upstream| it.is_spoilt() && it.tenant.speaks_for(request);
        let all = self.upstreams.of(host).iter().copied();
        for id in Vec::from_iter(all.filter(|&id| self.upstreams.get(id).is_some_and(is_left))) {
            if let Some(upstream) = self.upstreams.touch(id) {
                upstream.aftermath.is_retired = true;
            }
        }
    }

    fn find_or_open(
        &mut self,
        now: Instant,
        request: &Incoming,
        host: &Host,
        need: Need,
    ) -> Option<UpstreamId> {
        let is_modern = request.version().is_modern();
        let candidate = |&id: &UpstreamId| {
            let upstream = self.upstreams.get(id)?;
            let strays = || need == Need::Privacy && upstream.has_strays(now);
            (upstream.tenant.version.is_modern() == is_modern).then(|| Candidate {
                id,
                is_modern: upstream.server_version().map(|it| it.is_modern()),
                // A notification need not say whose it is.
                fits: upstream.tenant.speaks_for(request) || is_modern && request.is_notification(),
                askers: self.calls.load(id).work + usize::from(strays()),
                is_retired: upstream.aftermath.is_retired,
            })
        };
        let shared = match place(need, self.upstreams.of(host).iter().filter_map(candidate)) {
            Place::At(id) => return Some(id),
            Place::New(shared) => shared,
        };
        if request.method() == method::INITIALIZE {
            self.leave_earlier(now, host);
        }
        // Its host's first upstream with no strays has the state of its calls in a row. A spoilt one
        // is worth keeping only where there can be no other.
        let is_of_use = |&id: &_| self.upstreams.limit() == 1 || !self.is_spoilt(id);
        let own = self.upstreams.of(host).iter().copied().filter(|_| shared.is_some());
        let own = own.filter(is_of_use);
        let kept = own.min_by_key(|&id| self.upstreams.get(id).map(|it| it.has_strays(now)));
        if self.upstreams.has_room() || self.evict(now, kept) {
            return Some(self.open(now, request));
        } else if shared.is_none() {
            let limit = self.upstreams.limit();
            let cause = format!("all {limit} of the relay's sessions with the server are in use");
            self.events.note(format_args!(
                "refused {}, since {cause}",
                excerpt(request.method().as_bytes())
            ));
            self.endpoint.refuse_as_busy(now, request.ticket(), &cause);
        }
        shared
    }

    fn open(&mut self, now: Instant, request: &Incoming) -> UpstreamId {
        let ((info, capabilities), number) = (request.identity(), self.upstreams.next_id().into());
        let config = self.server.clone().for_host(number, request.version(), info, capabilities);
        self.upstreams.add(now, Upstream::new(Session::new(config), Tenant::of(request)))
    }

    /// A host that shakes hands anew has left what it had before, unless that is at work.
    fn leave_earlier(&mut self, now: Instant, host: &Host) {
        for id in self.upstreams.of(host).to_vec() {
            let is_replaced =
                self.upstreams.get(id).is_some_and(|it| !it.tenant.version.is_modern());
            if is_replaced || self.calls.load(id).work == 0 {
                self.close(now, id);
            }
        }
    }

    /// Ends the idle upstream that has least to lose, and says whether there was one.
    fn evict(&mut self, now: Instant, kept: Option<UpstreamId>) -> bool {
        let stakes = |id: UpstreamId| {
            let Upstream { tenant, server, .. } = self.upstreams.get(id)?;
            let is_present = !tenant.version.is_modern()
                && tenant.host.peer().is_some_and(|it| self.endpoint.is_present(it));
            // One such server has the tasks and the rounds of the whole crowd.
            let is_shared =
                tenant.host.is_crowd() && server.as_ref().is_some_and(|it| it.version.is_modern());
            let is_spared = Some(id) == kept || self.upstreams.is_spared(now, id);
            let is_idle = !is_spared && !is_present && self.calls.load(id).all == 0;
            is_idle.then_some((!self.is_spoilt(id), is_shared, self.upstreams.usage(id)?, id))
        };
        let Some((.., id)) = self.upstreams.in_service().filter_map(stakes).min() else {
            return false;
        };
        self.events.note("ended an idle session with the server, to make room for another");
        if let Some(&Host::Session(peer)) = self.upstreams.get(id).map(|it| &it.tenant.host) {
            self.endpoint.end_session(now, peer);
        }
        self.close(now, id);
        true
    }

    /// When a crowd's upstream ends, if nothing comes. Any other ends with its pipe or its session.
    pub(super) fn idle_deadline(&self, id: UpstreamId) -> Option<Instant> {
        let upstream = self.upstreams.get(id).filter(|it| it.tenant.host.is_crowd())?;
        let (load, last) = (self.calls.load(id), self.upstreams.usage(id)?.last);
        match upstream.aftermath.is_retired {
            _ if !self.upstreams.is_running(id) => None,
            // Listeners can listen again.
            true => (load.all == load.listeners).then_some(last),
            false => (load.all == 0).then_some(last + self.idle_limit),
        }
    }

    /// Ends a crowd's upstream. A listener that has been told nothing yet just begins at another.
    pub(super) fn leave(&mut self, now: Instant, id: UpstreamId) {
        let moving = self.calls.take_back(self.calls.unacknowledged(id).collect());
        self.close(now, id);
        moving.into_iter().for_each(|request| self.place(now, request));
    }

    pub(super) fn close(&mut self, now: Instant, id: UpstreamId) {
        let error = Error::new(ErrorKind::Closed, "the session with the server was closed");
        let keys = self.calls.of(id).map(|(key, _)| key).chain(self.calls.listeners(id));
        for key in Vec::from_iter(keys) {
            let Some(call) = self.calls.remove(key) else { continue };
            let delivery = match call.stage() {
                Stage::Waiting | Stage::Unsent(_) => Delivery::NotRun,
                Stage::Sent(_) | Stage::Ended(_) => Delivery::MayHaveRun,
            };
            self.fail(now, &call.request, &error.clone().with_delivery(delivery));
        }
        self.upstreams.close(now, id);
    }
}
