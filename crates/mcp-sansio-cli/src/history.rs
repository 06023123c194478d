//! The commands of earlier shells: a file with one on each line.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use mcp_sansio::shared::{is_control, names_credential};

use crate::output;

pub(crate) const KEPT: usize = 1000;
/// A longer line is recalled only by the shell in which it was typed.
const MAX_LINE_BYTES: usize = 4096;

/// Where lines are added, if anywhere.
pub(crate) struct History(Option<File>);

impl History {
    /// Gives the lines that it holds too. A shell works without it.
    pub(crate) fn open() -> (Self, Vec<String>) {
        let usual =
            || Some(etcetera::choose_base_strategy().ok()?.data_dir().join("mcp-sansio/history"));
        let path = env::var_os("MCP_SANSIO_HISTORY").map(PathBuf::from).or_else(usual);
        let opened = path.filter(|path| !path.as_os_str().is_empty()).and_then(|path| {
            let warn = |cause: &io::Error| {
                output::note(&format!(
                    "warning: no history is kept in {}: {cause}",
                    path.display()
                ));
            };
            load(&path).inspect_err(warn).ok()
        });
        let (file, lines) = opened.unzip();
        (Self(file), lines.unwrap_or_default())
    }

    pub(crate) fn add(&self, line: &str) {
        if let Some(mut file) = self.0.as_ref().filter(|_| may_keep(line)) {
            // A full disk shouldn't nag at every command.
            let _ = file.write_all(format!("{line}\n").as_bytes());
        }
    }
}

fn load(path: &Path) -> io::Result<(File, Vec<String>)> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.append(true).create(true).open(path)?;
    let mut lines: Vec<String> = fs::read_to_string(path)?.lines().map(Into::into).collect();
    if lines.len() > 2 * KEPT {
        lines.drain(..lines.len() - KEPT);
        fs::write(path, lines.join("\n") + "\n")?;
    }
    Ok((file, lines))
}

/// Not if it has one of the session's secrets, or an argument with the name of one.
fn may_keep(line: &str) -> bool {
    let names = line.split_inclusive(['=', ':']).filter_map(|it| it.strip_suffix(['=', ':']));
    let mut names = names.filter_map(|it| it.split_whitespace().last());
    line.len() <= MAX_LINE_BYTES
        && !line.contains(is_control)
        && !names.any(names_credential)
        && output::secrets().hide(line) == line
}

#[cfg(test)]
mod tests {
    use super::may_keep;

    #[test]
    fn a_line_with_a_credential_is_not_written_down() {
        for line in ["call a b=1 password=x", r#"call a {"apiKey": "x"}"#, "call a b='1\n2'"] {
            assert!(!may_keep(line), "{line}");
        }
        for line in ["call get-token user=ada", "read note://a", "call sample maxTokens=5"] {
            assert!(may_keep(line), "{line}");
        }
    }
}
