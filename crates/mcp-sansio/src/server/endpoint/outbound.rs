//! From a request's first turn to its end: what is sent on the way, its questions, its task and its response.

use alloc::format;
use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use super::{Endpoint, Life};
use crate::base::{Instant, Json, Object};
use crate::model::{LogMessage, Progress};
use crate::protocol::{Version, code, meta, method};
use crate::server::event::EndpointEvent;
use crate::server::ids::{JobId, PeerId, ReplyTo, Route, Ticket};
use crate::server::incoming::Memory;
use crate::server::io::ResponseHead;
use crate::server::jobs::{Jobs, State};
use crate::server::messages::{self, object_of};
use crate::server::outcome::{Outcome, Questions};
use crate::server::refusal::Refusal;
use crate::server::shares::Owner;
use crate::server::subscriptions::{ListenerId, News};
use crate::server::tasks::Status;
use crate::server::transport::{Need, needs_scopes};
use crate::server::{carried, shape};

type Answer = Result<Json, Refusal>;

/// Turns and their outcomes.
impl Endpoint {
    pub(super) fn enter(&mut self, now: Instant, job: JobId, memory: Option<Memory>) {
        match self.jobs.enter(job, memory) {
            Some(request) => self.events.push(EndpointEvent::Request(request)),
            None => {
                let message =
                    format!("the handler asked more than {} rounds of questions", Jobs::MAX_ROUNDS);
                self.end(now, job, Some(Err(Refusal::internal(message))));
            }
        }
    }

    pub(super) fn take_outcome(&mut self, now: Instant, ticket: Ticket, outcome: Outcome) {
        let Some(asked) = self.jobs.running(ticket).map(|job| job.asked.clone()) else { return };
        let method = &*asked.method;
        let answer = match outcome {
            Outcome::Result(result) if result.as_bytes().trim_ascii_start().starts_with(b"{") => {
                Ok(result)
            }
            Outcome::Result(_) => Err(self.blame("gave a result that is no object")),
            Outcome::Ask(_) if !method::can_ask(method) => {
                Err(self.blame("asked a question, as only tools, prompts and resources can"))
            }
            Outcome::Ask(questions) => match self.ask(now, ticket.job(), questions) {
                Some(answer) => answer,
                None => return,
            },
            Outcome::Failed(reason) => shape::failure(method, code::INTERNAL_ERROR, reason),
            Outcome::InvalidArguments(reason) => {
                shape::failure(method, code::INVALID_PARAMS, reason)
            }
            Outcome::NotFound => shape::nothing_found(method, asked.target.name.as_deref()),
            Outcome::NeedsScopes(scopes) => Err(needs_scopes(&self.config.access, &scopes)),
            Outcome::Error(error) => Err(error.into()),
            Outcome::Crashed => Err(Refusal::internal(
                "the server's handler crashed, and may have done part of its work",
            )),
        };
        self.end(now, ticket.job(), Some(answer));
    }

    fn blame(&mut self, fault: &str) -> Refusal {
        self.events.note(format_args!("a handler {fault}"));
        Refusal::internal(format!("the server's handler {fault}"))
    }

    /// Ends a job before its handler has. With no refusal it is cancelled, and gets no response.
    pub(super) fn interrupt(&mut self, now: Instant, id: JobId, refusal: Option<Refusal>) {
        if let Some(job) = self.jobs.get(id).filter(|job| job.state == State::Running) {
            self.events.push(EndpointEvent::Cancelled(job.ticket(id)));
        }
        self.end(now, id, refusal.map(Err));
    }

