//! The clients of this process that use OAuth, so that a log-out reaches them at once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use mcp_sansio::Url;
use mcp_sansio_oauth::Authorizer;

use crate::auth::TokenStore;
use crate::fork::PerProcess;
use crate::shared::Shared;
use crate::sync::lock;

/// By the address of each one's machine.
static CLIENTS: PerProcess<Mutex<BTreeMap<usize, Client>>> = PerProcess::new();

#[derive(Clone)]
struct Client {
    shared: Weak<Shared>,
    server: Url,
    store: Arc<dyn TokenStore>,
    machine: Arc<Mutex<Authorizer>>,
}

/// A client's place in the list, which it leaves when this is dropped.
pub(super) struct Membership(pub(super) Arc<Mutex<Authorizer>>);

impl Membership {
    pub(super) fn join(&self, shared: &Arc<Shared>, server: &Url, store: &Arc<dyn TokenStore>) {
        lock(CLIENTS.get()).entry(self.key()).or_insert_with(|| Client {
            shared: Arc::downgrade(shared),
            server: server.clone(),
            store: Arc::clone(store),
            machine: Arc::clone(&self.0),
        });
    }

    fn key(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        // The store is the user's, and so is dropped only after the list is unlocked.
        let _client = lock(CLIENTS.get()).remove(&self.key());
    }
}

/// Takes their tokens from the clients whose record has just been removed from `store`.
pub(super) fn log_out(server: &Url, store: &Arc<dyn TokenStore>) {
    let clients: Vec<_> =
        lock(CLIENTS.get()).values().filter(|it| it.server == *server).cloned().collect();
    for client in clients {
        if Arc::ptr_eq(&client.store, store) {
            lock(&client.machine).handle_log_out();
        } else if !matches!(client.store.load(server.as_str()), Ok(None)) {
            // Two stores can be one directory, but these are not.
            continue;
        }
        if let Some(shared) = client.shared.upgrade() {
            shared.update(|hub, now| hub.session.forget_credential(now));
        }
    }
}
