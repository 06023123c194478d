//! Getting an upstream ready for its calls, at first and whenever its server has been lost.

use super::Relay;
use crate::base::{Error, ErrorKind, Instant, Json, scan};
use crate::client::{CallId, Event, State};
use crate::protocol::method;
use crate::relay::aftermath::Aftermath;
use crate::relay::calls::{Call, Key, Stage};
use crate::relay::event::{RelayEvent, UpstreamId};
use crate::relay::server::Server;
use crate::relay::tenant::Host;
use crate::relay::upstream::{Start, Told};

fn is_waiting(call: &Call) -> bool {
    matches!(call.stage(), Stage::Waiting)
}

impl Relay {
    /// Whether this call can be sent now. If not, what it waits for is under way.
    pub(super) fn get_ready(&mut self, now: Instant, key: Key) -> bool {
        let Some(&Call { upstream: id, ref request, .. }) = self.calls.get(key) else {
            return false;
        };
        let is_running = self.upstreams.is_running(id);
        let Some(upstream) = self.upstreams.touch(id).filter(|_| is_running) else { return false };
        // Whoever tries again after giving up has no use for the page that was left open.
        if !request.is_notification()
            && let Some(login) = upstream.give_up_login(now)
        {
            self.events.push(RelayEvent::Session(id, Event::Withdrawn(login)));
        }
        upstream.prepare_for(now, request.log_level());
        upstream.start == Start::Ready
    }

    /// Takes the end of the call that an upstream was waiting for, and says whether it was that one.
    pub(super) fn take_start(
        &mut self,
        now: Instant,
        id: UpstreamId,
        call: CallId,
        outcome: &Result<Json, Error>,
    ) -> bool {
        match (self.upstreams.get(id).map(|it| it.start), outcome) {
            (Some(Start::Connecting(own)), Ok(_)) if own == call => self.take_connection(now, id),
            (Some(Start::Connecting(own)), Err(error)) if own == call => {
                self.fail_start(now, id, error)
            }
            (Some(Start::Preparing(own, _)), _) if own == call => {
                self.become_ready(now, id);
                // A failure is still to be reported.
                return outcome.is_ok();
            }
            _ => return false,
        }
        true
    }

    fn take_connection(&mut self, now: Instant, id: UpstreamId) {
        let is_greeted = self.calls.load(id).handshakes > 0;
        let Some(upstream) = self.upstreams.get(id) else { return };
        // The host has lists from a guess, or from a server that has ended.
        let is_outdated = upstream.told == Told::Guess || !is_greeted;
        // A subscription from an earlier connection goes on by itself.
        if upstream.lists.is_none()
            && let Some(call) = self.subscribe_to_lists(now, id, is_outdated)
            && let Some(upstream) = self.upstreams.touch(id)
        {
            upstream.wait_for(now, call);
        } else {
            self.become_ready(now, id);
        }
    }

    /// When an upstream's calls have waited long enough for its preparations.
    pub(super) fn start_deadline(&self, id: UpstreamId) -> Option<Instant> {
        match self.upstreams.get(id)?.start {
            Start::Preparing(_, until) => Some(until),
            _ => None,
        }
    }

    pub(super) fn become_ready(&mut self, now: Instant, id: UpstreamId) {
        let Some(upstream) = self.upstreams.touch(id) else { return };
        upstream.start = Start::Ready;
        self.dispatch_waiting(now, id);
        // The server may have died of the preparations. The calls that waited for them don't wait again.
        if let Some(upstream) = self.upstreams.touch(id)
            && upstream.start == Start::Ready
            && !upstream.is_connected()
        {
            upstream.start = Start::Unconnected;
        }
    }

    /// Places the calls that wait again, in order, since more is known now.
    pub(super) fn dispatch_waiting(&mut self, now: Instant, id: UpstreamId) {
        for request in self.calls.take_back(self.calls.select(id, is_waiting)) {
            self.place(now, request);
        }
    }

    /// The calls that wait fail, and the next tries again. A host whose handshake fails may give up for
    /// good, which a login is no reason for.
    fn fail_start(&mut self, now: Instant, id: UpstreamId, error: &Error) {
        let Some(upstream) = self.upstreams.touch(id) else { return };
        upstream.start = Start::Unconnected;
        let was_login = error.kind() == ErrorKind::Unauthorized
            && upstream.login.as_ref().is_some_and(|it| it.is_challenge);
        let host = upstream.tenant.host.clone();
        // The end of a session that the relay has closed is no news.
        if self.upstreams.is_running(id) {
            self.events.push(RelayEvent::Failed(error.clone()));
        }
        if was_login {
            self.greet_all(now, id);
        }
        for key in self.calls.select(id, is_waiting) {
            let Some(Call { request, .. }) = self.remove(now, key) else { continue };
            self.fail(now, &request, error);
            if let Host::Session(peer) = host
                && request.method() == method::INITIALIZE
            {
                self.endpoint.end_session(now, peer);
            }
        }
    }

    /// Learns from an event about a session's connection.
    pub(super) fn note_connection(&mut self, now: Instant, id: UpstreamId, event: &Event) {
        let Some(upstream) = self.upstreams.touch(id) else { return };
        match event {
            Event::AuthNeeded(question, challenge) => {
                self.note_login(now, id, *question, challenge.is_some())
            }
            Event::State(State::Connected) => {
                upstream.aftermath = Aftermath::default();
                let Some(description) = upstream.session.server_info() else { return };
                upstream.server = Server::read(description);
                if let Some(info) = scan::get(description.as_bytes(), &["serverInfo"]) {
                    self.endpoint.set_info(Json(info.to_vec().into()));
                }
                // The session has connected by itself, and an older host may send nothing more.
                if !matches!(upstream.start, Start::Connecting(_))
                    && !upstream.tenant.version.is_modern()
                    && upstream.lists.is_none()
                {
                    self.take_connection(now, id);
                }
            }
            // The next server may be of another era.
            Event::State(_) if upstream.start == Start::Ready => {
                upstream.start = Start::Unconnected
            }
            _ => {}
        }
    }
}
