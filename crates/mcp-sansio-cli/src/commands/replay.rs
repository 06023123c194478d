//! `replay`.

use std::error::Error;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use mcp_sansio::Replay;
use serde_json::json;

use crate::cli::Style;
use crate::failure::{Exit, Failure, Outcome};
use crate::output;
use crate::trace::{Row, Transcript};

const MAX_FILE_GIB: u64 = 1;
/// The first line, which holds only settings, is judged within this much of the file.
const HEAD_BYTES: u64 = 1 << 20;

const ENDS_EARLY: &str = "warning: the recording ends before its session does";

pub(super) fn replay(file: &Path, shows_messages: bool, style: Style) -> Outcome {
    let flawed = |cause: &dyn Error| Failure::usage(format!("{}: {cause}", file.display()));
    let recording = load(file).map_err(|cause| flawed(&*cause))?;
    if shows_messages {
        return messages(&recording, style).map_err(|failure| match failure.exit {
            Exit::Usage => Failure::usage(format!("{}: {}", file.display(), failure.message)),
            _ => failure,
        });
    }
    let mut replay = Replay::new(&recording).map_err(|cause| flawed(&cause))?;
    let (mut array, mut differs) = (String::new(), false);
    for step in &mut replay {
        let step = step.map_err(|cause| flawed(&cause))?;
        let seconds = step.at().as_secs_f64();
        differs |= step.is_difference();
        if style.json {
            let mut item = json!({"seconds": seconds, "step": step.to_string()});
            if step.is_difference() {
                item["differs"] = true.into();
            }
            array.extend([if array.is_empty() { "" } else { "," }, &item.to_string()]);
        } else {
            output::text(&format!("{seconds:8.3}  {step}"))?;
        }
    }
    if differs {
        output::note("warning: this release differs from the recording, at the step \"differs\"");
    }
    if !replay.is_complete() {
        output::note(ENDS_EARLY);
    }
    if style.json { output::json(&format!("[{array}]")) } else { Ok(()) }
}

/// What `--trace` would have shown.
fn messages(recording: &[u8], style: Style) -> Outcome {
    let (mut transcript, mut array) = (Transcript::default(), Vec::new());
    let mut show = |rows: Vec<Row>| match style.json {
        true => {
            array.extend(rows.iter().map(Row::to_json));
            Ok(())
        }
        false => rows.iter().try_for_each(|row| output::text(&row.to_string())),
    };
    let recording = recording.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(recording);
    for (number, line) in (1..).zip(recording.split_inclusive(|&byte| byte == b'\n')) {
        match transcript.take(line) {
            Some(rows) => show(rows)?,
            None if line.ends_with(b"\n") => {
                return Err(Failure::usage(format!("line {number} of the recording is damaged")));
            }
            None => output::note(&format!("warning: the recording is cut short in line {number}")),
        }
    }
    show(transcript.finish())?;
    if !transcript.has_sent() {
        output::note(
            "warning: the recording doesn't hold what was sent; see it without --messages",
        );
    } else if !transcript.take_close() {
        output::note(ENDS_EARLY);
    }
    if style.json { output::json(&format!("[{}]", array.join(","))) } else { Ok(()) }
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
