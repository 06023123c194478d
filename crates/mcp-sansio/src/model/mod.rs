//! The protocol's messages as Rust types.
