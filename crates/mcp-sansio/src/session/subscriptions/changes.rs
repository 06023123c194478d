//! Which subscribers a notification is for.

use super::listen::SUBSCRIPTION_KEY;
use crate::session::Session;
use crate::wire::scan;
use crate::{CallId, Change, Event, Interest};

impl Session {
    /// Passes a notification on to the subscribers who want it.
    pub(in crate::session) fn take_change(
        &mut self,
        via: Option<CallId>,
        method: &str,
        params: &[u8],
    ) {
        let change = match method {
            "notifications/tools/list_changed" => Change::Tools,
            "notifications/prompts/list_changed" => Change::Prompts,
            "notifications/resources/list_changed" => Change::Resources,
            "notifications/resources/updated" => {
                Change::Resource(scan::get_string(params, &["uri"]).unwrap_or_default().into())
            }
            _ => return,
        };
        let tag = scan::get(params, &["_meta", SUBSCRIPTION_KEY]);
        let hearers = match self.tagged(via, tag) {
            Some(id) => {
                self.go_live(id, Some(Change::Missed));
                [id].into()
            }
            None if tag.is_some() => return,
            None => self.subscriptions.select(|it| it.begun && it.interest.covers(&change)),
        };
        for id in hearers {
            if let Some(subscription) = self.subscriptions.all.get_mut(id.0) {
                subscription.budget.refill();
            }
            self.events.push(Event::Changed(id, change.clone()));
        }
    }
}

impl Interest {
    fn covers(&self, change: &Change) -> bool {
        // A server may report a part of the resource that was subscribed to.
        let is_within = |uri: &str, whole: &str| {
            uri.strip_prefix(whole).is_some_and(|rest| {
                rest.is_empty() || whole.ends_with('/') || rest.starts_with(['/', '#', '?'])
            })
        };
        match change {
            Change::Tools => self.tools,
            Change::Prompts => self.prompts,
            Change::Resources => self.resources,
            Change::Resource(uri) => self.uris.iter().any(|whole| is_within(uri, whole)),
            _ => false,
        }
    }
}
