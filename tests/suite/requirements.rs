//! A test for each of the client's requirements, which the prefixes number. Starting the service is
//! tested with blitz-mockd, and more of turns and errors in the core and in `running`.

use std::{ffi::OsStr, future::pending, os::unix::ffi::OsStrExt, time::Duration};

use blitz_tests::scenario_mock;
use blitz_transport_mock::{
    Decision, ErrorKind, Fault, Mock, Reason, ReasonData, Refusal, Remote, Reply, TaskEvent,
    Transport, Turn, WorkerEvent, Workers,
    pb::{self, RunStatus, WorkerState},
};

use crate::support::*;

#[test]
fn cl01_attach_makes_the_directory_absolute() {
    let mock = Mock::new();
    let (here, home) = (std::env::current_dir().unwrap(), std::env::home_dir().unwrap());
    for (given, expected) in [
        (".", here.clone()),
        ("a/./b/", here.join("a/b")),
        ("~/p", home.join("p")),
        ("~p", here.join("~p")),
    ] {
        assert_eq!(mock.block_on(mock.attach(given)).unwrap().dir().as_os_str(), expected);
        assert_eq!(
            mock.calls::<pb::GetModelRequest>().pop().unwrap().workspace,
            expected.to_str().unwrap()
        );
    }
    let error = mock.block_on(mock.attach(OsStr::from_bytes(b"/caf\xe9"))).unwrap_err();
    assert!(error.kind() == ErrorKind::Invalid && error.message().contains("not UTF-8"));
}

#[test]
fn cl01_a_broken_model_is_kept_without_failing_and_refreshed() {
    let mock = Mock::new();
    mock.set_model(pb::GetModelResponse { unavailable: "no key".into(), ..Default::default() });
    let remote = attach(&mock).0;
    assert_eq!(remote.model_error().as_deref(), Some("no key"));
    mock.on(|_: pb::SetModelRequest| Ok(Default::default()));
    mock.set_model(Default::default());
    mock.block_on(remote.set_model("other")).unwrap();
    assert_eq!(remote.model_error(), None);
}

