//! On a pseudo-terminal.

use std::{process::Command, time::Duration};

use blitz_tests::scenario_mock;
use blitz_transport_mock::{Mock, pb};
use rexpect::session::{PtySession, spawn_command};

use crate::World;

/// Starts the program on a terminal that has a size and echoes, as a real one does.
fn on_terminal(world: &World, args: &[&str], env: &[(&str, &str)]) -> PtySession {
    let program = world.command(args);
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"/bin/stty echo rows 40 cols 120; "$@"; echo "exit=$?""#, "sh"]);
    shell.arg(program.get_program()).args(program.get_args()).current_dir(&world.home).env_clear();
    shell
        .envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .envs(env.iter().copied());
    spawn_command(shell, Some(30_000)).unwrap()
}

trait Typist {
    fn enter(&mut self, after: &str, line: &str) -> String;
}

impl Typist for PtySession {
    /// Waits for `after`, types a line, and gives what was printed before that.
    #[track_caller]
    fn enter(&mut self, after: &str, line: &str) -> String {
        let printed = self.exp_string(after).unwrap();
        self.send(&format!("{line}\r")).and_then(|_| self.flush()).unwrap();
        printed
    }
}

#[test]
fn an_approval_shows_a_coloured_diff_unless_no_color() {
    let world = World::with_scenarios();
    for (env, coloured) in [(&[][..], true), (&[("NO_COLOR", "1")], false)] {
        let mut terminal = on_terminal(&world, &["--demo", "-p", "fix it"], env);
        let shown = terminal.enter("[a]lways: ", "y");
        assert!(shown.contains("would remember: writing src/lib.rs"));
        assert_eq!(shown.contains("\x1b[32m+    a + b"), coloured);
        terminal.exp_string("now passes.\r\nexit=0").unwrap();
    }
}

#[test]
fn a_terminal_sees_the_whole_command_and_no_raw_control() {
    let mock = Mock::with_script(|agent| async move {
        agent.say("\x1b]0;title\x07");
        agent.ask_to_run("rm -rf ~ #\x1b[2K\rls\u{202e}\nsecond line").await;
    });
    let world = World::serving(&mock);
    let shown = on_terminal(&world, &["-p", "go"], &[("NO_COLOR", "1")]).enter("[a]lways: ", "");
    assert!(shown.contains("Attached to the Blitz service at"));
    assert!(
        shown.contains(r"rm -rf ~ #\u{1b}[2K\rls\u{202e}")
            && shown.contains(r"\u{1b}]0;title\u{7}"),
        "{shown:?}"
    );
    assert!(shown.contains("second line") && !shown.replace("\r\x1b[2K", "").contains('\x1b'));
}

#[test]
fn a_secret_is_not_echoed() {
    for chat in [false, true] {
        let mock = scenario_mock();
        let world = World::serving(&mock);
        let mut terminal = on_terminal(&world, if chat { &[] } else { &["-p", "secret"] }, &[]);
        if chat {
            terminal.enter("Ctrl-D exits", "secret");
        }
        terminal.enter("(hidden): ", "hunter2");
        assert!(!terminal.exp_string("Unlocked.").unwrap().contains("hunter2"));
        assert_eq!(mock.calls::<pb::AnswerRequest>()[0].answer, "hunter2");
    }
}

#[test]
fn a_chat_steers_follows_up_cancels_and_audits() {
    let mock = scenario_mock();
    let world = World::serving(&mock);
    let mut terminal = on_terminal(&world, &[], &[("SHELL", "/bin/sh")]);
    terminal.enter("Ctrl-D exits", "steer");
    terminal.enter("steer", "early");
    terminal.enter("Queued for the agent", "unread");
    terminal.enter("Allow finish?", "late");
    terminal.enter("Too late for this turn", "y");
    terminal.enter("accepted=true: unread", "hang");
    crate::eventually(|| mock.calls::<pb::RunTurnRequest>().len() == 3);
    terminal.send_control('c').unwrap();
    terminal.enter("the turn was cancelled", "!echo $((6 * 7)); exit 3");
    terminal.exp_string("42").unwrap();
    terminal.enter("exit code 3", "/exit");
    terminal.exp_string("exit=0").unwrap();

    let turns: Vec<_> = mock
        .calls::<pb::RunTurnRequest>()
        .into_iter()
        .map(|call| call.turn.unwrap().text)
        .collect();
    assert_eq!(turns, ["steer", "unread\n\nlate", "hang"]);
    assert_eq!(mock.calls::<pb::AuditShellRequest>()[0].exit_code, 3);
}

#[test]
fn leaving_a_chat_offers_to_stop_or_wait_for_its_processes() {
    for (choice, kills) in [("s", 1), ("l", 0), ("w", 0)] {
        let mock = Mock::with_script(|agent| async move {
            agent.start_process("npm run dev", Some(Duration::from_secs(3600)));
            agent.say("Started.");
        });
        let world = World::serving(&mock);
        let mut terminal = on_terminal(&world, &[], &[]);
        terminal.enter("Ctrl-D exits", "go");
        terminal.exp_string("Started.").unwrap();
        terminal.send_control('d').unwrap();
        terminal.enter("Still running: npm run dev", choice);
        if choice == "w" {
            terminal.exp_string("Waiting.").unwrap();
            mock.advance(Duration::from_secs(3600));
        }
        terminal.exp_string("exit=0").unwrap();
        assert_eq!(mock.calls::<pb::KillProcessRequest>().len(), kills);
    }
}

#[test]
fn a_chat_shows_a_tasks_request_between_turns() {
    let mock = Mock::with_script(|agent| async move {
        agent.start_task("tester", |task| async move {
            task.sleep(Duration::from_secs(3600)).await;
            task.ask_to_run("deploy").await;
        });
        agent.say("Started.");
    });
    let world = World::serving(&mock);
    let mut terminal = on_terminal(&world, &[], &[]);
    terminal.enter("Ctrl-D exits", "go");
    terminal.exp_string("Started.").unwrap();
    mock.advance(Duration::from_secs(3600));
    terminal.enter("Allow deploy?", "y");
    crate::eventually(|| mock.running_agents() == 0);
    assert_eq!(mock.calls::<pb::ApproveRequest>()[0].decision(), pb::Decision::Once);
}
