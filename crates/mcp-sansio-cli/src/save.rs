//! The folder of `--save`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Outcome};

/// Where content is saved. The server has no say in the names, and nothing is overwritten.
pub(crate) struct Folder {
    path: PathBuf,
    /// It only grows, so no name is tried twice.
    last_number: u64,
}

impl Folder {
    /// Call this before the request, which isn't made unless a file can be written here.
    pub(crate) fn create(path: &Path) -> Outcome<Self> {
        fs::create_dir_all(path).map_err(|cause| Failure::unwritable(path, &cause))?;
        let folder = || Self { path: path.into(), last_number: 0 };
        let trial = folder().write(".trial", "tmp", b"\n");
        trial.and_then(fs::remove_file).map_err(|cause| Failure::unwritable(path, &cause))?;
        Ok(folder())
    }

    /// Writes a file such as `image-1.png`. The extension comes from a fixed table of media types.
    pub(crate) fn save(
        &mut self,
        stem: &'static str,
        media_type: Option<&str>,
        bytes: &[u8],
    ) -> Outcome<PathBuf> {
        let extension = media_type.and_then(mime2ext::mime2ext).unwrap_or("bin");
        self.write(stem, extension, bytes).map_err(|cause| Failure::unwritable(&self.path, &cause))
    }

    fn write(&mut self, stem: &str, extension: &str, bytes: &[u8]) -> io::Result<PathBuf> {
        loop {
            self.last_number += 1;
            let path = self.path.join(format!("{stem}-{}.{extension}", self.last_number));
            let written = match File::create_new(&path) {
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => continue,
                file => file?.write_all(bytes),
            };
            // Part of a file would pass for all of it.
            return written.inspect_err(|_| drop(fs::remove_file(&path))).map(|()| path);
        }
    }
}
