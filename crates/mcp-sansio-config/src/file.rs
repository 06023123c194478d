//! A config file, with the other files that its host reads beside it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::document::{self, Value};
use crate::hosts::Scope;
use crate::place::Place;

pub(crate) struct File {
    pub(crate) path: PathBuf,
    pub(crate) place: Place,
    pub(crate) root: Value,
    /// Weakest first.
    pub(crate) neighbours: Vec<Value>,
    /// Of the neighbours that can't be read.
    pub(crate) warnings: Vec<String>,
}

impl File {
    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        let (place, mut root) = (Place::of(path), document::read(path)?);
        // A plugin's manifest may only say which file has its servers.
        if let (Scope::Plugin, Some(Value::Text(other))) = (place.scope, root.get("mcpServers")) {
            let read = document::read(&place.base.join(other));
            root = read.map_err(|cause| format!("its servers' file {other:?}: {cause}"))?;
        }
        let (mut neighbours, mut warnings) = (Vec::new(), Vec::new());
        let names = place.host.iter().flat_map(|host| host.neighbours);
        let paths = names.map(|name| place.in_home(name).unwrap_or_else(|| place.base.join(name)));
        for path in paths.filter(|path| path.is_file()) {
            match document::read(&path) {
                Ok(neighbour) => neighbours.push(neighbour),
                Err(cause) => warnings.push(format!("{} is passed over: {cause}", path.display())),
            }
        }
        Ok(Self { path: path.into(), place, root, neighbours, warnings })
    }

    /// What the host would offer for each input: VS Code's `inputs`, and a plugin's `userConfig`.
    pub(crate) fn input_defaults(&self) -> HashMap<&str, &str> {
        let declared = ["inputs", "mcp/inputs", "settings/mcp/inputs"].map(|it| self.root.at(it));
        let inputs = declared.into_iter().flatten().flat_map(Value::items);
        let options = self.neighbours.iter().filter_map(|it| it.get("userConfig"));
        (inputs.filter_map(|input| Some((input.get("id")?.text()?, input))))
            .chain(options.flat_map(Value::members).map(|(id, option)| (id.as_str(), option)))
            .filter_map(|(id, input)| Some((id, input.get("default")?.text()?)))
            .collect()
    }
}
