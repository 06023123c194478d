//! What went over the wire, from the lines of a recording.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;
use std::{fmt, mem};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

/// A line that is longer than this is shown in pieces.
const MAX_HELD_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Direction {
    Sent,
    Received,
    Stderr,
    /// Something that happened, as opposed to something that was said.
    Remark,
}
use Direction::{Received, Remark, Sent, Stderr};

/// One line of a message, its headers, or a remark.
#[derive(Debug)]
pub(crate) struct Row {
    pub(super) at: Duration,
    /// The process or the HTTP exchange, such as `#2` or `oauth#1`.
    pub(super) channel: String,
    pub(super) direction: Direction,
    text: String,
}

impl Row {
    fn mark_and_name(&self) -> (char, &'static str) {
        match self.direction {
            Sent => ('>', "sent"),
            Received => ('<', "received"),
            Stderr => ('!', "stderr"),
            Remark => ('*', "remark"),
        }
    }

    pub(crate) fn to_json(&self) -> String {
        let (seconds, (_, kind)) = (self.at.as_secs_f64(), self.mark_and_name());
        json!({"seconds": seconds, "channel": self.channel, "kind": kind, "text": self.text})
            .to_string()
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (seconds, (mark, _)) = (self.at.as_secs_f64(), self.mark_and_name());
        write!(f, "{seconds:8.3} {:>3} {mark} {}", self.channel, self.text)
    }
}

#[derive(Default)]
pub(crate) struct Transcript {
    at: Duration,
    /// The channel of the line at hand.
    channel: String,
    /// The lines that have yet to end. A read can stop anywhere.
    held: BTreeMap<(String, Direction), Vec<u8>>,
    rows: Vec<Row>,
    ended_call: Option<u64>,
    has_closed: bool,
    has_sent: bool,
    has_whole_messages: bool,
}

impl Transcript {
    /// The rows that one line of a recording completes, or `None` if it is damaged.
    pub(crate) fn take(&mut self, line: &[u8]) -> Option<Vec<Row>> {
        if line.trim_ascii().is_empty() {
            return Some(Vec::new());
        }
        let line: Value = serde_json::from_slice(line).ok().filter(Value::is_object)?;
        if line.get("config").is_some() {
            let rest = self.finish();
            (self.at, self.has_closed) = (Duration::ZERO, false);
            self.has_whole_messages = line["config"]["transport"] == "messages";
            return Some(rest);
        }
        self.at = line["at"].as_u64().map_or(self.at, Duration::from_nanos).max(self.at);
        let owner = if line.get("oauth").is_some() { "oauth" } else { "" };
        self.channel =
            line["channel"].as_u64().map(|it| format!("{owner}#{it}")).unwrap_or_default();
        let is_end = line["event"] == "succeeded" || line["event"] == "failed";
        self.ended_call = line["call"].as_u64().filter(|_| is_end);
        self.has_closed |= line["event"] == "closed";
        self.tell(&line);
        Some(mem::take(&mut self.rows))
    }

    /// The rows of lines that never ended.
    pub(crate) fn finish(&mut self) -> Vec<Row> {
        for ((channel, direction), text) in mem::take(&mut self.held) {
            self.channel = channel;
            self.push(direction, &text);
        }
        mem::take(&mut self.rows)
    }

    /// The call whose end the last line told of.
    pub(super) fn take_ended_call(&mut self) -> Option<u64> {
        self.ended_call.take()
    }

    /// Whether the latest session has been closed. It is said once.
    pub(crate) fn take_close(&mut self) -> bool {
        mem::take(&mut self.has_closed)
    }

    /// Recordings of the first format have only what was received.
    pub(crate) fn has_sent(&self) -> bool {
        self.has_sent
    }

