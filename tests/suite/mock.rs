//! Where the service behaves in a way that a front end could trip over, so must the mock.

use std::{thread, time::Duration};

use blitz_tests::scenario_mock;
use blitz_transport_mock::{Code, Decision, Mock, Reason, Refusal, Turn, pb};

use crate::support::*;

#[test]
fn a_late_steer_is_recorded_and_a_follow_up_is_not() {
    let mock = scenario_mock();
    let remote = attach(&mock).0;
    assert!(mock.block_on(remote.steer("s", "late")).unwrap_err().is(Reason::SteerTooLate));
    let turn = Some(pb::Turn { text: "forbidden".into(), accepted: true, ..Default::default() });
    let request = pb::RunTurnRequest { session_id: "s".into(), turn, ..Default::default() };
    mock.block_on(futures_util::StreamExt::count(remote.stream(request)));
    let transcript = mock.transcript("s");
    assert!(
        transcript
            .iter()
            .map(|m| (&*m.kind, &*m.text))
            .eq([("steer", "late"), ("", "accepted=true: forbidden")])
    );
}

#[test]
fn any_client_may_answer_once_and_kinds_go_unchecked() {
    let mock = scenario_mock();
    let (owner, other) = (attach(&mock).0, mock.client());
    let approve = async |id: &str, decision| {
        other
            .call(pb::ApproveRequest { request_id: id.into(), decision, ..Default::default() })
            .await
    };
    mock.block_on(async {
        let mut turn = owner.turn("s", Turn::new("hi"));
        let (first, second) = (until(&mut turn, approval).await, until(&mut turn, approval).await);
        assert!(approve("unknown", 0).await.unwrap_err().is(Reason::InvalidDecision));
        approve(&first.request_id, 99).await.unwrap();
        assert!(approve(&first.request_id, 2).await.unwrap_err().is(Reason::UnknownRequest));
        let answer = pb::AnswerRequest {
            request_id: second.request_id.clone(),
            answer: "yes".into(),
            ..Default::default()
        };
        other.call(answer).await.unwrap();
        assert_eq!(play(turn, drop).await.unwrap().output, "make=false install=false colour=");
    });
}

#[test]
fn a_lasting_decision_is_remembered() {
    let mock = scenario_mock();
    let (remote, mut asked) = (attach(&mock).0, 0);
    for _ in 0..2 {
        let outcome = play(remote.turn("s", Turn::new("hi")), |event| {
            asked += approval(event).map_or(0, |request| (request.decide(Decision::Session), 1).1);
        });
        assert_eq!(mock.block_on(outcome).unwrap().output, "make=true install=true colour=");
    }
    assert_eq!(asked, 2);
}

#[test]
fn sessions_belong_to_workspaces_and_the_active_one_is_shared() {
    let mock = scenario_mock();
    mock.block_on(async {
        let [one, two, elsewhere] =
            [mock.attach("/w").await, mock.attach("/w").await, mock.attach("/x").await]
                .map(Result::unwrap);
        let (first, second) =
            (one.new_session().await.unwrap().id, one.new_session().await.unwrap().id);
        one.run(&first, Turn::new("hello")).await.unwrap();
        assert_eq!(two.active_session().await.unwrap().messages.len(), 2);
        assert!(
            two.list_sessions(false).await.unwrap().iter().map(|s| &s.id).eq([&first, &second])
        );
        assert!(elsewhere.list_sessions(false).await.unwrap().is_empty());
        assert_eq!(
            two.open_session("", true).await.map(|(s, resumed)| (s.id, resumed)).unwrap(),
            (first, true)
        );
        assert!(two.open_session("nope", false).await.unwrap_err().is(Reason::ResumeFailed));
    });
}

#[test]
fn a_turns_limits_hold_in_virtual_time() {
    let mock = scenario_mock();
    let run = attach(&mock).0.run("s", Turn::new("hang").timeout(Duration::from_secs(86_400)));
    assert!(mock.block_on(run).unwrap_err().is(Reason::TimeLimit));
}

#[test]
fn a_stream_can_be_scripted_and_a_turn_without_a_script_is_refused() {
    let mock = Mock::new();
    let remote = attach(&mock).0;
    assert_eq!(
        mock.block_on(remote.run("s", Turn::new("hi"))).unwrap_err().code(),
        Code::Unimplemented
    );
    mock.on_stream(|_: pb::SignInRequest| {
        [Ok(Default::default()), Err(Refusal::new(Reason::NoTool, "no")), Ok(Default::default())]
    });
    let items: Vec<_> = mock.block_on(futures_util::StreamExt::collect(
        remote.config_service().sign_in(Default::default()),
    ));
    assert!(matches!(&items[..], [Ok(_), Err(error)] if error.is(Reason::NoTool)));
}

#[test]
fn a_script_can_wait_on_another_thread() {
    let mock = Mock::with_script(|agent| async move {
        let (sender, word) = futures_channel::oneshot::channel();
        thread::spawn(move || sender.send("threaded"));
        agent.say(word.await.unwrap());
    });
    let remote = attach(&mock).0;
    for _ in 0..200 {
        assert_eq!(
            futures_executor::block_on(remote.run("s", Turn::new("go")).into_future())
                .unwrap()
                .output,
            "threaded"
        );
    }
}
