//! What the server does for each method, in both eras.

use std::time::Duration;

use mcp_sansio::Version;
use serde_json::{Value, json};

use super::agenda::{Engine, Happening};
use super::facts::{Fact, Meaning};
use super::faults::{Ending, Fault, Id};
use super::habits::{Era, Rebuff};
use super::message::{self, Message};
use super::script::Script;
use super::state::Job;
use super::work::{ENDLESS, Kind, Tag, Work};
use crate::transport::Transport;

/// What the engine serves by itself, whatever the script says.
pub const OWN_METHODS: [&str; 7] = [
    "server/discover",
    "initialize",
    "subscriptions/listen",
    "tasks/get",
    "tasks/update",
    "tasks/result",
    "tasks/cancel",
];

impl<S: Script> Engine<S> {
    pub(super) fn handle(&mut self, stream: usize, message: &Message, fault: Option<Fault>) {
        self.script.receive(message);
        let crashes = matches!(fault, Some(Fault::Crash(_)));
        if fault != Some(Fault::Crash(false)) {
            match message.number().filter(|_| message.is_request()) {
                Some(id) => self.take_request(stream, id, message, fault),
                None => self.take_notice(message),
            }
        }
        if crashes {
            self.restart(Duration::ZERO, None);
        }
    }

    fn take_notice(&mut self, message: &Message) {
        if let Some(tag) = message.tag {
            self.note(Fact::Ran(tag, 0));
        }
        if message.method() == "notifications/cancelled" {
            let cancelled = message.params()["requestId"].as_u64();
            self.server.listeners.retain(|&(_, id)| Some(id) != cancelled);
        }
        let asker = message.replies_to().and_then(|id| id.split_once('.')?.0.parse::<usize>().ok());
        if let Some(index) = asker
            && self.server.jobs.get_mut(index).is_some_and(|job| std::mem::take(&mut job.asking))
        {
            let job = &self.server.jobs[index];
            self.script.take_answer(job.tag, job.work.questions + 1, &message.json);
            self.work(index);
        }
    }

