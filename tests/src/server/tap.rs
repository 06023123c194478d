//! For faults: a tap between the service and its clients, which sees all and can alter it.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard};

use serde_json::{Value, json};

/// What the ids of the tap's own requests begin with.
const OWN: &str = "tap-";

#[derive(Default)]
pub(super) struct Tap {
    pub(super) stopped_listing: AtomicBool,
    /// How many lines and HTTP bodies have been written whole.
    pub(super) written: AtomicUsize,
    journal: Mutex<Vec<Value>>,
    /// Texts that the service writes, each with what the client gets in its place.
    swaps: Mutex<Vec<(String, String)>>,
    last: AtomicUsize,
}

impl Tap {
    /// Notes a client's message, and says whether the service gets it.
    pub(super) fn receive(&self, message: Value) -> bool {
        let is_own = message["id"].as_str().is_some_and(|id| id.starts_with(OWN));
        let is_ignored = message["method"] == "tools/list" && self.stopped_listing.load(SeqCst);
        lock(&self.journal).push(message);
        !is_own && !is_ignored
    }

    /// What the client gets for these bytes of the service's.
    pub(super) fn alter<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let swaps = lock(&self.swaps);
        let Some(text) = str::from_utf8(bytes).ok().filter(|_| !swaps.is_empty()) else {
            return bytes.into();
        };
        let swap = |text: String, (from, to): &(String, String)| text.replace(from, to);
        swaps.iter().fold(text.into(), swap).into_bytes().into()
    }

    pub(super) fn journal(&self) -> String {
        json!(*lock(&self.journal)).to_string()
    }

    /// An object, and an object's schema, that reaches the client as `value`.
    pub(super) fn stand_in(&self, value: &Value) -> Value {
        let stand_in = json!({"title": self.unused(), "type": "object"});
        lock(&self.swaps).push((stand_in.to_string(), value.to_string()));
        stand_in
    }

    /// Makes a request for `method` of the service's notification `carrier`, and gives its id.
    pub(super) fn request(&self, carrier: &str, method: &str) -> String {
        let id = self.unused();
        let request = format!(r#""id":"{id}","method":{}"#, json!(method));
        lock(&self.swaps).push((format!(r#""method":"{carrier}""#), request));
        id
    }

    /// The client's response to such a request, if it has come.
    pub(super) fn response(&self, id: &str) -> Option<Value> {
        lock(&self.journal).iter().rfind(|message| message["id"] == id).cloned()
    }

    /// A name that nothing else has.
    pub(super) fn unused(&self) -> String {
        format!("{OWN}{}", self.last.fetch_add(1, SeqCst))
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("the server does not panic")
}
