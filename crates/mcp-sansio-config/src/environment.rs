//! The environment that a host would have, and what it would pass on.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::env;
use std::ffi::OsString;
use std::path::Path;

use mcp_sansio::shared::names_credential;

use crate::document::Value;
use crate::file::File;
use crate::hosts::{Dotenv, Host, Inherits, Scope};
use crate::text;

const MAX_DOTENV_MIB: u64 = 1;
/// How long a run of letters and digits has to be to count as a key under any name.
const SHORTEST_UNNAMED_KEY: usize = 32;

/// What the names of this project's own variables begin with. They are meant for no child.
pub(crate) const OWN_PREFIX: &str = "MCP_SANSIO_";

/// This process's environment, with what the host would load into it.
#[derive(Default)]
pub(crate) struct Environment {
    weaker: BTreeMap<String, String>,
    stronger: BTreeMap<String, String>,
    /// A plugin's own settings, which its child gets even if they are secrets.
    declared: BTreeMap<String, String>,
    /// Names, in upper case, that the user keeps from every child.
    blocked: HashSet<String>,
}

impl Environment {
    /// A file that the host loads unasked can't make an entry fail, so its flaw is only a warning.
    pub(crate) fn of(file: &File, host: &Host) -> (Self, Vec<String>) {
        let mut warnings = Vec::new();
        let weaker = hosts_dotenv(file, host.dotenv, &mut warnings);
        let declared = declared(file, host, &mut warnings);
        let start = file.place.start().map(|it| ("PWD".into(), it.display().to_string()));
        let stronger = file.variables.iter().cloned().chain(start).collect();
        let lists = file.documents().filter_map(|document| document.at(host.blocks?));
        let blocked = lists.flat_map(Value::items).filter_map(Value::text);
        let blocked = blocked.map(str::to_uppercase).collect();
        (Self { weaker, stronger, declared, blocked }, warnings)
    }

    pub(crate) fn get(&self, name: &str) -> Option<String> {
        let weaker = || env::var(name).ok().or_else(|| self.weaker.get(name).cloned());
        self.declared.get(name).or(self.stronger.get(name)).cloned().or_else(weaker)
    }

    /// The variables that a child with this command line gets, and the names of those that it would
    /// get from its host but doesn't here.
    ///
    /// A secret is passed on only if the command names it, as `docker run -e TOKEN` does. The host
    /// that reads a file here has secrets of its own, which were never meant for these servers.
    pub(crate) fn pass_on(
        &self,
        inherits: Inherits,
        command: &[String],
    ) -> (BTreeMap<OsString, OsString>, Vec<String>) {
        let (mut passed, mut withheld) = (BTreeMap::new(), Vec::new());
        let words: HashSet<_> = command.iter().flat_map(|it| words(it)).collect();
        let owned = |(name, value): (&String, &String)| (name.into(), value.into());
        let all: BTreeMap<OsString, OsString> = (self.weaker.iter().map(owned))
            .chain(env::vars_os())
            .chain(self.stronger.iter().map(owned))
            .collect();
        for (name, value) in all {
            let Some(text) = name.to_str() else { continue };
            // Windows keeps each drive's directory under a name such as `=C:`.
            if text.is_empty() || text.contains('=') || text.starts_with(OWN_PREFIX) {
                continue;
            }
            let is_secret = is_secret(text, &value.to_string_lossy());
            let has = |part: &&str| text.to_uppercase().contains(part);
            match inherits {
                Inherits::Basics => {}
                _ if self.blocked.contains(&text.to_uppercase()) => {}
                Inherits::AllBut(parts) if is_secret || parts.iter().any(has) => {}
                Inherits::All if is_secret && !words.contains(text) => withheld.push(text.into()),
                _ => drop(passed.insert(name, value)),
            }
        }
        passed.extend(self.declared.iter().map(owned));
        (passed, withheld)
    }
}

/// The parts of a command that may be names of variables.
pub(crate) fn words(command: &str) -> impl Iterator<Item = &str> {
    command.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
}

/// The assignments of a `.env` file, by the rules of Node's `dotenv`. Those of a shell would rewrite
/// the `$` in a password and the `\` in a Windows path, which no host does.
pub(crate) fn dotenv(path: &Path) -> Result<BTreeMap<String, String>, String> {
    let text = text::read(path, MAX_DOTENV_MIB)?;
    // Hosts disagree on whether these end a line, and the parser takes quadratic time over them.
    if text.contains(['\u{2028}', '\u{2029}']) {
        return Err("it has a Unicode line or paragraph separator".into());
    }
    Ok(dotenv_compat::parse(text.as_bytes()).into_iter().collect())
}

