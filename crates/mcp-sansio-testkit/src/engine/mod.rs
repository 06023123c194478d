//! The one model of a server, its network and their faults.
//! [`ScriptedServer`](crate::ScriptedServer) is its public face, and this project's simulator drives
//! it directly.
//!
//! An `Engine` knows how messages travel and what can go wrong with them. Its owner gives it a
//! `Script`, which says what is in them, and reads the `Fact`s of what happened.
#![allow(missing_debug_implementations)]

// What there is.
mod facts;
mod faults;
mod habits;
mod message;
mod net;
mod script;
mod state;
mod visit;
mod work;

mod agenda;

// What the engine does: in the network, and then in the server.
mod carry;
mod http;
mod pipe;

mod front;
mod methods;
mod replies;
mod sessions;
mod tasks;

pub use agenda::{Engine, Happening};
pub use facts::{Fact, Meaning};
pub use faults::{Aim, Body, Chatter, Ending, Fault, Id, Mangling, Status, Trap};
pub use habits::{DeadSession, Era, Habits, MESSAGE_BYTES, Rebuff, SECRET};
pub use message::{Message, question};
pub use methods::OWN_METHODS;
pub use net::{Side, Wire, WireId};
pub use script::Script;
pub use visit::Visit;
pub use work::{ENDLESS, Kind, Tag, Work};
