//! `info`, `tools`, `resources` and `prompts`.

use std::collections::BTreeMap;

use mcp_sansio_blocking::{ErrorKind, Json, Request};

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
    let reply = Remote::connected(connection, style)?.send(Request::list_tools())?;
    show(style, "tools", &reply.raw, &render::tools(&reply.typed.tools, output::width()))
}

pub(super) fn prompts(connection: &Connection, style: Style) -> Outcome {
    let reply = Remote::connected(connection, style)?.send(Request::list_prompts())?;
    show(style, "prompts", &reply.raw, &render::prompts(&reply.typed.prompts, output::width()))
}

pub(super) fn resources(connection: &Connection, style: Style) -> Outcome {
    let remote = Remote::connected(connection, style)?;
    let resources = remote.send(Request::list_resources())?.typed.resources;
    let templates = match remote.send(Request::list_resource_templates()) {
        Err(error) if error.kind() == ErrorKind::Unsupported => Vec::new(),
        reply => reply?.typed.resource_templates,
    };
    let both = [
        ("resources", Json::encode(&resources)?),
        ("resourceTemplates", Json::encode(&templates)?),
    ];
    let text = render::resources(&resources, &templates, output::width());
    show(style, "resources", &Json::encode(&BTreeMap::from(both))?, &text)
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
