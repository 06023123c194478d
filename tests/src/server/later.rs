//! What the test server sends later, from a thread, while it goes on serving.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, mem, thread};

use serde_json::{Value, json};

use super::{Sink, notification};

/// The id of the ping that `nudge` sends.
pub(super) const PING: &str = "nudge";

#[derive(Default)]
pub(super) struct Later {
    gathered: Vec<(Value, Sink)>,
    /// The cues of the last `nudge`.
    nudged: Option<PathBuf>,
}

impl Later {
    pub(super) fn gather(&mut self, arguments: &Value, response: Value, sink: &Sink) {
        self.gathered.push((response, Arc::clone(sink)));
        if arguments["count"] == self.gathered.len() {
            let (cues, gathered) = (cues(arguments), mem::take(&mut self.gathered));
            thread::spawn(move || {
                make(&cues.join("gathered"));
                wait_for(&cues.join("go"));
                gathered.iter().for_each(|(response, sink)| sink(response));
                make(&cues.join("answered"));
            });
        }
    }

    pub(super) fn nudge(&mut self, arguments: &Value, listeners: Vec<Sink>) {
        let go = self.nudged.insert(cues(arguments)).join("go");
        thread::spawn(move || {
            wait_for(&go);
            for sink in listeners {
                sink(&notification("notifications/tools/list_changed", &json!({})));
                sink(&json!({"jsonrpc": "2.0", "id": PING, "method": "ping"}));
            }
        });
    }

    pub(super) fn ping_answered(&mut self) {
        if let Some(cues) = self.nudged.take() {
            make(&cues.join("answered"));
        }
    }
}

pub(super) fn slowly(response: Value, sink: &Sink) {
    let sink = Arc::clone(sink);
    thread::spawn(move || {
        thread::sleep(Duration::from_millis(100));
        sink(&response);
    });
}

pub(super) fn wait_for(file: &Path) {
    while !file.exists() {
        thread::sleep(Duration::from_millis(5));
    }
}

fn cues(arguments: &Value) -> PathBuf {
    arguments["cues"].as_str().unwrap_or_default().into()
}

/// The test may have ended, and taken the directory with it.
fn make(file: &Path) {
    let _ = fs::write(file, "");
}
