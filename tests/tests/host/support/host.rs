//! The kinds of program that use a client, behind one set of blocking methods.

use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use mcp_sansio_client::model::CallToolResult;
use mcp_sansio_client::{Builder, Call, Client, Request, Server};
use mcp_sansio_tests::{Adapter, eventually};
use smol::channel::{self, Receiver};
use smol::{Executor, Timer};

use super::{Outcome, echo};

/// How a host waits for its calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Waiting {
    CurrentThread,
    MultiThread,
    Smol,
    /// On an executor that has no reactor.
    Bare,
    Blocking,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Kind {
    pub(crate) adapter: Adapter,
    pub(crate) waiting: Waiting,
    pub(crate) hosted: bool,
}

impl Kind {
    pub(crate) const fn new(adapter: Adapter, waiting: Waiting) -> Self {
        Self { adapter, waiting, hosted: false }
    }

    const fn hosted(self) -> Self {
        Self { hosted: true, ..self }
    }
}

const CURRENT_THREAD: Kind = Kind::new(Adapter::Tokio, Waiting::CurrentThread);
const MULTI_THREAD: Kind = Kind::new(Adapter::Tokio, Waiting::MultiThread);
const SMOL: Kind = Kind::new(Adapter::Smol, Waiting::Smol);
const BLOCKING: Kind = Kind::new(Adapter::Blocking, Waiting::Blocking);

pub(crate) const ALL: &[Kind] = &[
    CURRENT_THREAD,
    MULTI_THREAD,
    SMOL,
    BLOCKING,
    Kind::new(Adapter::Tokio, Waiting::Blocking),
    Kind::new(Adapter::Smol, Waiting::Blocking),
    CURRENT_THREAD.hosted(),
    MULTI_THREAD.hosted(),
    SMOL.hosted(),
    BLOCKING.hosted(),
];
pub(crate) const DEFAULT: &[Kind] = ALL.split_at(6).0;
/// For tests whose cases are costly.
pub(crate) const FEW: &[Kind] =
    &[CURRENT_THREAD, MULTI_THREAD, SMOL, BLOCKING, CURRENT_THREAD.hosted()];

const WORKERS: usize = 2;

/// A program with its runtime. One that has no threads of its own runs only inside these methods.
pub(crate) struct Host {
    kind: Kind,
    tokio: Option<tokio::runtime::Runtime>,
    executor: Executor<'static>,
}

impl Host {
    /// The runtime has all its threads and descriptors when this returns.
    pub(crate) fn new(kind: Kind) -> Self {
        use tokio::runtime::Builder;
        let tokio = match kind.waiting {
            Waiting::CurrentThread => Some(Builder::new_current_thread()),
            Waiting::MultiThread => Some(Builder::new_multi_thread()),
            _ => None,
        };
        let tokio = tokio.map(|mut it| it.worker_threads(WORKERS).enable_all().build().unwrap());
        let host = Self { kind, tokio, executor: Executor::new() };
        if kind.waiting == Waiting::Smol {
            // A timer that is overdue at its first poll would not start the reactor.
            smol::block_on(smol::future::poll_once(Timer::after(Duration::from_secs(60))));
        }
        host.turn();
        host
    }

    pub(crate) fn client(&self, server: Server) -> Client {
        self.client_with(server, |builder| builder)
    }

    pub(crate) fn client_with(&self, server: Server, set: impl Fn(Builder) -> Builder) -> Client {
        let builder = || set(self.kind.adapter.builder(server).asynchronous());
        if !self.kind.hosted {
            return self.inside(|| builder().build().unwrap());
        }
        let (client, driver) = self.inside(|| builder().build_hosted().unwrap());
        match self.kind.waiting {
            Waiting::Blocking => drop(thread::spawn(|| driver.run())),
            _ => self.spawn(driver),
        }
        client
    }

