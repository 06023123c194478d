//! OAuth 2.1 for Model Context Protocol clients, as a pure state machine.
//!
//! An [`Authorizer`] answers a session's [`AuthNeeded`](mcp_sansio::Event::AuthNeeded). It has no
//! socket, file, clock or source of entropy: it asks for what it needs with [`OAuthAction`]s, and is
//! told what came of them. The adapters drive it for you behind their `oauth` feature.
//!
//! ```
//! use std::time::{Duration, SystemTime};
//!
//! use mcp_sansio::{Challenge, Instant};
//! use mcp_sansio_oauth::{Authorizer, OAuthAction, OAuthConfig};
//!
//! # let (now, seed) = (Instant::ZERO, [7; 32]);
//! let mut authorizer = Authorizer::new("https://mcp.example/mcp".parse()?, OAuthConfig::new(), seed);
//!
//! // The session met a 401.
//! let challenge = Challenge::new(401, [("WWW-Authenticate", "Bearer")]);
//! authorizer.request(now, SystemTime::UNIX_EPOCH.elapsed()?, Some(&challenge));
//!
//! // The store is asked first, and holds nothing.
//! let Some(OAuthAction::Load(channel)) = authorizer.poll_action() else { panic!() };
//! authorizer.handle_loaded(now, channel, None);
//! assert_eq!(authorizer.poll_action(), Some(OAuthAction::Release(channel)));
//!
//! // So discovery begins, with a deadline.
//! let Some(OAuthAction::Http(_, request)) = authorizer.poll_action() else { panic!() };
//! assert_eq!(request.url().target(), "/.well-known/oauth-protected-resource/mcp");
//! assert_eq!(authorizer.poll_timeout(), Some(now + Duration::from_secs(30)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Nothing that a server, a provider or a browser sends causes a panic, and no error, diagnostic
//! or `Debug` output holds a token, a code or a secret.
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod action;
mod authorizer;
mod challenge;
mod config;
mod dpop;
mod entropy;
mod import;
mod jwt;
mod login;
mod net;
mod outbox;
mod record;
mod remedy;
mod scopes;
mod settings;
mod steps;
mod text;

pub use action::{OAuthAction, OAuthEvent};
pub use authorizer::Authorizer;
pub use config::{IdentityProvider, LoginPrompt, OAuthConfig};
pub use import::ImportedTokens;
pub use jwt::Signer;
pub use login::{LoginPage, Verdict};
pub use net::address::check_address;
pub use record::Record;
pub use settings::ClientAuth;
