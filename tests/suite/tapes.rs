//! Recording and replaying.

use std::{fs, os::unix::fs::PermissionsExt, sync::Arc, time::Duration};

use blitz_tests::{Service, scenario_mock};
use blitz_transport_mock::{
    Client, Error, Event, Fault, Mock, Options, Reason, Refusal, Transport, Turn, attach_http,
    pb::{self, ApproveRequest, RunTurnRequest},
    tape::{Recorder, Replay, Tape},
};
use futures_executor::block_on;

use crate::support::*;

/// Plays a turn, holding its approvals until it has both, and gives all that it saw.
pub(crate) async fn converse(
    transport: impl Transport,
    dir: &str,
    prompt: &str,
    resumable: bool,
) -> Result<String, Error> {
    let remote = attach_http(transport, dir).await?;
    let turn = if resumable {
        remote.resumable_turn("s", Turn::new(prompt))
    } else {
        remote.turn("s", Turn::new(prompt))
    };
    let (mut seen, mut held) = (String::new(), Vec::new());
    let outcome = play(turn, |event| match event {
        Event::Approval(approval) => held.push(approval),
        Event::Question(question) => {
            held.drain(..).rev().for_each(|approval| approval.allow_once());
            question.answer("hunter2");
        }
        Event::Text(text) => seen += &text.text,
        _ => seen += ".",
    });
    let output = outcome.await?.output;
    Ok(format!("{seen}|{output}"))
}

pub(crate) fn record<T>(mock: &Mock, conversation: impl AsyncFnOnce(Recorder) -> T) -> (T, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let recorder = Recorder::create(mock.clone(), file.path()).unwrap();
    let result = mock.block_on(conversation(recorder.clone()));
    recorder.finish().unwrap();
    (result, fs::read_to_string(file.path()).unwrap())
}

pub(crate) fn replay(tape: &str) -> Replay {
    Replay::new(Tape::parse(tape.as_bytes()).unwrap())
}

#[test]
fn a_tape_replays_the_same_on_every_runtime_from_another_folder_without_waiting() {
    let hour = Duration::from_secs(3600);
    let mock = scenario_mock();
    [Fault::Cut(150), Fault::Refuse, Fault::Split(3)]
        .into_iter()
        .for_each(|f| mock.inject::<RunTurnRequest>(f));
    [Fault::DelayRequest(hour), Fault::Refuse, Fault::LoseResponse]
        .into_iter()
        .for_each(|f| mock.inject::<ApproveRequest>(f));
    let (recorded, tape) =
        record(&mock, async |recorder| converse(recorder, "/here", "hi", true).await.unwrap());
    assert!(
        recorded.ends_with("make=true install=true colour=hunter2") && mock.now().as_secs() >= 60
    );

    let again = async || {
        let replay = replay(&tape);
        let seen = converse(replay.clone(), "/there", "hi", true).await.unwrap();
        replay.finish().map(|()| seen).unwrap()
    };
    let tokio = tokio::runtime::Runtime::new().unwrap();
    assert_eq!(
        [block_on(again()), tokio.block_on(again()), async_std::task::block_on(again())],
        [&*recorded; 3]
    );
}

#[test]
fn a_failure_replays_as_it_happened() {
    for fault in [Fault::Refuse, Fault::Cut(40), Fault::Corrupt(0)] {
        let mock = scenario_mock();
        mock.inject::<RunTurnRequest>(fault);
        let (recorded, tape) = record(&mock, async |recorder| {
            converse(recorder, "/w", "hello", false).await.unwrap_err()
        });
        let replayed = block_on(converse(replay(&tape), "/w", "hello", false)).unwrap_err();
        assert_eq!((replayed.kind(), replayed.message()), (recorded.kind(), recorded.message()));
    }
}

