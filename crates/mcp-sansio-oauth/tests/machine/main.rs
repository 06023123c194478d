//! The machine on virtual time, against a scripted server, provider, store and person.

mod addresses;
mod clients;
mod departures;
mod discovery;
mod extensions;
mod import;
mod keys;
mod limits;
mod login;
mod properties;
mod recording;
mod refresh;
mod revocation;
mod scopes;
mod storage;
mod world;
