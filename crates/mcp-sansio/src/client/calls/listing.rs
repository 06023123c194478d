//! A list that comes in pages (Pagination, "Pagination Flow").

use alloc::boxed::Box;
use alloc::format;
use alloc::vec::Vec;
use core::time::Duration;

use bytes::Bytes;

use super::next::Next;
use crate::base::{Diagnostic, Error, ErrorKind, Json, Names, Object, excerpt, one_line, scan};
use crate::client::context::Context;
use crate::client::event::Event;
use crate::client::outgoing::LinkId;
use crate::protocol::{List, Page, Rejection};
use crate::wire::Flaw;

const MAX_RESTARTS: usize = 3;

pub(super) struct Listing {
    list: List,
    /// The caller wants all pages, not just one.
    is_whole: bool,
    /// The pages so far. The items are slices of them.
    pages: Vec<Json>,
    bytes: usize,
    items: Vec<Bytes>,
    ids: Names,
    /// Every cursor so far, as JSON, and the one to send next.
    cursors: Names,
    cursor: Option<Vec<u8>>,
    /// The cursor that was sent last had been sent before.
    is_repeating: bool,
    /// Something was left out or repaired, so even a single page can't be passed on as it is.
    is_edited: bool,
    /// The link on which its pages have come.
    link: LinkId,
    restarts: usize,
}

impl Listing {
    pub(super) fn new(list: List, is_whole: bool) -> Self {
        Self {
            list,
            is_whole,
            pages: Vec::new(),
            bytes: 0,
            items: Vec::new(),
            ids: Names::default(),
            cursors: Names::default(),
            cursor: None,
            is_repeating: false,
            is_edited: false,
            link: LinkId::default(),
            restarts: 0,
        }
    }

    /// Its next request is about to be sent. A cursor doesn't outlive its session (2025-11-25,
    /// Pagination, "Implementation Guidelines"), so on a new link the listing starts again.
    pub(super) fn begin_request(&mut self, cx: &mut Context) -> Result<(), Error> {
        if self.link != cx.link() && !self.pages.is_empty() {
            if self.restarts == MAX_RESTARTS {
                let message =
                    "the session is lost again and again between the pages of the listing";
                return Err(Error::new(ErrorKind::ConnectionClosed, message));
            }
            cx.note(format_args!("listing the {} anew, in the new session", self.list.items));
            *self = Self { restarts: self.restarts + 1, ..Self::new(self.list, self.is_whole) };
        }
        self.link = cx.link();
        Ok(())
    }

    /// The parameters for the next page, if they differ from the call's.
    pub(super) fn params(&self, given: &[u8]) -> Option<Object> {
        let (cursor, mut params) = (self.cursor.as_ref()?, Object::new());
        params.merge_except(given, &["cursor"]).raw("cursor", cursor);
        Some(params)
    }

    /// Reads a page and marks the items that are to be left out. Of a page that `is_flawed` as JSON,
    /// the sound items are kept.
    pub(super) fn read_page(&mut self, json: &Json, is_modern: bool, is_flawed: bool) -> Next {
        // A cursor has promised more than a page that says nothing at all.
        let is_blank =
            |page: &Page| page.omits_items && page.cursor.is_none() && !self.pages.is_empty();
        let Some(mut page) = Page::read(self.list, json).filter(|page| !is_blank(page)) else {
            let (number, items, text) =
                (self.pages.len() + 1, self.list.items, excerpt(json.as_bytes()));
            let invalid = || {
                Next::invalid(format!(
                    "page {number} of the listing is not a list of {items}: {text}"
                ))
            };
            return Next::error_in(json).unwrap_or_else(invalid);
        };
        if let Some(failed) = page.items.is_empty().then(|| Next::error_in(json)).flatten() {
            return failed;
        }
        for item in &mut page.items {
            item.rejection = match &item.id {
                _ if is_flawed && Flaw::of(&json.0[item.text.clone()]).is_some() => {
                    Some(Rejection::Unusable("it is not valid JSON text".into()))
                }
                None => Some(Rejection::Unusable(format!("it has no {}", self.list.id))),
                Some(id) => {
                    (!self.ids.insert(json.0.slice(id.clone()))).then_some(Rejection::Repeated)
                }
            };
        }
        Next::Page { page: Box::new(page), is_modern }
    }

