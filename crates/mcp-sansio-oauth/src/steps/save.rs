//! Saving the account. Until that has worked, it lives on in memory.

use alloc::boxed::Box;

use mcp_sansio::Error;

use super::context::Context;
use super::step::{Answer, Next, Step};
use crate::record::Account;
use crate::{Action, Record};

/// What follows a save, which is told whether that worked.
pub(super) trait AfterSave:
    FnOnce(&mut Context, Result<(), Error>) -> Result<Next, Error> + Send + Sync + 'static
{
}

impl<F> AfterSave for F where
    F: FnOnce(&mut Context, Result<(), Error>) -> Result<Next, Error> + Send + Sync + 'static
{
}

/// No credential is handed out in place of one that can't be saved.
pub(super) fn offer_if_saved(
    context: &mut Context,
    saved: Result<(), Error>,
) -> Result<Next, Error> {
    saved.and_then(|()| context.offer().map(Next::Done))
}

/// Waits for the lock, to save the account in memory.
pub(super) struct LockToSave {
    /// The account is from a login that has just ended, and so outranks whatever was stored
    /// meanwhile. A person may take too long over a login to hold the lock throughout.
    is_new: bool,
    then: Box<dyn AfterSave>,
}

/// Waits for the store to take a record.
pub(super) struct Save {
    record: Record,
    /// The store holds something else, so that to stop here is to lose it.
    is_change: bool,
    then: Box<dyn AfterSave>,
}

impl LockToSave {
    pub(super) fn login(context: &mut Context, account: Account) -> Next {
        context.memory.account = Some(account);
        Self { is_new: true, then: Box::new(offer_if_saved) }.lock(context)
    }

    /// Tries again after a save that failed.
    pub(super) fn retry(context: &mut Context, then: impl AfterSave) -> Next {
        Self { is_new: false, then: Box::new(then) }.lock(context)
    }

    fn lock(self, context: &mut Context) -> Next {
        context.outbox.hold(context.lock_deadline(), Action::Lock);
        Next::Wait(Box::new(self))
    }

    fn locked(self, context: &mut Context, record: Option<Record>) -> Result<Next, Error> {
        if self.is_new {
            context.memory.stored = record;
        } else {
            context.memory.adopt(record);
        }
        match context.memory.unsaved().cloned() {
            Some(account) => Ok(Save::start(context, account, self.then)),
            None => (self.then)(context, Ok(())),
        }
    }
}

impl Step for LockToSave {
    fn waits_for(&self) -> &'static str {
        "the token store's lock"
    }

    fn answered(self: Box<Self>, context: &mut Context, answer: Answer<'_>) -> Result<Next, Error> {
        match answer {
            Answer::Loaded(record) => self.locked(context, record),
            _ => Ok(Next::Wait(self)),
        }
    }

    fn failed(self: Box<Self>, context: &mut Context, error: Error) -> Result<Next, Error> {
        (self.then)(context, Err(error))
    }

    fn must_finish(&self) -> bool {
        true
    }
}

impl Save {
    /// The lock must be held.
    pub(super) fn start(context: &mut Context, account: Account, then: impl AfterSave) -> Next {
        context.memory.account = Some(account.clone());
        let (record, is_change) = (Record(Box::new(account)), context.memory.unsaved().is_some());
        let deadline = Some(context.deadline());
        context.outbox.ask_held(deadline, |channel| Action::Save(channel, record.clone()));
        Next::Wait(Box::new(Self { record, is_change, then: Box::new(then) }))
    }

    fn saved(self, context: &mut Context) -> Result<Next, Error> {
        context.memory.stored = Some(self.record);
        (self.then)(context, Ok(()))
    }
}

impl Step for Save {
    fn waits_for(&self) -> &'static str {
        "the token store"
    }

    fn answered(self: Box<Self>, context: &mut Context, answer: Answer<'_>) -> Result<Next, Error> {
        match answer {
            Answer::Saved => self.saved(context),
            _ => Ok(Next::Wait(self)),
        }
    }

    fn failed(self: Box<Self>, context: &mut Context, error: Error) -> Result<Next, Error> {
        (self.then)(context, Err(error))
    }

    fn must_finish(&self) -> bool {
        self.is_change
    }
}