    fn take_request(&mut self, stream: usize, id: u64, message: &Message, fault: Option<Fault>) {
        let (tag, modern, round) = (message.tag, message.is_modern(), message.round());
        let (params, work) = (message.params(), self.work_of(tag));
        let token = params["_meta"].get("progressToken").map(ToString::to_string);
        let job = Job { stream, id, tag, modern, fault, work, token, round, asking: false };
        self.server.misled |= self.server.era == Era::Legacy
            && message.method() == "initialize"
            && matches!(job.fault, Some(Fault::Error(-32022, _)));
        match job.fault {
            Some(Fault::Error(code @ (-32020 | -32022), under)) => {
                return self.fail(&job, code, under);
            }
            _ if modern && self.server.era == Era::Legacy => return self.rebuff_on_a_pipe(&job),
            _ if !modern && self.server.era == Era::Modern => {
                return self.fail(&job, -32022, Id::Own);
            }
            _ => {}
        }
        if let Some(tag) = tag.filter(|_| !message.method().starts_with("tasks/")) {
            self.note(Fact::Ran(tag, round));
        }
        match job.fault {
            Some(Fault::Error(code, under)) => return self.fail(&job, code, under),
            Some(Fault::Status(_)) => return self.fail(&job, -32603, Id::Own),
            Some(Fault::Chatter(chatter)) => self.start_chatter(stream, chatter),
            Some(Fault::EmptyStream) => self.close_empty(stream),
            _ => {}
        }
        let is_task = matches!(work.kind, Kind::Task | Kind::FailingTask);
        match message.method() {
            "server/discover" | "initialize" => self.greet(&job),
            "subscriptions/listen" => self.listen(&job, &params["notifications"]),
            "tasks/get" | "tasks/update" | "tasks/result" | "tasks/cancel" => {
                self.serve_task(job, message);
            }
            "tools/call" if is_task && (modern || !params["task"].is_null()) => {
                self.start_task(&job)
            }
            _ if is_task || work.kind == Kind::Job => self.start_job(job),
            "tools/list" => self.list(&job, params["cursor"].as_str()),
            "ping" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe" => {
                self.finish_with(&job, "{}")
            }
            method => {
                let (code, words) = match (method, params["name"].as_str()) {
                    ("tools/call", Some(name)) => (-32602, format!("Unknown tool: {name}")),
                    _ => (-32601, format!("Method not found: {method}")),
                };
                self.fail_with(&job, &json!({"code": code, "message": words}).to_string());
            }
        }
    }

    pub(super) fn work_of(&self, tag: Option<Tag>) -> Work {
        tag.map(|tag| self.script.work(tag)).unwrap_or_default()
    }

    fn rebuff_on_a_pipe(&mut self, job: &Job) {
        match self.habits.rebuff {
            Rebuff::UnknownMethod => self.fail(job, -32601, Id::Own),
            Rebuff::NullId => self.fail(job, -32600, Id::Null),
            Rebuff::Silence => {}
            Rebuff::Collapse => self.hang_up(job.stream, Ending::Reset),
        }
    }

    fn greet(&mut self, job: &Job) {
        let version = self.habits.legacy_version;
        let (versions, tasks) = match job.modern {
            true => (r#""supportedVersions":["2026-07-28"]"#.into(), ""),
            false if version < Version::V2025_11_25 => {
                (format!(r#""protocolVersion":"{version}""#), "")
            }
            false => (
                format!(r#""protocolVersion":"{version}""#),
                r#","tasks":{"requests":{"tools":{"call":{}}}}"#,
            ),
        };
        let (offers, more) = self.script.greeting(job.modern);
        let greeting = format!(r#"{{{versions},"capabilities":{{{offers}{tasks}}}{more}}}"#);
        self.finish_with(job, &greeting);
    }

    /// Each page repeats the last item of the one before.
    fn list(&mut self, job: &Job, cursor: Option<&str>) {
        let tools = self.script.tools();
        let Kind::Pages(pages, loops) = job.work.kind else {
            return self.finish_with(job, &format!(r#"{{"tools":[{tools}]}}"#));
        };
        self.note(Fact::Used("page"));
        // Before 2026-07-28, a cursor may stand for state that the session holds.
        let session = self.server.streams[job.stream].session.filter(|_| !job.modern);
        let session = session.map(|it| it.to_string()).unwrap_or_default();
        let (issuer, page) = cursor.and_then(|it| it.split_once('/')).unwrap_or((&session, "0"));
        if issuer != session && !issuer.is_empty() {
            self.note(Fact::StaleCursor);
        }
        let page = page.parse::<u8>().unwrap_or(0).min(100);
        let next = page + 1;
        let items =
            format!(r#""tools":[{tools},{{"name":"item-{page}"}},{{"name":"item-{next}"}}]"#);
        let cursor = match (next < pages, loops && pages > 1) {
            (true, _) => next,
            (false, true) => 1,
            (false, false) => return self.finish_with(job, &format!("{{{items}}}")),
        };
        let page = format!(r#"{{{items},"ttlMs":{next},"nextCursor":"{session}/{cursor}"}}"#);
        self.continue_with(job, &page, Duration::ZERO);
    }

    fn listen(&mut self, job: &Job, wanted: &Value) {
        match job.fault {
            Some(Fault::Silent) => {}
            Some(Fault::Mangled(_) | Fault::Forged(..)) => self.finish_with(job, "{}"),
            _ => {
                self.server.listeners.push((job.stream, job.id));
                let meta = json!({message::SUBSCRIPTION_ID: job.id});
                let granted = self.script.acknowledge(wanted);
                let params = format!(r#"{{"_meta":{meta},"notifications":{granted}}}"#);
                let text =
                    message::notification("notifications/subscriptions/acknowledged", &params);
                // Only in-band bookkeeping, so it is no reason to go on reconnecting.
                self.send(job.stream, text, None);
            }
        }
    }

    pub(super) fn start_job(&mut self, job: Job) {
        let gap = if job.round == 0 { job.work.gap } else { Duration::ZERO };
        self.server.jobs.push(job);
        self.after(gap, Happening::Job(self.server.jobs.len() - 1));
    }

    /// Takes a job one step further: progress, then questions, then the result.
    pub(super) fn work(&mut self, index: usize) {
        let job = self.server.jobs[index].clone();
        let Work { beats, questions, .. } = job.work;
        let can_be_heard =
            self.is_connected(job.stream) || self.server.streams[job.stream].backlog.is_some();
        if job.round == 0 && beats > 0 && (beats != ENDLESS || !self.calm && can_be_heard) {
            self.server.jobs[index].work.beats -= u32::from(beats != ENDLESS);
            self.report_progress(&job);
            self.after(job.work.gap, Happening::Job(index));
        } else if job.modern && job.round < questions {
            self.note(Fact::Used("input round"));
            let requests = self.script.round(job.tag, job.round);
            let requests = format!(r#""inputRequests":{{{requests}}}"#);
            let state = job.round + 1;
            let round =
                format!(r#"{{"resultType":"input_required",{requests},"requestState":"{state}"}}"#);
            self.continue_with(&job, &round, Duration::ZERO);
        } else if !job.modern && questions > 0 {
            let asker = &mut self.server.jobs[index];
            (asker.asking, asker.work.questions, asker.work.beats) = (true, questions - 1, 0);
            let question = self.script.question(job.tag, questions, false);
            let request = format!(r#"{{"jsonrpc":"2.0","id":"{index}.{questions}",{question}}}"#);
            let meaning =
                job.tag.map_or(Meaning::News, |tag| Meaning::Request(tag, index, questions));
            self.send(job.stream, request, Some(meaning));
        } else {
            match self.script.outcome(job.tag) {
                Ok(result) => self.finish_with(&job, &result),
                Err(error) => self.fail_with(&job, &error),
            }
        }
    }

    fn report_progress(&mut self, job: &Job) {
        if let (Some(token), Some(tag)) = (&job.token, job.tag) {
            let progress = self.script.progress(tag, job.work.beats);
            let params = format!(r#"{{"progressToken":{token},{progress}}}"#);
            self.send(
                job.stream,
                message::notification("notifications/progress", &params),
                Some(Meaning::Progress(tag)),
            );
        }
        let can_resume = self.server.streams[job.stream].backlog.is_some();
        if job.work.closes_stream && can_resume && self.habits.transport == Transport::Streamable {
            self.note(Fact::ClosedToPoll);
            self.hang_up(job.stream, Ending::Clean);
        }
    }
}
