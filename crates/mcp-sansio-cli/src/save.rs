//! The files that the command writes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::failure::{Exit, Failure, Outcome};
use crate::output;

/// Where content is saved. The server has no say in the names, and nothing is overwritten.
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

/// The file of `--record`. If it fills its disk, the user is told and the call goes on.
pub(crate) struct Recording {
    file: File,
    warning: Option<String>,
}

impl Recording {
    pub(crate) fn create(path: &Path) -> Outcome<Self> {
        let file = File::create(path).map_err(|cause| unwritable(path, &cause))?;
        Ok(Self {
            file,
            warning: Some(format!("warning: the recording {} stops early", path.display())),
        })
    }
}

impl Write for Recording {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).inspect_err(|cause| {
            if let Some(warning) = self.warning.take() {
                output::note(&format!("{warning}: {cause}"));
            }
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

fn unwritable(path: &Path, cause: &io::Error) -> Failure {
    Failure::new(Exit::Output, format!("can't write to {}: {cause}", path.display()))
}
