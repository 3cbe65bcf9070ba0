//! Replies to requests through `Remote::run`, and under faults.

use std::{future::pending, sync::Arc, time::Duration};

use blitz_tests::scenario_mock;
use blitz_transport_mock::{
    Decision, ErrorKind, Event, Fault, Mock, Reason, Transport, Turn, Ui,
    pb::{self, ApproveRequest, RunTurnRequest},
};
use futures_util::{FutureExt, future::join};

use crate::support::*;

const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn cl05_run_replies_through_the_ui_and_calls_back_in_order() {
    let mock = scenario_mock();
    let (remote, log) = (attach(&mock).0, Log::default());
    let ui = Ui::default().prompter(|_| async { Ok("red".into()) });
    remote.set_ui(ui.approver(|request| async move {
        Ok(if request.detail == "make" { Decision::Once } else { Decision::Deny })
    }));
    let run = remote.run("s", Turn::new("hi")).on_accepted(|| log.push("accepted"));
    let run = run.on_finished(|outcome| log.push(&outcome.output));
    mock.block_on(run.on_event(|event| log.push(matches!(event, Event::Accepted)))).unwrap();
    let lines = log.lines();
    assert_eq!(lines[..2], ["true", "accepted"]);
    assert_eq!(lines.last().unwrap(), "make=true install=false colour=red");

    let failing = remote
        .run("s", Turn::new("fail").max_cost_usd(1.0))
        .on_finished(|outcome| log.push(&outcome.output));
    assert!(mock.block_on(failing).unwrap_err().is(Reason::CostLimit));
    assert_eq!(log.lines().last().unwrap(), "So far.");
}

#[test]
fn cl05_no_approver_an_error_or_a_panic_denies() {
    let failing = Ui::default()
        .approver(|_| async { Err("no screen".into()) })
        .prompter(|_| async { Err("no screen".into()) });
    let panicking = Ui::default().approver(|request| async move {
        assert!(request.detail.is_empty(), "a bug in the front end");
        Ok(Decision::Always)
    });
    for (ui, warned) in [(Ui::default(), 0), (failing, 3), (panicking, 2)] {
        let mock = scenario_mock();
        let (remote, warnings) = attach(&mock);
        remote.set_ui(ui);
        assert_eq!(
            mock.block_on(remote.run("s", Turn::new("hi"))).unwrap().output,
            "make=false install=false colour="
        );
        assert!(
            mock.calls::<ApproveRequest>().iter().all(|call| call.decision() == pb::Decision::Deny)
        );
        assert_eq!(warnings.lines().len(), warned);
    }
}

#[test]
fn an_approval_can_wait_an_hour() {
    let mock = scenario_mock();
    let (remote, clock) = (attach(&mock).0, mock.clone());
    remote.set_ui(Ui::default().approver(move |_| clock.sleep(HOUR).map(|()| Ok(Decision::Once))));
    let outcome = mock.block_on(remote.run("s", Turn::new("hi"))).unwrap();
    assert_eq!((&*outcome.output, mock.now()), ("make=true install=true colour=", HOUR));
}

/// A UI whose prompter never returns, and a token that its waiting handlers hold.
fn stuck_ui() -> (Ui, Arc<()>) {
    let token = Arc::new(());
    let weak = Arc::downgrade(&token);
    let ui = Ui::default().approver(|_| async { Ok(Decision::Once) }).prompter(move |_| {
        let held = weak.upgrade();
        pending().map(move |reply| (reply, held).0)
    });
    (ui, token)
}

#[test]
fn a_blocked_handler_holds_nothing_up_and_its_prompt_is_withdrawn() {
    let mock = Mock::with_script(|agent| async move {
        let mut question = Box::pin(agent.ask("Still there?", &[]));
        assert!((&mut question).now_or_never().is_none());
        agent.wait_for_steering().await;
        agent.say(agent.ask_to_run("ls").await.to_string());
    });
    let (remote, (ui, token), log) = (attach(&mock).0, stuck_ui(), Log::default());
    remote.set_ui(ui);
    let run = remote.run("s", Turn::new("go"));
    let handle = run.handle();
    let outcome = mock.block_on(run.on_event(|event| match event {
        Event::Question(_) => handle.steer("carry on").unwrap(),
        Event::Withdrawn(_) => log.push(Arc::strong_count(&token)),
        _ => {}
    }));
    assert_eq!(outcome.unwrap().output, "true");
    assert_eq!((log.lines(), Arc::strong_count(&token)), (vec!["2".into()], 1));
}

#[test]
fn no_handler_outlives_a_dropped_or_cancelled_run() {
    for cancel in [false, true] {
        let mock = scenario_mock();
        let (remote, (ui, token)) = (attach(&mock).0, stuck_ui());
        remote.set_ui(ui);
        let run = remote.run("s", Turn::new("hi"));
        let (handle, mut run) = (run.handle(), run.into_future());
        assert!((&mut run).now_or_never().is_none());
        assert_eq!((Arc::strong_count(&token), mock.running_agents()), (2, 1));
        if cancel {
            handle.cancel();
            assert_eq!(mock.block_on(run).unwrap_err().kind(), ErrorKind::Cancelled);
        } else {
            drop(run);
        }
        assert_eq!((Arc::strong_count(&token), mock.running_agents()), (1, 0));
    }
}

