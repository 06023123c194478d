//! The stdio transport: one process, pair of byte streams or channel of whole messages at a time.
//!
//! | Stage       | Leaves it                               | For                            |
//! |-------------|-----------------------------------------|--------------------------------|
//! | Starting    | `opened`                                | Running                        |
//! | Running     | stdout ends, a write fails, or it exits | Dying                          |
//! | Running     | the session leaves gracefully           | Flushing                       |
//! | Dying       | all its output is in, or 250 ms         | `Lost`, then Terminated        |
//! | Flushing    | the queue is empty, or 250 ms           | InputClosed                    |
//! | InputClosed | it exits, or the grace ends             | Terminated: `SIGTERM`          |
//! | Terminated  | it and its pipes are gone, or the grace | released, which kills the rest |
//!
//! The last three are the shutdown of 2025-11-25, Lifecycle, "Shutdown".

mod output;
mod queue;
mod stray;

use alloc::format;
use alloc::string::String;
use core::time::Duration;

use output::Output;
use queue::Queue;

use super::interface::Transport;
use crate::base::{Error, ErrorKind, Instant, earliest};
use crate::client::context::Context;
use crate::client::io::Action;
use crate::client::outgoing::{Leave, LinkId, MessageId, Outgoing};
use crate::client::report::{Properties, Report};
use crate::client::settings::Target;
use crate::io::{Channel, Input, Signal};
use crate::wire::Flaw;

/// The exit, the end of stdout and the end of stderr come in any order, or not at all.
const DRAIN_TIME: Duration = Duration::from_millis(250);
/// The most that one stage of stopping may delay the next launch.
const HURRIED_GRACE: Duration = Duration::from_millis(500);
/// Small messages share a write up to this size. It is below a pipe's capacity, so that a server
/// which has stopped reading leaves as much as possible here, where it is provably unsent.
const BATCH_BYTES: usize = 16 << 10;

#[derive(Debug)]
pub(crate) struct Pipe {
    is_process: bool,
    /// The embedder keeps messages apart, so they need no newlines.
    is_framed: bool,
    peer: Option<Peer>,
    queue: Queue,
    /// A new link waits for the old process to go, which may hold a lock or a port.
    reopen: bool,
}

#[derive(Debug)]
struct Peer {
    link: LinkId,
    channel: Channel,
    stage: Stage,
    /// When the stage is over at the latest.
    deadline: Option<Instant>,
    output: Output,
    stdout_ended: bool,
    stderr_ended: bool,
    exit: Option<String>,
    failure: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Starting,
    Running,
    Dying,
    Flushing,
    InputClosed,
    Terminated,
}

impl Transport for Pipe {
    fn properties(&self) -> Properties {
        Properties { has_exchanges: false, mirroring: None, owns_server: true }
    }

    fn open(&mut self, cx: &mut Context, link: LinkId, _: bool) {
        if let Some(old) = &mut self.peer {
            old.deadline = earliest(old.deadline, Some(cx.now + HURRIED_GRACE));
            self.reopen = true;
            return;
        }
        let channel = cx.new_channel();
        cx.act(Action::Open(channel));
        self.queue = Queue::default();
        self.peer = Some(Peer {
            link,
            channel,
            stage: Stage::Starting,
            deadline: None,
            output: Output::new(cx, self.is_process),
            stdout_ended: false,
            stderr_ended: false,
            exit: None,
            failure: None,
        });
    }

    fn leave(&mut self, cx: &mut Context, leave: Leave) {
        self.reopen = false;
        match (self.peer.as_ref().map(|peer| peer.stage), leave) {
            (Some(Stage::Starting), _) => self.release(cx),
            (Some(Stage::Running), Leave::Gracefully) => self.enter(cx, Stage::Flushing),
            (Some(Stage::Running | Stage::Dying), _) => self.enter(cx, Stage::Terminated),
            _ => {}
        }
        self.advance(cx, None);
    }

    fn abort(&mut self, cx: &mut Context, cause: &Error) {
        if let Some(peer) = self.peer.as_ref().filter(|peer| peer.stage <= Stage::Dying) {
            cx.report(Report::Lost(peer.link, cause.clone()));
        }
        self.release(cx);
    }

    fn send(&mut self, cx: &mut Context, mut message: Outgoing) {
        if message.link == cx.link() {
            if !self.is_framed {
                message.body.push(b'\n');
            }
            self.queue.push(message);
        }
    }

    fn withdraw(&mut self, _: &mut Context, id: MessageId) -> bool {
        self.queue.withdraw(id)
    }

    fn clue(&self, _: &Context, message: Option<MessageId>) -> Option<String> {
        let is_unread = message.is_some_and(|message| self.queue.holds(message));
        let unread = is_unread.then(|| "the server does not read its input".into());
        [unread, self.peer.as_ref()?.output.quote()]
            .into_iter()
            .flatten()
            .reduce(|all, next: String| all + "; " + &next)
    }

    fn is_quiet(&self) -> bool {
        self.peer.is_none()
    }

    /// Nothing is written behind a line that may never end, since its answer would be lost in it.
    fn has_action(&self) -> bool {
        self.queue.can_write()
            && self.peer.as_ref().is_some_and(|peer| {
                matches!(peer.stage, Stage::Running | Stage::Flushing) && !peer.output.is_skipping()
            })
    }

    fn peek_write(&self) -> Option<(Channel, &[u8])> {
        self.has_action().then_some(())?;
        Some((self.peer.as_ref()?.channel, self.queue.only_line()?))
    }

    fn poll_action(&mut self, _: &mut Context) -> Option<Action> {
        self.has_action().then_some(())?;
        let batch = if self.is_framed { 0 } else { BATCH_BYTES };
        Some(Action::Write(self.peer.as_ref()?.channel, self.queue.start_write(batch)?))
    }

