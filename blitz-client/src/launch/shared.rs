//! Starting the one service that all of a user's clients share.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use nix::fcntl::{Flock, FlockArg};

use super::{
    failure,
    process::{self, PROBE_INTERVAL, START_TIMEOUT, answers},
    spawn_thread,
};
use crate::{Error, socket::Socket};

/// A start lock this old was left by a client that died.
const STALE_AFTER: Duration = Duration::from_secs(30);

pub(crate) fn start_shared(socket: &Socket, program: Option<&Path>) -> Result<(), Error> {
    let mut lock_path = socket.path().as_os_str().to_owned();
    lock_path.push(".start");
    let lock_path = PathBuf::from(lock_path);

    let began = Instant::now();
    while !answers(socket)? {
        let lock = StartLock::try_take(&lock_path);
        let lock =
            lock.map_err(|cause| Error::io(&format!("cannot create {lock_path:?}"), cause))?;
        if lock.is_some() && !answers(socket)? {
            let args = ["--idle-exit", "15m0s"].map(Into::into).into();
            let mut child = process::start(program, socket, args, Stdio::null())?;
            // Otherwise it would linger as a zombie, should it end before this process does.
            return spawn_thread(move || drop(child.wait()));
        }
        if began.elapsed() > STALE_AFTER + START_TIMEOUT {
            return Err(failure(format!(
                "another client is stuck starting Blitz: remove {lock_path:?}"
            )));
        }
        thread::sleep(PROBE_INTERVAL);
    }
    Ok(())
}

/// A file that exists while a client starts the service. Blitz's own clients honour it too.
struct StartLock<'a>(&'a Path);

impl<'a> StartLock<'a> {
    fn try_take(path: &'a Path) -> io::Result<Option<Self>> {
        let folder = path.parent().unwrap_or(path);
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        // Any other folder that exists is not ours to restrict.
        if folder.ends_with(".blitz/run") {
            fs::set_permissions(folder, Permissions::from_mode(0o700))?;
        }
        // Two clients could each find the file stale, and the second remove the first's new one.
        let Ok(_one_at_a_time) = Flock::lock(File::open(folder)?, FlockArg::LockExclusiveNonblock)
        else {
            return Ok(None);
        };
        let age =
            path.metadata().and_then(|metadata| metadata.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > STALE_AFTER) {
            fs::remove_file(path)?;
        }
        match File::options().write(true).create_new(true).mode(0o600).open(path) {
            Ok(_) => Ok(Some(Self(path))),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(None),
            Err(cause) => Err(cause),
        }
    }
}

impl Drop for StartLock<'_> {
    fn drop(&mut self) {
        // One that cannot be removed goes stale.
        let _ = fs::remove_file(self.0);
    }
}
