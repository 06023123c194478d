//! How much of a table each caller holds, so that one can't fill it.

use alloc::collections::BTreeMap;
use alloc::string::String;

use super::auth::Principal;
use super::ids::PeerId;

/// A principal, over all its connections, or else a peer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    Principal(String),
    Peer(PeerId),
}

impl Owner {
    pub(super) fn of(principal: Option<&Principal>, peer: PeerId) -> Self {
        principal.map_or(Self::Peer(peer), |principal| Self::Principal(principal.id().into()))
    }
}

#[derive(Default)]
pub(super) struct Shares(BTreeMap<Owner, usize>);

impl Shares {
    pub(super) fn entries(&self) -> usize {
        self.0.len()
    }

    pub(super) fn of(&self, owner: &Owner) -> usize {
        self.0.get(owner).copied().unwrap_or(0)
    }

    pub(super) fn add(&mut self, owner: Owner, amount: usize) {
        if amount > 0 {
            *self.0.entry(owner).or_default() += amount;
        }
    }

    pub(super) fn remove(&mut self, owner: &Owner, amount: usize) {
        match self.0.get_mut(owner) {
            Some(held) if *held > amount => *held -= amount,
            _ => _ = self.0.remove(owner),
        }
    }
}
