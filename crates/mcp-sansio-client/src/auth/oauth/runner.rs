//! Performs the OAuth machine's actions in the session's turns.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::task::Context;

use mcp_sansio::{Challenge, Channel, Config, Error, ErrorKind, Input, Instant, QuestionId, Url};
use mcp_sansio_oauth::{Authorizer, OAuthAction, OAuthEvent, Record, check_address};

use super::errand::{self, unix_time};
use super::listener::Listener;
use super::live::Membership;
use super::login::{Login, Pending};
use super::mailbox::{Address, Answer, Mailbox};
use super::settings::{OAuth, url_of};
use super::storage;
use crate::auth::threads::{Threads, guard};
use crate::auth::{MakeSource, Source};
use crate::channels::Channels;
use crate::http::{AddressRule, Purpose};
use crate::reactor::Lent;
use crate::shared::Shared;
use crate::sync::lock;
use crate::{HandlerError, Server};

impl OAuth {
    /// The session's config with authorization turned on, and the source that will answer it.
    pub(crate) fn attach(
        self,
        server: &Server,
        config: Config,
    ) -> Result<(Config, MakeSource), Error> {
        let (url, config) = (url_of(server)?.clone(), self.config.prepare(config));
        let machine = errand::machine(server, self.config.clone())?;
        let (membership, threads) = (Membership(Arc::new(Mutex::new(machine))), Threads::default());
        let make: MakeSource = Box::new(move |shared| {
            membership.join(shared, &url, &self.store);
            let machine = Arc::clone(&membership.0);
            Box::new(Runner::new(shared, self.clone(), url.clone(), machine, threads.clone()))
        });
        Ok((config, make))
    }
}

struct Runner {
    shared: Arc<Shared>,
    oauth: OAuth,
    server: Url,
    /// Outlives the connection, as the session's credential does. A log-out locks it too.
    machine: Arc<Mutex<Authorizer>>,
    threads: Threads,
    /// Apart from the session's, whose channels are numbered the same way.
    http: Channels,
    mailbox: Mailbox,
    jobs: BTreeMap<Channel, Job>,
    question: Option<QuestionId>,
    alarm: Option<Instant>,
}

/// What an open channel holds. Dropping it is the release.
enum Job {
    Plain,
    Lock(Sender<Record>),
    Login(Option<Listener>, Option<Pending>),
}

impl Runner {
    fn new(
        shared: &Arc<Shared>,
        oauth: OAuth,
        server: Url,
        machine: Arc<Mutex<Authorizer>>,
        threads: Threads,
    ) -> Self {
        Self {
            http: Channels::new(shared.server.clone()),
            shared: Arc::clone(shared),
            oauth,
            server,
            machine,
            threads,
            mailbox: Mailbox::new(),
            jobs: BTreeMap::new(),
            question: None,
            alarm: None,
        }
    }

    fn perform(&mut self, action: OAuthAction, machine: &Authorizer) {
        let (store, server) = (Arc::clone(&self.oauth.store), self.server.clone());
        match action {
            OAuthAction::Http(channel, request) => {
                self.jobs.insert(channel, Job::Plain);
                let rule = (!machine.is_trusted(channel)).then_some(check_address as AddressRule);
                self.http.send(channel, request, Purpose::Login(rule), self.shared.http_executor());
            }
            OAuthAction::Load(channel) => {
                self.jobs.insert(channel, Job::Plain);
                self.spawn(channel, "the token store", move |address| {
                    Ok(storage::load(&*store, &server, address)?)
                });
            }
            OAuthAction::Lock(channel) => {
                let (sender, saves) = mpsc::channel();
                self.jobs.insert(channel, Job::Lock(sender));
                self.spawn(channel, "the token store", move |address| {
                    Ok(storage::hold(&*store, &server, address, &saves)?)
                });
            }
            OAuthAction::Save(channel, record) => {
                if let Some(Job::Lock(holder)) = self.jobs.get(&channel) {
                    // If the holder has gone, it has reported why.
                    let _ = holder.send(record);
                }
            }
            OAuthAction::Listen(channel, earlier) => self.listen(channel, earlier.as_deref()),
            OAuthAction::Login(channel, page) => self.log_in(channel, page),
            OAuthAction::Assertion(channel, audience) => {
                let get = Arc::clone(&self.oauth.get_assertion);
                self.jobs.insert(channel, Job::Plain);
                self.spawn(channel, "the hook for the identity token", move |address| {
                    get(&audience).map(|token| address.send(Answer::Assertion(token)))
                });
            }
            OAuthAction::Release(channel) => {
                self.jobs.remove(&channel);
                self.http.perform(mcp_sansio::Action::Release(channel));
            }
            _ => {}
        }
    }

    fn listen(&mut self, channel: Channel, earlier: Option<&str>) {
        let (answer, listener) = match Listener::open(self.oauth.redirect_uri.as_deref(), earlier) {
            Ok((uri, listener)) => (Answer::Listening(uri), listener),
            Err(error) => (Answer::Failed(error), None),
        };
        self.jobs.insert(channel, Job::Login(listener, None));
        self.mailbox.address(channel).send(answer);
    }

