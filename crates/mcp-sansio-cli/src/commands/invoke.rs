//! `call`, `read`, `prompt` and `request`.

use std::mem;

use mcp_sansio_blocking::model::ResourceContents;
use mcp_sansio_blocking::{Json, Request};

use super::checked;
use crate::arguments::{Schema, Signature};
use crate::cli::{Connection, Save, Style, Values};
use crate::failure::{Exit, Failure, Outcome};
use crate::remote::Remote;
use crate::render::{self, Page};
use crate::{escape, output, suggest};

const AS_IT_CAME: &str = "--json prints the result as it came";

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

    let reply = remote.invoke(Request::call_tool(name, arguments))?;
    page.tool_result(&reply.typed);
    if !reply.typed.is_error {
        return show(page, &reply.raw, style);
    }
    // The text of a tool's error is no output, and the error outranks any trouble in showing it.
    let cause = output::secrets().hide(mem::take(&mut page.text).trim_end());
    let failure = format!("{owner} failed: {cause}");
    if let Err(trouble) = show(page, &reply.raw, style)
        && trouble.exit != Exit::Success
    {
        output::note(&format!("error: {}", trouble.message));
    }
    Err(Failure::new(Exit::Tool, failure))
}

pub(super) fn read(uri: &str, save: &Save, connection: &Connection, style: Style) -> Outcome {
    let mut page = Page::new(save)?;
    let reply = Remote::connected(connection, style)?.invoke(Request::read_resource(uri))?;
    let contents = &reply.typed.contents;
    if style.json || save.folder.is_some() || output::is_terminal() {
        page.contents(contents);
        if !style.json && contents.iter().any(|part| part.text.is_none() && part.blob.is_none()) {
            let flaw = Failure::new(Exit::Connection, "part of the resource can't be read");
            page.flaws.push(flaw.hint(AS_IT_CAME));
        }
        show(page, &reply.raw, style)
    } else {
        write_bytes(contents, &reply.raw)
    }
}

/// Writes the bytes of each part, and nothing before, between or after them.
fn write_bytes(contents: &[ResourceContents], raw: &Json) -> Outcome {
    let mut flaws = Vec::new();
    for (number, part) in (1..).zip(contents) {
        let name = escape::line(&format!("part {number} of {} ({})", contents.len(), part.uri));
        match part.bytes() {
            Ok(bytes) => {
                output::content(&bytes).map_err(|failure| failure.keeping(raw))?;
                if contents.len() > 1 {
                    output::note(&format!("{name}: {} bytes", bytes.len()));
                }
            }
            Err(cause) => {
                let message = format!("{name} is left out: {cause}");
                flaws.push(Failure::new(Exit::Connection, message).hint(AS_IT_CAME));
            }
        }
    }
    if contents.len() > 1 {
        output::note("hint: --save DIR gives each part a file of its own");
    }
    fail_for(flaws)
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

    let reply = remote.invoke(Request::get_prompt(name, arguments))?;
    page.prompt(&reply.typed);
    show(page, &reply.raw, style)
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
    let raw = Remote::connected(connection, style)?.send(request)?.raw;
    let result = checked(&raw)?;
    let printed =
        if style.json { output::json(&result) } else { output::text(&render::indent(&result)) };
    printed.map_err(|failure| failure.keeping(&raw))
}

fn find<'a, T>(kind: &str, name: &str, items: &'a [T], name_of: fn(&T) -> &str) -> Outcome<&'a T> {
    let item = items.iter().find(|item| name_of(item) == name);
    item.ok_or_else(|| suggest::unknown("the server", kind, name, items.iter().map(name_of)))
}

/// A result that stdout won't take goes to stderr, with the failure.
fn show(page: Page, raw: &Json, style: Style) -> Outcome {
    let printed = match style.json {
        true => checked(raw).and_then(|json| output::json(&json)),
        false => output::content(page.text.as_bytes()),
    };
    page.saved.iter().for_each(|path| output::note(&format!("saved {}", path.display())));
    if page.has_unsaved && !style.json {
        output::note("hint: --save DIR writes binary content to files");
    }
    if page.has_unshown_structure && !style.json {
        output::note("hint: --json prints the result's structured content too");
    }
    let mut flaws = page.flaws;
    match printed {
        // A reader that has had enough is no success if a block went unsaved.
        Err(failure) if failure.exit == Exit::Success && !flaws.is_empty() => {}
        printed => flaws.extend(printed.err().map(|failure| failure.keeping(raw))),
    }
    fail_for(flaws)
}

/// Tells of each flaw. The last one decides the exit code.
fn fail_for(mut flaws: Vec<Failure>) -> Outcome {
    let last = flaws.pop();
    flaws.iter().for_each(|flaw| output::note(&format!("error: {}", flaw.message)));
    last.map_or(Ok(()), Err)
}