#[test]
fn a_remote_and_its_futures_can_cross_threads() {
    fn send(_: impl Send) {}
    fn shared(_: impl Clone + Send + Sync + 'static) {}
    let remote = attach(&Mock::new()).0;
    send((
        remote.new_session(),
        remote.turn("s", Turn::new("")),
        remote.run("s", Turn::new("")).into_future(),
    ));
    send((
        remote.processes().shutdown(),
        remote.processes().wait_all(),
        remote.workers().run_worker("w").record(),
    ));
    send(blitz_transport_tokio::builder().attach_private(".", Default::default()));
    shared(remote);
}

#[test]
fn cl02_trust_can_be_forgotten_and_says_whether_the_workspace_reopened() {
    let mock = scenario_mock();
    mock.set_project_settings(vec![pb::ProjectItem { kind: "hook".into(), ..Default::default() }]);
    let remote = attach(&mock).0;
    mock.block_on(async {
        let settings = remote.project_settings().await.unwrap();
        assert!(remote.trust_project("stale", true).await.unwrap_err().is(Reason::ProjectChanged));
        assert!(remote.trust_project(&settings.hash, true).await.unwrap().reopened);
        assert_eq!(remote.project_settings().await.unwrap().state, "trusted");
        let mut turn = remote.turn("s", Turn::new("hang"));
        until(&mut turn, is_text).await;
        assert!(!remote.forget_project_trust().await.unwrap().reopened);
        assert_eq!(remote.project_settings().await.unwrap().state, "new");
    });
}

#[test]
fn cl02_settings_need_no_workspace() {
    let mock = Mock::new();
    mock.on(|request: pb::CheckPermissionRequest| {
        Ok(pb::CheckPermissionResponse {
            error: [request.effect, request.rule, request.sample].join(" "),
            ..Default::default()
        })
    });
    let settings = attach(&mock).0.client().settings();
    assert_eq!(
        mock.block_on(settings.check_permission("allow", "(", "ls")).unwrap().error,
        "allow ( ls"
    );
    assert_eq!(
        mock.block_on(settings.list_models(&["mock"])).unwrap().providers[0].ids,
        ["mock-1"]
    );
    assert_eq!(
        mock.calls::<pb::ListModelsRequest>(),
        [pb::ListModelsRequest { workspace: "".into(), providers: vec!["mock".into()] }]
    );
}

#[test]
fn cl03_closing_leaves_the_workspace_open_and_releasing_closes_it() {
    let mock = Mock::new();
    let open =
        || mock.block_on(mock.client().call(pb::ListWorkspacesRequest {})).unwrap().workspaces;
    attach(&mock).0.close();
    assert_eq!(open(), ["/w"]);
    mock.block_on(mock.client().release("/w")).unwrap();
    assert!(open().is_empty());
}

/// Two clients, each of which has run a turn that left two processes and a waiting task.
fn two_clients(runs_for: Option<Duration>) -> (Mock, Remote, Remote) {
    let mock = Mock::with_script(move |agent| async move {
        agent.start_process(agent.prompt(), runs_for);
        agent.start_process(agent.prompt(), runs_for);
        agent.start_task(agent.prompt(), |task| async move {
            let allowed = task.ask_to_run("deploy").await;
            task.say(format!("{allowed} {}", task.ask("Where?", &[]).await));
            pending().await
        });
    });
    let [ours, theirs] = ["ours", "theirs"].map(|name| {
        let remote = attach(&mock).0;
        mock.block_on(play(remote.turn(name, Turn::new(name)), drop)).unwrap();
        remote
    });
    (mock, ours, theirs)
}

#[test]
fn cl04_a_client_sees_and_stops_only_its_own_processes() {
    let (mock, ours, theirs) = two_clients(None);
    mock.block_on(async {
        assert!(
            ours.processes().running().await.iter().map(|process| &process.command).eq(["ours"; 2])
        );
        assert!(ours.processes().kill(3).await.unwrap_err().is(Reason::UnknownProcess));
        assert!(ours.processes().output(3).await.unwrap_err().is(Reason::UnknownProcess));
        ours.processes().shutdown().await.unwrap();
        assert_eq!(
            (ours.processes().running().await.len(), theirs.processes().running().await.len()),
            (0, 2)
        );
        ours.move_session("theirs").await.unwrap();
        assert_eq!(ours.processes().running().await.len(), 2);
    });
}

#[test]
fn cl04_shutdown_goes_on_past_a_failure() {
    let (mock, ours, _) = two_clients(None);
    mock.inject::<pb::KillProcessRequest>(Fault::DelayRequest(Duration::MAX));
    assert_eq!(mock.block_on(ours.processes().shutdown()).unwrap_err().kind(), ErrorKind::Deadline);
    assert_eq!((mock.block_on(ours.processes().running()).len(), mock.now().as_secs()), (1, 10));
}

#[test]
fn cl04_wait_all_asks_every_500_ms() {
    let (mock, ours, _) = two_clients(Some(Duration::from_millis(1200)));
    mock.block_on(ours.processes().wait_all()).unwrap();
    assert_eq!((mock.now().as_millis(), mock.calls::<pb::ListProcessesRequest>().len()), (1500, 4));
}

#[test]
fn cl04_a_client_sees_and_answers_only_its_own_tasks_and_by_kind() {
    let (mock, ours, theirs) = two_clients(None);
    let waiting =
        async |remote: &Remote| match remote.tasks().pending_requests().await.pop().unwrap().kind {
            Some(pb::task_event::Kind::ApprovalRequest(request)) => request.request_id,
            Some(pb::task_event::Kind::Question(question)) => question.request_id,
            other => panic!("{other:?}"),
        };
    mock.block_on(async {
        let tasks = ours.tasks();
        assert!(
            tasks
                .list()
                .await
                .iter()
                .map(|task| (&*task.agent, &*task.state))
                .eq([("ours", "waiting")])
        );
        assert!(tasks.get("task-2").await.unwrap_err().is(Reason::UnknownTask));
        assert!(tasks.stop("task-2").await.unwrap_err().is(Reason::UnknownTask));
        let allow = Reply::Decision(Decision::Once);
        assert!(
            tasks
                .answer(&waiting(&theirs).await, allow)
                .await
                .unwrap_err()
                .is(Reason::UnknownRequest)
        );

        tasks.answer(&waiting(&ours).await, Reply::Text("yes".into())).await.unwrap();
        tasks.answer(&waiting(&ours).await, Reply::Text("here".into())).await.unwrap();
        assert_eq!(mock.calls::<pb::ApproveRequest>()[0].decision(), pb::Decision::Deny);
        assert_eq!(tasks.get("task-1").await.unwrap().1, ["false here"]);
        assert_eq!(tasks.stop("task-1").await.unwrap().state, "stopped");
    });
}

#[test]
fn cl04_watching_tasks_gives_the_present_and_then_changes() {
    let (mock, ours, _) = two_clients(None);
    mock.block_on(async {
        let (mut watch, mut seen) = (ours.tasks().watch(), Vec::new());
        while let Some(event) = watch.next().await {
            match event.unwrap() {
                TaskEvent::Task(task) => seen.push(task.state),
                TaskEvent::Ready => seen.push("ready".into()),
                TaskEvent::Approval(request) => request.allow_once(),
                TaskEvent::Question(question) => {
                    question.answer("there");
                    watch.finish();
                }
                other => panic!("{other:?}"),
            }
        }
        assert_eq!(seen, ["waiting", "ready", "running"]);
        assert_eq!(ours.tasks().get("task-1").await.unwrap().1, ["true there"]);
    });
}

#[test]
fn cl04_audit_shell_reports_the_exit_code_or_the_failure_to_start() {
    let mock = Mock::new();
    let remote = attach(&mock).0;
    mock.block_on(remote.audit_shell("false", Ok(1)));
    mock.block_on(remote.audit_shell("nope", Err("not found".into())));
    let audited = mock.calls::<pb::AuditShellRequest>();
    assert!(
        audited
            .iter()
            .map(|a| (&*a.workspace, &*a.command, a.exit_code, &*a.start_error))
            .eq([("/w", "false", 1, ""), ("/w", "nope", -1, "not found")])
    );
}

#[test]
fn cl06_a_refusal_keeps_its_type_and_an_absent_record_is_an_error() {
    let mock = Mock::new();
    let remote = attach(&mock).0;
    mock.on(|request: pb::SetAgentRequest| {
        Err(Refusal::new(Reason::UnknownAgent, "who?").with("name", request.name))
    });
    let error = mock.block_on(remote.set_agent("x")).unwrap_err();
    assert_eq!(
        (error.data(), error.message()),
        (Some(ReasonData::UnknownAgent { name: "x" }), "who?")
    );
    assert!(mock.block_on(remote.rename_session("t")).unwrap_err().is(Reason::NoActiveSession));
    mock.on(|_: pb::LoadImageRequest| Ok(Default::default()));
    assert_eq!(
        mock.block_on(remote.load_image("a.png")).unwrap_err().message(),
        "the service's response lacks its Image"
    );
}

#[test]
fn cl07_a_failed_listing_is_empty_and_warned_of_but_trust_is_an_error() {
    let mock = Mock::new();
    let (remote, warnings) = attach(&mock);
    mock.inject::<pb::GetProjectSettingsRequest>(Fault::Refuse);
    mock.block_on(async {
        assert!(
            remote.list_agents().await.is_empty()
                && remote.take_process_notices("s").await.is_empty()
        );
        assert!(remote.workspace_service().list_agents(Default::default()).await.is_err());
        assert!(remote.project_settings().await.is_err());
    });
    let [agents, notices] = &warnings.lines()[..] else { panic!() };
    assert!(
        agents.starts_with("could not list agents: ")
            && notices.starts_with("could not read process notices: ")
    );
}

#[test]
fn cl08_turns_name_images_by_id_and_the_service_remembers_sixteen() {
    let (mock, dir) = (scenario_mock(), tempfile::tempdir().unwrap());
    std::fs::write(dir.path().join("a.png"), "picture").unwrap();
    mock.block_on(async {
        let remote = mock.attach(dir.path()).await.unwrap();
        let id = remote.load_attachments(&["a.png"]).await.unwrap().remove(0).id;
        assert_eq!(remote.add_image("b.png", "picture").await.unwrap().id, id);
        remote.run("s", Turn::new("look").image(&id)).await.unwrap();
        for other in 0..16 {
            remote.add_image("c.png", vec![other]).await.unwrap();
        }
        assert!(
            remote
                .run("s", Turn::new("look").image(&id))
                .await
                .unwrap_err()
                .is(Reason::UnknownImage)
        );
    });
}

#[test]
fn cl08_an_upload_over_the_limit_is_never_sent() {
    let mock = Mock::new();
    let error = mock.block_on(attach(&mock).0.add_image("big.png", vec![0; 32 << 20])).unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && mock.calls::<pb::AddImageRequest>().is_empty());
}

