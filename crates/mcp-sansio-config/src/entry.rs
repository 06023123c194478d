//! The entries of a file.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use mcp_sansio::shared::is_control;
use mcp_sansio::{Error, ErrorKind};

use crate::file::File;
use crate::lists::{self, Listed};
use crate::settings::Settings;

/// Reads the servers of a JSON or TOML file, in its order. Its name says whose rules apply.
///
/// Nothing is launched. A config file names programs to run, so read only one that the user trusts.
///
/// # Errors
/// [`ErrorKind::InvalidInput`] if the file can't be read or parsed, has no list of servers, or is
/// past a limit. A bad entry costs only itself: see [`Entry::settings`].
pub fn read(path: impl AsRef<Path>) -> Result<Vec<Entry>, Error> {
    let path = path.as_ref();
    let invalid =
        |cause| Error::new(ErrorKind::InvalidInput, line(&format!("{}: {cause}", path.display())));
    let file = Arc::new(File::read(path).map_err(invalid)?);
    let servers = lists::servers(&file).map_err(invalid)?.into_iter();
    Ok(servers.map(|listed| Entry { file: Arc::clone(&file), listed }).collect())
}

/// One named server of a config file.
#[derive(Clone)]
pub struct Entry {
    file: Arc<File>,
    listed: Listed,
}

impl Entry {
    /// The name that the file gives it.
    pub fn name(&self) -> &str {
        &self.listed.name
    }

    /// Whether its host would leave it off.
    pub fn is_disabled(&self) -> bool {
        self.listed.off.is_some()
    }

    /// How its host would run it. Variables and `.env` files are read now.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidInput`] if the entry is disabled or wrong, uses a variable that has no
    /// value, is past a limit, or is to run in a sandbox or on another machine.
    pub fn settings(&self) -> Result<Settings, Error> {
        let mut settings = Settings::read(&self.file, &self.listed).map_err(|it| self.error(it))?;
        settings.warnings.iter_mut().for_each(|warning| *warning = self.about(&*warning));
        Ok(settings)
    }

    /// An error that names the file and the server, as those of [`settings`](Self::settings) do.
    pub fn error(&self, cause: impl fmt::Display) -> Error {
        Error::new(ErrorKind::InvalidInput, self.about(cause))
    }

    fn about(&self, text: impl fmt::Display) -> String {
        line(&format!("{}: server {:?}: {text}", self.file.path.display(), self.name()))
    }
}

/// A message quotes names from the file, which must not act on a terminal or pass for another line.
fn line(message: &str) -> String {
    let spell = |c: char| if is_control(c) { c.escape_default().collect() } else { c.to_string() };
    message.chars().map(spell).collect()
}

/// Leaves out the settings, which can hold secrets.
impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry")
            .field("name", &self.name())
            .field("disabled", &self.is_disabled())
            .finish_non_exhaustive()
    }
}
