//! Saves content as files. The server has no say in where, and nothing is overwritten.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::failure::{Exit, Failure, Outcome};

pub(crate) struct Folder {
    path: PathBuf,
    last_number: u64,
}

impl Folder {
    /// Call this before the request, so that a bad path doesn't cost a result.
    pub(crate) fn create(path: &Path) -> Outcome<Self> {
        fs::create_dir_all(path).map_err(|cause| unwritable(path, &cause))?;
        Ok(Self { path: path.into(), last_number: 0 })
    }

    /// Writes a file such as `image-1.png`. The extension comes from a fixed table of media types.
    pub(crate) fn save(
        &mut self,
        stem: &'static str,
        media_type: Option<&str>,
        bytes: &[u8],
    ) -> Outcome<PathBuf> {
        let extension = media_type.and_then(mime2ext::mime2ext).unwrap_or("bin");
        loop {
            self.last_number += 1;
            let path = self.path.join(format!("{stem}-{}.{extension}", self.last_number));
            match File::create_new(&path).and_then(|mut file| file.write_all(bytes)) {
                Ok(()) => return Ok(path),
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
                Err(cause) => return Err(unwritable(&path, &cause)),
            }
        }
    }
}

pub(crate) fn unwritable(path: &Path, cause: &io::Error) -> Failure {
    Failure::new(Exit::Output, format!("can't write to {}: {cause}", path.display()))
}