    /// The one way in which a job ends.
    fn end(&mut self, now: Instant, id: JobId, answer: Option<Answer>) {
        if answer.is_some() {
            self.report_skipped_logs(now, id);
        }
        let Some(job) = self.jobs.remove(id) else { return };
        for (route, number) in self.rounds.withdraw(id) {
            let mut params = Object::new();
            params.number("requestId", number);
            self.transport.send(
                now,
                route,
                messages::request(None, method::CANCELLED, &params.finish(), None),
                Need::Must,
            );
        }
        if job.state == State::Parked {
            self.subscriptions.remove(ListenerId::Request(id));
            job.asked.target.name.iter().for_each(|task| self.tasks.remove_waiter(task, id));
        }
        match (job.reply_to, answer) {
            (Some(to), Some(answer)) => self.reply(now, to, &job.asked.method, answer),
            (Some(to), None) => self.deliver(now, to, ResponseHead::new(200), None),
            (None, Some(answer)) => {
                self.set_status(now, id, Status::Ended(answer.map_err(|it| it.error)))
            }
            (None, None) => self.set_status(now, id, Status::Cancelled),
        }
    }

    pub(super) fn reply(&mut self, now: Instant, to: ReplyTo, method: &str, answer: Answer) {
        match (answer, to.version) {
            (Ok(result), Some(version)) => {
                let (result, info) = (result.as_bytes(), self.config.info.as_bytes());
                let fill = |into: &mut Object| {
                    shape::write_result(&self.config, version, method, result, into)
                };
                let message = messages::result(to.id.as_ref(), result.len() + info.len(), fill);
                self.deliver(now, to, ResponseHead::new(200), Some(message));
            }
            (answer, _) => {
                self.refuse(now, to, answer.err().unwrap_or_else(|| Refusal::no_method(method)))
            }
        }
    }

    pub(super) fn refuse(&mut self, now: Instant, to: ReplyTo, refusal: Refusal) {
        let (head, error) = refusal.split(to.version);
        let message = messages::error(to.id.as_ref(), &shape::error(to.version, error));
        self.deliver(now, to, head, Some(message));
    }

    /// The one way in which a message that came is done with.
    pub(super) fn deliver(
        &mut self,
        now: Instant,
        to: ReplyTo,
        head: ResponseHead,
        response: Option<Vec<u8>>,
    ) {
        let (head, response) = match to.batch {
            None => (head, response),
            Some(batch) => match self.batches.add(batch, response) {
                None => return,
                Some(all) => (ResponseHead::new(if all.is_some() { 200 } else { 202 }), all),
            },
        };
        self.transport.finish(now, to.route, head, response);
        self.release(to.route.peer);
    }
}

/// Peers that go, and the server's own end.
impl Endpoint {
    pub(super) fn release(&mut self, peer: PeerId) {
        if !self.jobs.owes(peer) {
            self.transport.settle(peer);
        }
    }

    pub(super) fn end_peer(&mut self, now: Instant, peer: PeerId, is_deleted: bool) {
        for job in self.jobs.of_peer(peer, |_| true) {
            self.interrupt(
                now,
                job,
                Some(Refusal::internal("the request was stopped, since its session ended")),
            );
        }
        let had_subscribed = self.subscriptions.remove(ListenerId::Peer(peer));
        self.peers.remove(peer, is_deleted || had_subscribed);
        self.transport.forget_peer(now, peer);
    }

    pub(super) fn stop_listening(&mut self, now: Instant, peer: PeerId) {
        self.subscriptions
            .route(ListenerId::Peer(peer))
            .inspect(|&route| _ = self.transport.forget(now, route));
    }

    /// Ends those of these jobs that wait for more from a client, since none will come.
    pub(super) fn wind_down(&mut self, now: Instant, jobs: Vec<JobId>) {
        for id in jobs {
            let Some(job) = self.jobs.get(id) else { continue };
            if job.state == State::Asking {
                self.end(now, id, Some(Err(Refusal::cut_off())));
            } else if let Some(label) = job
                .reply_to
                .as_ref()
                .and_then(|to| to.id.as_ref())
                .filter(|_| job.asked.method == method::LISTEN)
            {
                // 2026-07-28, Subscriptions, "Graceful Closure".
                let mut result = Object::new();
                messages::write_meta(
                    &mut result,
                    None,
                    (meta::SUBSCRIPTION_ID, &label.to_wire().to_json()),
                );
                self.end(now, id, Some(Ok(result.into_json())));
            }
        }
    }

