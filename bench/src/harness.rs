//! Starting servers, and running one client once.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_kib: u64,
    pub checksum: u64,
    pub output: String,
}

/// They exit when this is dropped, as their stdin closes.
pub struct Servers {
    pub canned: PathBuf,
    pub connect_go: PathBuf,
    _running: [Child; 2],
    _folder: TempDir,
}

impl Servers {
    pub fn start() -> Self {
        let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
        setrlimit(Resource::RLIMIT_NOFILE, most.min(16_384), most).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let (canned, connect_go) = (folder.path().join("canned"), folder.path().join("go"));
        let running = [
            listening(Command::new(env::current_exe().unwrap()).arg("serve").arg(&canned)),
            listening(Command::new(program("BLITZ_PEER")).arg("-socket").arg(&connect_go)),
        ];
        Self { canned, connect_go, _running: running, _folder: folder }
    }
}

pub fn measure(client: &str, socket: &Path, work: &str, count: u64) -> Sample {
    let is_go = client.starts_with("connect-go");
    let mut command =
        Command::new(if is_go { program("BLITZ_GO_CLIENT") } else { env::current_exe().unwrap() });
    command
        .args(["client", client])
        .arg(socket)
        .args([work, &count.to_string()])
        .stderr(Stdio::inherit());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{client} failed at {work}");
    serde_json::from_slice(&output.stdout).unwrap()
}

pub fn program(variable: &str) -> PathBuf {
    env::var_os(variable).unwrap_or_else(|| panic!("{variable} is set by bench/run")).into()
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2])
}

/// The most memory that a running process has had resident.
pub fn peak_kib(process: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok())
}

fn listening(command: &mut Command) -> Child {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    assert_eq!(
        BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(),
        "ready"
    );
    child
}
