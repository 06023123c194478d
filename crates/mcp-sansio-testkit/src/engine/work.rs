//! What the server does for a call.

use std::time::Duration;

/// The number by which a script knows a call.
pub type Tag = usize;

/// A count of beats that stands for "until the faults stop".
pub const ENDLESS: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
pub struct Work {
    pub kind: Kind,
    /// How often it reports progress, or a task is found working.
    pub beats: u32,
    /// The time before each beat, and before what follows them.
    pub gap: Duration,
    pub questions: u8,
    /// It closes a resumable stream after each beat.
    pub closes_stream: bool,
    /// It wants the header `Mcp-Param-Region`.
    pub is_mirrored: bool,
    /// It gets a stream even from a server that replies in JSON.
    pub needs_stream: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    /// What the engine does by itself for the method.
    #[default]
    Standard,
    /// A listing of tools with this many pages, and whether the last leads back to the first.
    Pages(u8, bool),
    /// Beats, then questions, then the script's outcome.
    Job,
    /// The same as a task, if the client can take one.
    Task,
    FailingTask,
}
