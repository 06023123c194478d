//! The relay's I/O on both its sides, and the person who logs in for it.

use std::collections::BTreeSet;
use std::iter;
use std::time::Duration;

use mcp_sansio::relay::{RelayEvent, UpstreamId};
use mcp_sansio::server::{EndpointAction, RequestHead};
use mcp_sansio::{Action, Channel, Credential, Event, Input, QuestionId, Replay};

use super::{Alarm, RELAY, World};
use crate::net::{Link, LinkId, Peer, Up};
use crate::promise::require;
use crate::relay::scenario::Person;
use crate::run::Run;
use crate::trace::{brief, show, trace};

/// More events than this in one turn are a busy loop.
const MAX_EVENTS: usize = 10_000;

pub(super) struct Upstream {
    id: UpstreamId,
    /// Those that have been launched, and have neither exited nor been killed.
    children: BTreeSet<Channel>,
    recording: String,
}

/// What reaches it.
impl World<'_> {
    pub(super) fn reach_relay(&mut self, link: LinkId, signal: Up) {
        let now = self.now();
        match (self.net.links[link].far, signal) {
            (Some((_, channel)), signal) => {
                if !matches!(signal, Up::Written) {
                    trace!(self, "link {link:<3} > relay {}", brief(&signal));
                }
                let Link { peer, ref request, .. } = self.net.links[link];
                match (&signal, request) {
                    (Up::Data(bytes), None) => self.ledger.arrived(peer, bytes),
                    (Up::Ended, Some(it)) => {
                        self.ledger.arrived(peer, &[&it.body, &b"\n"[..]].concat())
                    }
                    _ => {}
                }
                self.relay.handle_input(now, signal.into_input(channel));
            }
            (None, Up::Open) if self.relay.is_closed() => self.net.refuse(link),
            (None, Up::Open) => {
                let (peer, request) =
                    (self.net.links[link].peer, self.net.links[link].request.clone());
                trace!(
                    self,
                    "link {link:<3} > relay, from host {peer}: {}",
                    show(request.as_deref())
                );
                let channel = match request {
                    Some(it) => self
                        .relay
                        .open_http(now, RequestHead::new(&it.method, &it.path, it.headers())),
                    None => self.relay.open_pipe(now),
                };
                self.net.accept(link, RELAY, channel);
            }
            (None, _) => {}
        }
    }

    pub(super) fn reach_upstream(&mut self, link: LinkId, input: Input) {
        let (now, channel, link) = (self.now(), input.channel(), &self.net.links[link]);
        let Some(upstream) = self.upstreams.get_mut(&link.peer) else { return };
        let has_exited = input.end().is_some() && upstream.children.remove(&channel);
        self.relay.upstream(now, upstream.id, |session| {
            session.handle_input(now, input);
            if has_exited {
                session.handle_input(now, Input::stderr_ended(channel));
                session.handle_input(now, Input::exited(channel, "exit status: 1"));
            }
        });
    }

    pub(super) fn authorize(&mut self, id: UpstreamId, login: QuestionId) {
        let (now, header) = (self.now(), format!("Bearer s3cret-{}", self.stored_token));
        let credential = Credential::new(&header);
        self.relay.upstream(now, id, |session| session.authorize(now, login, credential));
    }
}

