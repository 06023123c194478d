//! A call that has become a task, polled to its end as the same call.
//!
//! | The task is    | 2025-11-25                                | 2026-07-28                      |
//! |----------------|-------------------------------------------|---------------------------------|
//! | working        | `tasks/get` after its poll interval       | the same                        |
//! | input required | `tasks/result`, which brings its requests | questions, then `tasks/update`  |
//! | over           | `tasks/result`                            | the outcome is in the task      |

use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use super::Session;
use super::calls::{Call, Flow, Phase};
use super::results::wrapped_error;
use super::rounds::{Answers, input_requests};
use crate::budget::Budget;
use crate::request::Mode;
use crate::text::excerpt;
use crate::transport::Ticket;
use crate::wire::{Object, Params, scan};
use crate::{CallId, Delivery, Error, ErrorKind, Instant, Json, RpcError};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(1);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(20);
/// How long a poll's first try may go unanswered, unless the idle limit calls for less.
const POLL_TIMEOUT: Duration = Duration::from_secs(20);
/// A poll that is this late when the call's time is up counts as having failed.
const LATE_POLL: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Task {
    pub(super) id: String,
    step: Step,
    /// The keys of the questions that have been asked, since every poll lists them again.
    asked: BTreeSet<Vec<u8>>,
    /// Answers that the server has not acknowledged yet.
    pub(super) answers: Answers,
    failures: Budget,
    /// Why the last poll failed, and how many in a row got no answer at all.
    trouble: Option<Error>,
    unanswered: u32,
    /// When the next news of it was to be asked for.
    due: Option<Instant>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Step {
    #[default]
    Get,
    /// With the number of answers that it carries.
    Update(usize),
    Result,
    /// `tasks/result` has been silent for a while, so see how the task is doing.
    Recheck,
    /// `tasks/result` was empty.
    Postmortem,
    /// It can't be polled, but may be running.
    Unreachable,
    Over,
}

impl Task {
    /// The flow of a call that takes up a task by its id.
    pub(super) fn awaited(params: &Params) -> Flow {
        let id = scan::get_string(params.as_object(), &["taskId"]).unwrap_or_default().into_owned();
        Flow::Task(Box::new(Self { id, ..Self::default() }))
    }

    pub(super) fn next_request(&mut self) -> (&'static str, Params) {
        let mut params = self.params();
        if !self.answers.0.is_empty() {
            self.step = Step::Update(self.answers.0.len());
            self.answers.write(&mut params);
        }
        let method = match self.step {
            Step::Get | Step::Recheck | Step::Postmortem | Step::Unreachable | Step::Over => {
                "tasks/get"
            }
            Step::Update(_) => "tasks/update",
            Step::Result => "tasks/result",
        };
        (method, Params::from_object(params))
    }

    fn params(&self) -> Object {
        let mut params = Object::new();
        params.string("taskId", &self.id);
        params
    }
}

impl Session {
    fn task(&mut self, id: CallId) -> Option<&mut Task> {
        if let Flow::Task(task) = &mut self.calls.get_mut(id)?.flow { Some(task) } else { None }
    }

    pub(super) fn start_task(&mut self, id: CallId, result: &Json) {
        let Some(call) = self.calls.get_mut(id) else { return };
        let task = scan::get(result.as_bytes(), &["task"]).unwrap_or(result.as_bytes());
        let Some(task_id) = scan::get_string(task, &["taskId"]) else {
            let error =
                Error::new(ErrorKind::InvalidReply, "the server made a task with no taskId");
            return self.end_call(id, Err(error.with_delivery(Delivery::Answered)));
        };
        if call.options.mode == Mode::Detach {
            let mut handle = Object::new();
            handle.raw("task", task);
            return self.end_call(id, Ok(handle.into_json()));
        }
        call.flow = Flow::Task(Box::new(Task { id: task_id.into_owned(), ..Task::default() }));
        // What a new task says of itself lacks its questions and its result.
        let working = scan::get(task, &["status"]).is_none_or(|status| status == b"\"working\"");
        self.continue_call(id, if working { interval(task) } else { Duration::ZERO });
    }

    /// Takes the result of one of a task's requests.
    pub(super) fn take_task_news(&mut self, id: CallId, modern: bool, news: &Json) {
        let Some(task) = self.task(id) else { return };
        let text = news.as_bytes();
        let status = scan::get_string(text, &["status"]).unwrap_or_default();
        if status.is_empty() && matches!(task.step, Step::Get | Step::Recheck) {
            let error = Error::new(ErrorKind::InvalidReply, "the task has no status");
            return self.take_task_failure(id, error);
        }
        task.failures.refill();
        (task.trouble, task.unanswered, task.due) = (None, 0, None);
        let ended = |kind, how: &str| {
            let why = scan::get_string(text, &["statusMessage"]).map(|why| excerpt(why.as_bytes()));
            let message =
                format!("the task {how}{}", why.map(|why| format!(": {why}")).unwrap_or_default());
            Error::new(kind, message).with_delivery(Delivery::Answered)
        };
        let part = |key| scan::get(text, &[key]).map(|part| news.0.slice_ref(part));
        let outcome = match (task.step, &*status) {
            // Some servers give that for a task that failed, so ask how it ended.
            (Step::Result, _) if is_empty(text) => {
                task.step = Step::Postmortem;
                return self.calls.set_phase(id, Phase::Waiting);
            }
            (Step::Result, _) => Ok(news.clone()),
            (Step::Postmortem, "failed") => Err(ended(ErrorKind::Rpc, "failed")),
            (Step::Postmortem, status) if status != "cancelled" => Ok(Json::EMPTY_OBJECT),
            (Step::Update(count), _) => {
                task.answers.0.drain(..count);
                task.step = Step::Get;
                return self.continue_call(id, Duration::ZERO);
            }
            (_, "cancelled") => Err(ended(ErrorKind::Cancelled, "was cancelled by the server")),
            (_, "completed" | "failed" | "input_required") if !modern => {
                // A task that still wants input, and has asked for none, has made no progress.
                let stuck = mem::replace(&mut task.step, Step::Result) == Step::Recheck
                    && status == "input_required";
                return if stuck {
                    self.calls.set_phase(id, Phase::Waiting)
                } else {
                    self.continue_call(id, Duration::ZERO)
                };
            }
            (_, "completed") => part("result")
                .map(Json)
                .ok_or_else(|| ended(ErrorKind::InvalidReply, "has no result")),
            (_, "failed") => Err(match part("error") {
                Some(error) => {
                    Error::from_rpc(RpcError::read(error)).with_delivery(Delivery::Answered)
                }
                None => ended(ErrorKind::Rpc, "failed"),
            }),
            _ => {
                task.step = Step::Get;
                let listed = input_requests(news);
                let new: Vec<_> = listed
                    .iter()
                    .copied()
                    .filter(|(key, _)| task.asked.insert(key.to_vec()))
                    .collect();
                let pause = if task.answers.0.is_empty() { interval(text) } else { Duration::ZERO };
                self.withdraw_inputs_except(id, &listed);
                if new.is_empty() || self.ask_for_input(id, news, &new) {
                    self.continue_call(id, pause);
                }
                return;
            }
        };
        task.step = Step::Over;
        let outcome =
            outcome.and_then(|result| wrapped_error("tools/call", &result).map_or(Ok(result), Err));
        self.end_call(id, outcome);
    }

    /// Sets the time by which a task's request has to be answered.
    pub(super) fn watch_poll(&mut self, id: CallId) {
        let now = self.now;
        let Some(task) = self.task(id) else { return };
        let (step, unanswered) = (task.step, task.unanswered);
        task.due = (step != Step::Result).then(|| task.due.unwrap_or(now));
        self.calls.adjust_clock(id, |clock| {
            let third = clock.idle_limit().map(|limit| (limit / 3).max(Duration::from_millis(1)));
            // `tasks/result` is answered only when the task is over, so its silence says little.
            // Other polls get twice as long each time, in case the server is just slow.
            let wait = match step {
                Step::Result => third,
                _ => Some(
                    third.unwrap_or(POLL_TIMEOUT).min(POLL_TIMEOUT) * (1 << unanswered.min(16)),
                ),
            };
            wait.into_iter().for_each(|wait| clock.set_alarm(now + wait));
        });
    }

    /// A task's request got no answer in time, so this polls again, unless a person is being asked.
    pub(super) fn recheck_task(&mut self, id: CallId, ticket: Ticket) {
        let is_held = self.calls.get(id).is_some_and(Call::is_held);
        let Some(task) = self.task(id) else { return };
        match task.step {
            _ if is_held => return self.watch_poll(id),
            Step::Result => task.step = Step::Recheck,
            _ => task.unanswered += 1,
        }
        self.transport.withdraw(ticket);
        self.calls.expect_stray(ticket);
        self.calls.set_phase(id, Phase::Waiting);
    }

    /// The task lives on the server, so it outlives trouble with its polls, until the call's deadline.
    pub(super) fn take_task_failure(&mut self, id: CallId, error: Error) {
        let Some(Flow::Task(task)) = self.calls.get_mut(id).map(|call| &mut call.flow) else {
            return;
        };
        let is_answer = error.delivery() == Delivery::Answered
            && !matches!(error.status(), Some(408 | 429 | 502..=504));
        // Only `tasks/result` answers for the call itself.
        if is_answer && task.step == Step::Result {
            task.step = if error.status().is_some() { Step::Unreachable } else { Step::Over };
            return self.end_call(id, Err(error));
        }
        let is_lasting = match error.kind() {
            // The server doesn't know the task, or tasks at all.
            _ if is_answer && error.code() == Some(RpcError::INVALID_PARAMS) => true,
            ErrorKind::Unsupported | ErrorKind::Limit => true,
            // Each further poll would open a login page.
            ErrorKind::Unauthorized | ErrorKind::Handler => true,
            // A process takes its tasks with it.
            ErrorKind::ConnectionClosed | ErrorKind::Unreachable => !self.transport.is_http(),
            _ => false,
        };
        if is_lasting {
            task.step = Step::Unreachable;
            return self.end_call(id, Err(error.with_delivery(Delivery::MayHaveRun)));
        }
        let delay = task.failures.spend(usize::MAX, self.transport.jitter());
        let at = self.now + delay.max(error.retry_after()).unwrap_or_default();
        task.trouble = Some(error);
        self.calls.set_phase(id, Phase::Paused);
        self.calls.adjust_clock(id, |clock| clock.set_alarm(at));
    }

    /// Finds the call of a task that the server has news of, and polls early if it has moved on.
    pub(super) fn take_task_notification(&mut self, params: &[u8]) -> Option<CallId> {
        let id = self.call_of_task(&scan::get_string(params, &["taskId"])?)?;
        if self.calls.get(id)?.phase() == Phase::Paused
            && scan::get(params, &["status"])? != b"\"working\""
        {
            self.calls.set_phase(id, Phase::Waiting);
        }
        Some(id)
    }

    /// Cancels the task of a call that has failed. It runs on, to be taken up again by its id, if only
    /// polling failed, or if the host knew the id already and did not cancel.
    pub(super) fn leave_task(&mut self, call: &Call, why: Error) -> Error {
        let Flow::Task(task) = &call.flow else { return why };
        let timed_out = why.kind() == ErrorKind::Timeout;
        let is_late = task.due.is_some_and(|due| self.now - due >= LATE_POLL);
        match (task.step, &task.trouble) {
            (Step::Over, _) => why,
            (Step::Unreachable, _) => why.with_task_id(&task.id),
            (_, Some(trouble)) if timed_out => {
                why.remark(format_args!("its last poll failed: {trouble}")).with_task_id(&task.id)
            }
            _ if timed_out && (is_late || task.unanswered > 0) => {
                why.remark("its last poll got no answer").with_task_id(&task.id)
            }
            _ if call.options.mode == Mode::AwaitTask && why.kind() != ErrorKind::Cancelled => {
                why.with_task_id(&task.id)
            }
            _ => {
                self.send_aside("tasks/cancel", task.params());
                why
            }
        }
    }
}

fn is_empty(result: &[u8]) -> bool {
    let mut empty = true;
    scan::members(result, |key, _| empty &= key == b"_meta") && empty
}

fn interval(task: &[u8]) -> Duration {
    let written =
        ["pollIntervalMs", "pollInterval"].into_iter().find_map(|key| scan::get(task, &[key]));
    let millis = written.and_then(scan::integer).map(i64::unsigned_abs);
    millis.map_or(DEFAULT_INTERVAL, Duration::from_millis).max(SHORTEST_INTERVAL)
}