#[test]
fn another_request_is_an_error_that_shows_both() {
    let (_, tape) =
        record(&scenario_mock(), async |recorder| converse(recorder, "/w", "hi", false).await);
    let error = block_on(converse(replay(&tape), "/w", "bye", false)).unwrap_err();
    assert!(
        ["line 6", r#""text":"hi""#, r#""text":"bye""#]
            .iter()
            .all(|part| error.message().contains(part)),
        "{error}"
    );

    let remote = block_on(attach_http(replay(&tape), "/w")).unwrap();
    let error = block_on(play(remote.turn("s", Turn::new("hi")), drop)).unwrap_err();
    assert!(
        error.message().contains("DECISION_ONCE") && error.message().contains("DECISION_DENY"),
        "{error}"
    );
}

#[test]
fn a_request_that_never_comes_is_an_error_and_not_a_hang() {
    let (_, tape) =
        record(&scenario_mock(), async |recorder| converse(recorder, "/w", "hi", false).await);
    let replay =
        Replay::with_patience(Tape::parse(tape.as_bytes()).unwrap(), Duration::from_millis(100));
    let remote = block_on(attach_http(replay.clone(), "/w")).unwrap();
    assert!(replay.finish().unwrap_err().message().contains("RunTurn"));
    let mut held = Vec::new();
    let error =
        block_on(play(remote.turn("s", Turn::new("hi")), |event| held.push(event))).unwrap_err();
    assert!(error.message().contains("which has not happened in 100ms"), "{error}");
}

#[test]
fn secrets_and_their_echoes_stay_off_the_tape() {
    for size in [1, 7, 1000] {
        let mock = scenario_mock();
        mock.inject::<RunTurnRequest>(Fault::Split(size));
        mock.inject::<pb::GetConfigFileRequest>(Fault::Split(size));
        mock.on(|request: pb::SetApiKeyRequest| {
            Err(Refusal::new(Reason::InvalidSetting, format!("{} is bad", request.key))
                .with("key", request.key))
        });
        mock.on(|_: pb::GetConfigFileRequest| {
            Ok(pb::GetConfigFileResponse {
                path: "kept".into(),
                text: "api_key = \"sk-file\"".into(),
            })
        });
        mock.on(|_: pb::SaveConfigFileRequest| {
            Ok(pb::SaveConfigFileResponse {
                change: None,
                warnings: vec!["sk-saved is inline".into()],
            })
        });
        mock.on_stream(|_: pb::SignInRequest| {
            [Ok(pb::SignInResponse {
                line: "enter WDJB".into(),
                code: "WDJB".into(),
                ..Default::default()
            })]
        });
        let session = async |transport: Arc<dyn Transport>| {
            let client = Client::new(transport.clone(), Options::default());
            let config = client.config_service();
            converse(transport, "/w", "secret", false).await.unwrap();
            let file = config.get_config_file(Default::default()).await.unwrap();
            let refusal = config
                .set_api_key(pb::SetApiKeyRequest { key: "sk-typed".into(), ..Default::default() })
                .await
                .unwrap_err();
            let saved = config
                .save_config_file(pb::SaveConfigFileRequest {
                    text: "api_key = 'sk-saved'".into(),
                    ..Default::default()
                })
                .await;
            let sign_in = config.sign_in(Default::default()).next().await.unwrap().unwrap();
            [
                file.path,
                file.text,
                refusal.to_string(),
                refusal.metadata()["key"].clone(),
                saved.unwrap().warnings.concat(),
                sign_in.line,
                sign_in.code,
            ]
        };
        let (live, tape) = record(&mock, async |recorder| session(Arc::new(recorder)).await);
        assert_eq!(live[2], "sk-typed is bad", "the program itself gets the real text");

        let pieces = tape.lines().filter_map(|line| {
            Some(
                serde_json::from_str::<serde_json::Value>(line).unwrap()["data"]["bytes"]
                    .as_str()?
                    .to_owned(),
            )
        });
        let searchable = pieces.collect::<String>() + &tape;
        assert!(
            ["hunter2", "sk-", "api_key", "WDJB"].iter().all(|secret| !searchable.contains(secret)),
            "{tape}"
        );
        let masked = [
            "kept",
            "*******************",
            "******** is bad",
            "********",
            "******** is inline",
            "**********",
            "****",
        ];
        assert_eq!(block_on(session(Arc::new(replay(&tape)))), masked);
    }
}

#[test]
fn a_tape_keeps_the_splits_and_ordinary_answers() {
    let mock = scenario_mock();
    mock.inject::<pb::GetModelRequest>(Fault::Split(5));
    let (_, tape) = record(&mock, async |recorder| converse(recorder, "/w", "hi", false).await);
    assert!(
        [r#""%0A%06moc""#, r#""k-1%12%04""#, r#""answer":"hunter2""#]
            .iter()
            .all(|part| tape.contains(part)),
        "{tape}"
    );
}

#[test]
fn a_tape_is_owner_only_and_replaces_nothing_but_a_tape() {
    let dir = tempfile::tempdir().unwrap();
    let (path, other) = (dir.path().join("a.tape"), dir.path().join("main.rs"));
    for _ in 0..2 {
        drop(Recorder::create(Mock::new(), &path).unwrap());
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(fs::read_to_string(&path).unwrap().lines().count(), 2);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
    }
    fs::write(&other, "fn main() {}").unwrap();
    assert!(Recorder::create(Mock::new(), &other).unwrap_err().message().contains("not a tape"));
    assert_eq!(fs::read_to_string(&other).unwrap(), "fn main() {}");
}

/// With `BLITZ_KEEP_TAPES` set to a folder, this is how the fixtures were made.
#[test]
#[ignore = "needs Go: run tests/interop/run"]
fn a_conversation_with_connect_go_replays() {
    let (peer, dir) = (Service::go(&[]), tempfile::tempdir().unwrap());
    let dir = std::env::var_os("BLITZ_KEEP_TAPES").map_or(dir.path().to_owned(), Into::into);
    let client = blitz_transport_async_std::builder().socket(peer.socket()).client().unwrap();
    for prompt in ["hello", "hi", "secret", "forbidden"] {
        let path = dir.join(format!("{prompt}.tape"));
        let recorded = block_on(converse(
            Recorder::create(client.transport(), &path).unwrap(),
            "/project",
            prompt,
            false,
        ));
        let replayed =
            block_on(converse(Replay::new(Tape::open(&path).unwrap()), "/w", prompt, false));
        assert_eq!(replayed.map_err(|e| e.to_string()), recorded.map_err(|e| e.to_string()));
    }
}
