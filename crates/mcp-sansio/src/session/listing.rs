//! Lists that come in pages.

use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::format;
use alloc::vec::Vec;
use core::time::Duration;

use bytes::Bytes;

use super::Session;
use super::calls::Flow;
use super::results::error_in;
use crate::request::Mode;
use crate::text::excerpt;
use crate::wire::scan::{self, Scanner};
use crate::wire::{Flaw, Object, Params, one_line};
use crate::{CallId, Delivery, Diagnostic, Error, ErrorKind, Event, Json};

/// For each method that lists: the key of its items, and the key that tells one item from another.
const LISTS: [(&str, &str, &str); 5] = [
    ("tools/list", "tools", "name"),
    ("prompts/list", "prompts", "name"),
    ("resources/list", "resources", "uri"),
    ("resources/templates/list", "resourceTemplates", "uriTemplate"),
    ("tasks/list", "tasks", "taskId"),
];

const REPEATED: &str = "it came before";

/// What a page can have beside its items.
const PAGE_KEYS: [&str; 5] = ["_meta", "cacheScope", "nextCursor", "resultType", "ttlMs"];

#[derive(Default)]
pub(super) struct Listing {
    items_key: &'static str,
    id_key: &'static str,
    whole: bool,
    /// The pages so far. The items are slices of them.
    pages: Vec<Json>,
    bytes: usize,
    items: Vec<Bytes>,
    ids: BTreeSet<Bytes>,
    /// Every cursor so far, as JSON, and the one to send next.
    cursors: BTreeSet<Vec<u8>>,
    cursor: Option<Vec<u8>>,
    /// The cursor that was sent last had been sent before.
    is_repeating: bool,
    /// Something was left out or repaired, so the one page can't be passed on as it is.
    edited: bool,
}

/// Where the parts of one page are.
#[derive(Default)]
struct Page<'a> {
    items: Vec<Item<'a>>,
    cursor: Option<&'a [u8]>,
    /// Its items were not in an array.
    repaired: bool,
}

/// An item, with its id if it has one.
type Item<'a> = (&'a [u8], Option<&'a [u8]>);

impl Listing {
    pub(super) fn begin(method: &str, mode: Mode) -> Option<Flow> {
        let &(_, items_key, id_key) = LISTS.iter().find(|(name, ..)| *name == method)?;
        Some(Flow::Listing(Box::new(Self {
            items_key,
            id_key,
            whole: mode == Mode::AllPages,
            ..Self::default()
        })))
    }

    pub(super) fn write_params(&self, object: &mut Object, params: &Params) {
        match &self.cursor {
            Some(cursor) => {
                object.merge_except(params.as_object(), &["cursor"]).raw("cursor", cursor)
            }
            None => object.merge(params.as_object()),
        };
    }

    /// `None` if it is no page at all.
    fn read<'a>(&self, text: &'a [u8]) -> Option<Page<'a>> {
        let (mut page, mut has_items, mut has_others) = (Page::default(), false, false);
        Scanner::new(text).object(|scanner, key| {
            let holds_items = key == self.items_key.as_bytes();
            has_items |= holds_items;
            has_others |= !PAGE_KEYS.iter().any(|known| key == known.as_bytes());
            if holds_items && scanner.peek()? == b'[' {
                return scanner
                    .array(|scanner| self.read_item(scanner).map(|item| page.items.push(item)));
            }
            let value = &text[scanner.value()?];
            if key == b"nextCursor" && !matches!(value, b"null" | b"false") {
                page.cursor = Some(value);
            } else if holds_items && !scan::is_nothing(value) {
                // A lone item, or an object keyed by position, as PHP writes a filtered array.
                page.repaired = true;
                match self.read_item(&mut Scanner::new(value))? {
                    lone @ (_, Some(_)) => page.items.push(lone),
                    _ => Scanner::new(value).object(|scanner, _| {
                        self.read_item(scanner).map(|item| page.items.push(item))
                    })?,
                }
            }
            Some(())
        })?;
        // Some encoders leave an empty list out, but a cursor has promised more than that.
        let is_empty =
            !has_items && !has_others && (self.pages.is_empty() || page.cursor.is_some());
        let is_list =
            has_items && (!page.repaired || page.items.iter().any(|(_, id)| id.is_some()));
        (is_empty || is_list).then_some(page)
    }

    fn read_item<'a>(&self, scanner: &mut Scanner<'a>) -> Option<Item<'a>> {
        let (is_object, start, mut id) = (scanner.peek()? == b'{', scanner.position(), None);
        if is_object {
            scanner.object(|scanner, key| {
                let value = scanner.value().map(|value| scanner.text(&value))?;
                id = id.or((key == self.id_key.as_bytes() && value != b"null").then_some(value));
                Some(())
            })?;
        } else {
            scanner.value()?;
        }
        Some((scanner.text(&(start..scanner.position())), id))
    }

    /// The first page with the items of all, and the most cautious of their cache hints. It keeps a
    /// cursor that led nowhere, since the server has not said that the list is whole.
    fn merged(&self) -> Json {
        let values =
            |key| self.pages.iter().filter_map(move |page| scan::get(page.as_bytes(), &[key]));
        let mut merged = Object::with_capacity(self.bytes);
        let mut items = Vec::with_capacity(self.bytes);
        for item in &self.items {
            items.push(if items.is_empty() { b'[' } else { b',' });
            items.extend_from_slice(item);
        }
        items.extend_from_slice(if items.is_empty() { b"[]" } else { b"]" });
        merged.raw(self.items_key, items);
        if let Some(ttl) = values("ttlMs").min_by_key(|ttl| scan::integer(ttl)) {
            merged.raw("ttlMs", ttl);
        }
        if let Some(scope) = values("cacheScope").min_by_key(|scope| *scope == b"\"public\"") {
            merged.raw("cacheScope", scope);
        }
        if let Some(cursor) = &self.cursor {
            merged.raw("nextCursor", cursor);
        }
        let replaced = [self.items_key, "ttlMs", "cacheScope", "nextCursor"];
        let replaced = &replaced[..if self.whole { 4 } else { 3 }];
        if let Some(first) = self.pages.first() {
            merged.merge_except(first.as_bytes(), replaced);
        }
        merged.into_json()
    }
}