#[test]
fn requests_of_sub_agents_and_background_tasks_are_surfaced() {
    let mock = Mock::with_script(|agent| async move {
        let (sender, allowed) = futures_channel::oneshot::channel();
        agent.start_task("tester", |task| async move {
            sender.send(task.ask_to_run("test").await).unwrap()
        });
        let replies = join(agent.sub_agent("helper").ask_to_run("ls"), allowed).await;
        agent.say(format!("{replies:?}"));
    });
    let (remote, log) = (attach(&mock).0, Log::default());
    let outcome = play(remote.turn("s", Turn::new("go")).with_task_requests(), |event| {
        if let Some(request) = approval(event) {
            log.push(format!("{} {}", request.author(), request.task_id));
            request.allow_once();
        }
    });
    assert_eq!(mock.block_on(outcome).unwrap().output, "(true, Ok(true))");
    assert_eq!(log.lines(), ["helper ", "tester task-1"]);
    assert_eq!(
        mock.block_on(remote.run("s", Turn::new("go"))).unwrap().output,
        "(false, Ok(false))"
    );
}

#[test]
fn cl05_an_answer_that_is_lost_is_warned_of_once_and_gets_through() {
    let mock = Mock::with_script(|agent| async move {
        let allowed = agent.ask_to_run("ls").await;
        agent.sleep(HOUR).await;
        agent.say(allowed.to_string());
    });
    let (remote, warnings) = attach(&mock);
    for fault in [Fault::Refuse, Fault::DelayRequest(HOUR), Fault::LoseResponse] {
        mock.inject::<ApproveRequest>(fault);
    }
    assert_eq!(
        mock.block_on(play(remote.turn("s", Turn::new("go")), allow_all)).unwrap().output,
        "true"
    );
    assert_eq!((warnings.lines().len(), mock.calls::<ApproveRequest>().len()), (1, 2));
}

#[test]
fn a_turn_survives_any_split_and_reports_any_cut_or_corruption() {
    let run = |fault| {
        let mock = scenario_mock();
        mock.inject::<RunTurnRequest>(fault);
        let remote = attach(&mock).0;
        let result = mock.block_on(play(remote.turn("s", Turn::new("hello")), drop));
        assert!(mock.calls::<RunTurnRequest>().len() <= 1, "the prompt is never sent twice");
        result.map(|outcome| outcome.output).map_err(|error| error.kind())
    };
    (1..40).for_each(|size| assert_eq!(run(Fault::Split(size)).as_deref(), Ok("Hello, world.")));
    (0..200).for_each(|at| assert_eq!(run(Fault::Cut(at)), Err(ErrorKind::Transport)));
    assert_eq!(run(Fault::Refuse), Err(ErrorKind::Transport));
    assert_eq!(run(Fault::LoseResponse), Err(ErrorKind::Transport));
    assert_eq!(run(Fault::Corrupt(0)), Err(ErrorKind::Protocol));
    assert_eq!(run(Fault::Corrupt(1)), Err(ErrorKind::Limit));
    assert_eq!(run(Fault::DelayResponse(HOUR)).as_deref(), Ok("Hello, world."));
}

#[test]
fn a_resumable_turn_rejoins_and_asks_nothing_twice() {
    let mock = scenario_mock();
    let (remote, mut asked) = (attach(&mock).0, 0);
    let outcome = play(remote.resumable_turn("s", Turn::new("hi")), |event| {
        mock.cut_connections();
        asked += usize::from(matches!(event, Event::Approval(_)));
        allow_all(event);
    });
    assert_eq!(mock.block_on(outcome).unwrap().output, "make=true install=true colour=");
    assert_eq!((asked, mock.transcript("s").len()), (2, 2));
    assert!(mock.calls::<RunTurnRequest>()[1..].iter().map(|call| call.after_seq).eq(1..=8));
}

#[test]
fn a_resumable_turn_stops_at_once_when_cancelled_and_in_a_minute_when_dropped() {
    let mock = scenario_mock();
    let remote = attach(&mock).0;
    let [mut cancelled, mut dropped] =
        [(); 2].map(|()| remote.resumable_turn("s", Turn::new("hang")));
    mock.block_on(join(until(&mut cancelled, is_text), until(&mut dropped, is_text)));
    drop(dropped);
    cancelled.handle().cancel();
    assert_eq!(mock.block_on(play(cancelled, drop)).unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(mock.calls::<pb::StopTurnRequest>().len(), 1);
    mock.advance(Duration::from_secs(59));
    assert_eq!(mock.running_agents(), 1);
    mock.advance(Duration::from_secs(1));
    assert_eq!(mock.running_agents(), 0);
}

#[test]
fn a_background_run_outlives_its_watchers() {
    let mock = scenario_mock();
    let remote = attach(&mock).0;
    mock.block_on(async {
        let run = remote.start_background(Turn::new("hi")).await.unwrap();
        until(&mut remote.watch_background(&run.id), approval).await.leave_to_others();
        assert_eq!(remote.list_background().await.unwrap()[0].waiting, 3);
        let outcome = play(remote.watch_background(&run.id), allow_all).await.unwrap();
        assert_eq!(outcome.output, "make=true install=true colour=");

        let run = remote.start_background(Turn::new("hang")).await.unwrap();
        assert_eq!(remote.stop_background(&run.id).await.unwrap().state, "stopped");
    });
}
