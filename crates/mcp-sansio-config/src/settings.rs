//! All that an entry says.

use std::time::Duration;

use mcp_sansio::Config;

use crate::document::Value;
use crate::environment::Environment;
use crate::file::File;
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
        let Listed { name, settings, host, list, off } = listed;
        if let Some(why) = off {
            return Err(why.clone());
        }
        if !matches!(settings, Value::Table(_)) {
            return Err("its settings must be an object".into());
        }
        let (environment, flaw) = Environment::of(file, host);
        let mut keys = Keys::new(file, host, settings, &environment);
        file.warnings.iter().cloned().chain(flaw).for_each(|warning| keys.warn(warning));
        if !host.lists.contains(list) {
            let (host, list) = (host.called(), host.lists[0]);
            keys.warn(format!("{host} would not find it, since it is not in {list:?}"));
        }
        let route = Route::read(&mut keys, name)?;
        let (connect_timeout, call_timeout) = timeouts(&mut keys);
        let is_set = |key: &&&str| file.root.at(key).is_some_and(|value| !value.is_blank());
        let warnings = keys.finish(host.named.iter().filter(is_set).map(|it| it.replace('/', ".")));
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
