//! The environment that a host would have, and what it would pass on.

use std::collections::{BTreeMap, HashSet};
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use mcp_sansio::shared::names_credential;

use crate::document::Value;
use crate::file::File;
use crate::hosts::{Dotenv, Host, Inherits, Scope};
use crate::place::Place;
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
}

impl Environment {
    /// A file that the host loads unasked can't make an entry fail, so its flaw is only a warning.
    pub(crate) fn of(file: &File, host: &Host) -> (Self, Option<String>) {
        let (mut environment, mut warning) = (Self::default(), None);
        if let Some(path) = find_dotenv(host.dotenv, &file.place) {
            match dotenv(&path) {
                Ok(pairs) => environment.weaker.extend(pairs),
                Err(cause) => warning = Some(format!("{} is passed over: {cause}", path.display())),
            }
        }
        let tables = file.neighbours.iter().filter_map(|neighbour| neighbour.get("env"));
        let pairs = tables.flat_map(Value::members);
        let set = pairs.filter_map(|(name, value)| Some((name.clone(), value.text()?.into())));
        let start = file.place.start().map(|it| ("PWD".into(), it.display().to_string()));
        environment.stronger.extend(set.chain(start));
        (environment, warning)
    }

    pub(crate) fn get(&self, name: &str) -> Option<String> {
        let weaker = || env::var(name).ok().or_else(|| self.weaker.get(name).cloned());
        self.stronger.get(name).cloned().or_else(weaker)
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
        let is_outside_name = |c: char| !c.is_ascii_alphanumeric() && c != '_';
        let words: HashSet<_> = command.iter().flat_map(|it| it.split(is_outside_name)).collect();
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
                Inherits::AllBut(parts) if is_secret || parts.iter().any(has) => {}
                Inherits::All if is_secret && !words.contains(text) => withheld.push(text.into()),
                _ => drop(passed.insert(name, value)),
            }
        }
        (passed, withheld)
    }
}

/// The assignments of a `.env` file, by the rules of Node's `dotenv`. Those of a shell would rewrite
/// the `$` in a password and the `\` in a Windows path, which no host does.
pub(crate) fn dotenv(path: &Path) -> Result<Vec<(String, String)>, String> {
    Ok(dotenv_compat::parse(text::read(path, MAX_DOTENV_MIB)?.as_bytes()).into_iter().collect())
}

fn find_dotenv(dotenv: Dotenv, place: &Place) -> Option<PathBuf> {
    let (names, mut folders) = match &dotenv {
        Dotenv::None => return None,
        Dotenv::Nearest(names) => (*names, Vec::from_iter(place.project.ancestors())),
        Dotenv::InHome(name) => (std::slice::from_ref(name), Vec::new()),
    };
    folders.splice(..0, (place.scope == Scope::Plugin).then_some(&*place.base));
    folders.extend(place.home.as_deref());
    let mut paths = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
    paths.find(|path| path.is_file())
}

fn is_secret(name: &str, value: &str) -> bool {
    let last_word = name.rsplit('_').next().unwrap_or_default().to_uppercase();
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    // A proxy's password is no secret from a child, which has to get past the proxy.
    let has_login = authority.is_some_and(|it| it.contains('@')) && last_word != "PROXY";
    let is_key = value.len() >= SHORTEST_UNNAMED_KEY
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && value.bytes().any(|byte| byte.is_ascii_digit());
    !value.is_empty() && (names_credential(name) || last_word == "PAT" || has_login || is_key)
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
