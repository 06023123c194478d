//! `${…}` in a config file's values.

use std::env;
use std::path::{self, Path, PathBuf};

/// How deep defaults may nest, as in `${A:-${B:-c}}`.
const MAX_DEPTH: usize = 8;

/// How much the values of one entry may come to. Systems take little more for a whole process.
pub(super) const MAX_EXPANDED_BYTES: usize = 1 << 20;

/// What variables stand for. Errors continue a sentence that begins with the setting's name.
pub(super) struct Variables {
    workspace: PathBuf,
    /// Whether the file is in an editor's folder within the workspace.
    of_editor: bool,
    home: Option<PathBuf>,
    environment: fn(&str) -> Option<String>,
}

impl Variables {
    pub(super) fn for_file(file: &Path) -> Self {
        let mut workspace = path::absolute(file).unwrap_or_else(|_| file.into());
        workspace.pop();
        let of_editor = workspace.ends_with(".vscode") || workspace.ends_with(".cursor");
        if of_editor {
            workspace.pop();
        }
        Self {
            workspace,
            of_editor,
            home: env::home_dir(),
            environment: |name| env::var(name).ok(),
        }
    }

    /// The folder that relative paths start from.
    pub(super) fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// Where an editor would launch the file's servers. `~/.cursor` belongs to no one project.
    pub(super) fn editor_workspace(&self) -> Option<&Path> {
        (self.of_editor && self.home.as_ref() != Some(&self.workspace)).then_some(&self.workspace)
    }

    pub(super) fn resolve_tilde(&self, path: &str) -> PathBuf {
        match (Path::new(path).strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path.into(),
        }
    }

    /// Replaces each variable once: a `${` in a variable's value stays text. The outcome has to fit
    /// in the `room` that the entry has left.
    pub(super) fn expand(&self, text: &str, room: usize) -> Result<String, String> {
        self.expand_within(text, room, 0)
    }

    fn expand_within(&self, mut text: &str, room: usize, depth: usize) -> Result<String, String> {
        if depth > MAX_DEPTH {
            return Err(format!("nests defaults more than {MAX_DEPTH} deep"));
        }
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once("${") {
            let Some(end) = closing_brace(rest).filter(|_| expanded.len() <= room) else { break };
            expanded.push_str(before);
            expanded.push_str(&self.reference(&rest[..end], room, depth)?);
            text = &rest[end + 1..];
        }
        if expanded.len() + text.len() > room {
            let limit = MAX_EXPANDED_BYTES >> 20;
            return Err(format!("takes the entry's values past the limit of {limit} MiB"));
        }
        Ok(expanded + text)
    }

    /// The value of what stands between the braces.
    fn reference(&self, reference: &str, room: usize, depth: usize) -> Result<String, String> {
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (reference, None),
        };
        let value = match name.split_once(':') {
            Some(("env", name)) => (self.environment)(name),
            Some(("input" | "command" | "config" | "workspaceFolder", _)) => {
                return Err(format!(
                    "uses ${{{name}}}, which only VS Code can fill in; \
                     write ${{env:NAME}} there and set that environment variable"
                ));
            }
            None if is_name(name) => self.predefined(name).or_else(|| (self.environment)(name)),
            // The likes of ${1} and ${file%.txt} are meant for a shell that the entry runs.
            _ => return Ok(format!("${{{reference}}}")),
        };
        match (value, default) {
            (Some(value), None) => Ok(value),
            (Some(value), Some(_)) if !value.is_empty() => Ok(value),
            (_, Some(default)) => self.expand_within(default, room, depth + 1),
            (None, None) => {
                let name = name.trim_start_matches("env:");
                Err(format!("uses the environment variable {name}, which is not set"))
            }
        }
    }

    fn predefined(&self, name: &str) -> Option<String> {
        let path = match name {
            "workspaceFolder" | "workspaceRoot" => self.workspace.as_os_str(),
            "workspaceFolderBasename" => self.workspace.file_name()?,
            "userHome" => self.home.as_ref()?.as_os_str(),
            "pathSeparator" | "/" => path::MAIN_SEPARATOR_STR.as_ref(),
            _ => return None,
        };
        Some(path.to_string_lossy().into_owned())
    }
}

fn is_name(text: &str) -> bool {
    let is_word = text.chars().all(|c| c.is_alphanumeric() || c == '_');
    text == "/" || (is_word && text.starts_with(|c: char| !c.is_ascii_digit()))
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut open = 1_usize;
    text.bytes().position(|byte| {
        open = open + usize::from(byte == b'{') - usize::from(byte == b'}');
        open == 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(text: &str) -> Result<String, String> {
        let environment = |name: &str| match name {
            "KEY" => Some("k".into()),
            "EMPTY" => Some(String::new()),
            "ODD" => Some("${KEY}".into()),
            _ => None,
        };
        let (workspace, home) = ("/src/app".into(), Some("/home/me".into()));
        Variables { workspace, of_editor: false, home, environment }.expand(text, 100)
    }

    #[test]
    fn each_form_has_its_value() {
        for (text, expected) in [
            ("a${KEY}b${env:KEY}c", "akbkc"),
            ("${KEY:-x} ${EMPTY:-x} ${UNSET:-x} ${env:UNSET:-x}", "k x x x"),
            ("[${EMPTY}${UNSET:-}]", "[]"),
            ("${UNSET:-http://localhost:80}", "http://localhost:80"),
            ("${UNSET:-${KEY}}/${KEY:-${UNSET}}", "k/k"),
            ("${workspaceFolder} ${workspaceFolderBasename} ${userHome}", "/src/app app /home/me"),
            ("${ODD}", "${KEY}"),
            ("$KEY ${1} ${f%.txt} ${} ${KEY", "$KEY ${1} ${f%.txt} ${} ${KEY"),
        ] {
            assert_eq!(expand(text).as_deref(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn a_variable_without_a_value_is_named() {
        for text in ["${UNSET}", "Bearer ${env:UNSET}"] {
            let error = expand(text).unwrap_err();
            assert_eq!(error, "uses the environment variable UNSET, which is not set");
        }
        assert!(
            expand("${input:api-key}")
                .unwrap_err()
                .starts_with("uses ${input:api-key}, which only")
        );
    }

    #[test]
    fn expanding_stops_where_the_room_ends() {
        assert_eq!(expand(&"${KEY}".repeat(100)).unwrap().len(), 100);
        let error = expand(&("${KEY}".repeat(101) + "${UNSET}")).unwrap_err();
        assert!(error.contains("limit of 1 MiB"), "{error}");
    }

    #[test]
    fn nesting_is_limited() {
        let text = "${UNSET:-".repeat(10_000) + &"}".repeat(10_000);
        assert_eq!(expand(&text).unwrap_err(), "nests defaults more than 8 deep");
    }
}
