//! Lists that come in pages.

use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::format;
use alloc::vec::Vec;
use core::time::Duration;

use bytes::Bytes;

use super::Session;
use super::calls::Flow;
use crate::request::Mode;
use crate::text::excerpt;
use crate::wire::scan::{self, Scanner};
use crate::wire::{Flaw, Object, Params, one_line};
use crate::{CallId, Error, Json};

/// For each method that lists: the key of its items, and the key that tells one item from another.
const LISTS: [(&str, &str, &str); 5] = [
    ("tools/list", "tools", "name"),
    ("prompts/list", "prompts", "name"),
    ("resources/list", "resources", "uri"),
    ("resources/templates/list", "resourceTemplates", "uriTemplate"),
    ("tasks/list", "tasks", "taskId"),
];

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

    /// `None` if it is no page at all. Then the typed decoder says what is wrong with it.
    fn read<'a>(&self, text: &'a [u8]) -> Option<Page<'a>> {
        let mut page = Page::default();
        Scanner::new(text).object(|scanner, key| {
            let holds_items = key == self.items_key.as_bytes();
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
        Some(page)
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

    /// The first page with the items of all, and the most cautious of their cache hints.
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
            if listing.pages.is_empty() {
                return self.end_call(id, Ok(json));
            }
            self.note("a listing ends early, at a page that is not a list");
            return self.end_call(id, Ok(listing.merged()));
        };
        if page.repaired {
            listing.edited = true;
            self.note(format!("the {} of a page were not in an array", listing.items_key));
        }
        let is_tools = listing.items_key == "tools";
        let mirrors = modern && self.transport.is_http();
        let teaches = is_tools && self.catalog.can_learn_from(json.as_bytes());
        for &(item, item_id) in &page.items {
            let verdict = match item_id {
                _ if flawed && Flaw::of(item).is_some() => Err("it is not valid JSON text".into()),
                None => Err(format!("it has no {}", listing.id_key)),
                Some(item_id) if !listing.ids.insert(json.0.slice_ref(item_id)) => {
                    Err("it came before".into())
                }
                Some(name) if teaches => self.catalog.learn(name, item, mirrors),
                Some(_) => Ok(()),
            };
            if let Err(why) = verdict {
                listing.edited = true;
                self.note(format!(
                    "left {} out of the {}: {why}",
                    excerpt(item_id.unwrap_or(item)),
                    listing.items_key
                ));
            } else {
                listing.items.push(json.0.slice_ref(item));
            }
        }
        listing.bytes += json.as_bytes().len();
        listing.pages.push(json.clone());
        listing.cursor =
            page.cursor.filter(|_| listing.whole).map(|cursor| one_line(cursor.into()));
        if listing.cursor.take_if(|cursor| !listing.cursors.insert(cursor.clone())).is_some() {
            self.note(format!(
                "the listing of {} ends at a cursor that came before",
                listing.items_key
            ));
        }

        let limits = self.config.limits;
        let outcome = if listing.bytes > limits.queued_bytes {
            Err(Error::limit("max_queued_bytes", limits.queued_bytes, "the listing is too large"))
        } else if listing.cursor.is_none() {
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
