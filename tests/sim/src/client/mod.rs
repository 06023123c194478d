//! A session against the test kit's server and network, and a modelled caller and OAuth provider.

mod content;
mod ledger;
mod provider;
mod scenario;
mod world;

pub(crate) use scenario::Scenario;
pub(crate) use world::World;
