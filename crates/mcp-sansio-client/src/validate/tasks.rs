//! Which tool each task that was left running belongs to. A task itself doesn't say.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};

const MAX_TASKS: usize = 10_000;

/// The latest tasks, by the hash of an id whose length the server chooses.
#[derive(Default)]
pub(super) struct Tasks {
    hasher: RandomState,
    tools: VecDeque<(u64, String)>,
}

impl Tasks {
    pub(super) fn insert(&mut self, task: &str, tool: &str) {
        self.tools.truncate(MAX_TASKS - 1);
        self.tools.push_front((self.hasher.hash_one(task), tool.into()));
    }

    pub(super) fn tool_of(&self, task: &str) -> Option<String> {
        let wanted = self.hasher.hash_one(task);
        self.tools.iter().find(|(hash, _)| *hash == wanted).map(|(_, tool)| tool.clone())
    }
}
