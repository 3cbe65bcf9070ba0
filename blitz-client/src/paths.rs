//! Paths as the service needs them.

use std::path::{self, Path, PathBuf};

use crate::{Error, ErrorKind};

/// A workspace's name on the wire.
pub(crate) fn workspace(dir: &Path) -> Result<String, Error> {
    absolute(dir)?.into_os_string().into_string().map_err(|dir| {
        invalid(format!(
            "the directory {dir:?} is not UTF-8, which the service requires: rename it"
        ))
    })
}

/// Expands `~` and makes the path absolute. Symlinks are left for the service to resolve.
pub(crate) fn absolute(path: &Path) -> Result<PathBuf, Error> {
    let expanded = match path.strip_prefix("~") {
        Ok(rest) => home()?.join(rest),
        Err(_) => path.to_owned(),
    };
    let absolute = path::absolute(expanded)
        .map_err(|cause| invalid(format!("cannot make the path {path:?} absolute: {cause}")))?;
    Ok(absolute.components().collect())
}

pub(crate) fn home() -> Result<PathBuf, Error> {
    std::env::home_dir().ok_or_else(|| invalid("the home folder is unknown: set HOME".into()))
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::Invalid, message)
}
