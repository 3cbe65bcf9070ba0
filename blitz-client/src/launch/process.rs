//! Finding the program, running it, and waiting for its socket.

use std::{
    env,
    ffi::OsString,
    fs::File,
    io,
    os::unix::fs::{FileExt, PermissionsExt},
    path::{Path, PathBuf},
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessSession};

use super::failure;
use crate::{Error, paths, socket::Socket};

pub(super) const PROBE_INTERVAL: Duration = Duration::from_millis(50);
pub(super) const START_TIMEOUT: Duration = Duration::from_secs(15);
/// How much of the end of a failed program's output to quote.
const MAX_QUOTE: u64 = 4 << 10;

pub(super) type Child = Box<dyn ChildWrapper>;

/// Runs the service and waits until it answers on `socket`.
///
/// It gets a session of its own, so that the terminal's signals do not reach it and the commands
/// that it runs do not reach the terminal.
pub(super) fn start(
    program: Option<&Path>,
    socket: &Socket,
    args: Vec<OsString>,
    stdin: Stdio,
) -> Result<Child, Error> {
    let (program, home) =
        (program.map_or_else(|| find_blitzd(socket), paths::absolute)?, paths::home()?);
    let cannot_run = |cause| Error::io(&format!("cannot run {program:?} in {home:?}"), cause);
    let output =
        tempfile::tempfile().map_err(|cause| Error::io("cannot create a temporary file", cause))?;
    let (stdout, stderr) =
        (output.try_clone().map_err(cannot_run)?, output.try_clone().map_err(cannot_run)?);
    let mut command = CommandWrap::with_new(&program, |command| {
        command.arg("--socket").arg(socket.path()).args(args).current_dir(&home);
        command.stdin(stdin).stdout(stdout).stderr(stderr);
    });
    let mut child = command.wrap(ProcessSession).spawn().map_err(cannot_run)?;

    let started = Instant::now();
    let why = loop {
        // Checked first: a service exits if another has taken the socket, which will do as well.
        let exited = child.try_wait().map_err(cannot_run)?;
        match (answers(socket), exited) {
            (Ok(true), _) => return Ok(child),
            (_, Some(status)) => break format!("stopped as it started ({status})"),
            (Err(error), None) => break format!("started, but {error}"),
            _ if started.elapsed() > START_TIMEOUT => {
                break format!("did not answer in {START_TIMEOUT:?}");
            }
            _ => thread::sleep(PROBE_INTERVAL),
        }
    };
    // It may be gone already.
    let _ = child.kill();
    Err(failure(match tail(&output).unwrap_or_default().trim() {
        "" => format!("{program:?} {why}, and printed nothing"),
        printed => format!("{program:?} {why}, and printed:\n{printed}"),
    }))
}

pub(super) fn answers(socket: &Socket) -> Result<bool, Error> {
    match socket.try_connect() {
        Ok(_) => Ok(true),
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => Ok(true),
        Err(cause) if socket.is_vacant(&cause) => Ok(false),
        Err(cause) => Err(socket.explain(cause)),
    }
}

fn find_blitzd(socket: &Socket) -> Result<PathBuf, Error> {
    let beside = env::current_exe().ok().and_then(|exe| Some(exe.parent()?.to_owned()));
    let path = env::var_os("PATH").unwrap_or_default();
    // A relative entry would run whatever the current project has under that name.
    let folders: Vec<_> =
        beside.into_iter().chain(env::split_paths(&path)).filter(|f| f.is_absolute()).collect();
    let runnable = |file: &PathBuf| {
        file.metadata().is_ok_and(|m| m.is_file() && m.permissions().mode() & 0o111 != 0)
    };
    folders.iter().map(|folder| folder.join("blitzd")).find(runnable).ok_or_else(|| {
        failure(format!(
            "nothing answers at {:?}, and there is no blitzd to start beside this program or on \
             PATH. Install it in one of {folders:?}",
            socket.path()
        ))
    })
}

fn tail(output: &File) -> io::Result<String> {
    let len = output.metadata()?.len();
    let mut bytes = vec![0; len.min(MAX_QUOTE) as usize];
    output.read_exact_at(&mut bytes, len.saturating_sub(MAX_QUOTE))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
