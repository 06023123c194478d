//! The files by which a test and its server keep in step, unseen by the client.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use mcp_sansio_client::model::CallToolResult;
use mcp_sansio_client::{Request, json};
use tempfile::TempDir;

pub(crate) struct Cues(TempDir);

impl Cues {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    /// One of `count` calls that the server holds until [`go`](Self::go).
    pub(crate) fn gather(&self, count: usize, message: &str) -> Request<CallToolResult> {
        Request::call_tool(
            "gather",
            json!({"cues": self.path(), "count": count, "message": message}),
        )
    }

    pub(crate) fn go(&self) {
        fs::write(self.path().join("go"), "").unwrap();
    }

    pub(crate) fn has(&self, cue: &str) -> bool {
        self.time_of(cue).is_some()
    }

    pub(crate) fn time_of(&self, cue: &str) -> Option<SystemTime> {
        self.path().join(cue).metadata().and_then(|file| file.modified()).ok()
    }
}
