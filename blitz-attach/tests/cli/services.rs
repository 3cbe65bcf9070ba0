use std::{
    fs,
    io::{BufRead, BufReader, Read},
    os::unix::{fs::symlink, net::UnixStream},
    process::{Command, Stdio},
};

use blitz_tests::{Service, scenario_mock};
use blitz_transport_mock::pb;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::{Ran, World, eventually, mockd};

fn with_blitzd_on_path(world: World) -> World {
    fs::create_dir(world.path("bin")).unwrap();
    symlink(mockd(), world.path("bin/blitzd")).unwrap();
    world
}

#[test]
fn cl02_a_missing_program_is_an_error_that_says_where_we_looked() {
    let world = World::new(Service::stopped());
    let ran = world.run(&["-p", "hi"]);
    ran.assert_failed(1, "there is no blitzd");
    assert!(
        ran.stdout.is_empty()
            && ran.stderr.contains("café au.sock")
            && ran.stderr.contains(world.path("bin").to_str().unwrap())
    );
    world.run(&["status"]).assert_failed(1, "there is no socket");
}

#[test]
fn cl02_the_shared_service_is_started_and_stays_and_a_private_one_goes() {
    let world = with_blitzd_on_path(World::new(Service::stopped()));
    let started = world.run(&["-p", "hi"]);
    let status = || world.run(&["status", "--json"]).json_lines().remove(0);
    let before = status();
    let private = world.run(&["--model", "small", "-p", "hi", "--output-format", "stream-json"]);
    let after = status();
    kill(Pid::from_raw(before["pid"].as_i64().unwrap() as i32), Signal::SIGKILL).unwrap();

    assert_eq!((started.code, private.code, &after["pid"]), (0, 0, &before["pid"]));
    assert_eq!(private.json_lines()[0]["model"], "small");
    assert_eq!(
        [before, after].map(|status| status["workspaces"].as_array().unwrap().len()),
        [1, 0]
    );
    assert_eq!(fs::read_dir(&world.home).unwrap().count(), 1, "the private folder is gone");
}

#[test]
fn cl02_a_private_service_ends_when_its_client_is_killed() {
    let world = with_blitzd_on_path(World::with_scenarios());
    let mut child = world.spawn(&["--local", "-p", "hi", "--approve", "ask"]);
    BufReader::new(child.stderr.as_mut().unwrap())
        .lines()
        .find(|line| line.as_ref().unwrap().contains("remember"))
        .unwrap()
        .unwrap();
    let mut sockets =
        fs::read_dir(&world.home).unwrap().map(|entry| entry.unwrap().path().join("s.sock"));
    let socket = sockets.find(|socket| UnixStream::connect(socket).is_ok()).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    eventually(|| UnixStream::connect(&socket).is_err());
    assert_eq!(world.run(&["status"]).code, 0);
}

#[test]
fn listings_are_tables_or_json_and_cannot_act_on_the_terminal() {
    let world = World::with_scenarios();
    world.run(&["-p", "a\x1b[2Jb\tc"]);
    let table = world.run(&["sessions"]).stdout;
    assert!(table.starts_with("ID ") && table.ends_with("a\\u{1b}[2Jb\\tc\n"), "{table}");
    assert_eq!(world.run(&["sessions", "--json"]).json_lines()[0][0]["title"], "a\x1b[2Jb\tc");
    assert!(world.run(&["models"]).stdout.contains("mock      mock-1"));
    assert_eq!(world.run(&["release"]).code, 0);
    assert!(world.run(&["status"]).stdout.ends_with("workspaces  -\n"));
    assert!(world.run(&["completions", "bash"]).stdout.contains("--output-format"));
}

#[test]
fn cl09_workers_are_enabled_run_stopped_and_disabled() {
    let mock = scenario_mock();
    let world = World::serving(&mock);
    for name in ["hello", "hang"] {
        let worker = pb::CreateWorkerRequest {
            name: name.into(),
            prompt: name.into(),
            schedule: "@daily".into(),
            ..Default::default()
        };
        mock.block_on(mock.client().workers(&world.home).unwrap().create(worker)).unwrap();
        world
            .run(&["workers", "enable", name, "--hash", "old"])
            .assert_failed(1, "changed after it was reviewed");
        assert!(world.run(&["workers", "enable", name]).stdout.contains("enabled"));
    }
    let ran = world.run(&["workers", "run", "hello", "--json"]);
    assert!(ran.code == 0 && ran.json_lines()[0]["status"] == "succeeded");

    let mut hanging = world.spawn(&["workers", "run", "hang"]);
    let mut said = [0; 8];
    hanging.stdout.as_mut().unwrap().read_exact(&mut said).unwrap();
    assert_eq!((&said, world.run(&["workers", "stop", "hang"]).code), (b"Waiting.", 0));
    Ran::from(hanging.wait_with_output().unwrap()).assert_failed(1, "the run was stopped");
    world.run(&["workers", "stop", "hang"]).assert_failed(1, "is not running");
    world.run(&["workers", "disable", "hang"]);
    assert_eq!(world.run(&["workers", "list", "--json"]).json_lines()[0][0]["state"], "disabled");
}

#[test]
#[ignore = "needs buf: run tests/interop/run"]
fn buf_curl_runs_a_turn_on_mockd() {
    let world = World::new(Service::stopped());
    let socket = world.service.path();
    let mut mockd = Command::new(mockd())
        .arg("--socket")
        .arg(&socket)
        .arg("--exit-with-stdin")
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    eventually(|| UnixStream::connect(&socket).is_ok());
    let curl = |method: &str, data: serde_json::Value| {
        let mut buf = Command::new("buf");
        buf.args([
            "curl",
            "--schema",
            concat!(env!("CARGO_MANIFEST_DIR"), "/../proto"),
            "--unix-socket",
        ])
        .arg(&socket);
        buf.args([
            "--data",
            &data.to_string(),
            &format!("http://localhost/blitz.v1.SessionService/{method}"),
        ]);
        buf.stdout(Stdio::piped()).spawn().unwrap()
    };
    let mut turn = curl(
        "RunTurn",
        serde_json::json!({"workspace": world.home.path(), "turn": {"text": "hi"}}),
    );
    let mut output = None;
    for response in serde_json::Deserializer::from_reader(turn.stdout.take().unwrap())
        .into_iter::<serde_json::Value>()
    {
        let event = &response.unwrap()["event"];
        if let Some(id) = event["approvalRequest"]["requestId"].as_str() {
            assert!(
                curl("Approve", serde_json::json!({"requestId": id, "decision": "DECISION_ONCE"}))
                    .wait()
                    .unwrap()
                    .success()
            );
        }
        output = event["finished"]["output"].as_str().map(String::from);
    }
    assert!(turn.wait().unwrap().success() && output.unwrap().ends_with("now passes."));
    assert!(mockd.wait().unwrap().success());
}
