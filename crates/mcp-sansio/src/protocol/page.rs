//! One page of a list (Pagination, "Response Format"), read without decoding its items.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use crate::base::scan::Scanner;
use crate::base::{Json, scan};

/// What a page can have beside its items.
const OTHER_KEYS: [&str; 5] = ["_meta", "cacheScope", "nextCursor", "resultType", "ttlMs"];

/// A kind of list: the key of its items, and the key that tells one item from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct List {
    pub(crate) items: &'static str,
    pub(crate) id: &'static str,
}

impl List {
    pub(crate) const TOOLS: Self = Self { items: "tools", id: "name" };
}

/// Where the parts of a page are.
#[derive(Debug)]
pub(crate) struct Page {
    pub(crate) list: List,
    pub(crate) json: Json,
    pub(crate) items: Vec<Item>,
    pub(crate) cursor: Option<Range<usize>>,
    /// It has no member for its items, which is how some encoders write an empty list.
    pub(crate) omits_items: bool,
    /// Its items were not in an array.
    pub(crate) is_repaired: bool,
}

#[derive(Debug)]
pub(crate) struct Item {
    pub(crate) text: Range<usize>,
    pub(crate) id: Option<Range<usize>>,
    /// Why it is to be left out, once someone has found a reason.
    pub(crate) rejection: Option<Rejection>,
}

#[derive(Debug)]
pub(crate) enum Rejection {
    Repeated,
    Unusable(String),
}

impl Page {
    /// `None` if `json` is no page of this list.
    pub(crate) fn read(list: List, json: &Json) -> Option<Self> {
        let text = json.as_bytes();
        let mut page = Self {
            list,
            json: json.clone(),
            items: Vec::new(),
            cursor: None,
            omits_items: true,
            is_repaired: false,
        };
        let mut has_strange_key = false;
        Scanner::new(text).object(|scanner, key| {
            if page.omits_items && scan::key_spells(key, list.items)
                || scan::key_is(key, list.items)
            {
                page.omits_items = false;
                return page.read_items(scanner);
            }
            has_strange_key |= !OTHER_KEYS.iter().any(|known| scan::key_spells(key, known));
            let value = scanner.value()?;
            if scan::key_spells(key, "nextCursor")
                && !matches!(scanner.text(&value), b"null" | b"false")
            {
                page.cursor = Some(value);
            }
            Some(())
        })?;
        let is_list = match page.is_repaired {
            true => page.items.iter().any(|item| item.id.is_some()),
            false => !(page.omits_items && has_strange_key),
        };
        is_list.then_some(page)
    }

    fn read_items(&mut self, scanner: &mut Scanner<'_>) -> Option<()> {
        if scanner.peek()? == b'[' {
            return scanner.array(|scanner| self.read_item(scanner));
        }
        let mut again = scanner.clone();
        self.read_item(scanner)?;
        let lone = self.items.pop()?;
        // Go writes an empty list as `null`, and PHP as `{}`. But `false` is how a PHP function fails.
        if scan::is_nothing(scanner.text(&lone.text)) {
            return (scanner.text(&lone.text) != b"false").then_some(());
        }
        // A lone item, or an object keyed by position, as PHP writes a filtered array.
        self.is_repaired = true;
        match lone.id {
            Some(_) => self.items.push(lone),
            None => again.object(|scanner, _| self.read_item(scanner))?,
        }
        Some(())
    }

    fn read_item(&mut self, scanner: &mut Scanner<'_>) -> Option<()> {
        let (is_object, start, mut id) = (scanner.peek()? == b'{', scanner.position(), None);
        if is_object {
            scanner.object(|scanner, key| {
                let value = scanner.value()?;
                let is_id = match id {
                    None => scan::key_spells(key, self.list.id),
                    Some(_) => scan::key_is(key, self.list.id),
                };
                if is_id && scanner.text(&value) != b"null" {
                    id = Some(value);
                }
                Some(())
            })?;
        } else {
            scanner.value()?;
        }
        self.items.push(Item { text: start..scanner.position(), id, rejection: None });
        Some(())
    }
}