    pub(crate) fn start(
        &self,
        client: &Client,
        request: Request<CallToolResult>,
    ) -> Call<CallToolResult> {
        self.inside(|| client.start(request))
    }

    pub(crate) fn wait(&self, call: Call<CallToolResult>) -> Outcome {
        match self.kind.waiting {
            Waiting::Blocking => call.wait(),
            _ => self.block_on(call),
        }
    }

    pub(crate) fn call(&self, client: &Client, request: Request<CallToolResult>) -> Outcome {
        self.wait(self.start(client, request))
    }

    /// Calls a tool that takes no arguments and must succeed, and gives its text.
    #[track_caller]
    pub(crate) fn text(&self, client: &Client, tool: &str) -> String {
        self.call(client, Request::call_tool(tool, ())).unwrap().text().into_owned()
    }

    #[track_caller]
    pub(crate) fn assert_works(&self, client: &Client) {
        assert_eq!(self.call(client, echo("still here")).unwrap().text(), "still here");
    }

    pub(crate) fn close(&self, client: &Client) {
        match self.kind.waiting {
            Waiting::Blocking => client.blocking().close(),
            _ => self.block_on(async { client.close().await }),
        }
    }

    /// Makes a call that a task or thread of its own waits for.
    pub(crate) fn spawn_call(
        &self,
        client: &Client,
        request: Request<CallToolResult>,
    ) -> Receiver<Outcome> {
        let (call, (report, outcome)) = (self.start(client, request), channel::bounded(1));
        match self.kind.waiting {
            Waiting::Blocking => drop(thread::spawn(move || drop(report.try_send(call.wait())))),
            _ => self.spawn(async move { drop(report.try_send(call.await)) }),
        }
        outcome
    }

    pub(crate) fn join(&self, calls: &[Receiver<Outcome>]) -> Vec<Outcome> {
        calls.iter().map(|call| self.block_on(call.recv()).expect("the caller panicked")).collect()
    }

    /// Runs the runtime until `holds` is true.
    #[track_caller]
    pub(crate) fn until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        eventually(what, || {
            self.turn();
            holds()
        });
    }

    /// Runs the runtime while another thread does `work`.
    pub(crate) fn meanwhile<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let (working, done) = channel::bounded::<()>(1);
        thread::scope(|scope| {
            let worker = scope.spawn(|| (work(), drop(working)).0);
            self.block_on(done.recv()).unwrap_err();
            worker.join().unwrap()
        })
    }

    /// Does `work` while no task of the runtime can run.
    pub(crate) fn stalled<T>(&self, work: impl FnOnce() -> T) -> T {
        let workers = if self.kind.waiting == Waiting::MultiThread { WORKERS } else { 0 };
        let all = Arc::new(Barrier::new(workers + 1));
        for all in vec![Arc::clone(&all); workers] {
            self.spawn(async move { (0..2).for_each(|_| _ = all.wait()) });
        }
        all.wait();
        // A panic would leave the workers stuck, and the runtime could not be dropped.
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        all.wait();
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    pub(crate) fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        match (&self.tokio, self.kind.waiting) {
            (Some(tokio), _) => tokio.block_on(future),
            (None, Waiting::Smol) => smol::block_on(self.executor.run(future)),
            (None, _) => smol::future::block_on(self.executor.run(future)),
        }
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        match &self.tokio {
            Some(tokio) => drop(tokio.spawn(task)),
            None => self.executor.spawn(task).detach(),
        }
    }

    fn inside<T>(&self, work: impl FnOnce() -> T) -> T {
        let _context = self.tokio.as_ref().map(|tokio| tokio.enter());
        work()
    }

    fn turn(&self) {
        let moment = Duration::from_millis(5);
        match (&self.tokio, self.kind.waiting) {
            (Some(_), _) => self.block_on(async { tokio::time::sleep(moment).await }),
            (None, Waiting::Smol) => _ = self.block_on(Timer::after(moment)),
            (None, _) => while self.executor.try_tick() {},
        }
    }
}
