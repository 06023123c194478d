//! What calling a tool needs from its definition: which arguments go into headers in 2026-07-28, and
//! whether it runs as a task in 2025-11-25. Every listing teaches it, and it lists when it must.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use bytes::Bytes;
use memchr::memmem;
use serde_json::Value;

use super::Session;
use super::calls::{Owner, Phase};
use super::dispatch::header_value;
use crate::io::Headers;
use crate::request::Mode;
use crate::text::excerpt;
use crate::wire::{Params, scan};
use crate::{CallId, Error, Json, Request};

const ANNOTATION: &str = "x-mcp-header";

#[derive(Default)]
pub(super) struct Catalog {
    /// Only the tools that need anything.
    tools: BTreeMap<String, Needs>,
    fresh: bool,
    refreshing: bool,
    waiting: Vec<CallId>,
}

#[derive(Default, PartialEq)]
struct Needs {
    mirrors: Vec<Mirror>,
    task: Option<TaskSupport>,
}

#[derive(PartialEq)]
struct Mirror {
    header: String,
    /// The chain of property names that leads to the argument.
    path: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum TaskSupport {
    Optional,
    Required,
}

impl Catalog {
    pub(super) fn is_fresh(&self) -> bool {
        self.fresh
    }

    pub(super) fn invalidate(&mut self) {
        self.fresh = false;
    }

    /// Whether a page is worth a closer look. Most servers use neither feature.
    pub(super) fn can_learn_from(&self, page: &[u8]) -> bool {
        !self.tools.is_empty()
            || [ANNOTATION, "taskSupport"]
                .iter()
                .any(|word| memmem::find(page, word.as_bytes()).is_some())
    }

    /// Takes note of one tool. Where headers are mirrored, bad annotations make it unusable.
    pub(super) fn learn(&mut self, name: &[u8], tool: &[u8], mirrors: bool) -> Result<(), String> {
        let Some(name) = scan::string(name) else { return Ok(()) };
        self.tools.remove(&*name);
        let task = match scan::get(tool, &["execution", "taskSupport"]) {
            Some(b"\"optional\"") => Some(TaskSupport::Optional),
            Some(b"\"required\"") => Some(TaskSupport::Required),
            _ => None,
        };
        let mut needs = Needs { mirrors: Vec::new(), task };
        if mirrors && memmem::find(tool, ANNOTATION.as_bytes()).is_some() {
            let schema = serde_json::from_slice(scan::get(tool, &["inputSchema"]).unwrap_or(b"{}"));
            let schema: Value = schema.map_err(|_| "its input schema is not valid JSON")?;
            find_mirrors(&schema, Some(&[]), &mut needs.mirrors)?;
            let mut names = BTreeSet::new();
            if let Some(twice) =
                needs.mirrors.iter().find(|it| !names.insert(it.header.to_ascii_lowercase()))
            {
                return Err(format!("two of its arguments go into the header {}", twice.header));
            }
        }
        if needs != Needs::default() {
            self.tools.insert(name.into_owned(), needs);
        }
        Ok(())
    }

    /// A whole listing has ended, with these names, as JSON.
    pub(super) fn complete(&mut self, names: &BTreeSet<Bytes>) {
        self.fresh = true;
        if !self.tools.is_empty() {
            let mut known = core::mem::take(&mut self.tools);
            let names = names.iter().filter_map(|name| scan::string(name));
            self.tools.extend(names.filter_map(|name| known.remove_entry(&*name)));
        }
    }

    fn needs(&self, call: &Params) -> Option<&Needs> {
        (!self.tools.is_empty()).then_some(())?;
        self.tools.get(&*scan::get_string(call.as_object(), &["name"])?)
    }

    pub(super) fn wants_task(&self, call: &Params, mode: Mode) -> bool {
        let wanted = match self.needs(call).and_then(|needs| needs.task) {
            Some(TaskSupport::Required) => true,
            Some(TaskSupport::Optional) => mode == Mode::Detach,
            None => false,
        };
        // A raw request that asks for a task itself gets the server's own answer.
        wanted && scan::get(call.as_object(), &["task"]).is_none()
    }

