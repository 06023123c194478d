//! The tokio and smol adapters, which differ only in their builder and how they spawn.

use std::marker::PhantomData;

use bench_harness::{Job, Outcome, canned};
use mcp_sansio_tokio::{Builder, Client, Driver, Server};

use crate::{pin_era, reach};

/// Run by the main thread alone.
pub(crate) static EXECUTOR: smol::Executor<'_> = smol::Executor::new();

pub(crate) trait Adapter: Send + Sync + 'static {
    fn builder(server: Server) -> Builder;

    fn host(driver: Driver);

    fn spawn(task: impl Future<Output = Outcome> + Send + 'static)
    -> impl Future<Output = Outcome>;
}

pub(crate) enum Tokio {}

impl Adapter for Tokio {
    fn builder(server: Server) -> Builder {
        mcp_sansio_tokio::builder(server)
    }

    fn host(driver: Driver) {
        tokio::spawn(driver);
    }

    fn spawn(
        task: impl Future<Output = Outcome> + Send + 'static,
    ) -> impl Future<Output = Outcome> {
        let task = tokio::spawn(task);
        async { task.await? }
    }
}

pub(crate) enum Smol {}

impl Adapter for Smol {
    fn builder(server: Server) -> Builder {
        mcp_sansio_smol::builder(server)
    }

    fn host(driver: Driver) {
        EXECUTOR.spawn(driver).detach();
    }

    fn spawn(
        task: impl Future<Output = Outcome> + Send + 'static,
    ) -> impl Future<Output = Outcome> {
        EXECUTOR.spawn(task)
    }
}

/// A client on one adapter.
pub(crate) struct On<A>(Client, PhantomData<A>);

impl<A: Adapter> bench_harness::Client for On<A> {
    async fn connect(job: &Job, server: &bench_harness::Server) -> Outcome<Self> {
        let builder = A::builder(reach(server)).configure(|config| pin_era(config, job.era));
        let client = if job.hosted {
            let (client, driver) = builder.build_hosted()?;
            A::host(driver);
            client
        } else {
            builder.build()?
        };
        client.connect().await?;
        Ok(Self(client, PhantomData))
    }

    async fn call(&self, text_bytes: usize) -> Outcome {
        let result = self.0.call_tool(canned::TOOL, canned::ARGUMENTS).await?;
        canned::check_text(Some(&result.text()), text_bytes)
    }

    async fn list(&self) -> Outcome {
        let result = self.0.list_tools().await?;
        canned::check_tools(result.tools.iter().map(|tool| &*tool.name))
    }

    fn spawn(
        task: impl Future<Output = Outcome> + Send + 'static,
    ) -> impl Future<Output = Outcome> {
        A::spawn(task)
    }
}
