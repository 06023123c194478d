//! What keeps a session open.

use std::sync::Arc;

use crate::shared::Shared;

/// A hold on a session, shared by a client's clones and their calls.
#[derive(Debug)]
pub(crate) struct Hold {
    pub(crate) shared: Arc<Shared>,
    /// False for the client that a handler is lent, which must not keep the session open.
    pub(crate) closes_on_drop: bool,
}

impl Drop for Hold {
    fn drop(&mut self) {
        if self.closes_on_drop {
            self.shared.update(|hub, now| {
                hub.abandoned = true;
                hub.close(now);
            });
        }
    }
}
