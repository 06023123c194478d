//! Reads the lists of servers that people keep for Claude, Cursor and VS Code.
//!
//! ```no_run
//! # use mcp_sansio_client::config_file;
//! for entry in config_file::read(".vscode/mcp.json")? {
//!     match entry.server() {
//!         Ok(server) => println!("{}: {server:?}", entry.name()),
//!         Err(error) => eprintln!("{error}"),
//!     }
//! }
//! # Ok::<(), mcp_sansio::Error>(())
//! ```

mod entry;
mod env_file;
mod text;
mod variables;

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jsonc_parser::ast::{ObjectProp, Value};
use jsonc_parser::common::Ranged;
use mcp_sansio::{Error, ErrorKind};

use crate::Server;
use text::member;
use variables::Variables;

const MAX_FILE_MIB: u64 = 64;

/// Where each application keeps its servers.
const LISTS: [&[&str]; 6] = [
    &["mcpServers"],
    &["servers"],
    &["mcp", "servers"],
    &["mcp.servers"],
    &["settings", "mcp", "servers"],
    &["customizations", "vscode", "mcp", "servers"],
];

/// One named server of a config file.
#[derive(Clone)]
pub struct Entry {
    name: String,
    disabled: bool,
    file: Arc<File>,
    /// Where its settings stand in the file's text.
    settings: Range<usize>,
}

struct File {
    path: PathBuf,
    text: String,
    variables: Variables,
}

impl Entry {
    /// The name that the file gives it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the file turns it off.
    pub fn is_disabled(&self) -> bool {
        self.disabled
    }

    /// How to reach it.
    ///
    /// Its `envFile` is read now, and variables such as `${HOME}`, `${PORT:-80}`, `${env:KEY}` and
    /// `${workspaceFolder}` are replaced, from this process's environment and the file's place.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidInput`] if the entry is disabled or wrong, uses a variable that has no
    /// value, or its values or its `envFile` are over 1 MiB. The message names the file, the server
    /// and the cause.
    pub fn server(&self) -> Result<Server, Error> {
        let Self { name, file, .. } = self;
        let server = match self.disabled {
            true => Err("it is disabled".into()),
            false => text::parse(&file.text[self.settings.clone()])
                .and_then(|settings| entry::server(&settings, &file.variables)),
        };
        server.map_err(|cause| invalid(&file.path, &format!("server {name:?}: {cause}")))
    }
}

/// Leaves out the settings, which can hold secrets.
impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, disabled, .. } = self;
        f.debug_struct("Entry")
            .field("name", name)
            .field("disabled", disabled)
            .finish_non_exhaustive()
    }
}

/// Reads the servers of a JSON file, in its order. Comments and trailing commas are allowed.
///
/// Nothing is launched. A config file names programs to run, so read only one that the user trusts.
///
/// # Errors
/// [`ErrorKind::InvalidInput`] if the file can't be read, isn't JSON or has no list of servers, or
/// is over 64 MiB, 2 million tokens or 128 levels. A bad entry costs only itself: see
/// [`Entry::server`].
pub fn read(path: impl AsRef<Path>) -> Result<Vec<Entry>, Error> {
    let path = path.as_ref();
    let entries = text::read(path, MAX_FILE_MIB).and_then(|text| entries(text, path));
    entries.map_err(|cause| invalid(path, &cause))
}

fn invalid(path: &Path, cause: &str) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("{}: {cause}", path.display()))
}

fn entries(text: String, path: &Path) -> Result<Vec<Entry>, String> {
    let file = Arc::new(File { path: path.into(), text, variables: Variables::for_file(path) });
    let root = text::parse(&file.text)?;

    let mut lists = Vec::new();
    for keys in LISTS {
        match keys.iter().try_fold(&root, |value, key| member(value.as_object()?, key)) {
            Some(Value::Object(list)) => lists.push(list),
            Some(_) => return Err(format!("{:?} must be an object of servers", keys.join("."))),
            None => {}
        }
    }
    if lists.is_empty() {
        return Err(r#"it has no "mcpServers", "servers" or "mcp.servers" object"#.into());
    }

    // Of two servers with one name the later counts, as in the applications themselves.
    let mut seen = HashSet::new();
    let listed = lists.iter().flat_map(|list| &list.properties);
    let latest: Vec<_> = listed.rev().filter(|server| seen.insert(server.name.as_str())).collect();
    Ok(latest.into_iter().rev().map(|server| to_entry(server, &file)).collect())
}

fn to_entry(listed: &ObjectProp<'_>, file: &Arc<File>) -> Entry {
    Entry {
        name: listed.name.as_str().into(),
        disabled: entry::is_disabled(&listed.value),
        file: Arc::clone(file),
        settings: listed.value.start()..listed.value.end(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_keep_the_files_order_and_a_repeated_name_counts_once() {
        let text = r#"{"mcpServers": {
            "b": {"command": "early"},
            "off": {"command": "x", "disabled": true},
            "a": {"command": "~/my tools/a"},
            "b": {"command": "late", "args": ["s3cr3t"], "env": {"KEY": "s3cr3t"}},
        }}"#;
        let entries = entries(text.into(), Path::new("mcp.json")).unwrap();

        let listed: Vec<_> = entries.iter().map(|it| (it.name(), it.is_disabled())).collect();
        assert_eq!(listed, [("off", true), ("a", false), ("b", false)]);
        let refusal = entries[0].server().unwrap_err();
        assert_eq!(refusal.to_string(), r#"mcp.json: server "off": it is disabled"#);
        let shown = format!("{entries:?} {:?}", Vec::from_iter(entries.iter().map(Entry::server)));
        assert!(shown.contains("my tools") && !shown.contains('~'), "{shown}");
        assert!(shown.contains("late") && !shown.contains("s3cr3t"), "{shown}");
    }
}
