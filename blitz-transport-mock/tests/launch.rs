//! Finding and starting a service, with blitz-mockd in the place of blitzd.

use std::{
    fs::{self, File, Permissions},
    io::{Read, Write},
    os::unix::{fs::PermissionsExt, net::UnixStream},
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant, SystemTime},
};

use blitz_transport_async_std::{
    Builder, Client, Options, PrivateOptions, Reason, Turn, builder, pb, socket::Socket,
};
use blitz_transport_mock::{Mock, Server};
use futures_executor::block_on;
use futures_util::{FutureExt, future::join_all};
use nix::{
    sys::signal::{Signal, kill},
    unistd::{Pid, getsid},
};
use tempfile::TempDir;

const MOCKD: &str = env!("CARGO_BIN_EXE_blitz-mockd");

/// A home with a `blitzd` that notes each start.
struct Home(TempDir);

impl Home {
    fn new(before_exec: &str) -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        let (dir, log) = (home.0.path(), home.path("starts"));
        let script = format!(
            "#!/bin/sh\necho \"$$ $*\" >> {log:?}\n{before_exec}\nexport HOME={dir:?} BLITZ_SOCKET={dir:?}/unused\nexec {MOCKD:?} \"$@\"\n"
        );
        // Written by a child, so that no other test's fork inherits it open for writing.
        let write = ["-c", r#"printf %s "$1" > "$0" && chmod +x "$0""#];
        assert!(
            Command::new("sh")
                .args(write)
                .arg(home.path("blitzd"))
                .arg(script)
                .status()
                .unwrap()
                .success()
        );
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn builder(&self) -> Builder {
        builder()
            .socket(Socket::new(self.path(".blitz/run/blitz.sock")).unwrap())
            .program(self.path("blitzd"))
    }

    fn starts(&self) -> Vec<(Pid, String)> {
        let log = fs::read_to_string(self.path("starts")).unwrap_or_default();
        let parse =
            |(pid, args): (&str, &str)| (Pid::from_raw(pid.parse().unwrap()), args.to_owned());
        log.lines().map(|line| parse(line.split_once(' ').unwrap())).collect()
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        for (pid, _) in self.starts().into_iter().filter(|(_, args)| args.contains("--idle-exit")) {
            // Only while it is still the session leader that this test started.
            if getsid(Some(pid)) == Ok(pid) {
                kill(pid, Signal::SIGKILL).unwrap();
            }
        }
    }
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

fn pid(client: &Client) -> i32 {
    block_on(client.call(pb::GetServiceInfoRequest {})).unwrap().pid
}

#[test]
fn cl02_eight_clients_starting_together_start_one_detached_service() {
    let home = Home::new("");
    let builder = home.builder();
    let clients = block_on(join_all((0..8).map(|_| builder.start_shared())));
    let [(started, args)] = &home.starts()[..] else { panic!("{:?}", home.starts()) };
    assert!(clients.iter().all(|client| pid(client.as_ref().unwrap()) == started.as_raw()));
    assert!(args.ends_with("blitz.sock --idle-exit 15m0s"));
    assert_eq!(getsid(Some(*started)), Ok(*started));
    assert_eq!(mode(&home.path(".blitz/run")), 0o700);
    assert!(!home.path(".blitz/run/blitz.sock.start").exists());
}

#[test]
fn cl02_a_service_that_answers_is_used_as_it_is() {
    let home = Home::new("");
    let _server = Server::start(&Mock::new(), home.path(".blitz/run/blitz.sock")).unwrap();
    assert_eq!(pid(&block_on(home.builder().start_shared()).unwrap()), std::process::id() as i32);
    assert!(home.starts().is_empty());
}

#[test]
fn cl02_an_outdated_service_is_used_with_a_warning() {
    let (home, mock, (warn, warnings)) = (Home::new(""), Mock::new(), std::sync::mpsc::channel());
    mock.on(|_: pb::GetServiceInfoRequest| {
        Ok(pb::GetServiceInfoResponse { replaced: true, ..Default::default() })
    });
    let _server = Server::start(&mock, home.path(".blitz/run/blitz.sock")).unwrap();
    let options = Options::default().on_warning(move |warning| warn.send(warning).unwrap());
    block_on(home.builder().options(options).start_shared()).unwrap();
    assert!(warnings.try_recv().unwrap().to_string().ends_with("replaced on disk: restart it"));
}

#[test]
fn cl02_a_stale_start_lock_is_taken_over_and_a_loose_folder_restricted() {
    let home = Home::new("");
    fs::create_dir_all(home.path(".blitz/run")).unwrap();
    fs::set_permissions(home.path(".blitz/run"), Permissions::from_mode(0o755)).unwrap();
    let lock = File::create(home.path(".blitz/run/blitz.sock.start")).unwrap();
    lock.set_modified(SystemTime::now() - Duration::from_secs(31)).unwrap();
    block_on(home.builder().start_shared()).unwrap();
    assert_eq!((home.starts().len(), mode(&home.path(".blitz/run"))), (1, 0o700));
}

#[test]
fn cl02_a_failed_start_quotes_the_program_without_waiting_for_the_timeout() {
    let error =
        block_on(Home::new("echo no model is configured >&2; exit 7").builder().start_shared())
            .unwrap_err();
    assert!(
        error.message().contains(
            "stopped as it started (exit status: 7), and printed:\nno model is configured"
        ),
        "{error}"
    );
}

#[test]
fn cl02_starting_leaves_the_executor_free() {
    let home = Home::new("while [ ! -e \"$0.go\" ]; do sleep 0.01; done");
    let builder = home.builder();
    let mut starting = Box::pin(builder.start_shared());
    assert!((&mut starting).now_or_never().is_none());
    File::create(home.path("blitzd.go")).unwrap();
    block_on(starting).unwrap();
}

#[test]
fn cl02_a_file_in_the_sockets_place_starts_nothing() {
    let home = Home::new("");
    fs::write(home.path("notes"), "mine").unwrap();
    let error =
        block_on(home.builder().socket(Socket::new(home.path("notes")).unwrap()).start_shared())
            .unwrap_err();
    assert!(error.message().contains("it is not a socket") && home.starts().is_empty());
}

#[test]
fn cl02_a_private_service_gets_its_flags_and_goes_with_its_handle() {
    let home = Home::new("");
    let mut options = PrivateOptions::default();
    (options.model, options.append_system_prompt) = (Some("small".into()), Some("be brief".into()));
    (options.add_dirs, options.trust_project) = (vec!["lib".into()], true);
    let (remote, service) =
        block_on(home.builder().attach_private(home.0.path(), options)).unwrap();
    assert_eq!(block_on(remote.model()).name, "small");

    let folder = service.socket().path().parent().unwrap().to_owned();
    let (prompt, lib) =
        (folder.join("system-prompt"), std::env::current_dir().unwrap().join("lib"));
    let [(pid, args)] = &home.starts()[..] else { panic!() };
    let (lib, file) = (lib.display(), prompt.display());
    let flags = format!(
        "--exit-with-stdin --model small --trust-project --add-dir {lib} --append-system-prompt-file {file}"
    );
    assert!(args.ends_with(&flags), "{args}");
    assert_eq!(
        (mode(&folder), mode(&prompt), &*fs::read_to_string(&prompt).unwrap()),
        (0o700, 0o600, "be brief")
    );

    drop(service);
    assert!(!folder.exists() && kill(*pid, None).is_err());
}

#[test]
fn cl02_a_private_service_takes_the_workspace_from_the_shared_one_unless_a_turn_runs() {
    let home = Home::new("");
    let (builder, dir) = (home.builder(), home.0.path());
    block_on(async {
        let shared = builder.start_shared().await.unwrap().attach(dir).await.unwrap();
        let mut turn = shared.turn("s", Turn::new("hi"));
        turn.next().await.unwrap().unwrap();
        let refused = builder.attach_private(dir, PrivateOptions::default()).await.unwrap_err();
        assert!(refused.is(Reason::WorkspaceBusy));

        while turn.next().await.is_some() {}
        let (_, service) = builder.attach_private(dir, PrivateOptions::default()).await.unwrap();
        assert!(shared.new_session().await.unwrap_err().is(Reason::WorkspaceBusy));
        service.stop().await;
        shared.new_session().await.unwrap();
    });
}

#[test]
fn mockd_speaks_json_refuses_a_live_socket_and_exits_when_idle() {
    let home = Home::new("");
    let socket = home.path("s.sock");
    let mockd = || {
        Command::new(MOCKD)
            .arg("--socket")
            .arg(&socket)
            .args(["--idle-exit", "2s"])
            .spawn()
            .unwrap()
    };
    let (mut first, began) = (mockd(), Instant::now());
    let mut connection = loop {
        match UnixStream::connect(&socket) {
            Ok(connection) => break connection,
            Err(_) if began.elapsed() < Duration::from_secs(30) => thread::yield_now(),
            Err(cause) => panic!("{cause}"),
        }
    };
    let head =
        "POST /blitz.v1.WorkspaceService/GetServiceInfo HTTP/1.0\r\ncontent-type: application/json";
    write!(connection, "{head}\r\ncontent-length: 2\r\n\r\n{{}}").unwrap();
    let mut response = String::new();
    connection.read_to_string(&mut response).unwrap();
    assert!(response.contains(r#""version":"mock""#), "{response}");

    assert_eq!(mockd().wait().unwrap().code(), Some(2));
    assert!(first.wait().unwrap().success() && !socket.exists());
}