    pub(super) fn mirror_arguments(&self, headers: &mut Headers, call: &Params) {
        for Mirror { header, path } in self.needs(call).map_or(&[][..], |needs| &needs.mirrors) {
            let path: Vec<&str> =
                ["arguments"].into_iter().chain(path.iter().map(String::as_str)).collect();
            let text = match scan::get(call.as_object(), &path) {
                None | Some([b'{' | b'[', ..]) => continue,
                Some(value @ [b'"', ..]) => scan::string(value).unwrap_or_default(),
                Some(value) => scan::integer(value)
                    .map_or_else(|| String::from_utf8_lossy(value), |it| it.to_string().into()),
            };
            headers.push(header, &header_value(&text));
        }
    }
}

/// Collects a schema's annotations. `path` is `None` below anything but `properties`.
fn find_mirrors(
    schema: &Value,
    path: Option<&[&str]>,
    found: &mut Vec<Mirror>,
) -> Result<(), String> {
    let object = match schema {
        Value::Object(object) => object,
        Value::Array(schemas) => {
            return schemas.iter().try_for_each(|schema| find_mirrors(schema, None, found));
        }
        _ => return Ok(()),
    };
    for (keyword, value) in object {
        match (keyword.as_str(), value) {
            (ANNOTATION, name) => found.push(read_mirror(name, &schema["type"], path)?),
            ("const" | "default" | "enum" | "examples", _) => {}
            ("properties", Value::Object(properties)) => {
                for (name, schema) in properties {
                    let path = path.map(|path| [path, &[name]].concat());
                    find_mirrors(schema, path.as_deref(), found)?;
                }
            }
            (
                "$defs" | "definitions" | "dependentSchemas" | "patternProperties",
                Value::Object(named),
            ) => {
                named.values().try_for_each(|schema| find_mirrors(schema, None, found))?;
            }
            _ => find_mirrors(value, None, found)?,
        }
    }
    Ok(())
}

fn read_mirror(name: &Value, kind: &Value, path: Option<&[&str]>) -> Result<Mirror, String> {
    let is_primitive =
        |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
    let fits = match kind {
        Value::Null => true,
        Value::Array(kinds) => {
            kinds.iter().any(is_primitive)
                && kinds.iter().all(|it| is_primitive(it) || it == "null")
        }
        kind => is_primitive(kind),
    };
    let flaw = match (name.as_str().filter(|name| Headers::is_name(name)), path) {
        (None, _) => "is not a header name",
        (_, None | Some([])) => "is not on a property reached by `properties` alone",
        _ if !fits => "is not on a string, an integer or a boolean",
        (Some(name), Some(path)) => {
            let path = path.iter().map(|&key| key.into()).collect();
            return Ok(Mirror { header: format!("Mcp-Param-{name}"), path });
        }
    };
    Err(format!("its {ANNOTATION} {} {flaw}", excerpt(name.to_string().as_bytes())))
}

impl Session {
    /// Holds a call until the tools have been listed, once for all that wait.
    pub(super) fn await_catalog(&mut self, id: CallId) {
        self.calls.set_phase(id, Phase::Paused);
        let calls = &self.calls;
        // Calls that gave up would pile up here behind a listing that never ends.
        if self.catalog.waiting.len() > 2 * calls.len() {
            self.catalog.waiting.retain(|&id| calls.get(id).is_some());
        }
        self.catalog.waiting.push(id);
        if !core::mem::replace(&mut self.catalog.refreshing, true) {
            // Short enough that the calls still have time of their own if no listing comes.
            let patience =
                self.config.idle_timeout.map_or(self.config.connect_timeout, |idle| idle / 2);
            let listing =
                Request::new("tools/list", ()).idle_timeout(patience).typed(Mode::AllPages);
            self.start_call(Owner::Catalog, listing);
        }
    }

    pub(super) fn end_catalog_refresh(&mut self, outcome: Result<Json, Error>) {
        (self.catalog.refreshing, self.catalog.fresh) = (false, true);
        if let Some(error) = outcome.err().filter(|_| !self.connection.closed) {
            self.note(format!(
                "calling tools without their definitions, which could not be listed: {error}"
            ));
        }
        for id in core::mem::take(&mut self.catalog.waiting) {
            self.calls.set_phase(id, Phase::Waiting);
        }
    }
}
