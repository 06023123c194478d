//! What calling a tool needs from its definition: which arguments go into headers in 2026-07-28, and
//! whether it runs as a task in 2025-11-25. Every listing of tools teaches the catalog, and it asks
//! for one of its own when a call can't go without. For a host that asks, it keeps whole definitions.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use super::agreement::{TaskNeed, ToolFacts};
use super::context::Context;
use super::event::CallId;
use super::request::{Mode, Request};
use super::settings::Settings;
use crate::base::{Error, ErrorKind, Instant, Json, Names, mentions, scan};
use crate::protocol::{List, Mirroring, Mirrors, Page, Rejection, method};
use crate::wire::Params;

/// How long definitions are kept when the server doesn't say.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Catalog {
    /// Only the tools that need anything, or have done since the last whole listing.
    tools: Names,
    /// What each of those needs, by its position.
    needs: Vec<Needs>,
    /// A listing has ended since the tools last may have changed.
    is_fresh: bool,
    is_listing: bool,
    /// Its own latest listing failed, so calls go ahead on a guess.
    has_failed: bool,
    /// The definitions for the host, and until when they hold.
    definitions: BTreeMap<String, Json>,
    expires: Instant,
    /// The latest call that had begun when the tools last may have changed.
    changed_after: Option<CallId>,
}

#[derive(Default)]
struct Needs {
    mirrors: Mirrors,
    task: TaskNeed,
}

impl Needs {
    fn is_nothing(&self) -> bool {
        self.mirrors.is_empty() && self.task == TaskNeed::Never
    }
}

impl Catalog {
    /// The server says that its tools have changed.
    pub(crate) fn take_change(&mut self, cx: &Context) {
        self.is_fresh = false;
        self.take_gap(cx);
    }

    /// There is a new connection, which may be to another server.
    pub(crate) fn reconnect(&mut self) {
        self.is_fresh = false;
        self.definitions.clear();
    }

    /// Notifications come again, after a time in which a change may have been missed.
    pub(crate) fn take_gap(&mut self, cx: &Context) {
        self.changed_after = Some(cx.latest_call());
        self.definitions.clear();
    }

    pub(crate) fn definition(&self, now: Instant, name: &str) -> Option<Json> {
        self.definitions.get(name).filter(|_| now < self.expires).cloned()
    }

    /// Whether the tool that these parameters call runs as a task, and which arguments it mirrors.
    #[inline]
    pub(crate) fn needs(&self, call: &Params) -> (ToolFacts, Option<&Mirrors>) {
        let name = (!self.needs.is_empty()).then(|| scan::get_string(call.as_object(), &["name"]));
        let needs =
            name.flatten().and_then(|name| self.needs.get(self.tools.position(name.as_bytes())?));
        let task = needs.map_or(TaskNeed::Never, |needs| needs.task);
        let mirrors = needs.map(|needs| &needs.mirrors).filter(|mirrors| !mirrors.is_empty());
        (ToolFacts { is_fresh: self.is_fresh, task }, mirrors)
    }

    /// A call needs the definitions. Gives the request that lists them, unless one is under way.
    pub(crate) fn refresh(&mut self, settings: &Settings) -> Option<Request> {
        // Short enough that the calls still have time of their own if no listing comes.
        let timeout = settings.idle_timeout.map_or(settings.connect_timeout, |idle| idle / 2);
        let listing =
            || Request::bare(method::LIST_TOOLS).idle_timeout(timeout).typed(Mode::AllPages);
        (!mem::replace(&mut self.is_listing, true)).then(listing)
    }

    /// That request has ended. Even if it failed, calls now go ahead.
    pub(crate) fn end_refresh(&mut self, cx: &mut Context, outcome: Result<Json, Error>) {
        (self.is_listing, self.is_fresh, self.has_failed) = (false, true, outcome.is_err());
        if let Some(error) = outcome.err().filter(|error| error.kind() != ErrorKind::Closed) {
            cx.note(format_args!(
                "calling tools without their definitions, which could not be listed: {error}"
            ));
        }
    }

