use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt, time::Duration};

use blitz_tests::{Service, scenario_mock};
use blitz_transport_mock::{Decision, Fault, Mock, pb};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::json;

use crate::{Ran, World, eventually};

#[test]
fn the_demo_says_that_it_is_one_and_follows_the_decision() {
    let world = World::new(Service::stopped());
    let denied = world.run(&["--demo", "-p", "fix the failing test"]);
    assert!(denied.code == 0 && denied.stdout.ends_with("still fails.\n"));
    assert!(
        denied.stderr.contains("This is a demo")
            && denied.stderr.contains("│ +    a + b")
            && !denied.stderr.contains('\x1b')
    );
    assert!(
        world.run(&["--demo", "-p", "x", "--approve", "once"]).stdout.ends_with("now passes.\n")
    );
}

fn two_approvals_and_a_question(world: &World) {
    let socket = world.service.path();
    let ran = world.run(&["--socket", socket.to_str().unwrap(), "-p", "hi", "--approve", "once"]);
    assert_eq!((ran.code, &*ran.stdout), (0, "make=true install=true colour=\n"));
    assert_eq!(world.run(&["-p", "hi"]).stdout, "make=false install=false colour=\n");
    let asked = world.run_with_stdin(&["-p", "hi", "--approve", "ask"], b"y\r\nwhat?\nn\nteal");
    assert_eq!(asked.stdout, "make=true install=false colour=teal\n");
    assert_eq!(
        world.run(&["-p", "hi", "--approve", "ask"]).stdout,
        "make=false install=false colour=\n"
    );
}

#[test]
fn each_policy_completes_a_turn() {
    two_approvals_and_a_question(&World::with_scenarios());
}

#[test]
#[ignore = "needs Go: run tests/interop/run"]
fn each_policy_completes_a_turn_with_connect_go() {
    two_approvals_and_a_question(&World::new(Service::go(&[])));
}

#[test]
fn once_denies_what_needs_a_person() {
    let mock = Mock::with_script(|agent| async move {
        for (must_ask, reviewer) in [(true, ""), (false, "risky"), (false, "")] {
            let request = pb::ApprovalRequest {
                must_ask,
                reviewer_denied: reviewer.into(),
                ..Default::default()
            };
            agent.say(format!("{} ", agent.request_approval(request).await == Decision::Once));
        }
    });
    assert_eq!(
        World::serving(&mock).run(&["-p", "go", "--approve", "once"]).stdout,
        "false false true \n"
    );
}

#[test]
fn stream_json_has_call_ids_and_no_repeated_text() {
    let lines = World::with_scenarios()
        .run(&["-p", "hello", "--output-format", "stream-json"])
        .json_lines();
    let expected = [
        json!({"type": "session", "session_id": "session-1", "model": "mock-1", "agent": "blitz"}),
        json!({"type": "tool_call", "id": "call_3", "name": "read_file", "args": {}}),
        json!({"type": "tool_result", "id": "call_3", "name": "read_file", "result": {"lines": 1}}),
        json!({"type": "text", "text": "Hello, ", "partial": true, "author": "blitz"}),
        json!({"type": "text", "text": "world.", "partial": true, "author": "blitz"}),
    ];
    assert_eq!(lines[..lines.len() - 1], expected);
    assert_eq!(lines[5]["result"], "Hello, world.");
}

#[test]
fn json_has_the_turns_usage_and_not_the_sessions() {
    let world = World::with_scenarios();
    world.run(&["-p", "fail"]);
    let mut result = world
        .run(&["-C", "-p", "fail", "--max-cost-usd", "1", "--output-format", "json"])
        .json_lines()
        .remove(0);
    assert!(result.as_object_mut().unwrap().remove("duration_ms").unwrap().is_u64());
    let usage =
        json!({"input_tokens": 0, "cached_input_tokens": 0, "output_tokens": 0, "model_calls": 1});
    let expected = json!({"type": "result", "session_id": "session-1", "result": "So far.", "is_error": true,
        "exit_code": 3, "error": "the turn ran out of money", "cost_usd": 2.0, "usage": usage});
    assert_eq!(result, expected);
}

