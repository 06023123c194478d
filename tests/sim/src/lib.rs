//! A deterministic simulator that checks the promises of the core.