impl Session {
    /// Of a `flawed` page, the sound items are kept.
    pub(super) fn take_page(&mut self, id: CallId, modern: bool, json: Json, flawed: bool) {
        let Some(call) = self.calls.get_mut(id) else { return };
        let Flow::Listing(mut listing) = core::mem::replace(&mut call.flow, Flow::Plain) else {
            return;
        };
        let Some(page) = listing.read(json.as_bytes()) else {
            let (number, key, text) =
                (listing.pages.len() + 1, listing.items_key, excerpt(json.as_bytes()));
            let message = format!("page {number} of the listing is not a list of {key}: {text}");
            let invalid =
                Error::new(ErrorKind::InvalidReply, message).with_delivery(Delivery::Answered);
            return self.end_call(id, Err(error_in(&json).unwrap_or(invalid)));
        };
        if page.repaired {
            listing.edited = true;
            self.note(format!("the {} of a page were not in an array", listing.items_key));
        }
        let known = listing.ids.len();
        let is_tools = listing.items_key == "tools";
        let mirrors = modern && self.transport.is_http();
        let teaches = is_tools && self.catalog.can_learn_from(json.as_bytes());
        for &(item, item_id) in &page.items {
            let verdict = match item_id {
                _ if flawed && Flaw::of(item).is_some() => Err("it is not valid JSON text".into()),
                None => Err(format!("it has no {}", listing.id_key)),
                Some(item_id) if !listing.ids.insert(json.0.slice_ref(item_id)) => {
                    Err(REPEATED.into())
                }
                Some(name) if teaches => self.catalog.learn(name, item, mirrors),
                Some(_) => Ok(()),
            };
            if let Err(why) = verdict {
                listing.edited = true;
                let (item, items) = (excerpt(item_id.unwrap_or(item)), listing.items_key);
                let message = format!("left {item} out of the {items}: {why}");
                let diagnostic = if why == REPEATED {
                    Diagnostic::new(message)
                } else {
                    Diagnostic::omission(message)
                };
                self.events.push(Event::Diagnostic(diagnostic));
            } else {
                listing.items.push(json.0.slice_ref(item));
            }
        }
        listing.bytes += json.as_bytes().len();
        listing.pages.push(json.clone());
        listing.cursor =
            page.cursor.filter(|_| listing.whole).map(|cursor| one_line(cursor.into()));
        // Some servers keep the place themselves, and give one cursor for every page.
        let was_repeating = listing.is_repeating;
        listing.is_repeating = listing.cursor.clone().is_some_and(|it| !listing.cursors.insert(it));
        let is_stuck = was_repeating && listing.is_repeating && listing.ids.len() == known;
        if is_stuck && listing.cursor.take_if(|cursor| scan::is_nothing(cursor)).is_none() {
            let items = listing.items_key;
            let message = format!("there may be more {items}, but their cursor brings nothing new");
            self.events.push(Event::Diagnostic(Diagnostic::omission(message)));
        }

        let limits = self.config.limits;
        let outcome = if listing.bytes > limits.queued_bytes {
            Err(Error::limit("max_queued_bytes", limits.queued_bytes, "the listing is too large"))
        } else if listing.cursor.is_none() || is_stuck {
            if is_tools && listing.whole {
                self.catalog.complete(&listing.ids);
            }
            Ok(if listing.pages.len() == 1 && !listing.edited { json } else { listing.merged() })
        } else if listing.pages.len() >= limits.pages {
            Err(Error::limit("max_pages", limits.pages, "the listing has too many pages"))
        } else {
            if let Some(call) = self.calls.get_mut(id) {
                call.flow = Flow::Listing(listing);
            }
            return self.continue_call(id, Duration::ZERO);
        };
        self.end_call(id, outcome);
    }
}
