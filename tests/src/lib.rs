//! What the tests share: the scenarios, and services that act them out.

#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/embedding.md")]
#[doc = include_str!("../../docs/errors.md")]
#[doc = include_str!("../../docs/testing.md")]
#[cfg(doctest)]
struct Manual;

mod scenarios;

use std::{
    env,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use blitz_transport_mock::{Mock, Server, socket::Socket};
pub use scenarios::scenario_mock;
use tempfile::TempDir;

/// A service on a socket of its own, whose path has a space and an accent.
#[derive(Debug)]
pub struct Service {
    running: Option<Running>,
    is_go: bool,
    folder: TempDir,
}

#[derive(Debug)]
enum Running {
    Mock(Server),
    Go(Child),
}

impl Service {
    /// Serves `mock`, in real time.
    pub fn mock(mock: &Mock) -> Self {
        let mut service = Self::stopped();
        service.serve(mock);
        service
    }

    /// Runs the connect-go peer with these arguments.
    pub fn go(args: &[&str]) -> Self {
        let mut service = Self::stopped();
        service.run_go(args);
        service
    }

    /// A path at which nothing listens.
    pub fn stopped() -> Self {
        Self {
            running: None,
            is_go: false,
            folder: tempfile::tempdir().expect("a temporary folder"),
        }
    }

    /// The socket's path.
    pub fn path(&self) -> PathBuf {
        self.folder.path().join("café au.sock")
    }

    /// The socket.
    pub fn socket(&self) -> Socket {
        Socket::new(self.path()).expect("an absolute path")
    }

    /// How many connections a served mock has accepted.
    pub fn connections_accepted(&self) -> Option<usize> {
        if let Some(Running::Mock(server)) = &self.running {
            Some(server.connections_accepted())
        } else {
            None
        }
    }

    /// Kills the service, and starts one of the same kind that knows nothing of it.
    pub fn restart(&mut self) {
        self.kill();
        if self.is_go { self.run_go(&[]) } else { self.serve(&scenario_mock()) }
    }

    /// Ends the service at once.
    pub fn kill(&mut self) {
        if let Some(Running::Go(mut child)) = self.running.take() {
            child.kill().and_then(|()| child.wait()).expect("the peer ends");
            std::fs::remove_file(self.path()).expect("it leaves its socket");
        }
    }

    fn serve(&mut self, mock: &Mock) {
        mock.follow_real_time();
        self.running =
            Some(Running::Mock(Server::start(mock, self.path()).expect("the mock listens")));
    }

    fn run_go(&mut self, args: &[&str]) {
        let mut peer = Command::new(
            env::var_os("BLITZ_PEER").expect("BLITZ_PEER is set by tests/interop/run"),
        );
        peer.arg("-socket")
            .arg(self.path())
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = peer.spawn().expect("the peer starts");
        let first_line =
            child.stdout.take().and_then(|out| BufReader::new(out).lines().next()?.ok());
        (self.running, self.is_go) = (Some(Running::Go(child)), true);
        assert_eq!(first_line.as_deref(), Some("ready"));
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.kill();
    }
}
