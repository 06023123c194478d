//! A file's text, within a limit.

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub(crate) fn read(path: &Path, max_mib: u64) -> Result<String, String> {
    take(File::open(path).map_err(|cause| cause.to_string())?, max_mib)
}

pub(crate) fn take(source: impl Read, max_mib: u64) -> Result<String, String> {
    let (limit, mut bytes) = (max_mib << 20, Vec::new());
    let length =
        source.take(limit + 1).read_to_end(&mut bytes).map_err(|cause| cause.to_string())?;
    if length as u64 > limit {
        return Err(format!("it is larger than the limit of {max_mib} MiB"));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err("it is not UTF-8 text; save it as UTF-8".into()),
    }
}
