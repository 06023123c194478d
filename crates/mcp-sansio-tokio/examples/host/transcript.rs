//! The outcomes of calls, saved one to a line.

use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use mcp_sansio_tokio::model::CallToolResult;
use mcp_sansio_tokio::{Delivery, Error};
use serde::{Deserialize, Serialize};

use crate::Failure;

#[derive(Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub(crate) enum Entry {
    Done { tool: String, result: CallToolResult },
    Failed { tool: String, cause: String, may_have_run: bool },
}

impl Entry {
    pub(crate) fn new(tool: String, outcome: Result<CallToolResult, Error>) -> Self {
        match outcome {
            Ok(result) => Self::Done { tool, result },
            Err(error) => {
                let may_have_run = error.delivery() != Delivery::NotRun;
                Self::Failed { tool, cause: error.to_string(), may_have_run }
            }
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Done { tool, result } if result.is_error => {
                write!(f, "{tool:?} reports {:?}", result.text())
            }
            Self::Done { tool, result } => write!(f, "{tool:?} gave {:?}", result.text()),
            Self::Failed { tool, cause, may_have_run: true } => {
                write!(f, "{tool:?} may have run: {cause:?}")
            }
            Self::Failed { tool, cause, .. } => write!(f, "{tool:?} did not run: {cause:?}"),
        }
    }
}

pub(crate) struct Transcript(File);

impl Transcript {
    /// Prints what earlier runs have saved.
    pub(crate) fn open(path: impl AsRef<Path>) -> Result<Self, Failure> {
        let file = File::options().read(true).append(true).create(true).open(path)?;
        for line in BufReader::new(&file).split(b'\n') {
            match serde_json::from_slice::<Entry>(&line?) {
                Ok(entry) => println!("earlier: {entry}"),
                Err(error) => eprintln!("skipped a line of the transcript: {error}"),
            }
        }
        Ok(Self(file))
    }

    pub(crate) fn save(&mut self, entry: &Entry) -> Result<(), Failure> {
        Ok(self.0.write_all((serde_json::to_string(entry)? + "\n").as_bytes())?)
    }
}
