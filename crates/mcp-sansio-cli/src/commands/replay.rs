//! `replay`.

use std::error::Error;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use mcp_sansio::{Event, Replay, State};
use serde_json::json;

use crate::cli::Style;
use crate::failure::{Failure, Outcome};
use crate::output;
use crate::recording::OPENING;

const MAX_FILE_GIB: u64 = 1;
/// The first line, which holds only settings, is judged within this much of the file.
const HEAD_BYTES: u64 = 1 << 20;

pub(super) fn replay(file: &Path, style: Style) -> Outcome {
    let flawed = |place: &str, cause: &dyn Error| {
        Failure::usage(format!("{}: {place}{cause}", file.display()))
    };
    let recording = load(file).map_err(|cause| flawed("", &*cause))?;
    let mut array = String::new();
    for (number, session) in (1..).zip(sessions(&recording)) {
        let place = if number > 1 { format!("session {number}: ") } else { String::new() };
        let mut is_closed = false;
        for step in Replay::new(session).map_err(|cause| flawed(&place, &cause))? {
            let step = step.map_err(|cause| flawed(&place, &cause))?;
            if let Some(Event::State(state)) = step.event() {
                is_closed = *state == State::Closed;
            }
            let seconds = step.at().as_secs_f64();
            if style.json {
                let step = json!({"seconds": seconds, "step": step.to_string()});
                array.extend([if array.is_empty() { "" } else { "," }, &step.to_string()]);
            } else {
                output::text(&format!("{seconds:8.3}  {step}"))?;
            }
        }
        if !is_closed {
            output::note(&format!("warning: {place}the recording ends before its session does"));
        }
    }
    if style.json { output::json(&format!("[{array}]")) } else { Ok(()) }
}

/// A file that is no recording, or too large a one, is refused before the rest of it is read.
fn load(path: &Path) -> Result<Vec<u8>, Box<dyn Error>> {
    let (file, limit, mut bytes) = (File::open(path)?, MAX_FILE_GIB << 30, Vec::new());
    (&file).take(HEAD_BYTES).read_to_end(&mut bytes)?;
    Replay::new(&bytes)?;
    // A pipe has no size to tell beforehand.
    let size = file.metadata()?.len();
    if size <= limit {
        bytes.try_reserve_exact(size as usize)?;
        file.take(limit + 1 - bytes.len() as u64).read_to_end(&mut bytes)?;
    }
    if size.max(bytes.len() as u64) > limit {
        return Err(format!("it is larger than the limit of {MAX_FILE_GIB} GiB").into());
    }
    Ok(bytes)
}

/// The recording of each session. Most files have one.
fn sessions(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let mut has_begun = false;
        let lines = rest.split_inclusive(|&byte| byte == b'\n').take_while(|line| {
            let is_next = has_begun && line.starts_with(OPENING.as_bytes());
            has_begun |= !line.trim_ascii().is_empty();
            !is_next
        });
        let length = lines.map(<[u8]>::len).sum();
        rest.split_off(..length).filter(|session| !session.is_empty())
    })
}
