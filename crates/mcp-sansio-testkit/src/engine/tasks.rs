//! Tasks, in the forms of 2025-11-25 and of 2026-07-28.

use std::time::Duration;

use serde_json::json;

use super::agenda::Engine;
use super::facts::{Fact, Meaning};
use super::faults::{Fault, Id};
use super::message::{self, Message};
use super::script::Script;
use super::state::{Job, Task};
use super::work::{ENDLESS, Kind, Work};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(50);

impl<S: Script> Engine<S> {
    pub(super) fn start_task(&mut self, job: &Job) {
        self.note(Fact::Used("task"));
        self.server.tasks.push(Task { tag: job.tag, work: Some(job.work) });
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

    pub(super) fn serve_task(&mut self, mut job: Job, message: &Message) {
        let index = message.task_id().and_then(|id| id.parse().ok()).unwrap_or(usize::MAX);
        let Some(Task { tag, work: Some(work) }) = self.server.tasks.get_mut(index) else {
            return self.fail(&job, -32602, Id::Own);
        };
        let (tag, interval) = (job.tag.or(*tag), work.gap.max(SHORTEST_INTERVAL));
        let (status, more) = match message.method() {
            "tasks/cancel" => {
                self.server.tasks[index].work = None;
                return self.finish_with(&job, "{}");
            }
            "tasks/update" => {
                // An update may come twice, and then answers no further question.
                let answers = &message.params()["inputResponses"];
                if let Some(answer) = answers.get(work.questions.to_string()) {
                    self.script.take_answer(tag, work.questions, &json!({"result": answer}));
                    work.questions = work.questions.saturating_sub(1);
                }
                return self.continue_with(&job, "{}", Duration::ZERO);
            }
            "tasks/result" if work.kind == Kind::FailingTask => {
                return self.fail(&job, -32603, Id::Own);
            }
            "tasks/result" => {
                (job.tag, job.work) = (tag, Work { beats: 0, gap: Duration::ZERO, ..*work });
                return self.start_job(job);
            }
            _ if work.beats > 0 && (work.beats != ENDLESS || !self.calm) => {
                work.beats -= u32::from(work.beats != ENDLESS);
                ("working", String::new())
            }
            _ if work.questions > 0 => {
                let (key, question) =
                    (work.questions, self.script.question(tag, work.questions, true));
                ("input_required", format!(r#","inputRequests":{{"{key}":{{{question}}}}}"#))
            }
            _ if work.kind == Kind::FailingTask => ("failed", r#","error":{"code":1}"#.into()),
            _ => match self.script.outcome(tag) {
                Ok(result) => ("completed", format!(r#","result":{result}"#)),
                Err(error) => ("failed", format!(r#","error":{error}"#)),
            },
        };
        // A person may take for ever, so the polls that wait for one are kept few.
        let interval = if status == "input_required" { Duration::from_secs(15) } else { interval };
        let task = format!("{{{}{more}}}", fields(&job, index, status, interval));
        if status == "completed" {
            self.send(
                job.stream,
                message::notification("notifications/tasks", &task),
                Some(Meaning::News),
            );
        }
        self.continue_with(&job, &task, interval);
    }
}

fn fields(job: &Job, index: usize, status: &str, interval: Duration) -> String {
    let key = if job.modern { "pollIntervalMs" } else { "pollInterval" };
    format!(r#""taskId":"{index}","status":"{status}","{key}":{}"#, interval.as_millis())
}
