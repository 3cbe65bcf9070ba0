//! The program as people run it.

mod one_prompt;
mod services;
mod terminal;

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use blitz_tests::{Service, scenario_mock};
use blitz_transport_mock::Mock;
use serde_json::Value;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_blitz-attach");

/// A home, a workspace and a socket of the test's own.
struct World {
    home: TempDir,
    service: Service,
}

struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

impl World {
    fn new(service: Service) -> Self {
        Self { home: tempfile::tempdir().unwrap(), service }
    }

    fn serving(mock: &Mock) -> Self {
        Self::new(Service::mock(mock))
    }

    fn with_scenarios() -> Self {
        Self::serving(&scenario_mock())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// Without a `PATH`, so that no real blitzd can be started.
    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(PROGRAM);
        command
            .args(args)
            .current_dir(&self.home)
            .env_clear()
            .env("TERM", "xterm")
            .env("PATH", self.path("bin"));
        command
            .env("HOME", self.home.path())
            .env("TMPDIR", self.home.path())
            .env("BLITZ_SOCKET", self.service.path());
        command
    }

    fn spawn(&self, args: &[&str]) -> std::process::Child {
        self.command(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    fn run(&self, args: &[&str]) -> Ran {
        self.run_with_stdin(args, b"")
    }

    fn run_with_stdin(&self, args: &[&str], stdin: &[u8]) -> Ran {
        let mut child = self.spawn(args);
        // The program need not read it all.
        let _ = child.stdin.take().unwrap().write_all(stdin);
        child.wait_with_output().unwrap().into()
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }
}

impl Ran {
    fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn assert_failed(&self, code: i32, cause: &str) {
        assert!(
            self.code == code && self.stderr.contains(cause),
            "exit {}: {}",
            self.code,
            self.stderr
        );
    }
}

fn mockd() -> PathBuf {
    let path = Path::new(PROGRAM).with_file_name("blitz-mockd");
    assert!(path.exists(), "this test needs blitz-mockd: run cargo test --workspace");
    path
}

/// Waits for something that another process does.
#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let began = std::time::Instant::now();
    while !condition() {
        assert!(began.elapsed().as_secs() < 30, "it never happened");
        std::thread::yield_now();
    }
}
