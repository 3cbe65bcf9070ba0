//! Many turns and calls at once, and a server that dies. All on sockets that the test makes.

use std::{fs, sync::Arc, time::Duration};

use blitz_tests::{Service, scenario_mock};
use blitz_transport_tokio::{Decision, ErrorKind, Event, Remote, Turn, Ui, builder, pb};
use futures_util::future::join_all;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::sync::Barrier;

const TURNS: usize = 1000;
const CALLS: usize = 100_000;
const KILLS: usize = 200;
/// The pool's idle connections, and their other ends in a mock.
const POOLED_DESCRIPTORS: usize = 2 * 16;

fn descriptors() -> usize {
    fs::read_dir("/dev/fd").unwrap().count()
}

async fn attach(service: &Service) -> Remote {
    builder().socket(service.socket()).attach("/w").await.unwrap()
}

/// A served mock closes its ends a moment after the client does.
async fn expect_descriptors(at_most: usize) {
    let settled = async {
        while descriptors() > at_most {
            tokio::task::yield_now().await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), settled).await.expect("no descriptor leaks");
}

async fn many_turns_then_many_calls(service: &Service) {
    let before = descriptors();
    let (remote, all_waiting) = (attach(service).await, Arc::new(Barrier::new(TURNS)));
    remote.set_ui(Ui::default().approver(|_| async { Ok(Decision::Once) }).prompter(move |_| {
        let all_waiting = Arc::clone(&all_waiting);
        async move { Ok((all_waiting.wait().await, "blue".into()).1) }
    }));
    let turns =
        (0..TURNS).map(|n| tokio::spawn(remote.run(&n.to_string(), Turn::new("hi")).into_future()));
    for outcome in join_all(turns).await {
        assert_eq!(outcome.unwrap().unwrap().output, "make=true install=true colour=blue");
    }
    expect_descriptors(before + POOLED_DESCRIPTORS).await;

    let caller = |remote: Remote| async move {
        for _ in 0..CALLS / 50 {
            assert!(!remote.call(pb::GetModelRequest::default()).await.unwrap().name.is_empty());
        }
    };
    join_all((0..50).map(|_| tokio::spawn(caller(remote.clone()))))
        .await
        .into_iter()
        .for_each(Result::unwrap);
    expect_descriptors(before + POOLED_DESCRIPTORS).await;
    drop(remote);
    expect_descriptors(before).await;
}

/// The server dies after a varying number of events and microseconds, with a request unanswered.
async fn killed_in_every_turn(service: &mut Service) {
    let (remote, mut random) = (attach(service).await, 1u64);
    for _ in 0..KILLS {
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let (events, spin) = ((random >> 40) % 5, Duration::from_micros((random >> 50) % 400));
        let (mut turn, mut question) = (remote.turn("s", Turn::new("hi")), None);
        let mut see = |event| match event {
            Event::Approval(approval) => approval.allow_once(),
            Event::Question(asked) => question = Some(asked),
            _ => {}
        };
        for _ in 0..events {
            see(turn.next().await.unwrap().unwrap());
        }
        if let Ok(event) = tokio::time::timeout(spin, turn.next()).await {
            see(event.unwrap().unwrap());
        }
        service.kill();
        let error = loop {
            match turn.next().await.unwrap() {
                Ok(event) => see(event),
                Err(error) => break error,
            }
        };
        assert!(error.kind() == ErrorKind::Transport && error.outcome().is_some(), "{error:?}");
        service.restart();
    }
}

async fn under_load(start: fn() -> Service) {
    static ALONE: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _alone = ALONE.lock().await;
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    assert!(most >= 16_384, "this test needs a hard limit of 16,384 open files, not {most}");
    setrlimit(Resource::RLIMIT_NOFILE, 16_384, most).unwrap();
    let mut service = start();
    many_turns_then_many_calls(&service).await;
    killed_in_every_turn(&mut service).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_client_holds_up_against_the_mock() {
    under_load(|| Service::mock(&scenario_mock())).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Go: run tests/interop/run"]
async fn the_client_holds_up_against_connect_go() {
    under_load(|| Service::go(&[])).await;
}