/// What it says.
impl World<'_> {
    /// It is told the time only when it has asked to be, so that a missing timer is found out.
    pub(super) fn drive_relay(&mut self) {
        self.drain_relay();
        if self.relay.poll_timeout().is_some_and(|at| at <= self.now()) {
            self.relay.handle_timeout(self.now());
            self.drain_relay();
            let is_due = self.relay.poll_timeout().is_some_and(|at| at <= self.now());
            require!(self.ledger, NoSpin, !is_due, "a timer is due again");
        }
    }

    fn drain_relay(&mut self) {
        for _ in 0..MAX_EVENTS {
            if let Some(action) = self.relay.poll_action() {
                self.serve_host(action);
            } else if let Some(event) = self.relay.poll_event() {
                self.take_relays_event(event);
            } else {
                return;
            }
        }
        require!(self.ledger, NoSpin, false, "the relay never runs out of events");
    }

    fn serve_host(&mut self, action: EndpointAction) {
        let link = self.net.link_for(RELAY, &action);
        require!(self.ledger, Channels, link.is_some(), "{action:?} is for no channel");
        let Some(link) = link else { return };
        trace!(self, "link {link:<3} < relay {}", brief(&action));
        if let EndpointAction::Write(_, bytes) | EndpointAction::End(_, bytes) = &action {
            self.ledger.written(self.net.links[link].peer, bytes);
        }
        self.net.serve(link, action);
    }

    fn take_relays_event(&mut self, event: RelayEvent) {
        if let RelayEvent::Ready(id) = event {
            return self.serve_upstream(id);
        }
        trace!(self, "relay    {event:?}");
        match event {
            RelayEvent::Closed(id) => self.bury(id),
            RelayEvent::Session(id, Event::AuthNeeded(login, None)) => self.authorize(id, login),
            RelayEvent::Session(id, Event::AuthNeeded(login, Some(_))) => self.log_in(id, login),
            RelayEvent::Diagnostic(diagnostic) => {
                let text = diagnostic.to_string();
                require!(self.ledger, KeepsSecrets, !text.contains("s3cret"), "it is in {text}");
                self.ledger.reached.extend(text.contains("to make room").then_some("eviction"));
                self.ledger.reached.extend(text.contains("in use").then_some("refusal at the cap"));
            }
            _ => {}
        }
    }

    fn log_in(&mut self, id: UpstreamId, login: QuestionId) {
        let person =
            if self.stored_token == self.valid_token { Person::Quick } else { self.person };
        self.ledger.is_delayed |= person != Person::Quick;
        match person {
            Person::Quick => self.net.after(Duration::from_millis(50), Alarm::Login(id, login)),
            Person::Slow => self.net.after(Duration::from_secs(7), Alarm::Login(id, login)),
            Person::Away => self.fault("login abandoned"),
        }
    }

    fn peer_of(&self, id: UpstreamId) -> Peer {
        self.hosts.len() + u64::from(id) as usize
    }

    fn serve_upstream(&mut self, id: UpstreamId) {
        let output = self.relay.upstream(self.now(), id, |session| {
            let actions: Vec<_> = iter::from_fn(|| session.poll_action()).collect();
            (actions, iter::from_fn(|| session.poll_record()).collect::<Vec<_>>())
        });
        let (Some((actions, lines)), peer) = (output, self.peer_of(id)) else { return };
        let new = || Upstream { id, children: BTreeSet::new(), recording: String::new() };
        let upstream = self.upstreams.entry(peer).or_insert_with(new);
        for line in lines {
            upstream.recording += line.trim_end();
            upstream.recording.push('\n');
        }
        for action in actions {
            match action {
                Action::Open(channel) => _ = upstream.children.insert(channel),
                Action::Release(channel) => _ = upstream.children.remove(&channel),
                _ => {}
            }
            self.net.perform(peer, action);
        }
        let children: usize = self.upstreams.values().map(|it| it.children.len()).sum();
        let most = children.max(self.upstreams.len());
        require!(self.ledger, KeepsCap, most <= self.setup.cap, "there are {most} at once");
    }

    fn bury(&mut self, id: UpstreamId) {
        let peer = self.peer_of(id);
        let Some(Upstream { children, recording, .. }) = self.upstreams.remove(&peer) else {
            return;
        };
        let has_link = self.net.open_links().any(|link| self.net.links[link].peer == peer);
        require!(
            self.ledger,
            Channels,
            !has_link && children.is_empty(),
            "{id:?} has left a channel"
        );
        require!(self.ledger, KeepsSecrets, !recording.contains("s3cret"), "it is recorded");
        if !recording.is_empty() {
            let flaw = first_flaw(&recording);
            require!(self.ledger, Replays, flaw.is_none(), "{id:?}: {flaw:?}");
            self.ledger.reached.push("recording replayed");
        }
    }
}

fn first_flaw(recording: &str) -> Option<String> {
    match Replay::new(recording.as_bytes()) {
        Ok(mut steps) => steps.find_map(|step| match step {
            Ok(step) => step.is_difference().then(|| step.to_string()),
            Err(error) => Some(error.to_string()),
        }),
        Err(error) => Some(error.to_string()),
    }
}
