//! Trying a property on many seeds, and shrinking the choices that break it.

use std::cell::RefCell;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::choices::Choices;

thread_local! {
    /// While this thread is searching: where its latest panic was.
    static SEARCH: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs `property` with the choices of each seed.
///
/// # Panics
/// If the property does. The choices are first shrunk for as long as it panics at the same place.
/// Then they are printed, as an argument for [`Choices::new`], and the property is run on them once
/// more. Only that run prints its panic and its trace: the first call wraps the panic hook for this.
#[track_caller]
pub fn check(seeds: Range<u64>, property: impl Fn(&mut Choices)) {
    let failure = |bytes: &[u8]| place_of_panic(|| property(&mut Choices::new(bytes)));
    for seed in seeds {
        let bytes = Choices::seeded(seed).rest().to_vec();
        let Some(place) = failure(&bytes) else { continue };
        let bytes = shrink(bytes, |simpler| failure(simpler).as_ref() == Some(&place));
        eprintln!("seed {seed} fails, and so does Choices::new(&{bytes:?})");
        property(&mut Choices::new(&bytes));
        panic!(
            "seed {seed} failed at {place} and then passed, so it depends on more than its choices"
        );
    }
}

/// Whether a panic on this thread is only one of many in a search.
pub(crate) fn is_searching() -> bool {
    SEARCH.try_with(|search| search.borrow().is_some()).unwrap_or(false)
}

fn place_of_panic(run: impl FnOnce()) -> Option<String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match panic.location() {
            Some(place) if is_searching() => SEARCH.set(Some(place.to_string())),
            _ => earlier(panic),
        }));
    });
    let outer = SEARCH.replace(Some(String::new()));
    let has_panicked = panic::catch_unwind(AssertUnwindSafe(run)).is_err();
    SEARCH.replace(outer).filter(|_| has_panicked)
}

/// Drops runs of bytes and zeroes single ones, until neither helps.
fn shrink(mut bytes: Vec<u8>, fails: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    loop {
        let before = bytes.clone();
        for length in [64_usize, 32, 16, 8, 7, 6, 5, 4, 3, 2, 1] {
            for start in (0..bytes.len()).rev().step_by(length.div_ceil(8)) {
                let Some(rest) = bytes.get(start + length..) else { continue };
                let shorter = [&bytes[..start], rest].concat();
                if fails(&shorter) {
                    bytes = shorter;
                }
            }
        }
        for index in 0..bytes.len() {
            let byte = std::mem::take(&mut bytes[index]);
            if byte != 0 && !fails(&bytes) {
                bytes[index] = byte;
            }
        }
        if bytes == before {
            return bytes;
        }
    }
}