    fn log_in(&mut self, channel: Channel, page: mcp_sansio_oauth::LoginPage) {
        let Some(Job::Login(_, pending)) = self.jobs.get_mut(&channel) else { return };
        let login = Login::new(page, self.mailbox.address(channel), self.shared.server.clone());
        *pending = Some(Pending(login.clone()));
        let hook = Arc::clone(&self.oauth.on_login);
        self.spawn(channel, "the login hook", move |_| hook(login));
    }

    fn spawn(
        &self,
        channel: Channel,
        name: &'static str,
        work: impl FnOnce(&Address) -> Result<(), HandlerError> + Send + 'static,
    ) {
        let address = self.mailbox.address(channel);
        let started = self.threads.spawn(move || address.report(guard(name, || work(&address))));
        self.mailbox.address(channel).report(started);
    }

    /// Gives the listener its turn, and says when it wants the next.
    fn poll_listener(&mut self, now: Instant) -> Option<Instant> {
        self.jobs.values_mut().find_map(|job| match job {
            Job::Login(Some(listener), Some(Pending(login))) => Some(listener.poll(now, login)),
            _ => None,
        })
    }

    fn tell(&mut self, event: OAuthEvent) {
        match event {
            OAuthEvent::Completed(answer) => {
                if let Some(question) = self.question.take() {
                    self.shared.update(|hub, now| hub.session.authorize(now, question, answer));
                }
            }
            OAuthEvent::Diagnostic(note) => {
                self.shared.announce(&mcp_sansio::Event::Diagnostic(note))
            }
            _ => {}
        }
    }

    /// Brings the machine to rest, whatever it is doing, and drops its I/O.
    fn give_up(&mut self) {
        let (machine, now) = (&mut *lock(&self.machine), self.shared.now());
        machine.cancel();
        let error = Error::new(
            ErrorKind::Closed,
            "the connection was dropped while its tokens were being renewed",
        );
        // Actions that were never performed have channels too.
        loop {
            while let Some((channel, _)) = self.jobs.pop_last() {
                self.http.perform(mcp_sansio::Action::Release(channel));
                machine.handle_failure(now, channel, error.clone());
            }
            match machine.poll_action() {
                Some(OAuthAction::Http(channel, _) | OAuthAction::Lock(channel)) => {
                    self.jobs.insert(channel, Job::Plain);
                }
                Some(_) => {}
                None => return,
            }
        }
    }
}

impl Source for Runner {
    fn request(&mut self, question: QuestionId, challenge: Option<Challenge>) {
        self.question = Some(question);
        #[cfg(feature = "record")]
        if self.shared.lock().recorder.is_some() {
            lock(&self.machine).start_recording();
        }
        lock(&self.machine).request(self.shared.now(), unix_time(), challenge.as_ref());
    }

    fn withdraw(&mut self, question: QuestionId) {
        if self.question.take_if(|own| *own == question).is_some() {
            lock(&self.machine).cancel();
        }
    }

    fn poll(&mut self, cx: &mut Context<'_>, now: Instant, inputs: &[Input], judge: bool) {
        let machine = Arc::clone(&self.machine);
        let machine = &mut *lock(&machine);
        inputs.iter().for_each(|input| machine.observe(input));

        let (mut replies, mut listener_due) = (Vec::new(), None);
        let mut has_performed = true;
        while std::mem::take(&mut has_performed) {
            // A login is in no hurry, so its sockets stay with the library's thread.
            Lent::default().during(|| self.http.poll(cx, now, &mut replies));
            replies.drain(..).for_each(|input| machine.handle_input(now, input));
            listener_due = self.poll_listener(now);
            self.mailbox.deliver(machine, now, cx);
            if judge || machine.poll_timeout().is_none_or(|due| now < due) {
                machine.handle_timeout(now);
            }
            while let Some(action) = machine.poll_action() {
                self.perform(action, machine);
                has_performed = true;
            }
        }
        #[cfg(feature = "record")]
        while let Some(line) = machine.poll_record() {
            if let Some(recorder) = &self.shared.lock().recorder {
                recorder.queue_line(line);
            }
        }
        while let Some(event) = machine.poll_event() {
            self.tell(event);
        }
        let alarms = [machine.poll_timeout(), listener_due, self.http.poll_timeout(false)];
        self.alarm = alarms.into_iter().flatten().min();
    }

    #[cfg(feature = "dpop")]
    fn prove(&mut self, request: &mut mcp_sansio::HttpRequest) -> Result<(), Error> {
        lock(&self.machine).prove(unix_time(), request)
    }

    fn poll_timeout(&self) -> Option<Instant> {
        self.alarm
    }

    fn is_busy(&self) -> bool {
        // A question during a close is the next connection's, and doesn't hold the close up.
        !self.jobs.is_empty() && self.question.is_none()
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.give_up();
    }
}
