//! The session: handshake, calls, deadlines and recovery.
//!
//! Whatever the session is fed goes through `apply`, which does that one thing and then calls
//! `settle` to run the small machines in this folder until none has anything left to do. So any
//! order of calls is legal, and nothing needs draining in between.

mod attempt;
mod calls;
mod catalog;
mod clock;
mod connection;
mod dispatch;
mod events;
mod greeting;
mod handshake;
mod health;
mod inbound;
mod listing;
mod login;
mod mirrors;
mod offers;
mod outcome;
mod questions;
mod replies;
mod results;
mod rounds;
mod subscriptions;
mod tasks;
mod versions;

use core::fmt;

use calls::{Calls, Owner};
use catalog::Catalog;
use connection::Connection;
use events::Events;
use greeting::Greeting;
use login::Login;
use questions::Questions;
use replies::Replies;
use subscriptions::Subscriptions;

use crate::command::Command;
#[cfg(feature = "record")]
use crate::record::Recorder;
use crate::time::earliest;
use crate::transport::Transport;
use crate::{
    Action, CallId, Channel, Config, Credential, Error, Event, Input, Instant, Interest, Json,
    QuestionId, Request, RpcError, Secrets, State,
};

/// An MCP client as a pure state machine.
///
/// Feed it calls, [`Input`]s and the time. After each, perform what [`poll_action`](Self::poll_action)
/// asks for, read [`poll_event`](Self::poll_event), and sleep no longer than
/// [`poll_timeout`](Self::poll_timeout). The crate's front page has a whole loop.
///
/// The same inputs give the same outputs, and no input causes a panic. Time that goes backwards
/// stands still.
pub struct Session {
    config: Config,
    now: Instant,
    transport: Transport,
    greeting: Greeting,
    connection: Connection,
    calls: Calls,
    catalog: Catalog,
    questions: Questions,
    replies: Replies,
    subscriptions: Subscriptions,
    login: Option<Login>,
    events: Events,
    /// Worked out when first needed, and again after the transport has been given another.
    secrets: Option<Secrets>,
    #[cfg(feature = "record")]
    recorder: Option<Recorder>,
}

impl Session {
    /// A session that does nothing until it is asked to.
    pub fn new(config: Config) -> Self {
        Self {
            now: Instant::ZERO,
            transport: Transport::new(&config),
            greeting: Greeting::new(&config),
            connection: Connection::new(),
            calls: Calls::new(),
            catalog: Catalog::default(),
            questions: Questions::default(),
            replies: Replies::default(),
            subscriptions: Subscriptions::new(),
            login: None,
            secrets: None,
            events: Events::new(config.limits.notifications),
            #[cfg(feature = "record")]
            recorder: config.record.then(|| Recorder::new(&config)),
            config,
        }
    }

    /// Connects, unless connected already. It is needed only after [`close`](Self::close), or to
    /// learn of the server: the call's result decodes as a [`ServerInfo`](crate::model::ServerInfo).
    pub fn connect(&mut self, now: Instant) -> CallId {
        self.apply(now, Command::Connect)
    }

    /// Starts a call, connecting first if need be. It ends with one [`Event::Completed`].
    pub fn request<T>(&mut self, now: Instant, request: Request<T>) -> CallId {
        self.apply(now, Command::Request(request.raw()))
    }

    /// Subscribes to changes. The call ends once the subscription works. From then on
    /// [`Event::Changed`] comes under the same id, across reconnections, until that is cancelled.
    pub fn subscribe(&mut self, now: Instant, interest: Interest) -> CallId {
        self.apply(now, Command::Subscribe(interest))
    }

    /// Ends a call as [`Cancelled`](crate::ErrorKind::Cancelled) and tells the server, or ends a subscription.
    /// Does nothing to a call that has ended.
    pub fn cancel(&mut self, now: Instant, call: CallId) {
        self.apply(now, Command::Cancel(call));
    }

    /// Answers an [`Event::Question`]. Fields that an accepted form leaves out get the defaults of
    /// its schema. An error is sent to the server, or fails the call where the protocol has no way to.
    pub fn answer(&mut self, now: Instant, question: QuestionId, answer: Result<Json, RpcError>) {
        self.apply(now, Command::Answer(question, answer));
    }

    /// Answers an [`Event::AuthNeeded`]. An error fails the calls that were waiting.
    pub fn authorize(
        &mut self,
        now: Instant,
        question: QuestionId,
        answer: Result<Credential, Error>,
    ) {
        self.apply(now, Command::Authorize(question, answer));
    }

    /// Stops sending the credential, as after a log-out. The next request waits for an
    /// [`Event::AuthNeeded`] to be answered, and one that is already open is asked again.
    pub fn forget_credential(&mut self, now: Instant) {
        self.apply(now, Command::ForgetCredential);
    }

    /// Fails every call, ends every subscription, and shuts the connection down in stages. The call
    /// ends once every channel is released. Later calls fail until the next [`connect`](Self::connect).
    pub fn close(&mut self, now: Instant) -> CallId {
        self.apply(now, Command::Close)
    }