async fn enabled(workers: &Workers, prompt: &str) {
    let (name, schedule, prompt) = (prompt.into(), "@daily".into(), prompt.into());
    let worker = workers
        .create(pb::CreateWorkerRequest { name, schedule, prompt, ..Default::default() })
        .await
        .unwrap();
    workers.enable(&worker.name, &worker.hash).await.unwrap();
}

#[test]
fn cl09_a_worker_is_created_edited_reviewed_and_deleted() {
    let mock = scenario_mock();
    let workers = mock.client().workers("/w").unwrap();
    mock.on(|request: pb::UndoWorkerRunRequest| {
        Ok(pb::UndoWorkerRunResponse { restored: vec![request.run_id], error: None })
    });
    mock.block_on(async {
        let error = workers.create(Default::default()).await.unwrap_err();
        assert!(
            error.is(Reason::WorkerInvalid) && error.message().contains("there is no schedule")
        );
        enabled(&workers, "hello").await;
        let (definition, hash) = workers.definition("hello").await.unwrap();
        let edited = workers
            .edit(pb::WorkerDefinition { prompt: "hi".into(), ..definition }, &hash)
            .await
            .unwrap();
        assert_eq!(edited.state(), WorkerState::Changed);
        assert!(workers.run_worker("hello").record().await.unwrap_err().is(Reason::WorkerDisabled));
        assert!(workers.enable("hello", &hash).await.unwrap_err().is(Reason::HashMismatch));
        assert_eq!(workers.disable("hello").await.unwrap().state(), WorkerState::Disabled);
        assert_eq!(workers.undo("r", false).await.unwrap().restored, ["r"]);
        workers.delete("hello").await.unwrap();
        assert!(workers.list().await.unwrap().is_empty());
    });
}