    fn poll_timeout(&self) -> Option<Instant> {
        self.peer.as_ref()?.due()
    }

    fn handle_timeout(&mut self, cx: &mut Context) {
        self.advance(cx, Some(cx.now));
    }

    fn tidy(&mut self, cx: &mut Context) {
        // Every other stage ends by input, which has been seen to, or by its deadline.
        if self.peer.as_ref().is_some_and(|peer| peer.stage == Stage::Flushing) {
            self.advance(cx, None);
        }
    }

    fn handle_input(&mut self, cx: &mut Context, Input { channel, signal, .. }: Input) {
        let Some(peer) = self.peer.as_mut().filter(|peer| peer.channel == channel) else { return };
        let listening = peer.stage <= Stage::Dying;
        if peer.stage == Stage::Starting {
            if let Signal::NotSent(cause) | Signal::Failed(cause) = signal {
                cx.report(Report::Lost(peer.link, Error::new(ErrorKind::Unreachable, cause)));
                return self.release(cx);
            }
            peer.stage = Stage::Running;
            cx.report(Report::Opened(peer.link));
        }
        match signal {
            Signal::Opened | Signal::Head(..) => {}
            Signal::Written => {
                peer.output.note_write(cx.now);
                self.queue.end_write().for_each(|id| cx.report(Report::Delivered(id)))
            }
            Signal::Data(bytes) if listening && self.is_framed => peer.output.take_whole(cx, bytes),
            Signal::Data(bytes) if listening => peer.output.feed(cx, bytes),
            Signal::Data(_) => {}
            Signal::Ended => peer.stdout_ended = true,
            Signal::Stderr(bytes) => peer.output.take_stderr(cx, &bytes),
            Signal::StderrEnded => peer.stderr_ended = true,
            Signal::Exited(status) => peer.exit = Some(status),
            Signal::NotSent(cause) => {
                self.queue.undo_write();
                peer.failure = Some(cause);
            }
            Signal::Failed(cause) => {
                self.queue.end_write().for_each(drop);
                peer.failure = Some(cause);
            }
        }
        self.advance(cx, None);
    }
}

impl Pipe {
    pub(crate) fn new(target: &Target) -> Self {
        let (is_process, is_framed) =
            (matches!(target, Target::Process), matches!(target, Target::Messages));
        Self { is_process, is_framed, peer: None, queue: Queue::default(), reopen: false }
    }

    /// Takes every transition of the table that is due. Deadlines count up to `judged`, if at all.
    fn advance(&mut self, cx: &mut Context, judged: Option<Instant>) {
        let is_process = self.is_process;
        while let Some(peer) = &mut self.peer {
            let late = judged.zip(peer.due()).is_some_and(|(now, due)| due <= now);
            let has_failed = peer.stdout_ended || peer.exit.is_some() || peer.failure.is_some();
            let gone = if is_process { peer.is_gone() } else { peer.stdout_ended };
            let is_drained = gone && !self.queue.is_writing();
            match peer.stage {
                Stage::Running if has_failed => self.enter(cx, Stage::Dying),
                Stage::Running if late && !peer.output.is_skipping() => peer.output.take_pause(cx),
                Stage::Running if late => {
                    cx.report(Report::Lost(peer.link, cx.settings.limits.breach(Flaw::TooLarge)));
                    self.enter(cx, Stage::Terminated);
                }
                Stage::Dying if is_drained || late => {
                    peer.output.finish(cx);
                    cx.report(Report::Lost(peer.link, peer.explain_end()));
                    self.enter(cx, Stage::Terminated);
                }
                Stage::Flushing if self.queue.is_empty() || has_failed || late => {
                    self.enter(cx, Stage::InputClosed)
                }
                Stage::InputClosed if peer.exit.is_some() || gone || late => {
                    self.enter(cx, Stage::Terminated)
                }
                Stage::Terminated if gone || late || !is_process => self.release(cx),
                _ => return,
            }
        }
    }

    fn enter(&mut self, cx: &mut Context, stage: Stage) {
        let Some(peer) = &mut self.peer else { return };
        let gone = peer.is_gone();
        if peer.stage < Stage::InputClosed && stage >= Stage::InputClosed && !gone {
            cx.act(Action::CloseInput(peer.channel));
        }
        if stage == Stage::Terminated && self.is_process && !gone {
            cx.act(Action::Terminate(peer.channel));
        }
        let limit = match stage {
            Stage::Dying | Stage::Flushing => DRAIN_TIME,
            _ if self.reopen => cx.settings.shutdown_grace.min(HURRIED_GRACE),
            _ => cx.settings.shutdown_grace,
        };
        (peer.stage, peer.deadline) = (stage, Some(cx.now + limit));
    }

    fn release(&mut self, cx: &mut Context) {
        if let Some(peer) = self.peer.take() {
            cx.act(Action::Release(peer.channel));
        }
        if core::mem::take(&mut self.reopen) {
            self.open(cx, cx.link(), false);
        }
    }
}

impl Peer {
    fn due(&self) -> Option<Instant> {
        if self.stage == Stage::Running { self.output.deadline() } else { self.deadline }
    }

    /// The process has exited, and nothing that it started holds its pipes.
    fn is_gone(&self) -> bool {
        self.exit.is_some() && self.stdout_ended && self.stderr_ended
    }

    fn explain_end(&self) -> Error {
        let message = match (&self.exit, &self.failure) {
            (Some(status), _) => format!("the server exited ({status})"),
            (None, Some(cause)) => format!("the connection to the server broke: {cause}"),
            (None, None) => "the server closed its output".into(),
        };
        Error::new(ErrorKind::ConnectionClosed, message).with_clue(self.output.quote())
    }
}
