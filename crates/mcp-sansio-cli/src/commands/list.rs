//! `info`, `tools`, `resources` and `prompts`.

use std::collections::BTreeMap;

use mcp_sansio_blocking::{ErrorKind, Json, Request};
use serde::Serialize;

use super::checked;
use crate::cli::{Connection, Style};
use crate::failure::Outcome;
use crate::remote::{self, Remote};
use crate::{output, render};

pub(super) fn info(connection: &Connection, style: Style) -> Outcome {
    let info = Remote::new(remote::builder(connection, style)?, style)?.connect()?;
    show(style, "information", &Json::encode(&info)?, &render::info(&info))
}

pub(super) fn tools(connection: &Connection, style: Style) -> Outcome {
    let reply = Remote::for_listing(connection, style)?.send(Request::list_tools())?;
    show(style, "tools", &reply.raw, &render::tools(&reply.typed.tools, output::width()))
}

pub(super) fn prompts(connection: &Connection, style: Style) -> Outcome {
    let reply = Remote::for_listing(connection, style)?.send(Request::list_prompts())?;
    show(style, "prompts", &reply.raw, &render::prompts(&reply.typed.prompts, output::width()))
}

pub(super) fn resources(connection: &Connection, style: Style) -> Outcome {
    let remote = Remote::for_listing(connection, style)?;
    let fixed = remote.send(Request::list_resources())?;
    let (templates, raw_templates) = match remote.send(Request::list_resource_templates()) {
        Err(error) if error.kind() == ErrorKind::Unsupported => Default::default(),
        reply => reply.map(|reply| (reply.typed.resource_templates, reply.raw))?,
    };
    let resources = fixed.typed.resources;
    let both = [
        listed("resources", &fixed.raw, &resources)?,
        listed("resourceTemplates", &raw_templates, &templates)?,
    ];
    let text = render::resources(&resources, &templates, output::width());
    show(style, "resources", &Json::encode(&BTreeMap::from(both))?, &text)
}

/// The list as the server wrote it, with every digit, unless it took a repair to find one.
fn listed<'a>(name: &'a str, result: &Json, items: &impl Serialize) -> Outcome<(&'a str, Json)> {
    let raw = render::member(result, name).filter(|list| list.as_bytes().starts_with(b"["));
    Ok((name, raw.map_or_else(|| Json::encode(items), Ok)?))
}

fn show(style: Style, things: &str, json: &Json, text: &str) -> Outcome {
    if style.json {
        return output::json(&checked(json)?);
    }
    if text.is_empty() {
        output::note(&format!("The server has no {things}."));
    }
    output::text(text)
}
