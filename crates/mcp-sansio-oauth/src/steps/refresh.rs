//! Refreshing tokens. Refresh tokens rotate, so the store stays locked from the moment that one is
//! read until its successor is saved.

use alloc::boxed::Box;

use mcp_sansio::Error;

use super::choose::{self, Plan};
use super::keep::Save;
use super::token::{Grant, TokenRequest};
use super::{Context, Next, Step};
use crate::record::Account;
use crate::{Action, Record};

pub(crate) struct Refresh {
    /// What discovery found, if a challenge led here. Without one, a login can't follow.
    plan: Option<Box<Plan>>,
}

impl Refresh {
    pub(super) fn start(context: &mut Context, plan: Option<Box<Plan>>) -> Next {
        context.outbox.hold(context.lock_deadline(), Action::Lock);
        Next::Wait(Step::LockingToRefresh(Self { plan }))
    }

    pub(crate) fn locked(
        self,
        context: &mut Context,
        record: Option<Record>,
    ) -> Result<Next, Error> {
        context.adopt(record);
        if context.has_good_token() {
            // Whoever had the lock has done the work.
            return context.offer();
        }
        let account = match &self.plan {
            Some(plan) => plan.known_account(context),
            None => context.account(),
        };
        let token = context.tokens().and_then(|tokens| tokens.refresh.clone());
        let (Some(mut account), Some(token)) = (account.cloned(), token) else {
            return self.do_without(context);
        };
        if let Some(plan) = &self.plan {
            account.token_endpoint = plan.token_endpoint.as_str().into();
        }
        if !account.client.can_authenticate(&context.config) {
            return self.do_without(context);
        }
        TokenRequest::start(context, account, Grant::Refresh(token, self))
    }

    /// The provider has said that the refresh token is no good, which alone drops it.
    pub(super) fn refused(self, context: &mut Context, account: Account) -> Next {
        Save::start(context, Account { tokens: None, ..account }, Some(self))
    }

    pub(super) fn do_without(self, context: &mut Context) -> Result<Next, Error> {
        context.outbox.release_all();
        match self.plan {
            Some(plan) => choose::grant(context, plan),
            None => context.offer_for(None),
        }
    }
}
