//! What calls do to the heap. The counters are per thread, so each test keeps to its own.

mod allocations;
mod faulty_server;
mod growth;
mod soak;
