//! Flows that begin with a token from elsewhere: the user's ID token, or a workload's JWT.

use alloc::boxed::Box;

use mcp_sansio::{Error, ErrorKind};

use super::token::{Grant, TokenRequest};
use super::{Context, Next, Step};
use crate::Action;
use crate::config::Flow;
use crate::record::Account;
use crate::text::Secret;

/// Waits for that token. It is asked for each time, since such tokens are short-lived.
pub(crate) struct Assert {
    account: Account,
}

impl Assert {
    pub(super) fn start(context: &mut Context, account: Account) -> Next {
        let audience = context.config.own_name(&account.issuer).into();
        context.outbox.ask(context.deadline(), |channel| Action::Assertion(channel, audience));
        Next::Wait(Step::Asserting(Box::new(Self { account })))
    }

    pub(crate) fn asserted(self, context: &mut Context, token: Secret) -> Result<Next, Error> {
        if token.expose().is_empty() {
            return Err(Error::new(ErrorKind::InvalidInput, "the identity token is empty"));
        }
        let grant = match &context.config.flow {
            Flow::Enterprise(provider) => Grant::IdToken(token, provider.clone()),
            _ => Grant::Jwt(token),
        };
        TokenRequest::start(context, self.account, grant)
    }
}
