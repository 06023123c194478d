//! Where the messages of each link go: the current link, and old ones on which requests still run.

use alloc::collections::VecDeque;
use alloc::string::String;

use super::env::{Route, Style};
use crate::base::Table;
use crate::client::outgoing::{Leave, LinkId};
use crate::protocol::Version;
use crate::secrets::{Secrets, Source};
use crate::wire::Url;

/// How many session ids and endpoints stay secrets after their links, since the error that ends a link
/// may quote them.
const REMEMBERED: usize = 4;

pub(super) struct Routes {
    /// The URL that the user gave.
    url: Url,
    /// Each with how it has been left, if it has.
    routes: Table<LinkId, (Route, Option<Leave>)>,
    sessions: VecDeque<String>,
    endpoints: VecDeque<Url>,
}

impl Routes {
    pub(super) fn new(url: Url) -> Self {
        Self {
            url,
            routes: Table::default(),
            sessions: VecDeque::new(),
            endpoints: VecDeque::new(),
        }
    }

    pub(super) fn url(&self) -> &Url {
        &self.url
    }

    pub(super) fn get(&self, link: LinkId) -> Option<&Route> {
        self.routes.get(link).map(|(route, _)| route)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.routes.is_empty()
    }

    pub(super) fn open(&mut self, link: LinkId, over_sse: bool) {
        let style = if over_sse { Style::AwaitingEndpoint } else { Style::Streamable };
        let route = Route { endpoint: self.url.clone(), style, session: None, version: None };
        self.routes.insert(link, (route, None));
    }

    pub(super) fn set_endpoint(&mut self, link: LinkId, endpoint: Url) {
        let Some((route, _)) = self.routes.get_mut(link) else { return };
        remember(&mut self.endpoints, &endpoint);
        route.endpoint = endpoint;
        if route.style == Style::AwaitingEndpoint {
            route.style = Style::Sse;
        }
    }

    pub(super) fn set_session(&mut self, link: LinkId, id: Option<String>) {
        if let Some(id) = &id {
            remember(&mut self.sessions, id);
        }
        if let Some((route, _)) = self.routes.get_mut(link) {
            route.session = id;
        }
    }

    pub(super) fn agree(&mut self, link: LinkId, version: Version) {
        if let Some((route, _)) = self.routes.get_mut(link) {
            route.version = Some(version);
        }
    }

    pub(super) fn leave(&mut self, link: LinkId, leave: Leave) {
        if let Some((_, left)) = self.routes.get_mut(link) {
            left.get_or_insert(leave);
        }
    }

    /// A link that has been left and that nothing uses, and whether the server has yet to be told
    /// with a `DELETE` (2025-11-25, Transports, "Session Management"). It is told only once.
    #[inline]
    pub(super) fn next_unused(
        &mut self,
        is_used: impl Fn(LinkId) -> bool,
    ) -> Option<(LinkId, bool)> {
        let (link, _) =
            self.routes.iter().find(|&(link, (_, left))| left.is_some() && !is_used(link))?;
        let (route, left) = self.routes.get_mut(link)?;
        Some((
            link,
            left.replace(Leave::Silently) != Some(Leave::Silently) && route.session.is_some(),
        ))
    }

    pub(super) fn remove(&mut self, link: LinkId) {
        self.routes.remove(link);
    }

    pub(super) fn add_secrets(&self, mut secrets: Secrets) -> Secrets {
        let routes = || self.routes.iter().map(|(_, (route, _))| route);
        let live = routes().map(|route| &route.endpoint).filter(|it| !self.endpoints.contains(it));
        for endpoint in live.chain(&self.endpoints).filter(|it| **it != self.url) {
            secrets = secrets.with_target(endpoint.target());
        }
        let live = routes().filter_map(|route| route.session.as_ref());
        let sessions = live.filter(|id| !self.sessions.contains(id)).chain(&self.sessions);
        sessions.fold(secrets, |all, id| all.with(Source::Issued, id.trim_matches('"')))
    }
}

fn remember<T: Clone>(latest: &mut VecDeque<T>, value: &T) {
    latest.truncate(REMEMBERED - 1);
    latest.push_front(value.clone());
}
