//! How each server of `status` has done.

use std::time::Duration;

use console::{Alignment, measure_text_width, pad_str};
use serde_json::json;

use crate::escape;
use crate::failure::Failure;

/// A longer name doesn't push the other rows to the right.
const MAX_ALIGNED: usize = 40;

/// As much as was learned of one server.
#[derive(Default)]
pub(crate) struct Health {
    pub(crate) is_disabled: bool,
    pub(crate) revision: Option<String>,
    pub(crate) start_up: Option<Duration>,
    pub(crate) tools: Option<usize>,
    pub(crate) login: Option<&'static str>,
    pub(crate) failure: Option<Failure>,
}

impl Health {
    fn state(&self) -> &'static str {
        match self.failure {
            Some(_) => "failed",
            None if self.is_disabled => "disabled",
            None => "ok",
        }
    }

    pub(crate) fn to_json(&self, name: &str) -> String {
        let error = |it: &Failure| json!({"exitCode": it.exit as u8, "message": it.message});
        let row = json!({
            "name": name,
            "status": self.state(),
            "protocolVersion": self.revision,
            "tools": self.tools,
            "startUpSeconds": self.start_up.map(|it| it.as_millis() as f64 / 1000.0),
            "login": self.login,
            "error": self.failure.as_ref().map(error),
        });
        row.to_string()
    }
}

/// Its columns are known beforehand, so that a row needn't wait for those below it.
pub(crate) struct HealthTable {
    name_width: usize,
}

impl HealthTable {
    pub(crate) fn new(names: &[&str]) -> Self {
        let widths = names.iter().map(|name| measure_text_width(&escape::line(name)));
        Self { name_width: widths.filter(|&it| it <= MAX_ALIGNED).fold("SERVER".len(), usize::max) }
    }

    pub(crate) fn heading(&self) -> String {
        self.line(["SERVER", "REVISION", "TOOLS", "START-UP", "LOGIN", "STATUS"].map(Into::into))
    }

    pub(crate) fn row(&self, name: &str, health: &Health) -> String {
        let cause = health.failure.as_ref().map(|it| format!(": {}", it.message));
        let cells = [
            Some(name.into()),
            health.revision.clone(),
            health.tools.map(|count| count.to_string()),
            health.start_up.map(|time| format!("{:.2} s", time.as_secs_f64())),
            health.login.map(Into::into),
            Some(health.state().to_owned() + &cause.unwrap_or_default()),
        ];
        self.line(cells.map(|cell| cell.map_or("-".into(), |cell| escape::line(&cell))))
    }

    fn line(&self, [name, revision, tools, start_up, login, state]: [String; 6]) -> String {
        let name = pad_str(&name, self.name_width, Alignment::Left, None);
        format!("{name}  {revision:10}  {tools:>5}  {start_up:>8}  {login:9}  {state}\n")
    }
}
