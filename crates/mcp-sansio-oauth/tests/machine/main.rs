//! The machine on virtual time, against a scripted server, provider, store and person.

mod discovery;
mod extensions;
mod limits;
mod login;
mod properties;
mod refresh;
mod scopes;
mod storage;
mod world;
