//! A service for one client alone.

use std::{
    ffi::OsString,
    fs::{File, Permissions},
    io::Write,
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use tempfile::TempDir;

use super::{
    off_thread,
    process::{self, Child},
};
use crate::{Error, paths, socket::Socket};

const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

/// What a private service can do differently, without affecting other clients.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct PrivateOptions {
    /// Another settings file.
    pub config: Option<PathBuf>,
    /// The model to use.
    pub model: Option<String>,
    /// The agent to use.
    pub agent: Option<String>,
    /// The agency level.
    pub agency: Option<String>,
    /// Folders of plugins to load.
    pub plugin_dirs: Vec<PathBuf>,
    /// Other folders that the agent may use.
    pub add_dirs: Vec<PathBuf>,
    /// Where to keep sessions.
    pub session_dir: Option<PathBuf>,
    /// Keep sessions only until the service ends. This overrides `session_dir`.
    pub discard_sessions: bool,
    /// Trust the project's settings without asking.
    pub trust_project: bool,
    /// Text to add to the system prompt. It is passed in an owner-only file.
    pub append_system_prompt: Option<String>,
}

/// A running private service.
///
/// Dropping it ends the service and removes its folder. That blocks until the service has exited,
/// for five seconds at most; [`stop`](Self::stop) does not block.
#[derive(Debug)]
#[must_use = "dropping this ends the service"]
pub struct PrivateService {
    child: Child,
    socket: Socket,
    _folder: TempDir,
}

impl PrivateService {
    pub(crate) fn start(program: Option<&Path>, options: &PrivateOptions) -> Result<Self, Error> {
        let folder = tempfile::Builder::new()
            .prefix("blitz-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir();
        let folder =
            folder.map_err(|cause| Error::io("cannot create a temporary folder", cause))?;
        let socket = Socket::new(folder.path().join("s.sock"))?;
        // Its stdin closes when this process ends in any way, and then it exits.
        let child = process::start(program, &socket, options.args(folder.path())?, Stdio::piped())?;
        Ok(Self { child, socket, _folder: folder })
    }

    /// Where it listens.
    pub fn socket(&self) -> &Socket {
        &self.socket
    }

    /// Ends the service and removes its folder, on another thread.
    pub async fn stop(self) {
        // If no thread can be had, dropping the closure does the same here.
        let _ = off_thread(move || {
            drop(self);
            Ok(())
        })
        .await;
    }
}

impl Drop for PrivateService {
    fn drop(&mut self) {
        self.child.stdin().take();
        let asked = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) {
            if asked.elapsed() > EXIT_TIMEOUT {
                // It may have exited just now.
                let _ = self.child.kill();
                return;
            }
            thread::sleep(Duration::from_millis(5));
        }
    }
}

impl PrivateOptions {
    fn args(&self, folder: &Path) -> Result<Vec<OsString>, Error> {
        let mut args = vec![OsString::from("--exit-with-stdin")];
        for (flag, value) in
            [("--model", &self.model), ("--agent", &self.agent), ("--agency", &self.agency)]
        {
            args.extend(value.iter().flat_map(|value| [flag.into(), value.into()]));
        }
        if self.trust_project {
            args.push("--trust-project".into());
        }
        let sessions = self.discard_sessions.then(|| folder.join("sessions"));
        let prompt = self
            .append_system_prompt
            .as_ref()
            .map(|text| write_prompt(folder, text))
            .transpose()?;
        for (flag, paths) in [
            ("--config", self.config.as_slice()),
            ("--plugin-dir", &self.plugin_dirs),
            ("--add-dir", &self.add_dirs),
            ("--session-dir", sessions.or_else(|| self.session_dir.clone()).as_slice()),
            ("--append-system-prompt-file", prompt.as_slice()),
        ] {
            for path in paths {
                // The service runs in the home folder.
                args.extend([flag.into(), paths::absolute(path)?.into()]);
            }
        }
        Ok(args)
    }
}

fn write_prompt(folder: &Path, text: &str) -> Result<PathBuf, Error> {
    let path = folder.join("system-prompt");
    let file = File::options().write(true).create_new(true).mode(0o600).open(&path);
    let written = file.and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|cause| Error::io(&format!("cannot write {path:?}"), cause))?;
    Ok(path)
}