    fn tell(&mut self, line: &Value) {
        for (key, direction) in [("sent", Sent), ("received", Received)] {
            if let Some(message) = line.get(key) {
                self.has_sent |= direction == Sent;
                self.push(direction, &bytes(&message["start"]));
                self.headers(direction, message);
                self.push(direction, &bytes(&message["body"]));
            }
        }
        if line["remark"] == true {
            self.push(Remark, &bytes(&line["oauth"]));
        }
        let text = bytes(&line["text"]);
        let kind = ["do", "action", "event"].into_iter().find_map(|key| line[key].as_str());
        match kind.unwrap_or_default() {
            "head" => {
                self.push(Received, format!("HTTP {}", line["status"]).as_bytes());
                self.headers(Received, line);
            }
            "data" if self.has_whole_messages => self.push(Received, &text),
            "data" => self.stream(Received, &text),
            "stderr" => self.stream(Stderr, &text),
            "ended" => self.end(Received),
            "stderr_ended" => self.end(Stderr),
            "release" => [Received, Stderr].into_iter().for_each(|it| self.end(it)),
            "open" => self.remark("starting the server", b""),
            "close_input" => self.remark("closing its stdin", b""),
            "terminate" => self.remark("terminating it", b""),
            "exited" => self.remark("it has ended: ", &text),
            "not_sent" => self.remark("not sent: ", &text),
            "failed" if line.get("event").is_some() => self.remark("a call ", &text),
            "failed" => self.remark("failed: ", &text),
            "note" | "disconnected" | "state_lost" => self.remark("", &text),
            _ => {}
        }
    }

    fn headers(&mut self, direction: Direction, message: &Value) {
        let list = |key| message[key].as_array().map_or(&[][..], Vec::as_slice);
        let masked: BTreeSet<_> = list("masked").iter().map(Value::as_str).collect();
        let field = |header: &Value| {
            // A mask of digits would pass for the value.
            let is_masked = masked.contains(&header[0].as_str());
            let value = if is_masked { b"[hidden]".into() } else { bytes(&header[1]) };
            [bytes(&header[0]), value].join(&b": "[..])
        };
        // With a row for each, the messages would be lost among them.
        self.push(direction, &Vec::from_iter(list("headers").iter().map(field)).join(&b" | "[..]));
    }

    fn stream(&mut self, direction: Direction, chunk: &[u8]) {
        let held = self.held.entry((self.channel.clone(), direction)).or_default();
        let end = chunk.iter().rposition(is_break).map(|at| held.len() + at);
        held.extend(chunk);
        if let Some(end) = end.or((held.len() > MAX_HELD_BYTES).then_some(held.len())) {
            let rest = held.split_off(end);
            let lines = mem::replace(held, rest);
            self.push(direction, &lines);
        }
    }

    fn end(&mut self, direction: Direction) {
        let rest = self.held.remove(&(self.channel.clone(), direction));
        self.push(direction, &rest.unwrap_or_default());
    }

    fn remark(&mut self, lead: &str, text: &[u8]) {
        self.push(Remark, &[lead.as_bytes(), text].concat());
    }

    /// Each line gets a row, so that no text can pass for a row of its own.
    fn push(&mut self, direction: Direction, text: &[u8]) {
        for line in text.split(is_break).filter(|line| !line.is_empty()) {
            let (channel, text) = (self.channel.clone(), String::from_utf8_lossy(line).into());
            self.rows.push(Row { at: self.at, channel, direction, text });
        }
    }
}

fn is_break(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// A recording has text as it is, and anything else in Base64.
fn bytes(value: &Value) -> Vec<u8> {
    let encoded = || STANDARD.decode(value["base64"].as_str()?).ok();
    value.as_str().map(Vec::from).or_else(encoded).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_shown_once_and_whole_however_it_was_cut() {
        let mut transcript = Transcript::default();
        let lines = [
            json!({"do": "data", "channel": 1, "at": 1_000_000, "text": {"base64": "YcM="}}),
            json!({"do": "data", "channel": 2, "at": 2_000_000, "text": "other\r\n\r\nla"}),
            json!({"do": "data", "channel": 1, "at": 3_000_000, "text": {"base64": "qQpi"}}),
            json!({"action": "release", "channel": 1, "text": "release"}),
        ];
        let rows = lines.iter().flat_map(|it| transcript.take(it.to_string().as_bytes()).unwrap());
        let mut rows: Vec<Row> = rows.collect();
        rows.extend(transcript.finish());
        let shown: Vec<_> = rows.iter().map(|row| row.to_string().trim().to_owned()).collect();
        assert_eq!(
            shown,
            ["0.002  #2 < other", "0.003  #1 < aé", "0.003  #1 < b", "0.003  #2 < la"]
        );
    }
}
