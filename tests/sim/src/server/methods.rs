//! What the server does for each method, in both eras.

use std::time::Duration;

use mcp_sansio::Version;

use super::message::{self, Message};
use crate::ledger::{Tag, require};
use crate::scenario::{ENDLESS, Ending, Era, Fault, Id, Rebuff, Tool, Transport, What, Work};
use crate::tally::Count;
use crate::world::{Happening, Meaning, World};

const TOOLS: &str = concat!(
    r#"{"name":"mirrored","inputSchema":{"properties":{"region":{"x-mcp-header":"Region"}}}},"#,
    r#"{"name":"task","execution":{"taskSupport":"required"}},"#,
    r#"{"name":"invalid","inputSchema":{"$defs":{"a":{"x-mcp-header":"A"}}}}"#,
);

/// A request that awaits its response.
#[derive(Clone)]
pub(super) struct Job {
    pub(super) stream: usize,
    pub(super) id: u64,
    pub(super) tag: Option<Tag>,
    pub(super) modern: bool,
    /// What is to happen to the response.
    pub(super) fault: Option<Fault>,
    /// What is left to do.
    pub(super) work: Work,
    token: Option<u64>,
    round: u8,
    asking: bool,
}

impl World<'_> {
    pub(super) fn handle(&mut self, stream: usize, message: &Message, fault: Option<Fault>) {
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
        if let Some(tag) = message.tag() {
            self.ledger.ran(tag, 0);
        }
        if message.method == "notifications/cancelled" {
            self.server.listeners.retain(|&(_, id)| Some(id) != message.params.request_id);
        }
        let asker = message.id.as_str().and_then(|id| id.split_once('.')?.0.parse::<usize>().ok());
        if let Some(index) = asker
            && self.server.jobs.get_mut(index).is_some_and(|job| std::mem::take(&mut job.asking))
        {
            self.work(index);
        }
    }

    fn take_request(&mut self, stream: usize, id: u64, message: &Message, fault: Option<Fault>) {
        let (tag, modern, params) = (message.tag(), message.is_modern(), &message.params);
        let what = tag.map(|tag| self.ledger.calls[tag].plan.what);
        let round = params.request_state.as_ref().and_then(|it| it.parse().ok()).unwrap_or(0);
        let (work, token) = (what.map_or(Work::PROMPT, What::work), params.meta.progress_token);
        let job = Job { stream, id, tag, modern, fault, work, token, round, asking: false };
        self.server.misled |= self.server.era == Era::Legacy
            && message.method == "initialize"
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
        if let Some(tag) = tag.filter(|_| !message.method.starts_with("tasks/")) {
            self.ledger.ran(tag, round);
        }
        match job.fault {
            Some(Fault::Error(code, under)) => return self.fail(&job, code, under),
            Some(Fault::Status(_)) => return self.fail(&job, -32603, Id::Own),
            Some(Fault::Chatter(chatter)) => self.start_chatter(stream, chatter),
            Some(Fault::EmptyStream) => self.close_empty(stream),
            _ => {}
        }
        match message.method.as_str() {
            "server/discover" | "initialize" => self.greet(&job),
            "tools/list" => self.list(&job, what, params.cursor.as_deref()),
            "tools/call" if work.is_task() && (modern || params.task.is_some()) => {
                self.start_task(&job)
            }
            "tools/call" | "resources/read" => self.start_job(job),
            "subscriptions/listen" => self.listen(&job),
            method if method.starts_with("tasks/") => {
                self.serve_task(job, method, params.task_id.as_deref());
            }
            _ => self.finish_with(&job, "{}"),
        }
    }

    fn rebuff_on_a_pipe(&mut self, job: &Job) {
        match self.setup.rebuff {
            Rebuff::UnknownMethod => self.fail(job, -32601, Id::Own),
            Rebuff::NullId => self.fail(job, -32600, Id::Null),
            Rebuff::Silence => {}
            Rebuff::Collapse => self.hang_up(job.stream, Ending::Reset),
        }
    }

    fn greet(&mut self, job: &Job) {
        const OFFERS: &str = r#""tools":{"listChanged":true},"resources":{"subscribe":true}"#;
        let version = self.setup.legacy_version;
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
        self.finish_with(job, &format!(r#"{{{versions},"capabilities":{{{OFFERS}{tasks}}}}}"#));
    }

    /// Each page repeats the last item of the one before.
    fn list(&mut self, job: &Job, what: Option<What>, cursor: Option<&str>) {
        let Some(What::List(pages, loops)) = what else {
            return self.finish_with(job, &format!(r#"{{"tools":[{TOOLS}]}}"#));
        };
        self.tally.add(Count::Feature("page"));
        // Before 2026-07-28, a cursor may stand for state that the session holds.
        let session = self.server.streams[job.stream].session.filter(|_| !job.modern);
        let session = session.map(|it| it.to_string()).unwrap_or_default();
        let (issuer, page) = cursor.and_then(|it| it.split_once('/')).unwrap_or((&session, "0"));
        let is_valid = issuer == session || issuer.is_empty() || self.ledger.forged;
        require!(self.ledger, OwnResult, is_valid, "a cursor outlives its session");
        let page = page.parse::<u8>().unwrap_or(0).min(100);
        let next = page + 1;
        let items =
            format!(r#""tools":[{TOOLS},{{"name":"item-{page}"}},{{"name":"item-{next}"}}]"#);
        let cursor = match (next < pages, loops && pages > 1) {
            (true, _) => next,
            (false, true) => 1,
            (false, false) => return self.finish_with(job, &format!("{{{items}}}")),
        };
        let page = format!(r#"{{{items},"ttlMs":{next},"nextCursor":"{session}/{cursor}"}}"#);
        self.continue_with(job, &page, Duration::ZERO);
    }

    fn listen(&mut self, job: &Job) {
        match job.fault {
            Some(Fault::Silent) => {}
            Some(Fault::Mangled(_) | Fault::Forged(..)) => self.finish_with(job, "{}"),
            _ => {
                self.server.listeners.push((job.stream, job.id));
                let meta = message::subscription_meta(job.id);
                let params = format!(r#"{{{meta}"notifications":{{"toolsListChanged":true}}}}"#);
                let text = message::notification("subscriptions/acknowledged", &params);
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
    pub(crate) fn work(&mut self, index: usize) {
        let job = self.server.jobs[index].clone();
        let Work { beats, questions, .. } = job.work;
        let can_be_heard =
            self.is_connected(job.stream) || self.server.streams[job.stream].backlog.is_some();
        if job.round == 0 && beats > 0 && (beats != ENDLESS || !self.calm && can_be_heard) {
            self.server.jobs[index].work.beats -= u8::from(beats != ENDLESS);
            self.report_progress(&job);
            self.after(job.work.gap, Happening::Job(index));
        } else if job.modern && job.round < questions {
            self.tally.add(Count::Feature("input round"));
            let [first, second] =
                [0, 1].map(|it| message::question(usize::from(job.round % 2) + it, job.tag));
            let requests = format!(r#""inputRequests":{{"a":{{{first}}},"b":{{{second}}}}}"#);
            let state = job.round + 1;
            let round =
                format!(r#"{{"resultType":"input_required",{requests},"requestState":"{state}"}}"#);
            self.continue_with(&job, &round, Duration::ZERO);
        } else if !job.modern && questions > 0 {
            let asker = &mut self.server.jobs[index];
            (asker.asking, asker.work.questions, asker.work.beats) = (true, questions - 1, 0);
            let question = message::question(usize::from(questions) - 1, job.tag);
            let request = format!(r#"{{"jsonrpc":"2.0","id":"{index}.{questions}",{question}}}"#);
            let meaning =
                job.tag.map_or(Meaning::News, |tag| Meaning::Request(tag, index, questions));
            self.send(job.stream, request, Some(meaning));
        } else {
            self.finish_with(&job, &job.result());
        }
    }

    fn report_progress(&mut self, job: &Job) {
        if let (Some(token), Some(tag)) = (job.token, job.tag) {
            let params = format!(r#"{{"progressToken":{token},"progress":1}}"#);
            self.send(
                job.stream,
                message::notification("progress", &params),
                Some(Meaning::Progress(tag)),
            );
        }
        let can_resume = self.server.streams[job.stream].backlog.is_some();
        if job.work.tool == Tool::Polling
            && can_resume
            && self.setup.transport == Transport::Streamable
        {
            // Each close follows real progress, so any budget at all must do.
            self.ledger.disturbed |= self.setup.reconnects == 0;
            self.hang_up(job.stream, Ending::Clean);
        }
    }
}

impl Job {
    pub(super) fn result(&self) -> String {
        format!(r#"{{"tag":{},"content":[]}}"#, self.tag.unwrap_or_default())
    }
}
