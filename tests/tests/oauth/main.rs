//! OAuth through the adapters, against a provider and a server on loopback.

mod addresses;
mod bad_input;
mod hooks;
mod http_client;
mod keys;
mod mock;
mod processes;
mod real_provider;
mod refreshing;
mod retrying;
mod store;
mod support;
