//! Credentials from a function of the user's.

use std::sync::Arc;

use mcp_sansio::{Challenge, Credential, QuestionId};

use super::threads::{Threads, guard};
use super::{MakeSource, Source};
use crate::HandlerError;
use crate::shared::Shared;

type Provide = dyn Fn(Option<&Challenge>) -> Result<Credential, HandlerError> + Send + Sync;

struct Provider {
    shared: Arc<Shared>,
    provide: Arc<Provide>,
    threads: Threads,
}

pub(crate) fn provider(provide: Arc<Provide>) -> MakeSource {
    let threads = Threads::default();
    Box::new(move |shared| {
        let (shared, provide) = (Arc::clone(shared), Arc::clone(&provide));
        Box::new(Provider { shared, provide, threads: threads.clone() })
    })
}

impl Source for Provider {
    fn request(&mut self, question: QuestionId, challenge: Option<Challenge>) {
        let (shared, provide) = (Arc::clone(&self.shared), Arc::clone(&self.provide));
        let started = self.threads.spawn(move || {
            let answer = guard("the token provider", || provide(challenge.as_ref()));
            shared.update(|hub, now| hub.session.authorize(now, question, answer));
        });
        if let Err(error) = started {
            self.shared.update(|hub, now| hub.session.authorize(now, question, Err(error)));
        }
    }
}
