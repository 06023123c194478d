//! What calling a tool needs from its definition: which arguments go into headers in 2026-07-28, and
//! whether it runs as a task in 2025-11-25. Every listing teaches it, and it lists when it must.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use bytes::Bytes;
use memchr::memmem;

use super::Session;
use super::calls::{Owner, Phase};
use super::mirrors::{ANNOTATION, Mirrors};
use crate::io::Headers;
use crate::request::Mode;
use crate::wire::{Params, scan};
use crate::{CallId, Error, Json, Request};

#[derive(Default)]
pub(super) struct Catalog {
    /// Only the tools that need anything.
    tools: BTreeMap<String, Needs>,
    fresh: bool,
    refreshing: bool,
    waiting: Vec<CallId>,
}

#[derive(Default)]
struct Needs {
    mirrors: Mirrors,
    task: Option<TaskSupport>,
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
        let schema = scan::get(tool, &["inputSchema"]).filter(|_| mirrors);
        let needs = Needs { mirrors: Mirrors::read(schema.unwrap_or_default())?, task };
        if !needs.mirrors.is_empty() || task.is_some() {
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
        if let Some(needs) = self.needs(call).filter(|needs| !needs.mirrors.is_empty()) {
            let arguments = scan::get(call.as_object(), &["arguments"]);
            needs.mirrors.write(headers, arguments.unwrap_or_default());
        }
    }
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
