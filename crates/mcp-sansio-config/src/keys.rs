//! Takes values out of an entry, and so knows which of its keys nothing took.
//!
//! An error or a warning names a key but not its value, which can be a secret.

use std::collections::HashSet;
use std::path::PathBuf;

use mcp_sansio::Secrets;

use crate::document::Value;
use crate::environment::Environment;
use crate::file::File;
use crate::hosts::{Host, Tilde};
use crate::place::Place;
use crate::variables::{Spot, Variables};

/// A wrong file can have any number of causes for a warning.
const MAX_WARNINGS: usize = 16;

/// Keys that have no bearing on a connection: notes for people, and what a host shows its model or
/// asks its user before a call.
const HARMLESS: &str = "alwaysAllow alwaysLoad autoApprove autoStart comment \
    default_tools_approval_mode deferTools description dev disableToolCache disabled displayName \
    enabled filterMapping gallery icon id name note notes oauth/enabled remote required settings \
    slowConnectionThresholdMs source supports_parallel_tool_calls title trust version";

const OFF_BY_DEFAULT: [&str; 3] = ["oauth", "oidc", "sandbox"];

pub(crate) struct Keys<'a> {
    pub(crate) host: &'static Host,
    pub(crate) place: &'a Place,
    pub(crate) environment: &'a Environment,
    entry: &'a Value,
    variables: Variables<'a>,
    taken: HashSet<&'static str>,
    warnings: Vec<String>,
}

impl<'a> Keys<'a> {
    pub(crate) fn new(
        file: &'a File,
        host: &'static Host,
        entry: &'a Value,
        environment: &'a Environment,
    ) -> Self {
        let tables = ["env", "environment"].into_iter().filter_map(|key| entry.get(key));
        let own = tables.flat_map(Value::members);
        // An entry that only hands a variable on, as `"KEY": "${KEY}"` does, gives it no new value.
        let is_new = |name, value: &str| !value.contains(&format!("${{{name}"));
        let own = own.filter(|(name, value)| value.text().is_some_and(|it| is_new(name, it)));
        let own = own.map(|(name, _)| name.as_str()).collect();
        let place = &file.place;
        let variables = Variables::new((host, place), environment, file.input_defaults(), own);
        let taken = HARMLESS.split(' ').collect();
        Self { host, place, environment, entry, variables, taken, warnings: Vec::new() }
    }

