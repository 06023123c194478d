//! Our own server, `gauntlet-server`, and the ledger in which its tool `wait` records its work.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use mcp_sansio_tests::Adapter;
use tempfile::NamedTempFile;

use crate::servers::Listener;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_gauntlet-server");

pub(crate) fn argument(adapter: Adapter) -> String {
    format!("{adapter:?}").to_lowercase()
}

/// Serves `/mcp`. All that this starts share a key.
pub(crate) fn listen(adapter: Adapter, port: u16, ledger: &Ledger) -> Listener {
    let mut command = Command::new(PROGRAM);
    command.args([&argument(adapter), "--listen", &format!("127.0.0.1:{port}")]);
    Listener::start(ledger.lend(&mut command).env("GAUNTLET_KEY", "5eed".repeat(16)), port)
}

pub(crate) struct Ledger(NamedTempFile);

impl Ledger {
    pub(crate) fn new() -> Self {
        Self(NamedTempFile::new().unwrap())
    }

    pub(crate) fn lend<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("GAUNTLET_LEDGER", self.0.path())
    }

    /// For each tag, what became of its calls, in order: `started`, `finished` or `stopped`.
    pub(crate) fn read(&self) -> HashMap<String, Vec<String>> {
        let mut words = HashMap::<_, Vec<_>>::new();
        let text = fs::read_to_string(&self.0).unwrap();
        for (word, tag) in text.lines().filter_map(|line| line.split_once(' ')) {
            words.entry(tag.into()).or_default().push(word.into());
        }
        words
    }
}
