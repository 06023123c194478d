//! Saving the account. Until that has worked, it lives on in memory.

use alloc::boxed::Box;

use mcp_sansio::Error;

use super::refresh::Refresh;
use super::{Context, Next, Step};
use crate::record::Account;
use crate::{Action, Record};

/// Waits for the lock after a login, which a person may take too long over to hold it throughout.
pub(crate) struct Keep {
    account: Box<Account>,
}

/// Waits for the store to take a record.
pub(crate) struct Save {
    record: Record,
    /// The refresh whose refusal is being saved, and which goes on afterwards.
    refused: Option<Refresh>,
}

impl Keep {
    pub(super) fn start(context: &mut Context, account: Account) -> Next {
        context.memory.account = Some(account.clone());
        context.outbox.hold(context.lock_deadline(), Action::Lock);
        Next::Wait(Step::LockingToSave(Self { account: Box::new(account) }))
    }

    /// A login outranks whatever was stored meanwhile. That is read only so that a damaged record
    /// is reported and not overwritten.
    pub(crate) fn locked(self, context: &mut Context, record: Option<Record>) -> Next {
        context.memory.stored = record;
        Save::start(context, *self.account, None)
    }
}

impl Save {
    pub(super) fn start(context: &mut Context, account: Account, refused: Option<Refresh>) -> Next {
        context.memory.account = Some(account.clone());
        let record = Record(Box::new(account));
        let deadline = Some(context.deadline());
        context.outbox.ask_held(deadline, |channel| Action::Save(channel, record.clone()));
        Next::Wait(Step::Saving(Self { record, refused }))
    }

    pub(crate) fn saved(self, context: &mut Context) -> Result<Next, Error> {
        context.memory.stored = Some(self.record);
        match self.refused {
            Some(refresh) => refresh.do_without(context),
            None => context.offer(),
        }
    }
}
