//! Tests that span crates or need real servers, and their drivers.
