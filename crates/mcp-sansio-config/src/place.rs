//! Whose file a path is, and the folders that follow from that.

use std::env;
use std::path::{self, Component, Path, PathBuf};

use crate::document::Value;
use crate::hosts::{HOSTS, Host, Scope};

pub(crate) struct Place {
    pub(crate) host: Option<&'static Host>,
    pub(crate) scope: Scope,
    /// The folder that holds the file.
    pub(crate) folder: PathBuf,
    /// Where relative paths start.
    pub(crate) base: PathBuf,
    /// The folder that the host would have open.
    pub(crate) project: PathBuf,
    pub(crate) home: Option<PathBuf>,
}

impl Place {
    pub(crate) fn of(file: &Path) -> Self {
        let file = path::absolute(file).unwrap_or_else(|_| file.into());
        let folder = plain(file.parent().unwrap_or(&file));
        let file = folder.join(file.file_name().unwrap_or_default());
        let (home, current) = (env::home_dir(), env::current_dir().unwrap_or_default());
        // Several hosts' plugins have a `.mcp.json`, and the manifest beside it tells whose it is.
        let of_plugin =
            rules().filter(|_| file.ends_with(".mcp.json")).find_map(|(host, end, scope)| {
                let is_manifest = scope == Scope::Plugin && end.ends_with("/plugin.json");
                (is_manifest && folder.join(end).exists()).then_some((Some(host), scope, &*folder))
            });
        let by_name =
            || rules().find_map(|(host, end, scope)| Some((Some(host), scope, above(&file, end)?)));
        let (host, mut scope, root) =
            of_plugin.or_else(by_name).unwrap_or((None, Scope::Loose, &folder));
        if scope == Scope::Project && root != folder && Some(root) == home.as_deref() {
            scope = Scope::User;
        }
        let (base, project) = match scope {
            Scope::Project | Scope::Loose => (root.into(), root.into()),
            Scope::Plugin => (root.into(), current),
            Scope::User => (current.clone(), current),
        };
        Self { host, scope, folder, base, project, home }
    }

    /// Where a server starts whose entry doesn't say. `None` is the current directory.
    pub(crate) fn start(&self) -> Option<&Path> {
        (self.scope == Scope::Project).then_some(&self.project)
    }

    /// What a table of projects has for the one that is open. In a repository, that is its root.
    pub(crate) fn project_in<'a>(&self, table: &'a Value) -> Option<&'a Value> {
        let repository = self.project.ancestors().find(|folder| folder.join(".git").exists());
        repository.and_then(|it| table.under(it)).or_else(|| table.under(&self.project))
    }

    /// The path, if it begins with a `~` for the home folder.
    pub(crate) fn in_home(&self, path: &str) -> Option<PathBuf> {
        let rest = path.strip_prefix('~')?;
        let mut home = self.home.clone()?.into_os_string();
        home.push(rest);
        (rest.is_empty() || rest.starts_with(path::is_separator)).then(|| home.into())
    }
}

/// A folder without any `..`, as a host would write it. Only the system knows where one leads.
pub(crate) fn plain(folder: &Path) -> PathBuf {
    let folder = path::absolute(folder).unwrap_or_else(|_| folder.into());
    let climbs = folder.components().any(|step| step == Component::ParentDir);
    climbs.then(|| folder.canonicalize().ok()).flatten().unwrap_or(folder)
}

fn rules() -> impl Iterator<Item = (&'static Host, &'static str, Scope)> {
    HOSTS.iter().flat_map(|host| host.files.iter().map(move |&(end, scope)| (host, end, scope)))
}

/// What is left of a path that has this end.
fn above<'a>(file: &'a Path, end: &str) -> Option<&'a Path> {
    end.rsplit('/').try_fold(file, |rest, step| {
        let name = rest.file_name()?;
        let matches = match step.strip_prefix('*') {
            Some(end) => name.as_encoded_bytes().ends_with(end.as_bytes()),
            None => name == step,
        };
        rest.parent().filter(|_| matches)
    })
}