    /// Looks at a key without taking it.
    pub(crate) fn peek(&self, key: &str) -> Option<&'a Value> {
        self.entry.at(key)
    }

    /// Takes the first of a setting's spellings that the entry has.
    pub(crate) fn take(&mut self, spellings: &[&'static str]) -> Option<(String, &'a Value)> {
        let (key, value) = spellings.iter().find_map(|key| Some((*key, self.peek(key)?)))?;
        if self.taken.insert(key) && self.host.ignores.contains(&key) {
            self.warn(format!("{key:?} is followed here, but {} ignores it", self.host.called()));
        }
        Some((key.replace('/', "."), value))
    }

    /// A setting without the spaces around it, unless nothing else is left.
    pub(crate) fn text(&mut self, spellings: &[&'static str]) -> Result<Option<String>, String> {
        let Some((key, value)) = self.take(spellings) else { return Ok(None) };
        let text = self.expand(&key, value, Spot::Setting)?;
        Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    /// A path that starts at the project or the plugin if it is relative.
    pub(crate) fn path(&mut self, key: &'static str) -> Result<Option<PathBuf>, String> {
        let path = self.text(&[key])?.map(|text| self.as_path(key, &text)).transpose()?;
        Ok(path.map(|path| self.place.base.join(path)))
    }

    pub(crate) fn as_path(&mut self, key: &str, text: &str) -> Result<PathBuf, String> {
        if text.contains(char::is_control) {
            return Err(format!(r"{key:?} has a control character; write \ as \\"));
        }
        let Some(path) = self.place.in_home(text) else { return Ok(text.into()) };
        if self.host.tilde == Tilde::Nowhere {
            self.warn(format!(
                "the ~ in {key:?} is replaced here, but not by {}",
                self.host.called()
            ));
        }
        Ok(path)
    }

    /// The names and values of a table. A name that comes twice counts once, and `None` is `null`.
    pub(crate) fn pairs(
        &mut self,
        spellings: &[&'static str],
    ) -> Result<Vec<(&'a str, Option<String>)>, String> {
        let Some((key, table)) = self.take(spellings) else { return Ok(Vec::new()) };
        if !matches!(table, Value::Table(_)) && !table.is_blank() {
            return Err(format!("{key:?} must be an object"));
        }
        let (mut seen, mut pairs) = (HashSet::new(), Vec::new());
        for (name, value) in table.members().iter().rev().filter(|(name, _)| seen.insert(name)) {
            let place = format!("{key}.{}", shown(name));
            let is_set = !matches!(value, Value::Null);
            let value = is_set.then(|| self.expand(&place, value, Spot::Setting)).transpose()?;
            pairs.push((name.as_str(), value));
        }
        pairs.reverse();
        Ok(pairs)
    }

    pub(crate) fn expand(
        &mut self,
        key: &str,
        value: &Value,
        spot: Spot,
    ) -> Result<String, String> {
        let text = value.text().ok_or_else(|| format!("{key:?} must be a string"))?;
        let about = |cause| format!("{key:?} {cause}");
        let (text, warning) = self.variables.expand(text, spot).map_err(about)?;
        warning.into_iter().for_each(|warning| self.warn(about(warning)));
        Ok(text)
    }

    /// The variables that the host defines for what it launches.
    pub(crate) fn set_by_host(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.host.sets.iter().filter_map(|&it| match it.split_once('=') {
            Some((name, value)) => Some((name, value.into())),
            None => Some((it, self.variables.predefined(it)?.1)),
        })
    }

    /// Whether a path, as it is written, leads to a file.
    pub(crate) fn is_file(&mut self, written: &str) -> bool {
        self.variables.expand(written, Spot::Setting).is_ok_and(|(path, _)| {
            self.place.in_home(&path).unwrap_or_else(|| self.place.base.join(path)).is_file()
        })
    }

    pub(crate) fn secrets(&self) -> Secrets {
        self.variables.secrets()
    }

    pub(crate) fn warn(&mut self, warning: String) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(warning);
        }
    }

    /// The warnings, with one for the keys that nothing took. So a setting is never passed over in
    /// silence, not even one that a host gains later.
    pub(crate) fn finish(mut self, outside: impl Iterator<Item = String>) -> Vec<String> {
        let mut left = Vec::from_iter(outside);
        self.untaken("", self.entry, &mut left);
        let mut names = Vec::from_iter(left.iter().take(MAX_WARNINGS).map(|it| format!("{it:?}")));
        names.extend((left.len() > MAX_WARNINGS).then(|| "more".into()));
        if !names.is_empty() {
            self.warnings.push(format!("it is used without {}", names.join(", ")));
        }
        self.warnings
    }

    fn untaken(&self, prefix: &str, table: &Value, left: &mut Vec<String>) {
        for (key, value) in table.members() {
            let path = format!("{prefix}{key}");
            // An empty list of the only tools to offer is the strictest of all.
            let allows_tools = ["tools", "enabled_tools", "includeTools"].contains(&&*path);
            let asks_nothing = match value {
                Value::List(tools) if allows_tools => tools.iter().any(|it| it.text() == Some("*")),
                // It may turn off a check or a permission, as in `"oauthPublicClient": false`.
                Value::Text(text) if text == "false" => OFF_BY_DEFAULT.contains(&&*path),
                _ => value.is_blank(),
            };
            if asks_nothing || self.taken.contains(&*path) || key.starts_with(['_', '$', '/']) {
                continue;
            }
            match (&*path, value) {
                ("oauth" | "auth", Value::Table(_)) => self.untaken(&(path + "/"), value, left),
                _ => left.push(prefix.replace('/', ".") + shown(key)),
            }
        }
    }
}

/// A value may have been pasted with its name.
fn shown(name: &str) -> &str {
    name.split([':', '=', ' ']).next().unwrap_or_default()
}
