//! All that an entry says.

use std::time::Duration;

use mcp_sansio::Config;

use crate::document::Value;
use crate::environment::Environment;
use crate::file::File;
use crate::hosts::Host;
use crate::keys::Keys;
use crate::lists::Listed;
use crate::route::Route;

const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

/// An entry, as its own host would run it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// How its server is reached.
    pub route: Route,
    /// The limit on connecting.
    pub connect_timeout: Option<Duration>,
    /// The limit on each call as a whole.
    pub call_timeout: Option<Duration>,
    /// A sentence for each way in which this is not what the host would do, such as a filter of tools
    /// that is not applied. Show them to the user.
    pub warnings: Vec<String>,
}

impl Settings {
    pub(crate) fn read(file: &File, listed: &Listed) -> Result<Self, String> {
        let Listed { name, settings, host, list, off, .. } = listed;
        if let Some(why) = off {
            return Err(why.clone());
        }
        if !matches!(settings, Value::Table(_)) {
            return Err("its settings must be an object".into());
        }
        let (environment, flaws) = Environment::of(file, host);
        let mut keys = Keys::new(file, host, settings, &environment);
        file.warnings.iter().cloned().chain(flaws).for_each(|warning| keys.warn(warning));
        if !host.lists.contains(list) {
            let (host, list) = (host.called(), host.lists[0]);
            keys.warn(format!("{host} would not find it, since it is not in {list:?}"));
        }
        let route = Route::read(&mut keys, listed)?;
        let (connect_timeout, call_timeout) = timeouts(&mut keys);
        let warnings = keys.finish(outside(file, host, name).map(|it| it.replace('/', ".")));
        Ok(Self { route, connect_timeout, call_timeout, warnings })
    }

    /// Gives a session's configuration the entry's timeouts.
    pub fn configure(&self, mut config: Config) -> Config {
        if let Some(limit) = self.connect_timeout {
            config = config.connect_timeout(limit);
        }
        match self.call_timeout {
            Some(limit) => config.total_timeout(limit).idle_timeout(None),
            None => config,
        }
    }
}

/// The settings outside a server's entry that bear on it, and are only named.
fn outside(file: &File, host: &Host, server: &str) -> impl Iterator<Item = &'static str> {
    let values = move |key| file.documents().filter_map(move |document| document.at(key));
    // A denial by name is honoured, unlike one by command or URL.
    let is_by_name = |item: &Value| item.get("serverName").is_some();
    let is_set = move |key: &&'static str| match host.denied.contains(key) {
        true => !values(*key).flat_map(Value::items).all(is_by_name),
        false => !values(*key).all(Value::is_blank),
    };
    let forbidding = host.forbids.iter().filter(move |(key, prefix)| {
        let mut rules = values(*key).flat_map(forbidden).filter_map(|it| it.strip_prefix(prefix));
        rules.any(|rule| is_about(rule, server))
    });
    host.named.iter().copied().filter(is_set).chain(forbidding.map(|(key, _)| *key))
}

/// The items of a list of rules, or the keys that a table of them says no to.
fn forbidden(rules: &Value) -> impl Iterator<Item = &str> {
    let denied =
        rules.members().iter().filter(|(_, it)| matches!(it.text(), Some("false" | "deny")));
    rules.items().iter().filter_map(Value::text).chain(denied.map(|(rule, _)| rule.as_str()))
}

/// Whether a rule such as `notes`, `notes_delete` or `no*` covers any tool of a server.
fn is_about(rule: &str, server: &str) -> bool {
    rule.split_once('*').is_some_and(|(start, _)| server.starts_with(start))
        || rule.strip_prefix(server).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
}

/// The limits on connecting and on a call. One that is no number above zero is left, and so is named.
fn timeouts(keys: &mut Keys<'_>) -> (Option<Duration>, Option<Duration>) {
    let rule = keys.host.timeout;
    let mut take = |key: &'static str, unit: Duration, least: Duration| {
        let number: f64 = keys.peek(key)?.text()?.trim().parse().ok()?;
        let limit = Duration::try_from_secs_f64(number * unit.as_secs_f64()).ok()?.min(YEAR);
        (limit >= least).then(|| keys.take(&[key])).map(|_| limit)
    };
    let (second, millisecond) = (Duration::from_secs(1), Duration::from_millis(1));
    let both = rule.and_then(|rule| take("timeout", rule.unit, rule.least));
    let connect = take("startup_timeout_sec", second, millisecond)
        .or_else(|| take("startup_timeout_ms", millisecond, millisecond))
        .or_else(|| Some(both?.max(rule?.to_connect?)));
    (connect, take("tool_timeout_sec", second, millisecond).or(both))
}
