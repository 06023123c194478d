//! Saving the account. Until that has worked, it lives on in memory.

use alloc::boxed::Box;

use mcp_sansio::Error;

use super::context::Context;
use super::step::{Answer, Next, Step, Then};
use crate::record::Account;
use crate::{OAuthAction, Record};

/// What follows a save, which is told whether that worked.
type AfterSave = Box<dyn Then<Result<(), Error>>>;

/// No credential is handed out in place of one that can't be saved.
pub(super) fn offer_if_saved(
    context: &mut Context,
    saved: Result<(), Error>,
) -> Result<Next, Error> {
    saved.and_then(|()| context.offer().map(Next::Done))
}

/// Stores the client of a login that has brought no tokens so far, unless that would cost an earlier
/// login anything. A failure is only reported.
pub(super) fn keep_client(
    context: &mut Context,
    account: Option<Account>,
    then: impl Then<()>,
) -> Result<Next, Error> {
    let held = context.memory.account.as_ref();
    let Some(account) = account.filter(|new| with_client(held, new).is_some()) else {
        return then(context, ());
    };
    let lock = LockToSave {
        change: Change::Client(Box::new(account)),
        then: Box::new(|context: &mut Context, saved: Result<(), Error>| {
            saved.unwrap_or_else(|error| context.report(&error));
            context.outbox.unlock();
            then(context, ())
        }),
    };
    Ok(lock.lock(context))
}

/// What is to take the place of the account that is `held`, if anything.
fn with_client(held: Option<&Account>, new: &Account) -> Option<Account> {
    let changed = match held.filter(|held| !held.is_only_client) {
        None => new.clone().only_client(),
        Some(held) if (&held.issuer, &held.client.id) == (&new.issuer, &new.client.id) => {
            let mut held = held.clone();
            held.client.is_doubted = new.client.is_doubted;
            held
        }
        Some(_) => return None,
    };
    (Some(&changed) != held).then_some(changed)
}

/// Waits for the lock, to save the account in memory.
pub(super) struct LockToSave {
    change: Change,
    then: AfterSave,
}

enum Change {
    /// The account is from a login that has just ended, and so outranks whatever was stored
    /// meanwhile. A person may take too long over a login to hold the lock throughout.
    Login,
    /// An earlier save failed.
    Retry,
    Client(Box<Account>),
}

/// Waits for the store to take a record.
pub(super) struct Save {
    record: Record,
    /// The store holds something else, so that to stop here is to lose it.
    is_change: bool,
    then: AfterSave,
}

impl LockToSave {
    pub(super) fn login(context: &mut Context, account: Account) -> Next {
        context.memory.account = Some(account);
        Self { change: Change::Login, then: Box::new(offer_if_saved) }.lock(context)
    }

    /// Tries again after a save that failed.
    pub(super) fn retry(context: &mut Context, then: impl Then<Result<(), Error>>) -> Next {
        Self { change: Change::Retry, then: Box::new(then) }.lock(context)
    }

    fn lock(self, context: &mut Context) -> Next {
        context.outbox.lock(context.lock_deadline());
        Next::Wait(Box::new(self))
    }

    fn locked(self, context: &mut Context, record: Option<Record>) -> Result<Next, Error> {
        let memory = &mut context.memory;
        match &self.change {
            Change::Login => memory.stored = record,
            Change::Retry => memory.adopt(record),
            Change::Client(new) => {
                memory.adopt(record);
                memory.account =
                    with_client(memory.account.as_ref(), new).or(memory.account.take());
            }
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
        !matches!(self.change, Change::Client(_))
    }
}

impl Save {
    /// The lock must be held.
    pub(super) fn start(
        context: &mut Context,
        account: Account,
        then: impl Then<Result<(), Error>>,
    ) -> Next {
        context.memory.account = Some(account.clone());
        let (record, is_change) = (Record(Box::new(account)), context.memory.unsaved().is_some());
        context
            .outbox
            .ask_lock(context.deadline(), |channel| OAuthAction::Save(channel, record.clone()));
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
