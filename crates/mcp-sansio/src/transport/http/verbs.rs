//! Where each of the transport's verbs goes.

use alloc::string::String;

use super::Http;
use super::link::{Route, Style};
use crate::transport::carrier::Carrier;
use crate::transport::context::Context;
use crate::transport::{Link, Outgoing, Parting, Ticket};
use crate::{Action, Channel, Credential, Error, Input, Instant, Secrets, Version};

impl Carrier for Http {
    fn open(&mut self, cx: &mut Context, over_sse: bool) {
        self.open_link(cx, over_sse);
    }

    fn leave(&mut self, cx: &mut Context, parting: Parting) {
        self.leave_link(cx, parting);
    }

    fn send(&mut self, cx: &mut Context, message: Outgoing) {
        self.begin_message(cx, message);
    }

    fn withdraw(&mut self, cx: &mut Context, ticket: Ticket) -> bool {
        self.withdraw_message(cx, ticket)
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

    fn finish(&mut self, cx: &mut Context, ticket: Ticket) {
        self.finish_message(cx, ticket);
    }

    fn listen(&mut self, cx: &mut Context) {
        self.begin_listen(cx);
    }

    fn hurry(&mut self, cx: &mut Context) {
        self.hurry_messages(cx);
    }

    fn agree(&mut self, link: Link, version: Version) {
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

    fn is_one_stream(&self, link: Link) -> bool {
        self.routes.get(link).is_some_and(|route| route.style == Style::Sse)
    }

    fn is_stateful(&self, link: Link) -> bool {
        self.routes.get(link).is_some_and(Route::is_stateful)
    }

    fn add_secrets(&self, secrets: Secrets) -> Secrets {
        self.add_given_secrets(secrets)
    }
}
