//! A config file, with the other files that its host reads beside it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::document::{self, Value};
use crate::hosts::{Host, Scope, UNKNOWN};
use crate::place::{Place, plain};

pub(crate) struct File {
    pub(crate) path: PathBuf,
    pub(crate) place: Place,
    pub(crate) root: Value,
    /// Weakest first.
    neighbours: Vec<Value>,
    /// What the neighbours add to the host's environment, weakest first.
    pub(crate) variables: Vec<(String, String)>,
    /// The content of [`Host::switches`].
    pub(crate) switches: Option<Value>,
    /// Whether the project's own files may set variables. With those they can run any code, so either
    /// the user named one of them, or the host has been told to trust the project.
    is_trusted: bool,
    /// Of the neighbours that are passed over.
    pub(crate) warnings: Vec<String>,
}

impl File {
    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        let (mut place, mut root) = (Place::of(path), document::read(path)?);
        let host = place.host.unwrap_or(&UNKNOWN);
        let first =
            host.folders.and_then(|key| root.get(key)?.items().first()?.get("path")?.text());
        if let Some(first) = first {
            place.project = plain(&place.base.join(first));
            place.base.clone_from(&place.project);
        }
        // A plugin's manifest may only say which file has its servers.
        if let (Scope::Plugin, Some(Value::Text(other))) = (place.scope, root.get("mcpServers")) {
            let read = document::read(&place.base.join(other));
            root = read.map_err(|cause| format!("its servers' file {other:?}: {cause}"))?;
        }
        let mut file = Self {
            path: path.into(),
            is_trusted: place.scope == Scope::Project,
            place,
            root,
            neighbours: Vec::new(),
            variables: Vec::new(),
            switches: None,
            warnings: Vec::new(),
        };
        file.read_ledger(host);
        host.neighbours.iter().for_each(|name| file.read_neighbour(name));
        file.switches = host.switches.and_then(|name| file.optional(&file.locate(name)));
        Ok(file)
    }

    /// The neighbours, and then the file itself.
    pub(crate) fn documents(&self) -> impl Iterator<Item = &Value> {
        self.neighbours.iter().chain([&self.root])
    }

    /// A warning if this file of a folder, which nobody named, must not set variables.
    pub(crate) fn distrust(&self, folder: &Path, name: &str) -> Option<String> {
        let is_trusted = self.is_trusted || Some(folder) == self.place.home.as_deref();
        let ledger = self.place.host?.ledger.filter(|_| !is_trusted)?.file;
        let path = folder.join(name).display().to_string();
        Some(format!(
            "the variables in {path} are not set, since {ledger} doesn't trust this folder"
        ))
    }

    fn read_ledger(&mut self, host: &Host) {
        let Some(ledger) = host.ledger else { return };
        let path = self.locate(ledger.file);
        let other = (path != self.path).then(|| self.optional(&path));
        let document = other.as_ref().map_or(Some(&self.root), Option::as_ref);
        let Some(table) = document.and_then(|it| it.at(ledger.table)) else { return };
        let (key, trusting) = ledger.trust;
        let nearest = self.place.project.ancestors().find_map(|folder| table.under(folder));
        let answer = nearest.and_then(|note| note.at(key)?.text());
        self.is_trusted |= answer.is_some_and(|it| trusting.contains(&it));
        self.neighbours.extend(self.place.project_in(table).cloned());
    }

    fn read_neighbour(&mut self, name: &str) {
        let path = self.locate(name);
        let Some(neighbour) = self.optional(&path) else { return };
        if let Some(env) = neighbour.get("env").filter(|env| !env.is_blank()) {
            let pairs = env.members().iter();
            let set = pairs.filter_map(|(name, value)| Some((name.clone(), value.text()?.into())));
            match self.distrust(&self.place.project, name).filter(|_| !name.starts_with('~')) {
                Some(warning) => self.warnings.push(warning),
                None => self.variables.extend(set),
            }
        }
        self.neighbours.push(neighbour);
    }

    fn locate(&self, name: &str) -> PathBuf {
        let Place { base, project, .. } = &self.place;
        let folder = if name.ends_with("/plugin.json") { base } else { project };
        self.place.in_home(name).unwrap_or_else(|| folder.join(name))
    }

    /// A file that the host reads unasked can't make an entry fail, so its flaw is only a warning.
    fn optional(&mut self, path: &Path) -> Option<Value> {
        let warn =
            |cause| self.warnings.push(format!("{} is passed over: {cause}", path.display()));
        path.is_file().then(|| document::read(path))?.map_err(warn).ok()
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