    /// Feeds in what happened on a channel. Input for a channel that was released is ignored.
    pub fn handle_input(&mut self, now: Instant, input: Input) {
        self.apply(now, Command::Input(input));
    }

    /// Feeds in the time. It is harmless to call this early or often.
    pub fn handle_timeout(&mut self, now: Instant) {
        let now = now.max(self.now);
        // A tick that can change nothing would only lengthen a recording.
        if self.poll_timeout().is_some_and(|due| due <= now) || now > self.now && self.has_action()
        {
            self.apply(now, Command::Timeout);
        }
        self.now = now;
    }

    /// The next I/O to perform.
    ///
    /// From the moment that a call's bytes are returned here, it may have run. So if time has passed
    /// since the session was last fed, call [`handle_timeout`](Self::handle_timeout) first.
    pub fn poll_action(&mut self) -> Option<Action> {
        let action = self.transport.poll_action()?;
        #[cfg(feature = "record")]
        self.recorder.iter_mut().for_each(|recorder| recorder.count_action(&action));
        Some(action)
    }

    /// Whether [`poll_action`](Self::poll_action) has something, so that a driver on another thread
    /// is worth waking.
    pub fn has_action(&self) -> bool {
        self.transport.has_action()
    }

    /// Shows the next action if it is the [`Write`](Action::Write) of the only message that waits.
    ///
    /// The message still counts as unsent. So a driver can try a write that takes all or nothing, and
    /// call [`poll_action`](Self::poll_action) only if it went, before feeding the session anything.
    pub fn peek_write(&self) -> Option<(Channel, &[u8])> {
        self.transport.peek_write()
    }

    /// The next event.
    #[inline]
    pub fn poll_event(&mut self) -> Option<Event> {
        if self.events.is_empty() {
            return None;
        }
        let event = self.events.pop()?;
        #[cfg(feature = "record")]
        self.recorder.iter_mut().for_each(Recorder::count_event);
        Some(event)
    }

    /// When to call [`handle_timeout`](Self::handle_timeout). Ask again after polling actions.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let login = self.login.as_ref().map(|login| login.deadline);
        let own = earliest(earliest(self.connection.due(), self.subscriptions.due()), login);
        earliest(earliest(self.calls.due(), self.transport.poll_timeout()), own)
    }

    /// The state of the connection.
    pub fn state(&self) -> &State {
        self.events.state()
    }

    /// What the session hides in its errors, diagnostics and recording: those of the config, and the
    /// credentials, cookies and session ids that it has been given. For hiding them in other text.
    pub fn secrets(&mut self) -> Secrets {
        if self.transport.take_secrets_changed() {
            self.secrets = None;
        }
        let all = || self.transport.add_secrets(self.config.all_secrets());
        self.secrets.get_or_insert_with(all).clone()
    }

    /// The next line of the recording, without its newline, if the config asks to [`record`](Config::record).
    #[cfg(feature = "record")]
    pub fn poll_record(&mut self) -> Option<alloc::string::String> {
        self.recorder.as_mut()?.pop()
    }

    /// Returns the call that the command starts, if it starts one.
    pub(crate) fn apply(&mut self, now: Instant, command: Command) -> CallId {
        self.now = self.now.max(now);
        self.transport.advance(self.now);
        #[cfg(feature = "record")]
        let recorded = self.recorder.is_some().then(|| command.clone());
        let mut call = CallId(0);
        match command {
            Command::Connect => {
                self.connection.reopen();
                call = self.await_connection(Owner::Host);
            }
            Command::Request(request) => call = self.start_call(Owner::Host, request),
            Command::Subscribe(interest) => call = self.start_subscription(interest),
            Command::Close => call = self.start_closing(),
            Command::Cancel(id) => self.cancel_call(id),
            Command::Answer(question, answer) => self.take_answer(question, answer),
            Command::Authorize(question, answer) => self.end_login(question, answer),
            Command::ForgetCredential => self.transport.forget_credential(),
            Command::Input(input) => self.transport.handle_input(input),
            Command::Timeout => {}
        }
        self.settle();
        if self.events.has_new_text() {
            let secrets = self.secrets();
            self.events.hide(&secrets);
        }
        // Only now, since the command itself may have brought a secret.
        #[cfg(feature = "record")]
        if let Some(command) = recorded {
            let secrets = self.secrets();
            self.recorder.iter_mut().for_each(|it| it.write(self.now, &command, &secrets));
        }
        call
    }

    /// What has arrived comes before deadlines, and deadlines come before sending. So a response
    /// that is at hand is never lost to a timeout, and a call that is overdue is never sent.
    fn settle(&mut self) {
        loop {
            while let Some(report) = self.transport.poll_report() {
                self.take_report(report);
            }
            if self.expire_call()
                || self.expire_login()
                || self.expire_attempt()
                || self.wake_subscription()
            {
                continue;
            }
            self.transport.handle_timeout();
            if !self.transport.has_report() && !self.steer() {
                return;
            }
        }
    }
}

/// Shows no message, header or parameter.
impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("state", self.state())
            .field("calls", &self.calls.len())
            .finish_non_exhaustive()
    }
}
