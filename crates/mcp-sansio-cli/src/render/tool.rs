//! One tool in detail.

use mcp_sansio_blocking::Json;
use mcp_sansio_blocking::model::{TaskSupport, Tool};

use super::indent;
use super::listings::{arguments, wrap};
use crate::arguments::Schema;
use crate::escape;

pub(crate) fn tool(tool: &Tool, width: Option<usize>) -> String {
    let title = tool.title.as_ref().or(tool.annotations.as_ref().and_then(|it| it.title.as_ref()));
    let title = title.map(|title| format!(" ({title})")).unwrap_or_default();
    let mut text = escape::line(&format!("{}{title}", tool.name)) + "\n";
    for line in tool.description.as_deref().unwrap_or_default().trim().lines() {
        let margin = &line[..line.len() - line.trim_start_matches(' ').len()];
        text += &wrap(&format!(" {margin}"), line, width);
    }

    let schema = Schema::new(&tool.input_schema);
    let rows = arguments("  ", &schema.signature().parameters, width);
    let task = tool.execution.as_ref().map(|it| &it.task_support);
    let task = task.filter(|task| **task != TaskSupport::Forbidden);
    let meta = Some(&tool.meta).filter(|meta| !meta.is_empty());
    for (heading, section) in [
        ("Arguments", Some(if rows.is_empty() { "  none\n".into() } else { rows })),
        ("Annotations", annotations(tool)),
        ("Runs as a task", task.map(|task| wrap(" ", task.as_str(), width))),
        ("Input schema", Some(block(&tool.input_schema))),
        ("Output schema", tool.output_schema.as_ref().map(block)),
        ("_meta", meta.and_then(|meta| Json::encode(meta).ok()).as_ref().map(block)),
    ] {
        text.extend(section.map(|section| format!("\n{heading}:\n{section}")));
    }
    text
}

/// Under the names that a server's author knows them by.
fn annotations(tool: &Tool) -> Option<String> {
    let members = Json::encode(tool.annotations.as_ref()?).ok()?;
    let members: std::collections::BTreeMap<String, Json> = members.decode().ok()?;
    let row = |(name, value)| format!("  {}\n", escape::line(&format!("{name}: {value}")));
    Some(members.iter().map(row).collect()).filter(|rows: &String| !rows.is_empty())
}

fn block(json: &Json) -> String {
    indent(&json.to_string()).lines().map(|line| format!("  {line}\n")).collect()
}
