//! Talking to servers that are not trusted: which URLs, how much, and how replies are read.

pub(crate) mod address;
mod document;
mod exchange;
mod form;
mod gateway;
mod recorder;
mod redact;
pub(crate) mod urls;

pub(crate) use document::Document;
pub(crate) use exchange::{Exchange, NONCE_HEADER, Progress, Reply};
pub(crate) use form::Form;
pub(crate) use gateway::Gateway;
pub(crate) use recorder::Recorder;
