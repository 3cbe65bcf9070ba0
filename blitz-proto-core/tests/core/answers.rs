use blitz_proto_core::{
    Command, Decision, Error, ErrorKind, Machine, Reply, Turn, TurnMachine,
    pb::{self, AnswerRequest, ApproveRequest, turn_event::Kind},
};

use crate::support::*;

const ONCE: Reply = Reply::Decision(Decision::Once);

fn waiting(requests: impl IntoIterator<Item = Kind>) -> TurnMachine {
    let mut turn = started(Turn::new("hi"));
    turn.feed(requests);
    turn.names();
    turn
}

#[test]
fn each_reply_goes_by_the_kind_of_its_request() {
    for (reply, decision, answer) in [
        (ONCE, pb::Decision::Once, ""),
        (Reply::Decision(Decision::Session), pb::Decision::Session, ""),
        (Reply::Decision(Decision::Always), pb::Decision::Always, ""),
        (Reply::Decision(Decision::Deny), pb::Decision::Deny, ""),
        (Reply::Decline, pb::Decision::Deny, ""),
        (Reply::Text("yes".into()), pb::Decision::Deny, "yes"),
    ] {
        let mut turn = waiting([approval("a"), question("q")]);
        turn.reply("q", reply.clone());
        turn.reply("a", reply);
        let (workspace, decision) = (String::from("/w"), decision.into());
        let expected = AnswerRequest {
            workspace: workspace.clone(),
            request_id: "q".into(),
            answer: answer.into(),
        };
        assert_eq!(turn.called::<AnswerRequest>().1, expected);
        assert_eq!(
            turn.called::<ApproveRequest>().1,
            ApproveRequest { workspace, request_id: "a".into(), decision }
        );
    }
}

#[test]
fn a_request_is_asked_once_and_decided_once() {
    let mut turn = waiting([approval("a")]);
    turn.reply("other", ONCE);
    turn.reply("a", Reply::Decline);
    turn.reply("a", ONCE);
    let (call, _) = turn.called::<ApproveRequest>();
    turn.feed([approval("a")]);
    turn.handle_reply(call, ok(), ms(0));
    turn.feed([approval("b")]);
    turn.reply("b", ONCE);
    let (call, _) = turn.called::<ApproveRequest>();
    turn.handle_reply(call, ok(), ms(0));
    turn.feed([approval("a"), approval("b")]);
    turn.reply("a", ONCE);
    turn.quiet();
    assert_eq!(turn.names(), ["Approval"]);
}

#[test]
fn an_open_prompt_sets_no_timer() {
    assert_eq!(waiting([approval("a"), question("q")]).poll_timeout(), None);
}

#[test]
fn cl05_an_undelivered_answer_is_warned_of_once_and_retried_with_capped_backoff() {
    let mut turn = waiting([approval("a")]);
    turn.reply("a", ONCE);
    let mut now = ms(0);
    for wait in [100, 200, 400, 800, 1600, 3200, 5000, 5000] {
        let (call, request) = turn.called::<ApproveRequest>();
        assert_eq!(request.decision(), pb::Decision::Once);
        turn.handle_reply(call, lost(), now);
        if wait == 100 {
            assert_eq!(turn.warned(), "could not send an answer, and will try again: lost");
        }
        now += ms(wait);
        assert_eq!(turn.poll_timeout(), Some(now));
        turn.handle_timeout(now - ms(1));
        turn.quiet();
        turn.handle_timeout(now);
    }
    let (call, _) = turn.called::<ApproveRequest>();
    turn.handle_reply(call, refused("UNKNOWN_REQUEST"), now);
    turn.quiet();
    assert_eq!(turn.poll_timeout(), None);
}

#[test]
fn a_refused_answer_is_warned_of_and_not_retried() {
    let mut turn = waiting([approval("a")]);
    turn.reply("a", ONCE);
    let (call, _) = turn.called::<ApproveRequest>();
    turn.handle_reply(call, refused("UNKNOWN_REQUEST"), ms(0));
    assert_eq!(turn.warned(), "could not send an answer: UNKNOWN_REQUEST");
    assert_eq!(turn.poll_timeout(), None);
}

#[test]
fn only_an_answer_too_large_to_send_becomes_an_empty_one() {
    for (kind, retried) in [(ErrorKind::Limit, ""), (ErrorKind::Deadline, "long")] {
        let mut turn = waiting([question("q")]);
        turn.reply("q", Reply::Text("long".into()));
        let (call, _) = turn.called::<AnswerRequest>();
        turn.handle_reply(call, Err(Error::new(kind, "no")), ms(0));
        turn.warned();
        turn.handle_timeout(ms(100));
        assert_eq!(turn.called::<AnswerRequest>().1.answer, retried);
    }
}

#[test]
fn nothing_is_allowed_after_a_cancel() {
    let mut turn = waiting([approval("a"), approval("b"), approval("c")]);
    turn.reply("a", ONCE);
    let (call, _) = turn.called::<ApproveRequest>();
    turn.handle_reply(call, lost(), ms(0));
    turn.reply("b", ONCE);
    turn.handle_command(Command::Cancel);
    turn.reply("c", ONCE);
    turn.handle_timeout(ms(10_000));
    turn.warned();
    turn.closed();
    turn.quiet();
}

#[test]
fn waiting_requests_are_bounded() {
    let large = |id: u8| {
        Kind::Question(pb::Question {
            request_id: id.to_string(),
            question: "x".repeat(45 << 20),
            ..Default::default()
        })
    };
    for (fit, excess, kind) in [
        (
            (0..1024).map(|id| approval(&id.to_string())).collect(),
            approval("last"),
            ErrorKind::Limit,
        ),
        (vec![large(1), large(2)], large(3), ErrorKind::Limit),
        (vec![approval(&"x".repeat(256))], approval(&"x".repeat(257)), ErrorKind::Protocol),
        (vec![], approval(""), ErrorKind::Protocol),
    ] {
        let mut turn = started(Turn::new("hi"));
        turn.feed(fit);
        turn.quiet();
        turn.feed([excess]);
        assert_eq!(ending(&mut turn).1.unwrap().kind(), kind);
    }
}

#[test]
fn replies_to_calls_in_flight_together_are_told_apart() {
    let mut turn = waiting([approval("a"), approval("b")]);
    turn.reply("a", Reply::Decline);
    turn.reply("b", ONCE);
    let [(first, _), (second, _)] = [(); 2].map(|()| turn.called::<ApproveRequest>());
    turn.handle_reply(second, lost(), ms(0));
    turn.handle_reply(first, ok(), ms(0));
    turn.warned();
    turn.handle_timeout(ms(100));
    assert_eq!(turn.called::<ApproveRequest>().1.request_id, "b");
    turn.quiet();
}
