//! Where each of the transport's verbs goes.

use alloc::string::String;

use super::Http;
use super::link::{Route, Style};
use crate::base::{Error, Instant};
use crate::client::context::Context;
use crate::client::io::{Action, Channel, Credential, Input};
use crate::client::outgoing::{Leave, LinkId, MessageId, Outgoing};
use crate::client::report::Properties;
use crate::client::transport::interface::Transport;
use crate::protocol::Version;
use crate::secrets::Secrets;

impl Transport for Http {
    fn properties(&self) -> Properties {
        Properties { has_exchanges: true, has_headers: true, owns_server: false }
    }

    fn open(&mut self, cx: &mut Context, _: LinkId, over_sse: bool) {
        self.open_link(cx, over_sse);
    }

    fn leave(&mut self, cx: &mut Context, leave: Leave) {
        self.leave_link(cx, leave);
    }

    fn send(&mut self, cx: &mut Context, message: Outgoing) {
        self.begin_message(cx, message);
    }

    fn withdraw(&mut self, cx: &mut Context, id: MessageId) -> bool {
        self.withdraw_message(cx, id)
    }

    fn handle_input(&mut self, cx: &mut Context, input: Input) {
        self.take_input(cx, input);
    }

    fn handle_timeout(&mut self, cx: &mut Context) {
        self.expire_exchanges(cx);
        self.sweep_routes(cx);
    }

    fn poll_timeout(&self) -> Option<Instant> {
        self.timers.next()
    }

    fn poll_action(&mut self, cx: &mut Context) -> Option<Action> {
        self.poll_request(cx)
    }

    fn has_action(&self) -> bool {
        self.next_request().is_some()
    }

    fn peek_write(&self) -> Option<(Channel, &[u8])> {
        None
    }

    fn is_quiet(&self) -> bool {
        self.routes.is_empty()
    }

    fn stderr(&self) -> Option<String> {
        None
    }

    fn finish(&mut self, cx: &mut Context, id: MessageId) {
        self.finish_message(cx, id);
    }

    fn listen(&mut self, cx: &mut Context) {
        self.begin_listen(cx);
    }

    fn hurry(&mut self, cx: &mut Context) {
        self.hurry_messages(cx);
    }

    fn agree(&mut self, link: LinkId, version: Version) {
        if let Some(route) = self.routes.get_mut(link) {
            route.version = Some(version);
        }
    }

    fn authorize(&mut self, cx: &mut Context, answer: Result<Credential, Error>) {
        self.take_credential(cx, answer);
    }

    fn forget_credential(&mut self, cx: &mut Context) {
        self.gate.forget(cx.now);
        self.renew_for_queued(cx);
    }

    fn is_one_stream(&self, link: LinkId) -> bool {
        self.routes.get(link).is_some_and(|route| route.style == Style::Sse)
    }

    fn is_stateful(&self, link: LinkId) -> bool {
        self.routes.get(link).is_some_and(Route::is_stateful)
    }

    fn add_secrets(&self, secrets: Secrets) -> Secrets {
        self.add_given_secrets(secrets)
    }
}
