//! The client against servers that others wrote. Run `.ci/install` once, then `.ci/interop`.
#![cfg(target_os = "linux")]

mod deployments;
mod everything;
mod features;
mod filesystem;
mod host;
mod matrix;
mod questions;
mod restart;
mod servers;
