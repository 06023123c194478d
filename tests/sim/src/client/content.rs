//! What the simulator's server says. Each call carries its tag in `_meta`, and its result names it.

use std::time::Duration;

use mcp_sansio::{Instant, QuestionId};
use mcp_sansio_testkit::engine::{self, Body, Kind, Message, Script, Status, Visit, WireId};
use serde_json::{Value, json};

use crate::client::ledger::Tag;
use crate::client::scenario::{ENDLESS, Plan, Tool, What};
use crate::client::world::Reply;

/// That of an access token.
pub(crate) const LIFETIME: Duration = Duration::from_secs(120);

/// The notifications by which the server says that its tools and a resource have changed.
pub(crate) fn changes() -> [(&'static str, Value); 2] {
    ["notifications/tools/list_changed", "notifications/resources/updated"]
        .map(|method| (method, json!({"uri": "file:///watched"})))
}

const TOOLS: &str = concat!(
    r#"{"name":"mirrored","inputSchema":{"properties":{"region":{"x-mcp-header":"Region"}}}},"#,
    r#"{"name":"task","execution":{"taskSupport":"required"}},"#,
    r#"{"name":"invalid","inputSchema":{"$defs":{"a":{"x-mcp-header":"A"}}}}"#,
);

pub(crate) struct Content {
    /// What each call is, by its tag.
    pub(crate) calls: Vec<What>,
    /// Each access token's expiry, and whether it has the scope `write`. `None` if none is needed.
    tokens: Option<Vec<(Instant, bool)>>,
}

/// What the caller and the OAuth machine's embedder do later.
pub(crate) enum Alarm {
    Answer(QuestionId, Option<Tag>),
    Credential(QuestionId, bool),
    Oauth(WireId, Reply),
    Retry(Plan),
    LagEnds,
}

impl Content {
    pub(crate) fn new(wants_credentials: bool) -> Self {
        Self { calls: Vec::new(), tokens: wants_credentials.then(Vec::new) }
    }

    pub(crate) fn issue(&mut self, now: Instant, may_write: bool) -> String {
        let tokens = self.tokens.get_or_insert_default();
        tokens.push((now + LIFETIME, may_write));
        format!("s3cret-access-{}", tokens.len() - 1)
    }

    /// Says whether there was a token to revoke.
    pub(crate) fn revoke(&mut self) -> bool {
        self.tokens.iter_mut().flatten().for_each(|(expiry, _)| *expiry = Instant::ZERO);
        self.tokens.as_ref().is_some_and(|tokens| !tokens.is_empty())
    }
}

impl Script for Content {
    type Alarm = Alarm;

    fn recognize(&mut self, message: &Message) -> Option<Tag> {
        message.params()["_meta"]["tag"].as_u64().map(|tag| tag as Tag)
    }

    fn wants_credentials(&self) -> bool {
        self.tokens.is_some()
    }

    fn admit(&self, now: Instant, visit: &Visit) -> Result<(), Status> {
        let Some(tokens) = &self.tokens else { return Ok(()) };
        let token = visit.header("authorization").and_then(|it| it.strip_prefix("Bearer "));
        let token = token.and_then(|it| tokens.get(number_in(it)?)).filter(|it| now < it.0);
        let tool = visit.message.tag.map(|tag| self.calls[tag].work().tool);
        let (code, challenge) = match token {
            None => (401, "Bearer error=\"invalid_token\""),
            Some((_, false)) if tool == Some(Tool::Guarded) => {
                (403, "Bearer error=\"insufficient_scope\", scope=\"write\"")
            }
            Some(_) => return Ok(()),
        };
        Err(Status { header: ("WWW-Authenticate", challenge), ..Status::plain(code, Body::Empty) })
    }

    fn greeting(&self, _: bool) -> (&str, &str) {
        (r#""tools":{"listChanged":true},"resources":{"subscribe":true}"#, "")
    }

    fn tools(&self) -> String {
        TOOLS.into()
    }

    fn acknowledge(&self, _: &Value) -> String {
        r#"{"toolsListChanged":true}"#.into()
    }

    fn work(&self, tag: Tag) -> engine::Work {
        let (what, work) = (self.calls[tag], self.calls[tag].work());
        engine::Work {
            kind: match what {
                What::Tool(_) if work.tool == Tool::FailingTask => Kind::FailingTask,
                What::Tool(_) if work.is_task() => Kind::Task,
                What::Tool(_) | What::Read(_) => Kind::Job,
                What::List(pages, loops) => Kind::Pages(pages, loops),
                _ => Kind::Standard,
            },
            beats: if work.beats == ENDLESS { engine::ENDLESS } else { work.beats.into() },
            gap: work.gap,
            questions: work.questions,
            closes_stream: work.tool == Tool::Polling,
            is_mirrored: work.tool == Tool::Mirrored,
            needs_stream: false,
        }
    }

    fn progress(&self, _: Tag, _: u32) -> String {
        r#""progress":1"#.into()
    }

    fn question(&self, tag: Option<Tag>, left: u8, is_polled: bool) -> String {
        engine::question(if is_polled { 0 } else { usize::from(left) - 1 }, tag)
    }

    fn round(&self, tag: Option<Tag>, round: u8) -> String {
        let [first, second] = [0, 1].map(|it| engine::question(usize::from(round % 2) + it, tag));
        format!(r#""a":{{{first}}},"b":{{{second}}}"#)
    }

    fn outcome(&mut self, tag: Option<Tag>) -> Result<String, String> {
        // It serves for a tool and for a resource.
        Ok(format!(r#"{{"tag":{},"content":[],"contents":[]}}"#, tag.unwrap_or_default()))
    }
}

pub(crate) fn number_in(token: &str) -> Option<usize> {
    token.rsplit_once('-')?.1.parse().ok()
}
