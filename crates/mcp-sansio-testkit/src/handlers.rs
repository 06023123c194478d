//! A test's handlers as the engine's script, with the record of what they were sent.

use std::convert::Infallible;

use serde_json::{Value, json};

use crate::engine::{Kind, Message, Script, Tag, Work};
use crate::handler::{Handler, Run};

const OFFERS: &str = concat!(
    r#""tools":{"listChanged":true},"resources":{"subscribe":true,"listChanged":true},"#,
    r#""prompts":{"listChanged":true},"completions":{},"logging":{}"#,
);

#[derive(Default)]
pub(crate) struct Handlers {
    entries: Vec<Entry>,
    /// Each request that has a handler, by its tag.
    requests: Vec<Request>,
    /// Those that the server has begun, in that order.
    runs: Vec<Tag>,
    pub(crate) received: Vec<Value>,
}

struct Entry {
    name: String,
    is_tool: bool,
    handler: Handler,
}

struct Request {
    entry: usize,
    run: Run,
    outcome: Option<Result<String, String>>,
}

impl Handlers {
    pub(crate) fn add(&mut self, name: &str, is_tool: bool, handler: Handler) {
        self.entries.push(Entry { name: name.into(), is_tool, handler });
    }

    /// Returns the name of the tool or the method.
    pub(crate) fn begin(&mut self, tag: Tag) -> &str {
        self.runs.push(tag);
        &self.entry(tag).name
    }

    pub(crate) fn runs(&self, name: &str) -> Vec<&Run> {
        let runs = self.runs.iter().filter(|&&tag| self.entry(tag).name == name);
        runs.map(|&tag| &self.requests[tag].run).collect()
    }

    fn entry(&self, tag: Tag) -> &Entry {
        &self.entries[self.requests[tag].entry]
    }

    /// The latest handler of that name.
    fn find(&self, name: &str, is_tool: bool) -> Option<usize> {
        self.entries.iter().rposition(|entry| entry.name == name && entry.is_tool == is_tool)
    }

    /// The call that a message carries on after an input round, and the answer in it. The round's
    /// question has the call's tag for its key.
    fn continued<'a>(&self, message: &'a Message) -> Option<(Tag, &'a Value)> {
        let answers = message.params()["inputResponses"].as_object();
        let (key, answer) = answers.filter(|_| message.round() > 0)?.iter().next()?;
        key.parse().ok().filter(|&tag| tag < self.requests.len()).zip(Some(answer))
    }

    /// An answer that is sent again takes its own place.
    fn keep_answer(&mut self, tag: Tag, index: usize, answer: Value) {
        let answers = &mut self.requests[tag].run.answers;
        match answers.get_mut(index) {
            Some(earlier) => *earlier = answer,
            None => answers.push(answer),
        }
    }

    fn nth_question(&self, tag: Tag, index: usize) -> String {
        let (method, params) = &self.entry(tag).handler.questions[index];
        format!(r#""method":{},"params":{params}"#, json!(method))
    }

    fn index_of(&self, tag: Tag, left: u8) -> usize {
        self.entry(tag).handler.questions.len() - usize::from(left)
    }
}

/// The engine does no work for a request without a tag, so it asks nothing about one.
const TAGGED: &str = "only a call with a handler is worked on";

impl Script for Handlers {
    type Alarm = Infallible;

    fn recognize(&mut self, message: &Message) -> Option<Tag> {
        if let Some((tag, _)) = self.continued(message) {
            return Some(tag);
        }
        let (method, params) = (message.is_request().then(|| message.method())?, message.params());
        let name = params["name"].as_str().filter(|_| method == "tools/call");
        let (entry, arguments) = match name.and_then(|name| self.find(name, true)) {
            Some(tool) => (tool, params["arguments"].clone()),
            None => (self.find(method, false)?, params.clone()),
        };
        let run = Run { arguments, answers: Vec::new() };
        self.requests.push(Request { entry, run, outcome: None });
        Some(self.requests.len() - 1)
    }

    fn receive(&mut self, message: &Message) {
        self.received.push(message.json.clone());
        if let Some((tag, answer)) = self.continued(message) {
            self.keep_answer(tag, usize::from(message.round()) - 1, answer.clone());
        }
    }

    fn greeting(&self, is_modern: bool) -> (&str, &str) {
        let modern =
            r#","_meta":{"io.modelcontextprotocol/serverInfo":{"name":"testkit","version":"1"}}"#;
        (
            OFFERS,
            if is_modern { modern } else { r#","serverInfo":{"name":"testkit","version":"1"}"# },
        )
    }

    fn tools(&self) -> String {
        let is_listed =
            |&(index, entry): &(usize, &Entry)| self.find(&entry.name, true) == Some(index);
        let define = |(_, Entry { name, handler, .. }): (usize, &Entry)| {
            let mut tool = json!({"name": name, "inputSchema": {"type": "object"}});
            if handler.is_task {
                tool["execution"] = json!({"taskSupport": "required"});
            }
            for (key, value) in handler.definition.as_object().into_iter().flatten() {
                tool[key] = value.clone();
            }
            tool.to_string()
        };
        self.entries.iter().enumerate().filter(is_listed).map(define).collect::<Vec<_>>().join(",")
    }

    fn acknowledge(&self, wanted: &Value) -> String {
        wanted.to_string()
    }

    fn work(&self, tag: Tag) -> Work {
        let handler = &self.entry(tag).handler;
        let beats = u32::from(handler.reports);
        Work {
            kind: if handler.is_task { Kind::Task } else { Kind::Job },
            beats,
            gap: handler.span / (beats + 1),
            questions: handler.questions.len() as u8,
            needs_stream: beats > 0 || !handler.questions.is_empty(),
            ..Work::default()
        }
    }

    fn progress(&self, tag: Tag, beats_left: u32) -> String {
        let total = u32::from(self.entry(tag).handler.reports);
        format!(r#""progress":{},"total":{total}"#, total - beats_left + 1)
    }

    fn question(&self, tag: Option<Tag>, left: u8, _: bool) -> String {
        let tag = tag.expect(TAGGED);
        self.nth_question(tag, self.index_of(tag, left))
    }

    fn round(&self, tag: Option<Tag>, round: u8) -> String {
        let tag = tag.expect(TAGGED);
        format!(r#""{tag}":{{{}}}"#, self.nth_question(tag, round.into()))
    }

    fn take_answer(&mut self, tag: Option<Tag>, left: u8, reply: &Value) {
        let tag = tag.expect(TAGGED);
        let answer = reply.get("result").cloned();
        let answer = answer.unwrap_or_else(|| json!({"error": reply["error"]}));
        self.keep_answer(tag, self.index_of(tag, left), answer);
    }

    fn outcome(&mut self, tag: Option<Tag>) -> Result<String, String> {
        let Request { entry, run, outcome } = &mut self.requests[tag.expect(TAGGED)];
        let respond = || match (self.entries[*entry].handler.respond)(run) {
            Ok(result) => Ok(result.to_string()),
            Err(error) => {
                let mut members = json!({"code": error.code(), "message": error.message()});
                if let Some(data) = error.data() {
                    members["data"] = data.decode().unwrap_or_default();
                }
                Err(members.to_string())
            }
        };
        outcome.get_or_insert_with(respond).clone()
    }
}