    pub(super) fn cut_off(&mut self, now: Instant, jobs: Vec<JobId>) {
        jobs.into_iter().for_each(|job| self.interrupt(now, job, Some(Refusal::cut_off())));
    }
}

/// Notifications.
impl Endpoint {
    /// Where a running handler's messages go. Before 2026-07-28, any stream of its peer's will do.
    pub(super) fn route_of(&self, ticket: Ticket) -> Option<Route> {
        let job = self.jobs.running(ticket)?;
        let own =
            job.reply_to.as_ref().map(|to| to.route).or_else(|| self.waiters_route(ticket.job()));
        let other = self
            .subscriptions
            .route(ListenerId::Peer(job.route.peer))
            .filter(|_| !job.asked.caller.version.is_modern());
        [own, other].into_iter().flatten().find(|&route| self.transport.can_stream(route))
    }

    pub(super) fn send_note(
        &mut self,
        now: Instant,
        ticket: Ticket,
        method: &str,
        params: &Json,
    ) -> bool {
        let Some(route) = self.route_of(ticket) else { return false };
        let message = self.message_for(ticket.job(), None, method, params);
        self.transport.send(now, route, message, Need::IfRoom)
    }

    pub(super) fn send_progress(
        &mut self,
        now: Instant,
        ticket: Ticket,
        mut progress: Progress,
    ) -> Option<()> {
        let job = self.jobs.running_mut(ticket)?;
        progress
            .message
            .iter()
            .for_each(|message| self.tasks.set_message(now, ticket.job(), message));
        progress.progress_token = Some(job.asked.progress_token.clone()?);
        progress.total.take_if(|total| !total.is_finite());
        // Progress, "Progress Flow": it must increase, also over the rounds of one request.
        (progress.progress.is_finite() && job.progress.is_none_or(|last| progress.progress > last))
            .then_some(())?;
        job.progress = Some(progress.progress);
        self.send_note(now, ticket, method::PROGRESS, &Json::encode(&progress).ok()?).then_some(())
    }

    pub(super) fn send_log(
        &mut self,
        now: Instant,
        ticket: Ticket,
        message: &LogMessage,
    ) -> Option<()> {
        let job = self.jobs.running(ticket)?;
        let caller = &job.asked.caller;
        let latest = self
            .peers
            .caller(job.route.peer)
            .filter(|_| !caller.version.is_modern())
            .unwrap_or(caller);
        (message.level >= *latest.log_level.as_ref()?).then_some(())?;
        if !self.has_room(ticket) {
            self.jobs.running_mut(ticket)?.skipped_logs += 1;
            return None;
        }
        self.report_skipped_logs(now, ticket.job());
        self.send_note(now, ticket, method::LOG_MESSAGE, &Json::encode(message).ok()?).then_some(())
    }

    fn report_skipped_logs(&mut self, now: Instant, id: JobId) {
        let Some(job) = self.jobs.get_mut(id).filter(|job| job.skipped_logs > 0) else { return };
        let (count, ticket) = (mem::take(&mut job.skipped_logs), job.ticket(id));
        let warning = messages::warning(&format!(
            "{count} log messages were skipped, since they were not read in time"
        ));
        self.route_of(ticket)
            .inspect(|&route| _ = self.transport.send(now, route, warning, Need::Must));
    }

    /// A task's messages name it (2025-11-25, Tasks, "Associating Task-Related Messages").
    fn message_for(&self, job: JobId, id: Option<u64>, method: &str, params: &Json) -> Vec<u8> {
        let related = self.tasks.get(job).map(|task| object_of("taskId", &task.id));
        messages::request(
            id,
            method,
            params.as_bytes(),
            related.as_ref().map(|it| (meta::RELATED_TASK, it.as_bytes())),
        )
    }

