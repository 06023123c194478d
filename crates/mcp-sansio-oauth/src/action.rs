//! What the machine asks of its embedder, and what it tells it.

use alloc::string::String;

use mcp_sansio::{Channel, Credential, Diagnostic, Error, HttpRequest};

use crate::{LoginPage, Record};

/// Work to do. Answer as each says, or with [`handle_failure`](crate::Authorizer::handle_failure).
///
/// A channel ends with exactly one `Release`. Channels are numbered apart from a session's. An
/// action added later is only ever emitted after an opt-in, so a `_ => {}` arm is safe.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OAuthAction {
    /// Send the request once, just as for the session's [`Http`](mcp_sansio::Action::Http). Answer
    /// with [`handle_input`](crate::Authorizer::handle_input).
    ///
    /// Unless the channel [is trusted](crate::Authorizer::is_trusted), connect only to an address
    /// that [`check_address`](crate::check_address) allows.
    Http(Channel, HttpRequest),
    /// Read this server's record from the store. Answer with
    /// [`handle_loaded`](crate::Authorizer::handle_loaded).
    Load(Channel),
    /// Shut out everyone else who shares the store until `Release`, and then do as for `Load`.
    Lock(Channel),
    /// Replace this server's record, under the lock that the channel holds. Answer with
    /// [`handle_saved`](crate::Authorizer::handle_saved).
    Save(Channel, Record),
    /// Get ready to receive a redirect, if possible at this URI of an earlier login. Answer with
    /// [`handle_listening`](crate::Authorizer::handle_listening).
    Listen(Channel, Option<String>),
    /// Send a person to the login page, on the channel that listens. Answer with
    /// [`handle_redirect`](crate::Authorizer::handle_redirect).
    Login(Channel, LoginPage),
    /// Get the user's ID token, or the workload's JWT, to be used with the authorization server
    /// that has this issuer. Answer with [`handle_assertion`](crate::Authorizer::handle_assertion).
    Assertion(Channel, String),
    /// Forget the channel: abort its exchange, give up its lock, or stop its listener and login.
    /// Later answers for it are ignored.
    Release(Channel),
}

/// Something for the embedder to know.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OAuthEvent {
    /// The outcome of the latest [`request`](crate::Authorizer::request), to pass to
    /// [`Session::authorize`](mcp_sansio::Session::authorize), or of a
    /// [`revoke`](crate::Authorizer::revoke).
    Completed(Result<Credential, Error>),
    /// Something went wrong and was worked around.
    Diagnostic(Diagnostic),
}
