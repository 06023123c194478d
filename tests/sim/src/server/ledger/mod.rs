//! The model's own record of a run, and the promises that are checked against it.
//!
//! Nothing here looks inside an endpoint. It knows the bytes that went in and came out, the events, what
//! handlers did, and what sessions told their callers.

mod calls;
mod channels;
mod messages;
mod tickets;

use std::collections::{BTreeMap, BTreeSet};

use calls::Call;
use channels::Wire;
use mcp_sansio::Instant;
use mcp_sansio::server::Ticket;
pub(super) use messages::Said;
use messages::{Cancellation, Issued};
use tickets::Turn;

use super::scenario::Setup;
use crate::Violation;
use crate::net::{LinkId, Peer, ServerId};

pub(super) struct Ledger<'a> {
    setup: &'a Setup,
    pub(super) violation: Option<Violation>,
    pub(super) now: Instant,
    /// The paths that a run has been seen to take, for the tally.
    pub(super) reached: Vec<&'static str>,
    /// Counts what goes into the endpoints, to tell what came first.
    clock: usize,
    wires: Wires,
    pub(super) calls: Vec<Call>,
    /// The tickets that are out.
    turns: BTreeMap<(ServerId, Ticket), Turn>,
    /// Those that were cancelled since the last check.
    cancelled: Vec<(ServerId, Ticket, Turn)>,
    spent: BTreeSet<(ServerId, Ticket)>,
    cancellations: Vec<Cancellation>,
    sessions: BTreeMap<Vec<u8>, Issued>,
    /// The stream that each event's id is of, and its place there.
    events: BTreeMap<Vec<u8>, (LinkId, usize)>,
    /// The links whose request is a forgery.
    pub(super) forgeries: BTreeSet<LinkId>,
    /// When each server was told to shut down.
    pub(super) shutdowns: BTreeMap<ServerId, Instant>,
    /// When each peer has met a fault of its own, or of the server's.
    pub(super) troubles: BTreeMap<Peer, Vec<Instant>>,
    /// The rude peers that have said things that the model can't be sure to read as the server does.
    pub(super) garbled: BTreeSet<Peer>,
}

/// The links that have reached a server.
#[derive(Default)]
struct Wires(Vec<Option<Wire>>);

impl Wires {
    fn iter(&self) -> impl Iterator<Item = &Wire> {
        self.0.iter().flatten()
    }
}

impl std::ops::Index<LinkId> for Wires {
    type Output = Wire;

    fn index(&self, link: LinkId) -> &Wire {
        self.0[link].as_ref().expect("a link that was opened")
    }
}

impl std::ops::IndexMut<LinkId> for Wires {
    fn index_mut(&mut self, link: LinkId) -> &mut Wire {
        self.0[link].as_mut().expect("a link that was opened")
    }
}

impl<'a> Ledger<'a> {
    pub(super) fn new(setup: &'a Setup) -> Self {
        let (reached, wires, calls, turns, cancelled, spent, cancellations) = Default::default();
        let (sessions, events, forgeries, shutdowns, troubles, garbled) = Default::default();
        Self {
            setup,
            violation: None,
            now: Instant::ZERO,
            reached,
            clock: 0,
            wires,
            calls,
            turns,
            cancelled,
            spent,
            cancellations,
            sessions,
            events,
            forgeries,
            shutdowns,
            troubles,
            garbled,
        }
    }

    pub(super) fn trouble(&mut self, peers: impl IntoIterator<Item = Peer>) {
        peers.into_iter().for_each(|peer| self.troubles.entry(peer).or_default().push(self.now));
    }

    /// The server is gone, and owes nothing more.
    pub(super) fn crashed(&mut self, server: ServerId) {
        self.turns.retain(|&(on, _), _| on != server);
        for wire in self.wires.0.iter_mut().flatten().filter(|wire| wire.server == server) {
            wire.over.get_or_insert(self.now);
        }
    }

    fn tick(&mut self) -> usize {
        self.clock += 1;
        self.clock
    }
}