fn dotenv_or_warn(path: &Path, warnings: &mut Vec<String>) -> BTreeMap<String, String> {
    let warn = |cause| warnings.push(format!("{} is passed over: {cause}", path.display()));
    path.is_file().then(|| dotenv(path).map_err(warn).ok()).flatten().unwrap_or_default()
}

fn hosts_dotenv(file: &File, rule: Dotenv, warnings: &mut Vec<String>) -> BTreeMap<String, String> {
    let (names, skips, nearer) = match &rule {
        Dotenv::None => return BTreeMap::new(),
        Dotenv::Nearest { names, skips } => (*names, *skips, Some(file.place.project.ancestors())),
        Dotenv::InHome(name) => (std::slice::from_ref(name), &[][..], None),
    };
    for folder in nearer.into_iter().flatten().chain(file.place.home.as_deref()) {
        let Some(name) = names.iter().find(|name| folder.join(name).is_file()) else { continue };
        if let Some(warning) = file.distrust(folder, name) {
            warnings.push(warning);
            continue;
        }
        let mut variables = dotenv_or_warn(&folder.join(name), warnings);
        variables.retain(|it, _| Some(name) != names.last() || !skips.contains(&it.as_str()));
        return variables;
    }
    BTreeMap::new()
}

fn declared(file: &File, host: &Host, warnings: &mut Vec<String>) -> BTreeMap<String, String> {
    let Some(key) = host.declares.filter(|_| file.place.scope == Scope::Plugin) else {
        return BTreeMap::new();
    };
    let settings = file.root.get(key).into_iter().flat_map(Value::items);
    let names: BTreeSet<_> = settings.filter_map(|it| it.get("envVar")?.text()).collect();
    let mut variables = dotenv_or_warn(&file.place.base.join(".env"), warnings);
    variables.retain(|name, _| names.contains(name.as_str()));
    let lacking = names.iter().filter(|name| !variables.contains_key(**name));
    warnings.extend(lacking.map(|name| {
        format!("the setting {name} is not in the plugin's .env, and no keychain is read")
    }));
    variables
}

fn is_secret(name: &str, value: &str) -> bool {
    let upper = name.to_uppercase();
    let is_named = names_credential(name)
        || upper.split('_').any(|word| ["PAT", "DSN", "WEBHOOK"].contains(&word));
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    // A proxy's password is no secret from a child, which has to get past the proxy.
    let has_login = authority.is_some_and(|it| it.contains('@')) && !upper.ends_with("_PROXY");
    // As in a query, a connection string, options or headers.
    let mut pairs = value.split(['?', '&', ';', ',', ' ']).filter_map(|it| it.split_once('='));
    let has_pair = pairs
        .any(|(name, value)| !value.is_empty() && !name.contains('*') && names_credential(name));
    let is_run =
        |it: &str| it.len() >= SHORTEST_UNNAMED_KEY && it.bytes().any(|byte| byte.is_ascii_digit());
    let is_key = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.+=".contains(&byte))
        && value.split(['-', '.']).any(is_run);
    let is_shaped = has_login || has_pair || is_key || value.contains("PRIVATE KEY-----");
    !value.is_empty() && (is_named || is_shaped)
}

#[cfg(test)]
mod tests {
    use super::is_secret;

    #[test]
    fn a_secret_is_known_by_its_name_or_its_shape() {
        for (name, value, expected) in [
            ("GITHUB_TOKEN", "t", true),
            ("GITHUB_PAT", "t", true),
            ("DATABASE_URL", "postgres://me:pw@db/app", true),
            ("BANK", "ghp_0123456789abcdefghijklmnopqrstuvwxyz", true),
            ("OPENAI", "sk-proj-0123456789abcdefghijklmnopqrstuvwxyz", true),
            ("SENTRY_DSN", "d", true),
            ("SLACK_WEBHOOK_URL", "https://hooks/services/a", true),
            ("STORAGE", "AccountName=a;AccountKey=b", true),
            ("FEED", "https://feed/?access_token=t", true),
            ("DEPLOY", "-----BEGIN PRIVATE KEY-----", true),
            ("JAVA_OPTS", "-Xmx1g -Duser.language=en", false),
            ("LS_COLORS", "di=01;34:*.key=00", false),
            ("TENANT", "123e4567-e89b-12d3-a456-426614174000", false),
            ("DATABASE_URL", "postgres://db/app@2", false),
            ("HTTPS_PROXY", "http://me:pw@proxy", false),
            ("SSH_AUTH_SOCK", "/run/agent", false),
            ("JAVA_HOME", "/usr/lib/jvm/java-21-openjdk-amd64", false),
            ("API_KEY", "", false),
        ] {
            assert_eq!(is_secret(name, value), expected, "{name}={value}");
        }
    }
}
