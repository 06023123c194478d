//! Puts any asynchronous client through a job.

use std::sync::Arc;

use tokio::runtime::Builder;

use crate::{Job, Meter, Outcome, Runtime, Server, Work};

/// A connected client. Each operation uses its public typed API, and checks the result.
pub trait Client: Sized + Send + Sync + 'static {
    /// Connects, in the job's era.
    fn connect(job: &Job, server: &Server) -> impl Future<Output = Outcome<Self>>;

    /// Calls the tool, and expects this many bytes of text.
    fn call(&self, text_bytes: usize) -> impl Future<Output = Outcome> + Send;

    /// Lists the tools.
    fn list(&self) -> impl Future<Output = Outcome> + Send;

    /// Starts a caller as a task of its own.
    fn spawn(
        caller: impl Future<Output = Outcome> + Send + 'static,
    ) -> impl Future<Output = Outcome> {
        let task = tokio::spawn(caller);
        async { task.await? }
    }
}

/// Runs `work` on the kind of tokio runtime that the job names.
pub fn on_tokio(job: &Job, work: impl Future<Output = Outcome>) -> Outcome {
    let mut builder = match job.runtime {
        Runtime::CurrentThread => Builder::new_current_thread(),
        Runtime::MultiThread => Builder::new_multi_thread(),
        other => return Err(format!("this client does not run on {other:?}").into()),
    };
    builder.enable_all().build()?.block_on(work)
}

/// Does the job, and prints what it cost.
pub async fn measure<C: Client>(job: &Job) -> Outcome {
    let server = Server::for_job(job)?;
    let client = Arc::new(C::connect(job, &server).await?);
    repeat(&client, job, job.warm_up).await?;
    let meter = Meter::start(job)?;
    let mut idle = Vec::new();
    if job.work == Work::Session {
        for _ in 0..job.count {
            let session = C::connect(job, &server).await?;
            session.call(job.text_bytes()).await?;
            idle.push(session);
        }
    } else {
        repeat(&client, job, job.count).await?;
    }
    meter.report()
}

/// Shares `count` operations among as many callers as the job has in flight.
async fn repeat<C: Client>(client: &Arc<C>, job: &Job, count: usize) -> Outcome {
    let job = *job;
    let caller = |client: Arc<C>| async move {
        for _ in 0..count / job.in_flight {
            match job.work {
                Work::List => client.list().await?,
                _ => client.call(job.text_bytes()).await?,
            }
        }
        Ok(())
    };
    if job.from_main {
        return caller(client.clone()).await;
    }
    let callers: Vec<_> = (0..job.in_flight).map(|_| C::spawn(caller(client.clone()))).collect();
    for caller in callers {
        caller.await?;
    }
    Ok(())
}