    pub(super) fn spread(&mut self, now: Instant, news: &News) {
        self.subscriptions.announce(news).into_iter().for_each(|route| self.tell(now, route));
    }

    /// Sends the news that waits for this route, as far as it has room.
    pub(super) fn tell(&mut self, now: Instant, route: Route) {
        while self.transport.is_connected(route)
            && self.transport.has_room(route)
            && let Some((news, label)) = self.subscriptions.next(route)
        {
            let (method, params) = match news {
                News::Topic(topic) => topic.notification(),
                News::Task(task) if self.tasks.get(task).is_none() => continue,
                News::Task(task) => {
                    (method::TASK_CHANGED, self.task_view(task, Version::V2026_07_28))
                }
            };
            let label = label.map(|id| id.to_wire().to_json());
            let label = label.as_deref().map(|label| (meta::SUBSCRIPTION_ID, label));
            self.transport.send(
                now,
                route,
                messages::request(None, method, params.as_bytes(), label),
                Need::IfRoom,
            );
        }
    }
}

/// Questions.
impl Endpoint {
    /// Gives the request's answer, unless the endpoint holds the questions open itself.
    fn ask(&mut self, now: Instant, id: JobId, questions: Questions) -> Option<Answer> {
        let job = self.jobs.get(id)?;
        if let Some(missing) = questions.missing_capabilities(&job.asked.caller) {
            return Some(Err(Refusal::lacks_capabilities(missing)));
        }
        let mut memory = job.memory.as_deref().cloned().unwrap_or_default();
        memory.answers.retain(|key, _| !questions.asked.contains_key(key));
        memory.state = questions.state.clone().or(memory.state);
        let (deadline, is_task) = (now + self.config.limits.question, job.reply_to.is_none());
        if job.asked.caller.version.is_modern() && !is_task {
            return Some(Ok(carried::input_required(
                &mut self.sealer,
                deadline,
                &job.asked,
                &memory,
                &questions,
            )));
        } else if questions.asked.is_empty() {
            self.enter(now, id, Some(memory));
            return None;
        } else if self.life != Life::Serving || !is_task && self.transport.is_draining(job.route) {
            return Some(Err(Refusal::cut_off()));
        }
        let route = if is_task { self.waiters_route(id) } else { self.route_of(job.ticket(id)) };
        if route.is_none() && !is_task {
            return Some(Err(Refusal::internal(
                "the client has no stream on which to be asked a question",
            )));
        }
        self.jobs.get_mut(id)?.state = State::Asking;
        self.rounds.begin(id, questions.asked, memory, (!is_task).then_some(deadline));
        self.set_status(now, id, Status::InputRequired);
        route.inspect(|&route| self.send_questions(now, id, route));
        None
    }

    fn send_questions(&mut self, now: Instant, job: JobId, route: Route) {
        for (number, query) in self.rounds.send(job, route) {
            let message = self.message_for(
                job,
                Some(number),
                &query.method,
                &query.params_as_request(number),
            );
            self.transport.send(now, route, message, Need::Must);
        }
    }

    pub(super) fn answer(&mut self, now: Instant, job: JobId, number: u64, answer: Json) {
        if let Some(memory) = self.rounds.answer(job, number, answer) {
            self.set_status(now, job, Status::Working);
            self.enter(now, job, Some(memory));
        }
    }
}

/// Tasks.
impl Endpoint {
    pub(super) fn try_task(&mut self, now: Instant, ticket: Ticket) -> bool {
        let Some(job) = self.jobs.running(ticket) else { return false };
        let (asked, owner) = (&job.asked, Owner::of(job.asked.principal(), job.route.peer));
        let is_wanted = asked.method == method::CALL_TOOL
            && asked.caller.takes_tasks()
            && self.catalog.has_had_tasks();
        let can_be_polled = self.life == Life::Serving && !self.transport.is_draining(job.route);
        if is_wanted && can_be_polled && self.tasks.check_room(&owner).is_ok() {
            self.make_task(now, ticket.job(), None);
        }
        self.tasks.get(ticket.job()).is_some()
    }

