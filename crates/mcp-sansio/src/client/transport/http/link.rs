//! The life of a link: an HTTP session, or an HTTP+SSE stream and its endpoint.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::Http;
use super::exchange::{Exchange, Key, Stage};
use crate::base::{Error, ErrorKind, earliest};
use crate::client::context::Context;
use crate::client::outgoing::{Kind, Leave, LinkId, MessageId};
use crate::client::report::Report;
use crate::protocol::Version;
use crate::wire::Url;

/// Where the messages of one link go, and what they carry.
pub(super) struct Route {
    pub(super) endpoint: Url,
    pub(super) style: Style,
    pub(super) session: Option<String>,
    /// Set by `initialize`, so never in 2026-07-28.
    pub(super) version: Option<Version>,
    /// The exchanges that keep it, once it has been left.
    pub(super) users: usize,
    left: Option<Leave>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Streamable,
    /// HTTP+SSE, before and after its `endpoint` event.
    AwaitingEndpoint,
    Sse,
}

impl Http {
    pub(super) fn open_link(&mut self, cx: &mut Context, over_sse: bool) {
        let style = if over_sse { Style::AwaitingEndpoint } else { Style::Streamable };
        let endpoint = self.url.clone();
        self.routes.insert(
            cx.link(),
            Route { endpoint, style, session: None, version: None, users: 0, left: None },
        );
        if over_sse {
            self.begin(cx, Key::Events(cx.link()), Exchange::new(cx.link()));
        } else {
            cx.report(Report::Opened(cx.link()));
        }
    }

    pub(super) fn leave_link(&mut self, cx: &mut Context, leave: Leave) {
        if let Some(route) = self.routes.get_mut(cx.link()) {
            route.left.get_or_insert(leave);
        }
        self.remove(cx, Key::Listen(cx.link()));
    }

    /// A last cancellation gets its chance before the DELETE. Nothing else is waited for.
    pub(super) fn hurry_messages(&mut self, cx: &mut Context) {
        let messages = self.exchanges.range_mut(Key::Message(MessageId(0))..);
        let messages: Vec<_> = messages
            .map(|(&key, it)| {
                it.kind =
                    it.kind.map(|kind| if kind == Kind::Reply { Kind::BestEffort } else { kind });
                let is_resting =
                    matches!(it.stage, Stage::Resting) || self.replies.1.contains(&key);
                (key, it.kind == Some(Kind::BestEffort) && !it.done && !is_resting, it.timer.at())
            })
            .collect();
        self.replies = Default::default();
        for (key, is_errand, deadline) in messages {
            if is_errand {
                self.set_timer(key, earliest(deadline, Some(cx.now + cx.settings.shutdown_grace)));
            } else {
                self.remove(cx, key);
            }
        }
    }

    /// Ends the links that have been left and that no request uses any more.
    pub(super) fn sweep_routes(&mut self, cx: &mut Context) {
        while let Some((link, route)) =
            self.routes.find_mut(|route| route.left.is_some() && route.users == 0)
        {
            if route.session.is_some()
                && route.left.replace(Leave::Silently) != Some(Leave::Silently)
            {
                self.begin(cx, Key::Delete(link), Exchange::new(link));
                self.set_timer(Key::Delete(link), Some(cx.now + cx.settings.shutdown_grace));
            } else {
                self.remove(cx, Key::Events(link));
                self.routes.remove(link);
            }
        }
    }

    /// Takes the `endpoint` event of an HTTP+SSE stream that was fetched from `base`.
    pub(super) fn take_endpoint(
        &mut self,
        cx: &mut Context,
        link: LinkId,
        base: &Url,
        written: &[u8],
    ) {
        let Some(route) = self.routes.get_mut(link) else { return };
        if route.style != Style::AwaitingEndpoint {
            return cx.report_note("ignored a second endpoint event");
        }
        let flaw = match base.join(&String::from_utf8_lossy(written)) {
            Ok(endpoint) if endpoint.same_origin(base) => {
                (route.endpoint, route.style) = (endpoint, Style::Sse);
                cx.secrets_changed = true;
                return cx.report(Report::Opened(link));
            }
            Ok(endpoint) => {
                format!("the server's endpoint is on another origin, {}", endpoint.origin())
            }
            Err(error) => format!("the server's endpoint is {error}"),
        };
        self.lose_events(cx, link, Error::new(ErrorKind::InvalidReply, flaw));
    }

    /// An HTTP+SSE stream is its session: it is never resumed.
    pub(super) fn lose_events(&mut self, cx: &mut Context, link: LinkId, error: Error) {
        self.remove(cx, Key::Events(link));
        cx.report(Report::Lost(link, error));
    }
}

impl Route {
    pub(super) fn is_stateful(&self) -> bool {
        self.session.is_some() || self.style != Style::Streamable
    }
}
