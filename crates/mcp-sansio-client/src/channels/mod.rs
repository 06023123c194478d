//! Performs the core's actions and gathers its inputs.
//!
//! Nothing here retries, redirects or times out, and nothing reads a message: the core decides.

#[cfg(feature = "http")]
mod http;
mod pipes;
mod process;
mod ready;
mod streams;
mod transfer;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::Context;

use mcp_sansio::{Action, Channel, Input, Instant};

#[cfg(feature = "http")]
use self::http::Exchanges;
#[cfg(feature = "http")]
pub(crate) use self::http::{AddressRule, Network, ProxyChoice};
use self::pipes::Pipes;
use self::process::Process;
pub(crate) use self::process::{EXIT_TICK, Inlet};
use self::ready::ReadyQueue;
use self::streams::Streams;
use crate::Server;
use crate::io::Io;
use crate::server::Route;

/// Every process, stream and HTTP exchange of one session. It spawns no task.
///
/// Dropping it releases them all.
pub(crate) struct Channels {
    io: Arc<dyn Io>,
    server: Server,
    ready: ReadyQueue,
    /// Channels that could not even begin, to report at the next poll.
    refusals: Vec<Input>,
    /// More than one only while an old launch is still shutting down.
    peers: Vec<(Channel, Box<Peer>)>,
    #[cfg(feature = "http")]
    exchanges: Exchanges,
}

enum Peer {
    Process(Process),
    Streams(Streams),
}

impl Channels {
    /// Does no I/O, so it can be called anywhere.
    pub(crate) fn new(io: Arc<dyn Io>, server: Server) -> Self {
        Self {
            #[cfg(feature = "http")]
            exchanges: Exchanges::new(io.clone(), server.network(), server.as_url().cloned()),
            io,
            server,
            ready: ReadyQueue::default(),
            refusals: Vec::new(),
            peers: Vec::new(),
        }
    }

    /// Begins an action. Call this on the driver's runtime, and `poll` after the last of a batch.
    pub(crate) fn perform(&mut self, action: Action) {
        match action {
            Action::Open(channel) => match self.open(channel) {
                Ok(peer) => self.peers.push((channel, Box::new(peer))),
                Err(cause) => self.refusals.push(Input::not_sent(channel, cause)),
            },
            Action::Write(channel, bytes) => match self.pipes(channel) {
                Some(pipes) => pipes.write(bytes),
                None => self.refusals.push(Input::not_sent(channel, "the server is not running")),
            },
            Action::CloseInput(channel) => {
                self.pipes(channel).into_iter().for_each(Pipes::close_input);
            }
            Action::Terminate(channel) => {
                if let Some(Peer::Process(process)) = self.peer(channel) {
                    process.terminate();
                }
            }
            #[cfg(feature = "http")]
            Action::Http(channel, request) => self.send(channel, request, None),
            Action::Release(channel) => {
                self.peers.retain(|(own, _)| *own != channel);
                #[cfg(feature = "http")]
                self.exchanges.abort(channel);
            }
            _ => {}
        }
    }

    /// Begins an [`Action::Http`], which connects only where `rule` allows if there is one.
    #[cfg(feature = "http")]
    pub(crate) fn send(
        &mut self,
        channel: Channel,
        request: mcp_sansio::HttpRequest,
        rule: Option<AddressRule>,
    ) {
        self.exchanges.begin(channel, self.ready.bell(channel), request, rule);
    }

    /// Gives each channel that is ready one bounded turn, and appends what came of it. `cx` is
    /// woken when there is more to do, so one call for each wake-up or batch of actions is enough.
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>, now: Instant, inputs: &mut Vec<Input>) {
        inputs.append(&mut self.refusals);
        #[cfg(feature = "http")]
        self.exchanges.expire(now);
        let woken = self.ready.take(cx.waker());
        #[cfg(feature = "http")]
        woken.for_each(|channel| self.exchanges.poll(channel, now, inputs));
        #[cfg(not(feature = "http"))]
        drop(woken);
        // Peers are few, and each knows which of its pipes were woken.
        for (_, peer) in &mut self.peers {
            match peer.as_mut() {
                Peer::Process(process) => process.poll(now, inputs),
                Peer::Streams(streams) => streams.poll(inputs),
            }
        }
    }

    /// When to `poll` even if not woken. `busy` says that the session is waiting for something.
    pub(crate) fn poll_timeout(&self, busy: bool) -> Option<Instant> {
        let deadlines = self.peers.iter().filter_map(|(_, peer)| match peer.as_ref() {
            Peer::Process(process) => process.poll_timeout(busy),
            Peer::Streams(_) => None,
        });
        #[cfg(feature = "http")]
        let deadlines = deadlines.chain(self.exchanges.poll_timeout());
        deadlines.min()
    }

    /// The way for callers to write to the latest launch, if it has one.
    pub(crate) fn inlet(&self) -> Weak<Inlet> {
        match self.peers.last().map(|(_, peer)| peer.as_ref()) {
            Some(Peer::Process(process)) => process.pipes.inlet.as_ref().map(Arc::downgrade),
            _ => None,
        }
        .unwrap_or_default()
    }

    fn open(&self, channel: Channel) -> Result<Peer, String> {
        match &self.server.route {
            Ok(Route::Process(launch)) => {
                Process::launch(&*self.io, launch, channel, &self.ready).map(Peer::Process)
            }
            Ok(Route::Streams(open)) => {
                Ok(Peer::Streams(Streams::new(open.clone(), channel, &self.ready)))
            }
            _ => Err("the server is neither a command nor a pair of streams".into()),
        }
    }

    fn peer(&mut self, channel: Channel) -> Option<&mut Peer> {
        self.peers.iter_mut().find(|(own, _)| *own == channel).map(|(_, peer)| peer.as_mut())
    }

    fn pipes(&mut self, channel: Channel) -> Option<&mut Pipes> {
        match self.peer(channel)? {
            Peer::Process(process) => Some(&mut process.pipes),
            Peer::Streams(streams) => Some(&mut streams.pipes),
        }
    }
}

/// No lock in this module guards anything that a panic could leave half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