    /// A call has failed so. If that may be for a wrong guess, the next one lists the tools again
    /// (2025-11-25, Tasks, "Tool-Level Negotiation").
    pub(crate) fn take_failure(&mut self, error: &Error) {
        self.is_fresh &= !(self.has_failed && error.kind() == ErrorKind::Unsupported);
    }

    /// Learns from a page of any listing. Where headers are mirrored, a tool with bad annotations is
    /// rejected (2026-07-28, Tools, "x-mcp-header").
    pub(crate) fn learn(&mut self, page: &mut Page, mirroring: Option<&Mirroring>) {
        if page.list != List::TOOLS {
            return;
        }
        // Whoever asked is about to see newer definitions, even if this page is all they ask for.
        self.definitions.clear();
        let text = page.json.as_bytes();
        // Most servers use neither feature, and then no tool needs a closer look.
        let has = |word| mentions(text, word);
        if self.needs.is_empty() && !has(Mirrors::ANNOTATION) && !has("taskSupport") {
            return;
        }
        for item in page.items.iter_mut().filter(|item| item.rejection.is_none()) {
            if let Some(name) = item.id.clone().and_then(|id| scan::string(&text[id])) {
                let learned = self.learn_tool(name.into(), &text[item.text.clone()], mirroring);
                item.rejection = learned.err().map(Rejection::Unusable);
            }
        }
    }

    fn learn_tool(
        &mut self,
        name: String,
        tool: &[u8],
        mirroring: Option<&Mirroring>,
    ) -> Result<(), String> {
        let task = match scan::get(tool, &["execution", "taskSupport"]) {
            Some(b"\"optional\"") => TaskNeed::Optional,
            Some(b"\"required\"") => TaskNeed::Required,
            _ => TaskNeed::Never,
        };
        let schema = || scan::get(tool, &["inputSchema"]).unwrap_or_default();
        let (needs, outcome) = match mirroring.map(|it| (it.read)(schema())).transpose() {
            Ok(mirrors) => (Needs { mirrors: mirrors.unwrap_or_default(), task }, Ok(())),
            Err(why) => (Needs::default(), Err(why)),
        };
        self.set_needs(name, needs);
        outcome
    }

    fn set_needs(&mut self, name: String, needs: Needs) {
        match self.tools.position(name.as_bytes()) {
            Some(at) => self.needs[at] = needs,
            None if needs.is_nothing() => {}
            None => {
                self.tools.insert(name.into());
                self.needs.push(needs);
            }
        }
    }

    /// A whole listing has ended as `call`, with these names, as JSON. Any other tool is gone.
    pub(crate) fn take_listing(
        &mut self,
        cx: &Context,
        call: CallId,
        listing: &Json,
        names: &Names,
    ) {
        // A listing that a change has overtaken may be out of date already.
        if cx.settings.keeps_tools && self.changed_after < Some(call) {
            self.keep_definitions(cx.now, listing);
        }
        self.is_fresh = true;
        if !self.needs.is_empty() {
            let (known, mut needs) = (mem::take(&mut self.tools), mem::take(&mut self.needs));
            for name in names.iter().filter_map(|name| scan::string(name)) {
                if let Some(at) = known.position(name.as_bytes())
                    && !needs[at].is_nothing()
                {
                    self.set_needs(name.into(), mem::take(&mut needs[at]));
                }
            }
        }
    }

    /// 2026-07-28, Caching, "Time-to-Live (TTL) Field".
    fn keep_definitions(&mut self, now: Instant, listing: &Json) {
        let ttl = scan::get(listing.as_bytes(), &["ttlMs"]).and_then(scan::integer);
        self.expires = now
            + ttl.map_or(DEFAULT_LIFETIME, |ms| Duration::from_millis(ms.max(0).unsigned_abs()));
        self.definitions.clear();
        for tool in Page::read(List::TOOLS, listing).map_or(Vec::new(), |page| page.items) {
            if let Some(name) = tool.id.and_then(|id| scan::string(&listing.0[id])) {
                self.definitions.insert(name.into(), Json(listing.0.slice(tool.text)));
            }
        }
    }
}