#[test]
fn cl09_a_run_gives_its_record_whether_watched_missed_or_cut_off() {
    let late = Fault::DelayRequest(Duration::from_secs(9));
    for (fault, events, warned) in [(Fault::Split(1), 2, 0), (late, 0, 0), (Fault::Cut(3), 0, 1)] {
        let mock = Mock::with_script(|agent| async move {
            agent.say(agent.ask_to_run("rm").await.to_string());
            agent.sleep(Duration::from_secs(1)).await;
        });
        let (remote, warnings) = attach(&mock);
        mock.inject::<pb::WatchWorkerRunRequest>(fault);
        mock.block_on(async {
            enabled(&remote.workers(), "nightly").await;
            let all: Vec<_> =
                futures_util::StreamExt::collect(remote.workers().run_worker("nightly")).await;
            let Some(Ok(WorkerEvent::Finished(run))) = all.last() else { panic!("{all:?}") };
            assert_eq!((run.status(), &*run.refusals[0].detail), (RunStatus::Succeeded, "rm"));
            assert_eq!((all.len() - 2, warnings.lines().len()), (events, warned));
            assert_eq!(remote.workers().history("nightly", 0).await.unwrap(), [(**run).clone()]);
        });
    }
}

#[test]
fn cl09_running_runs_are_this_workspaces_even_through_a_symlink() {
    let (mock, dir) = (scenario_mock(), tempfile::tempdir().unwrap());
    let link = dir.path().join("link");
    std::os::unix::fs::symlink(dir.path(), &link).unwrap();
    let (ours, theirs) =
        (mock.client().workers(link).unwrap(), mock.client().workers("/other").unwrap());
    mock.block_on(async {
        let mut runs = [&ours, &theirs].map(|workers| workers.run_worker("hang"));
        for (workers, run) in [&ours, &theirs].into_iter().zip(&mut runs) {
            enabled(workers, "hang").await;
            run.next().await.unwrap().unwrap();
        }
        let [running] = &ours.running().await.unwrap()[..] else { panic!() };
        ours.stop(&running.id).await.unwrap();
        assert_eq!(theirs.running().await.unwrap().len(), 1);
        runs[1].cancel();
        for run in runs {
            assert_eq!(run.record().await.unwrap().status(), RunStatus::Stopped);
        }
    });
}
