//! The client keeps its promises when the fault is its host's: a fork, a lack of descriptors, a
//! stall, a callback that blocks, a sudden end. Each case runs as a process of its own.

#[cfg(unix)]
mod descriptors;
#[cfg(target_os = "linux")]
mod fork;
mod idle;
#[cfg(unix)]
mod keep_alive;
#[cfg(target_os = "linux")]
mod orphans;
mod slow_callback;
mod stalls;
#[cfg(target_os = "linux")]
mod stuck_stderr;
mod support;
#[cfg(target_os = "linux")]
mod threads;
mod user_code;