    pub(super) fn make_task(&mut self, now: Instant, id: JobId, ttl: Option<Duration>) {
        let (Some(to), Some(job)) = (self.jobs.take_reply(id), self.jobs.get(id)) else { return };
        let (version, owner) =
            (job.asked.caller.version, Owner::of(job.asked.principal(), job.route.peer));
        self.tasks.add(now, id, owner, u128::from_be_bytes(self.sealer.random()), ttl);
        let (task, mut created) = (self.task_view(id, version), Object::new());
        match version.is_modern() {
            true => created.merge(task.as_bytes()).string("resultType", "task"),
            false => created.raw("task", task.as_bytes()),
        };
        self.reply(now, to, method::GET_TASK, Ok(created.into_json()));
    }

    /// What `tasks/get` gives. Only the extension has the questions and the outcome in it.
    pub(super) fn task_view(&self, id: JobId, version: Version) -> Json {
        let mut view = Object::new();
        let Some(task) = self.tasks.get(id) else { return view.into_json() };
        self.tasks.describe(task, version, &mut view);
        match &task.status {
            _ if !version.is_modern() => &mut view,
            Status::InputRequired => view.raw(
                "inputRequests",
                self.rounds.input_requests(id).unwrap_or_default().as_bytes(),
            ),
            Status::Ended(Ok(result)) => view.nested("result", |into| {
                shape::write_result(
                    &self.config,
                    version,
                    method::CALL_TOOL,
                    result.as_bytes(),
                    into,
                )
            }),
            Status::Ended(Err(error)) => view.raw(
                "error",
                Json::encode(&shape::error(Some(version), error.clone()))
                    .unwrap_or_default()
                    .as_bytes(),
            ),
            Status::Working | Status::Cancelled => &mut view,
        };
        view.into_json()
    }

    /// `tasks/result` waits for the task's end, and meanwhile carries its questions.
    pub(super) fn await_task(&mut self, now: Instant, task: JobId, waiter: JobId) {
        if self.jobs.get(task).is_none() {
            return self.give_result(now, task, waiter);
        }
        self.tasks.add_waiter(task, waiter);
        self.waiters_route(task).inspect(|&route| self.send_questions(now, task, route));
    }

    fn waiters_route(&self, task: JobId) -> Option<Route> {
        let routes = self
            .tasks
            .get(task)?
            .waiters
            .iter()
            .rev()
            .filter_map(|&id| Some(self.jobs.get(id)?.route));
        routes.into_iter().find(|&route| self.transport.can_stream(route))
    }

    /// It does nothing for a job that is no task.
    fn set_status(&mut self, now: Instant, task: JobId, status: Status) {
        if self.tasks.get(task).is_some() {
            self.tasks
                .set_status(now, task, status)
                .into_iter()
                .for_each(|waiter| self.give_result(now, task, waiter));
            self.spread(now, &News::Task(task));
        }
    }

    fn give_result(&mut self, now: Instant, task: JobId, waiter: JobId) {
        let answer = self.tasks.get(task).map(|task| match &task.status {
            Status::Ended(Ok(result)) => {
                let mut shaped = Object::new();
                shape::write_result(
                    &self.config,
                    Version::V2025_11_25,
                    method::CALL_TOOL,
                    result.as_bytes(),
                    &mut shaped,
                );
                Ok(messages::with_meta(
                    &shaped.finish(),
                    (meta::RELATED_TASK, object_of("taskId", &task.id).as_bytes()),
                ))
            }
            Status::Ended(Err(error)) => Err(error.clone().into()),
            _ => Err(Refusal::internal("the task was cancelled")),
        });
        self.end(now, waiter, answer);
    }
}
