use blitz_proto_core::{
    Command, Error, ErrorKind, Machine, ProcessWait, Reply, TaskWatch, WorkerRunMachine,
    pb::{self, RunStatus, task_event::Kind},
};
use bytes::Bytes;
use prost::Message;

use crate::support::*;

fn watch(kinds: impl IntoIterator<Item = Kind>) -> TaskWatch {
    let mut watch = TaskWatch::new("/w", vec!["s".into()]);
    assert_eq!(watch.opened::<pb::WatchTasksRequest>().session_ids, ["s"]);
    for kind in kinds {
        let event = Some(pb::TaskEvent { kind: Some(kind) });
        watch.handle_message(&pb::WatchTasksResponse { event }.encode_to_vec());
    }
    watch
}

fn asks(id: &str) -> Kind {
    Kind::ApprovalRequest(pb::ApprovalRequest { request_id: id.into(), ..Default::default() })
}

#[test]
fn a_task_watch_reports_each_request_once_and_withdraws_it() {
    let question = Kind::Question(pb::Question { request_id: "q".into(), ..Default::default() });
    let resolved = |id: &str| Kind::Resolved(id.into());
    let task = Kind::Task(Default::default());
    let mut watch = watch([
        task,
        asks("a"),
        asks("a"),
        question,
        Kind::Ready(true),
        resolved("a"),
        resolved("x"),
        Kind::SettingsChanged(true),
    ]);
    watch.handle_message(b"");
    assert_eq!(
        watch.names(),
        ["Task", "Approval", "Question", "Ready", "Withdrawn", "SettingsChanged"]
    );
    watch.reply("q", Reply::Decline);
    let (call, _) = watch.called::<pb::AnswerRequest>();
    watch.handle_reply(call, lost(), ms(0));
    watch.warned();
    watch.handle_timeout(watch.poll_timeout().unwrap());
    watch.called::<pb::AnswerRequest>();
    watch.handle_message(b"\x0a\x03\x22\x01q");
    assert!(watch.names().is_empty(), "its own answer withdraws nothing");
    assert!(!watch.is_done());
}

#[test]
fn a_task_watch_ends_once_its_replies_have_landed() {
    for error in [false, true] {
        let mut watch = watch([asks("a"), asks("b")]);
        watch.reply("a", Reply::Decline);
        let (call, _) = watch.called::<pb::ApproveRequest>();
        match error {
            true => watch.handle_stream_end(lost(), ms(0)),
            false => watch.handle_command(Command::Cancel),
        }
        watch.closed();
        assert_eq!(watch.names(), ["Approval", "Approval", "Withdrawn"]);
        assert!(!watch.is_done());
        watch.handle_reply(call, ok(), ms(0));
        assert_eq!(watch.is_done(), !error);
        assert_eq!(watch.names().len(), usize::from(error));
        assert!(watch.is_done());
    }
}

#[test]
fn cl04_waiting_for_processes_asks_every_half_second() {
    let listed = |running| {
        let processes = vec![pb::Process { running, ..Default::default() }, pb::Process::default()];
        Ok(pb::ListProcessesResponse { processes }.encode_to_vec().into())
    };
    for (last, cancel) in [(listed(false), false), (lost(), false), (listed(true), true)] {
        let mut wait = ProcessWait::new("/w", vec!["s".into()]);
        let (call, _) = wait.called::<pb::ListProcessesRequest>();
        wait.handle_reply(call, listed(true), ms(7));
        assert_eq!(wait.poll_event().unwrap().unwrap().len(), 1);
        assert_eq!((wait.poll_timeout(), wait.is_done()), (Some(ms(507)), false));
        wait.handle_timeout(ms(506));
        wait.quiet();
        wait.handle_timeout(ms(507));
        let (call, _) = wait.called::<pb::ListProcessesRequest>();
        if cancel {
            wait.handle_command(Command::Cancel);
        }
        wait.handle_reply(call, last, ms(507));
        assert_eq!(wait.is_done(), cancel);
        assert_eq!(wait.names().len(), usize::from(!cancel));
        assert_eq!((wait.poll_timeout(), wait.is_done()), (None, true));
    }
}

fn record(status: RunStatus) -> Result<Bytes, Error> {
    let run = Some(pb::WorkerRun { id: "r".into(), status: status.into(), ..Default::default() });
    Ok(pb::RunWorkerResponse { run }.encode_to_vec().into())
}

fn watching(cancel: bool) -> WorkerRunMachine {
    let mut run = WorkerRunMachine::new("/w", "nightly");
    let (call, request) = run.called::<pb::RunWorkerRequest>();
    assert_eq!(request.name, "nightly");
    if cancel {
        run.handle_command(Command::Cancel);
    }
    run.handle_reply(call, record(RunStatus::Running), ms(0));
    assert_eq!(run.opened::<pb::WatchWorkerRunRequest>().run_id, "r");
    run
}

#[test]
fn cl09_a_run_ends_with_its_record_however_the_watch_ends() {
    type End = fn(&mut WorkerRunMachine);
    let ends: [(End, bool); 5] = [
        (|run| run.feed([finished(&[], None), text("ignored")]), false),
        (|run| run.feed([finished(&[], Some("RUN_FAILED"))]), false),
        (|run| run.handle_stream_end(refused("RUN_NOT_RUNNING").map(drop), ms(0)), false),
        (|run| run.handle_stream_end(lost(), ms(0)), true),
        (|run| run.handle_message(b"\xff"), true),
    ];
    for (end, warns) in ends {
        let mut run = watching(false);
        run.feed([text("working")]);
        end(&mut run);
        if warns {
            run.warned();
        }
        run.closed();
        let (call, _) = run.called::<pb::GetWorkerRunRequest>();
        run.handle_reply(call, record(RunStatus::Running), ms(1));
        run.handle_timeout(ms(200));
        run.quiet();
        run.handle_timeout(ms(201));
        let (call, _) = run.called::<pb::GetWorkerRunRequest>();
        run.handle_reply(call, record(RunStatus::Failed), ms(201));
        assert!(!run.is_done());
        assert_eq!(run.names(), ["Started", "Turn", "Finished"]);
        assert!(run.is_done());
    }
}

#[test]
fn cl09_cancelling_stops_the_run_once() {
    for (early, reply, fails) in
        [(true, ok(), false), (false, refused("RUN_NOT_RUNNING"), false), (false, lost(), true)]
    {
        let mut run = watching(early);
        run.handle_command(Command::Cancel);
        let (call, request) = run.called::<pb::StopWorkerRunRequest>();
        run.handle_command(Command::Cancel);
        run.quiet();
        run.handle_reply(call, reply, ms(0));
        assert_eq!((&*request.run_id, run.names().len() == 2, run.is_done()), ("r", fails, fails));
    }
}

#[test]
fn a_missing_record_is_an_error() {
    let mut run = WorkerRunMachine::new("/w", "nightly");
    let (call, _) = run.called::<pb::RunWorkerRequest>();
    run.handle_reply(call, ok(), ms(0));
    assert_eq!(run.poll_event().unwrap().unwrap_err().kind(), ErrorKind::Protocol);
}