    /// Adds a page that has been read.
    pub(super) fn take_page(&mut self, cx: &mut Context, page: Page) -> Next {
        let (json, name) = (page.json, self.list.items);
        if page.is_repaired {
            cx.note(format_args!("the {name} of a page were not in an array"));
        }
        let (item_count, mut brings_news) = (self.items.len() + page.items.len(), false);
        for item in page.items {
            brings_news |=
                item.id.is_some() && !matches!(item.rejection, Some(Rejection::Repeated));
            let shown = || excerpt(&json.0[item.id.clone().unwrap_or(item.text.clone())]);
            match &item.rejection {
                None => self.items.push(json.0.slice(item.text)),
                Some(Rejection::Repeated) => {
                    cx.note(format_args!("left {} out of the {name}: it came before", shown()))
                }
                Some(Rejection::Unusable(why)) => {
                    let message = format!("left {} out of the {name}: {why}", shown());
                    cx.emit(Event::Diagnostic(Diagnostic::omission(message)));
                }
            }
        }
        self.is_edited |= page.is_repaired || self.items.len() < item_count;
        self.cursor = page.cursor.filter(|_| self.is_whole).map(|at| one_line(json.0[at].into()));
        self.bytes += json.as_bytes().len();
        self.pages.push(json);

        let is_stuck = self.is_stuck(cx, brings_news);
        let limits = cx.settings.limits;
        if self.bytes > limits.queued_bytes {
            Next::Done(Err(Error::limit(
                "Config::max_queued_bytes",
                limits.queued_bytes,
                "the listing is too large",
            )))
        } else if self.cursor.is_none() || is_stuck {
            Next::Done(Ok(self.merged()))
        } else if self.pages.len() >= limits.pages {
            Next::Done(Err(Error::limit(
                "Config::max_pages",
                limits.pages,
                "the listing has too many pages",
            )))
        } else {
            Next::Again(Duration::ZERO)
        }
    }

    /// Some servers keep the place themselves, and give one cursor for every page. So a cursor that
    /// comes again is followed for as long as it brings something new.
    fn is_stuck(&mut self, cx: &mut Context, brings_news: bool) -> bool {
        let was_repeating = self.is_repeating;
        self.is_repeating =
            self.cursor.clone().is_some_and(|cursor| !self.cursors.insert(cursor.into()));
        let is_stuck = was_repeating && self.is_repeating && !brings_news;
        // An empty cursor that leads nowhere was the server's way to say "no more".
        if is_stuck && self.cursor.take_if(|cursor| scan::is_nothing(cursor)).is_none() {
            let message = format!(
                "there may be more {}, but their cursor brings nothing new",
                self.list.items
            );
            cx.emit(Event::Diagnostic(Diagnostic::omission(message)));
        }
        is_stuck
    }

    /// The names of all tools, as JSON, if that is what has been listed.
    pub(super) fn take_tool_names(&mut self) -> Option<Names> {
        (self.is_whole && self.list == List::TOOLS).then(|| core::mem::take(&mut self.ids))
    }

    /// The first page with the items of all, and the most cautious of their cache hints (2026-07-28,
    /// Caching, "Interaction with Pagination"). It keeps a cursor that led nowhere, since the server
    /// has not said that the list is whole.
    fn merged(&self) -> Json {
        if let ([only], false) = (&self.pages[..], self.is_edited) {
            return only.clone();
        }
        let values =
            |key| self.pages.iter().filter_map(move |page| scan::get(page.as_bytes(), &[key]));
        let mut merged = Object::with_capacity(self.bytes);
        let mut items = Vec::with_capacity(self.bytes);
        for item in &self.items {
            items.push(if items.is_empty() { b'[' } else { b',' });
            items.extend_from_slice(item);
        }
        items.extend_from_slice(if items.is_empty() { b"[]" } else { b"]" });
        merged.raw(self.list.items, items);
        if let Some(ttl) = values("ttlMs").min_by_key(|ttl| scan::integer(ttl)) {
            merged.raw("ttlMs", ttl);
        }
        if let Some(scope) = values("cacheScope").min_by_key(|scope| *scope == b"\"public\"") {
            merged.raw("cacheScope", scope);
        }
        if let Some(cursor) = &self.cursor {
            merged.raw("nextCursor", cursor);
        }
        let replaced = [self.list.items, "ttlMs", "cacheScope", "nextCursor"];
        let replaced = &replaced[..if self.is_whole { 4 } else { 3 }];
        if let Some(first) = self.pages.first() {
            scan::members(first.as_bytes(), |key, value| {
                if !replaced.iter().any(|name| scan::key_spells(key, name)) {
                    merged.raw(key, value);
                }
            });
        }
        merged.into_json()
    }
}
