//! Requests, and replies decoded in one pass into owned values.

use std::io::Write;

use bench_harness::{Era, Job, Outcome, Work, canned};
use serde::Deserialize;
use serde_json::value::RawValue;

const MODERN_META: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;

#[derive(Deserialize)]
struct Response<T> {
    id: usize,
    result: T,
}

#[derive(Deserialize)]
struct CallResult {
    content: Vec<Content>,
}

#[derive(Deserialize)]
struct Content {
    text: String,
}

#[derive(Deserialize)]
struct ListResult {
    tools: Vec<Tool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "decoding these fields is the work that is measured")]
struct Tool {
    name: String,
    title: String,
    description: String,
    input_schema: Box<RawValue>,
    annotations: Box<RawValue>,
}

/// Appends the job's request to `output`.
pub(crate) fn write_request(job: &Job, id: usize, output: &mut Vec<u8>) -> Outcome {
    let listing = job.work == Work::List;
    let method = if listing { "tools/list" } else { "tools/call" };
    write!(output, r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{"#)?;
    if job.era == Era::Modern {
        write!(output, "{MODERN_META}{}", if listing { "" } else { "," })?;
    }
    if !listing {
        write!(output, r#""name":"{}","arguments":"#, canned::TOOL)?;
        serde_json::to_writer(&mut *output, &canned::ARGUMENTS)?;
    }
    Ok(output.write_all(b"}}")?)
}

/// Decodes the reply to request `id`, and checks it.
pub(crate) fn check_reply(job: &Job, id: usize, reply: &[u8]) -> Outcome {
    let answered = if job.work == Work::List {
        let Response::<ListResult> { id, result } = serde_json::from_slice(reply)?;
        canned::check_tools(result.tools.iter().map(|tool| &*tool.name))?;
        id
    } else {
        let Response::<CallResult> { id, result } = serde_json::from_slice(reply)?;
        canned::check_text(result.content.first().map(|first| &*first.text), job.text_bytes())?;
        id
    };
    if answered == id { Ok(()) } else { Err("a reply came out of order".into()) }
}
