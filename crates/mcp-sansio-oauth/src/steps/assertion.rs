//! Flows that begin with a token from elsewhere: the user's ID token, or a workload's JWT.

use alloc::boxed::Box;

use mcp_sansio::{Error, ErrorKind};

use super::context::Context;
use super::step::{Answer, Next, Step};
use super::token;
use super::token_request::Grant;
use crate::OAuthAction;
use crate::config::Flow;
use crate::record::Account;
use crate::text::Secret;

/// Waits for that token. It is asked for each time, since such tokens are short-lived.
pub(super) struct AwaitAssertion {
    account: Account,
}

impl AwaitAssertion {
    pub(super) fn start(context: &mut Context, account: Account) -> Next {
        let audience = account.own_name().into();
        context.outbox.ask(context.deadline(), |channel| OAuthAction::Assertion(channel, audience));
        Next::Wait(Box::new(Self { account }))
    }

    fn asserted(self, context: &mut Context, token: Secret) -> Result<Next, Error> {
        if token.expose().is_empty() {
            return Err(Error::new(ErrorKind::InvalidInput, "the identity token is empty"));
        }
        let grant = match &context.config.flow {
            Flow::Enterprise(provider) => Grant::IdToken(token, provider.clone()),
            _ => Grant::Jwt(token),
        };
        token::request(context, self.account, grant)
    }
}

impl Step for AwaitAssertion {
    fn waits_for(&self) -> &'static str {
        "the identity token"
    }

    fn answered(self: Box<Self>, context: &mut Context, answer: Answer<'_>) -> Result<Next, Error> {
        match answer {
            // Platforms hand these over in files, which may end in a newline.
            Answer::Assertion(token) => self.asserted(context, Secret::new(token.trim())),
            _ => Ok(Next::Wait(self)),
        }
    }
}
