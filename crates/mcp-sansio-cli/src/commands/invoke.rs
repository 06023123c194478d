//! `call`, `read`, `prompt` and `request`.

use mcp_sansio_blocking::{Json, Request};

use super::checked;
use crate::arguments::{Schema, Signature};
use crate::cli::{Connection, Save, Style, Values};
use crate::failure::{Exit, Failure, Outcome};
use crate::remote::Remote;
use crate::render::{self, Page};
use crate::{output, suggest};

pub(super) fn call(
    name: &str,
    values: &Values,
    save: &Save,
    connection: &Connection,
    style: Style,
) -> Outcome {
    let (arguments, mut page) = (values.read(connection)?, Page::new(save)?);
    let remote = Remote::connected(connection, style)?;
    let tools = remote.send(Request::list_tools())?.typed.tools;
    let tool = find("tool", name, &tools, |tool| &tool.name)?;
    let owner = format!("the tool {name:?}");
    let arguments = arguments.typed(&owner, &Schema::new(&tool.input_schema).signature())?;

    let reply = remote.send(Request::call_tool(name, arguments))?;
    page.tool_result(&reply.typed)?;
    if !reply.typed.is_error {
        return show(&page, &reply.raw, style);
    }
    if style.json {
        show(&page, &reply.raw, style)?;
    }
    Err(Failure::new(Exit::Tool, format!("{owner} failed: {}", page.text.trim_end())))
}

pub(super) fn read(uri: &str, save: &Save, connection: &Connection, style: Style) -> Outcome {
    let mut page = Page::new(save)?;
    let reply = Remote::connected(connection, style)?.send(Request::read_resource(uri))?;
    reply.typed.contents.iter().try_for_each(|resource| page.resource(resource))?;
    show(&page, &reply.raw, style)
}

pub(super) fn prompt(
    name: &str,
    values: &Values,
    save: &Save,
    connection: &Connection,
    style: Style,
) -> Outcome {
    let (arguments, mut page) = (values.read(connection)?, Page::new(save)?);
    let remote = Remote::connected(connection, style)?;
    let prompts = remote.send(Request::list_prompts())?.typed.prompts;
    let prompt = find("prompt", name, &prompts, |prompt| &prompt.name)?;
    let arguments =
        arguments.typed(&format!("the prompt {name:?}"), &Signature::of_prompt(prompt))?;

    let reply = remote.send(Request::get_prompt(name, arguments))?;
    page.prompt(&reply.typed)?;
    show(&page, &reply.raw, style)
}

pub(super) fn request(
    method: &str,
    values: &Values,
    connection: &Connection,
    style: Style,
) -> Outcome {
    let params = values.read(connection)?.typed(method, &Signature::open())?;
    let request = match method.starts_with("notifications/") {
        true => Request::notification(method.to_owned(), params).raw(),
        false => Request::new(method.to_owned(), params),
    };
    let result = checked(&Remote::connected(connection, style)?.send(request)?.raw)?;
    if style.json { output::json(&result) } else { output::text(&render::indent(&result)) }
}

fn find<'a, T>(kind: &str, name: &str, items: &'a [T], name_of: fn(&T) -> &str) -> Outcome<&'a T> {
    let item = items.iter().find(|item| name_of(item) == name);
    item.ok_or_else(|| suggest::unknown("the server", kind, name, items.iter().map(name_of)))
}

fn show(page: &Page, raw: &Json, style: Style) -> Outcome {
    if style.json { output::json(&checked(raw)?) } else { output::text(&page.text) }?;
    page.saved.iter().for_each(|path| output::note(&format!("saved {}", path.display())));
    if page.has_unsaved && !style.json {
        output::note("hint: --save DIR writes binary content to files");
    }
    Ok(())
}
