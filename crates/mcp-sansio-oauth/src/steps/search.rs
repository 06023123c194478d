//! A search for metadata through the places where it may be. One that fails means "try the next".

use alloc::collections::VecDeque;
use alloc::format;
use alloc::vec::Vec;

use mcp_sansio::{Error, ErrorKind, Url};

use super::rejection::Rejection;
use crate::net::{Document, Exchange, Reply};

pub(super) struct Search {
    untried: VecDeque<Url>,
    /// The first failure that was no plain miss. After one, finding nothing proves nothing.
    pub(super) trouble: Option<Error>,
}

impl Search {
    pub(super) fn new(places: Vec<Url>, trouble: Option<Error>) -> Self {
        Self { untried: places.into(), trouble }
    }

    pub(super) fn next_place(&mut self) -> Option<Url> {
        let place = self.untried.pop_front()?;
        self.untried.retain(|other| *other != place);
        Some(place)
    }

    /// The metadata in a reply, which is known by having any of these fields.
    pub(super) fn read(
        &mut self,
        exchange: &Exchange,
        reply: &Reply,
        fields: &[&str],
    ) -> Option<Document> {
        if reply.is_outage() {
            self.note(exchange, exchange.outage(reply));
        }
        let is_metadata = |it: &Document| fields.iter().any(|name| it.list(name).next().is_some());
        let document = Document::from_json(&reply.body)?;
        if is_metadata(&document) {
            return Some(document);
        }
        if Rejection::is_passing(reply, &document) {
            let what_it_did = format!("gave an error {}", reply.account(&document, &[]));
            self.note(exchange, exchange.error(ErrorKind::Http, &what_it_did));
        }
        None
    }

    pub(super) fn note(&mut self, exchange: &Exchange, error: Error) {
        if error.kind() == ErrorKind::Timeout {
            // Each of its other places would take as long again.
            self.untried.retain(|place| !place.same_origin(exchange.url()));
        }
        self.trouble.get_or_insert(error);
    }
}
