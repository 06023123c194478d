//! Headers that the host computes for each request.

use std::sync::Arc;

use mcp_sansio::shared::add_computed_headers;
use mcp_sansio::{HttpRequest, Secrets};

use super::tasks;
use crate::hook::{Abandoned, HandlerError, Runs};
use crate::io::Executor;

const NAME: &str = "the hook for headers";

type Computed = Result<Vec<(String, String)>, HandlerError>;
type Compute = dyn Fn(&HttpRequest, Option<&dyn Executor>, Abandoned) -> Computed + Send + Sync;

#[derive(Clone, Default)]
pub(crate) struct HeaderHook {
    /// Each sees the request as those before it leave it.
    steps: Vec<Arc<Compute>>,
    runs: Runs,
}

impl HeaderHook {
    pub(crate) fn push(
        &mut self,
        hook: impl AsyncFn(&HttpRequest) -> Computed + Send + Sync + 'static,
    ) {
        // The future need not be `Send`, so it can't be spawned. It is polled inside the runtime.
        let compute: Arc<Compute> = Arc::new(move |request, executor, abandoned| {
            let computing = tasks::until(abandoned, async { hook(request).await });
            tasks::finish(executor, computing)?.ok_or("the request was given up")?
        });
        self.steps.push(compute);
    }

    /// Gives the secrets that it has added. A login's request says for itself who its client is.
    pub(super) async fn add_to(
        &self,
        request: &mut HttpRequest,
        is_login: bool,
        executor: Option<Arc<dyn Executor>>,
    ) -> Result<Secrets, String> {
        let is_own =
            |name: &str| ["Authorization", "DPoP"].iter().any(|it| it.eq_ignore_ascii_case(name));
        let mut secrets = Secrets::new();
        for compute in self.steps.iter().cloned() {
            let (seen, executor) = (request.clone(), executor.clone());
            let run = move |abandoned| compute(&seen, executor.as_deref(), abandoned);
            let mut headers = self.runs.run(NAME, run).await.map_err(|it| secrets.hide(&it))?;
            headers.retain(|(name, _)| !(is_login && is_own(name)));
            let added = add_computed_headers(request, &headers, secrets);
            secrets = added.map_err(|cause| format!("{NAME} failed: {cause}"))?;
        }
        Ok(secrets)
    }
}
