//! The client against servers that others wrote, and the server against their clients and behind nginx.
//! Run `.ci/install` once, then `.ci/interop`.
#![cfg(target_os = "linux")]

mod clients;
mod deployments;
mod everything;
mod features;
mod filesystem;
mod host;
mod matrix;
mod nginx;
mod ours;
mod questions;
mod replicas;
mod restart;
mod servers;
