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

#[derive(Clone)]
pub(crate) struct HeaderHook {
    compute: Arc<Compute>,
    runs: Runs,
}

impl HeaderHook {
    pub(crate) fn new(
        hook: impl AsyncFn(&HttpRequest) -> Computed + Send + Sync + 'static,
    ) -> Self {
        // The future need not be `Send`, so it can't be spawned. It is polled inside the runtime.
        let compute: Arc<Compute> = Arc::new(move |request, executor, abandoned| {
            let computing = tasks::until(abandoned, async { hook(request).await });
            tasks::finish(executor, computing)?.ok_or("the request was given up")?
        });
        Self { compute, runs: Runs::default() }
    }

    /// Gives the secrets that it has added. A login's request says for itself who its client is.
    pub(super) async fn add_to(
        &self,
        request: &mut HttpRequest,
        is_login: bool,
        executor: Option<Arc<dyn Executor>>,
    ) -> Result<Secrets, String> {
        let (compute, seen) = (Arc::clone(&self.compute), request.clone());
        let run = move |abandoned| compute(&seen, executor.as_deref(), abandoned);
        let mut headers = self.runs.run(NAME, run).await?;
        let is_own =
            |name: &str| ["Authorization", "DPoP"].iter().any(|it| it.eq_ignore_ascii_case(name));
        headers.retain(|(name, _)| !(is_login && is_own(name)));
        add_computed_headers(request, &headers).map_err(|cause| format!("{NAME} failed: {cause}"))
    }
}