#[test]
fn flags_and_stdin_reach_the_turn() {
    let mock = scenario_mock();
    let world = World::serving(&mock);
    fs::write(world.path("a.png"), "picture").unwrap();
    let flags = ["--plan", "--max-turns", "3", "--timeout", "90s", "--image", "a.png"];
    assert_eq!(world.run_with_stdin(&flags, "\u{feff}piped".as_bytes()).code, 0);
    let turn = mock.calls::<pb::RunTurnRequest>().remove(0).turn.unwrap();
    assert_eq!(
        (&*turn.text, turn.plan, turn.max_turns, turn.image_ids.len()),
        ("piped", true, 3, 1)
    );
    assert_eq!(turn.timeout.unwrap().seconds, 90);
}

#[test]
fn each_failure_has_its_exit_code_and_names_its_cause() {
    let mock = scenario_mock();
    let world = World::serving(&mock);
    world.run(&["-p", "forbidden"]).assert_failed(4, "not here");
    world.run(&["-p", "hang", "--timeout", "10ms"]).assert_failed(3, "ran out of time");
    world.run(&["-p", "x", "-r", "nope"]).assert_failed(1, "there is no session");
    world.run(&["-p", " "]).assert_failed(2, "the prompt is empty");
    world.run(&["-p", "x", "--max-cost-usd", "0"]).assert_failed(2, "above zero");
    world.run(&["-p", "x", "--image", "/dev/zero"]).assert_failed(2, "limit of 32 MiB");
    world.run_with_stdin(&[], b"\xff\xfeh\0").assert_failed(2, "not UTF-8");
    world.run_with_stdin(&["-p", "-"], &vec![b'x'; 11 << 20]).assert_failed(2, "limit of 10 MiB");
    Ran::from(world.command(&["-p", "x", "-d"]).arg(OsStr::from_bytes(b"\xe9")).output().unwrap())
        .assert_failed(1, "is not UTF-8");

    mock.inject::<pb::RunTurnRequest>(Fault::Corrupt(37));
    let broken = world.run(&["-p", "hang"]);
    broken.assert_failed(1, "a frame is compressed");
    assert_eq!(broken.stdout, "Waiting.\n");
}

/// Runs a turn that leaves a process and then hangs, and presses Ctrl-C.
fn interrupted(args: &[&str]) -> (World, Ran) {
    let mock = Mock::with_script(|agent| async move {
        agent.start_process("server", None);
        agent.ask_to_run("ready").await;
        agent.sleep(Duration::MAX).await;
    });
    let world = World::serving(&mock);
    let child = world.spawn(args);
    eventually(|| !mock.calls::<pb::ApproveRequest>().is_empty());
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    let ran = child.wait_with_output().unwrap().into();
    eventually(|| mock.running_agents() == 0);
    assert_eq!(mock.calls::<pb::KillProcessRequest>().len(), 1);
    (world, ran)
}

#[test]
fn ctrl_c_cancels_the_turn_stops_its_processes_and_replays() {
    let (world, ran) = interrupted(&["-p", "go", "--output-format", "json", "--record", "t"]);
    ran.assert_failed(130, "cancelled");
    let replayed = world.run(&["replay", "t"]);
    assert_eq!((replayed.code, replayed.stdout), (130, ran.stdout));
}

#[test]
fn a_replay_prints_the_same_and_exits_the_same() {
    let cases: [&[&str]; 5] = [
        &["-p", "hi", "--approve", "ask"],
        &["-p", "secret", "--approve", "ask", "--image", "t"],
        &["-p", "hello", "--output-format", "stream-json"],
        &["-p", "fail", "--max-cost-usd", "0.1", "--timeout", "1h", "--output-format", "json"],
        &["-p", "forbidden", "-C"],
    ];
    let (live, elsewhere) = (World::with_scenarios(), World::new(Service::stopped()));
    for args in cases {
        let recorded = live.run_with_stdin(&[args, &["--record", "t"]].concat(), b"a\nn\nteal\n");
        let replayed = elsewhere.run(&["replay", live.path("t").to_str().unwrap()]);
        assert_eq!(
            (replayed.code, replayed.stdout),
            (recorded.code, recorded.stdout),
            "{}",
            replayed.stderr
        );
    }
}

/// Recorded from connect-go in format 1. Every release must replay it, so never change it.
#[test]
fn a_tape_of_format_1_replays() {
    let tape = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/tapes/v1/blitz-attach.tape");
    let ran = World::new(Service::stopped()).run(&["replay", tape]);
    assert_eq!(
        (ran.code, &ran.json_lines().pop().unwrap()["result"]),
        (0, &json!("make=true install=true colour="))
    );
}
