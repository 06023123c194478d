//! Tasks, in the forms of 2025-11-25 and of 2026-07-28.

use std::time::Duration;

use super::methods::Job;
use super::{Server, message};
use crate::scenario::{ENDLESS, Fault, Id, Tool, Work};
use crate::tally::Count;
use crate::world::{Meaning, World};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(50);

/// What is left to do, unless the task has been cancelled or forgotten.
pub(super) struct Task(Option<Work>);

impl Task {
    pub(super) fn forget(&mut self) {
        self.0 = None;
    }
}

impl Server {
    pub(crate) fn latest_task(&self) -> String {
        self.tasks.len().saturating_sub(1).to_string()
    }
}

impl World<'_> {
    pub(super) fn start_task(&mut self, job: &Job) {
        self.tally.add(Count::Feature("task"));
        self.server.tasks.push(Task(Some(job.work)));
        let interval = job.work.gap.max(SHORTEST_INTERVAL);
        let fields = fields(job, self.server.tasks.len() - 1, "working", interval);
        let result = match job.modern {
            true => format!(r#"{{"resultType":"task",{fields}}}"#),
            false => format!(r#"{{"task":{{{fields}}}}}"#),
        };
        if matches!(job.fault, Some(Fault::Mangled(_))) {
            return self.continue_with(job, &result, interval);
        }
        let task = self.server.tasks.len() - 1;
        self.respond(job, &result, job.tag.map(|tag| Meaning::Task(tag, interval, task)));
    }

    pub(super) fn serve_task(&mut self, mut job: Job, method: &str, id: Option<&str>) {
        let index = id.and_then(|id| id.parse().ok()).unwrap_or(usize::MAX);
        let Some(Task(Some(work))) = self.server.tasks.get_mut(index) else {
            return self.fail(&job, -32602, Id::Own);
        };
        let interval = work.gap.max(SHORTEST_INTERVAL);
        let (status, more) = match method {
            "tasks/cancel" => {
                self.server.tasks[index].forget();
                return self.finish_with(&job, "{}");
            }
            "tasks/update" => {
                work.questions = work.questions.saturating_sub(1);
                return self.continue_with(&job, "{}", Duration::ZERO);
            }
            "tasks/result" if work.tool == Tool::FailingTask => {
                return self.fail(&job, -32603, Id::Own);
            }
            "tasks/result" => {
                job.work = Work { beats: 0, gap: Duration::ZERO, ..*work };
                return self.start_job(job);
            }
            _ if work.beats > 0 && (work.beats != ENDLESS || !self.calm) => {
                work.beats -= u8::from(work.beats != ENDLESS);
                ("working", String::new())
            }
            _ if work.questions > 0 => {
                let (key, question) = (work.questions, message::question(0, job.tag));
                ("input_required", format!(r#","inputRequests":{{"{key}":{{{question}}}}}"#))
            }
            _ if work.tool == Tool::FailingTask => ("failed", r#","error":{"code":1}"#.into()),
            _ => ("completed", format!(r#","result":{}"#, job.result())),
        };
        // A person may take for ever, so the polls that wait for one are kept few.
        let interval = if status == "input_required" { Duration::from_secs(15) } else { interval };
        let task = format!("{{{}{more}}}", fields(&job, index, status, interval));
        if status == "completed" {
            self.send(job.stream, message::notification("tasks", &task), Some(Meaning::News));
        }
        self.continue_with(&job, &task, interval);
    }
}

fn fields(job: &Job, index: usize, status: &str, interval: Duration) -> String {
    let key = if job.modern { "pollIntervalMs" } else { "pollInterval" };
    format!(r#""taskId":"{index}","status":"{status}","{key}":{}"#, interval.as_millis())
}
