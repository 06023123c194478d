//! `replay`.

use std::fs;
use std::path::Path;

use mcp_sansio::{Error, Replay, Step};
use serde_json::{Value, json};

use crate::cli::Style;
use crate::failure::{Failure, Outcome};
use crate::output;

pub(super) fn replay(file: &Path, style: Style) -> Outcome {
    let flawed =
        |cause: &dyn std::error::Error| Failure::usage(format!("{}: {cause}", file.display()));
    let recording = fs::read(file).map_err(|cause| flawed(&cause))?;
    let steps = Replay::new(&recording).map_err(|cause| flawed(&cause))?;
    if style.json {
        let as_json =
            |step: Step| json!({"seconds": step.at().as_secs_f64(), "step": step.to_string()});
        let steps: Result<Value, Error> = steps.map(|step| step.map(as_json)).collect();
        return output::json(&steps.map_err(|cause| flawed(&cause))?.to_string());
    }
    for step in steps {
        let step = step.map_err(|cause| flawed(&cause))?;
        output::text(&format!("{:8.3}  {step}", step.at().as_secs_f64()))?;
    }
    Ok(())
}
