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
mod variables;

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::{CollectOptions, ParseOptions};
use mcp_sansio::{Error, ErrorKind};

use crate::Server;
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
#[derive(Clone, Debug)]
pub struct Entry {
    name: String,
    disabled: bool,
    server: Result<Server, Error>,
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
    /// # Errors
    /// [`ErrorKind::InvalidInput`] if the entry is disabled or wrong, or uses a variable that has
    /// no value. The message names the file, the server and the cause.
    pub fn server(&self) -> Result<Server, Error> {
        self.server.clone()
    }
}

/// Reads the servers of a JSON file, in its order. Comments and trailing commas are allowed.
///
/// Variables such as `${HOME}`, `${PORT:-80}`, `${env:KEY}` and `${workspaceFolder}` are replaced
/// now, from this process's environment and the file's place. Nothing is launched. A config file
/// names programs to run, so read only one that the user trusts.
///
/// # Errors
/// [`ErrorKind::InvalidInput`] if the file can't be read, is over 64 MiB, isn't JSON or has no list
/// of servers. A bad entry costs only itself: see [`Entry::server`].
pub fn read(path: impl AsRef<Path>) -> Result<Vec<Entry>, Error> {
    let path = path.as_ref();
    let text = read_text(path).map_err(|cause| invalid(path, &cause))?;
    parse(&text, path, &Variables::for_file(path)).map_err(|cause| invalid(path, &cause))
}

fn invalid(path: &Path, cause: &str) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("{}: {cause}", path.display()))
}

fn read_text(path: &Path) -> Result<String, String> {
    let (limit, mut bytes) = (MAX_FILE_MIB << 20, Vec::new());
    let length = File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|cause| cause.to_string())?;
    if length as u64 > limit {
        return Err(format!("it is larger than the limit of {MAX_FILE_MIB} MiB"));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err("it is not UTF-8 text; save it as UTF-8".into()),
    }
}

fn parse(text: &str, path: &Path, variables: &Variables) -> Result<Vec<Entry>, String> {
    // JSON5's escapes would read "C:\Users" as "C:Users", and say nothing.
    let options = ParseOptions {
        allow_extended_string_escapes: false,
        allow_missing_commas: false,
        ..ParseOptions::default()
    };
    let document = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options)
        .map_err(|cause| format!("it is not valid JSON: {cause}"))?;
    let root = document.value.ok_or("it is empty")?;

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
    Ok(latest.into_iter().rev().map(|server| to_entry(server, path, variables)).collect())
}

fn to_entry(listed: &ObjectProp<'_>, path: &Path, variables: &Variables) -> Entry {
    let name = listed.name.as_str();
    let disabled = entry::is_disabled(&listed.value);
    let server = match disabled {
        true => Err("it is disabled".into()),
        false => entry::server(&listed.value, variables),
    };
    let server = server.map_err(|cause| invalid(path, &format!("server {name:?}: {cause}")));
    Entry { name: name.into(), disabled, server }
}

/// The last member with this key, unless it is `null`.
fn member<'a>(object: &'a Object<'a>, key: &str) -> Option<&'a Value<'a>> {
    let found = object.properties.iter().rfind(|member| member.name.as_str() == key)?;
    found.value.as_null_keyword().is_none().then_some(&found.value)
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
        let path = Path::new("mcp.json");
        let entries = parse(text, path, &Variables::for_file(path)).unwrap();

        let listed: Vec<_> = entries.iter().map(|it| (it.name(), it.is_disabled())).collect();
        assert_eq!(listed, [("off", true), ("a", false), ("b", false)]);
        let refusal = entries[0].server().unwrap_err();
        assert_eq!(refusal.to_string(), r#"mcp.json: server "off": it is disabled"#);
        let shown = format!("{entries:?}");
        assert!(shown.contains("my tools") && !shown.contains('~'), "{shown}");
        assert!(shown.contains("late") && !shown.contains("s3cr3t"), "{shown}");
    }
}
