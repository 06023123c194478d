//! Servers that are child processes, on Windows. `deployment/process.rs` has the same for Unix.
//!
//! With no shell worth scripting, this program plays the hosts and servers too. That is why it has
//! its own `main`.

#[cfg(windows)]
mod launching;
#[cfg(windows)]
mod lifetimes;
#[cfg(windows)]
mod roles;

#[cfg(windows)]
fn main() {
    use libtest_mimic::{Arguments, Trial};

    roles::play_if_asked();
    let trials = [launching::TESTS, lifetimes::TESTS].concat().into_iter().map(|(name, test)| {
        Trial::test(name, move || {
            mcp_sansio_tests::each_adapter(test);
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

#[cfg(not(windows))]
fn main() {}

/// Lists a module's tests, each of which runs on every adapter.
#[cfg(windows)]
#[macro_export]
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub(crate) const TESTS: &[(&str, fn(mcp_sansio_tests::Adapter))] =
            &[$((stringify!($test), $test)),*];
    };
}
