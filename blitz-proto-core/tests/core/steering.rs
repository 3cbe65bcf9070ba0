use blitz_proto_core::{
    Command, Error, Event, Machine, SteerStatus, Turn, TurnMachine,
    pb::{self, SteerRequest},
};
use bytes::Bytes;

use crate::support::*;

fn running(turn: Turn) -> TurnMachine {
    let mut turn = started(turn);
    turn.feed([accepted()]);
    turn.names();
    turn
}

fn steer(turn: &mut TurnMachine, text: &str, result: Result<Bytes, Error>) -> SteerStatus {
    turn.steer(text);
    let (call, _) = turn.called::<SteerRequest>();
    turn.handle_reply(call, result, ms(0));
    turn.quiet();
    let Some(Ok(Event::Steered(steered))) = turn.poll_event() else { panic!() };
    assert_eq!(steered.text, text);
    steered.status
}

#[test]
fn steers_wait_for_accepted_and_go_one_at_a_time() {
    let mut turn = started(Turn::new("hi"));
    turn.steer("one");
    turn.steer("two");
    turn.quiet();
    turn.feed([accepted()]);
    let (call, request) = turn.called::<SteerRequest>();
    assert_eq!(
        request,
        SteerRequest { workspace: "/w".into(), session_id: "s".into(), text: "one".into() }
    );
    turn.quiet();
    turn.handle_reply(call, ok(), ms(0));
    assert_eq!(turn.called::<SteerRequest>().1.text, "two");
}

#[test]
fn cl05_leftovers_and_a_late_steer_each_reach_the_follow_up_once() {
    let mut turn = running(
        Turn::new("hi")
            .plan()
            .read_only("r")
            .max_turns(2)
            .max_cost_usd(1.0)
            .timeout(ms(1000))
            .image("i"),
    );
    assert!(matches!(steer(&mut turn, "read", ok()), SteerStatus::Queued));
    steer(&mut turn, "unread", ok());
    turn.steer("late");
    let (call, _) = turn.called::<SteerRequest>();
    turn.steer("held");
    turn.feed([finished(&["unread"], None)]);
    assert!(turn.poll_event().is_none(), "the outcome waits for the steer in flight");
    turn.handle_reply(call, refused("STEER_TOO_LATE"), ms(0));
    turn.steer("after the end");
    turn.quiet();

    let (outcome, _) = ending(&mut turn);
    assert!(outcome.unconfirmed.is_empty());
    assert_eq!(outcome.unsent, ["held", "after the end"]);
    let mut next = TurnMachine::new("/w", "s", outcome.follow_up().unwrap());
    let terms = Turn::new("unread\n\nlate")
        .plan()
        .read_only("r")
        .max_turns(2)
        .max_cost_usd(1.0)
        .timeout(ms(1000));
    assert_eq!(
        next.opened::<pb::RunTurnRequest>().turn.unwrap(),
        pb::Turn { accepted: true, ..terms.into_message() }
    );
    next.feed([accepted()]);
    assert_eq!(next.called::<SteerRequest>().1.text, "held");

    let joined = outcome.follow_up().unwrap().into_message();
    assert_eq!(
        (&*joined.text, joined.accepted),
        ("unread\n\nlate\n\nheld\n\nafter the end", false)
    );
}

#[test]
fn text_that_the_service_never_recorded_does_not_skip_its_hooks() {
    let mut blocked = started(Turn::new("hi"));
    let mut aside = running(Turn::new("hi").aside());
    for (turn, reason) in [(&mut blocked, Some("PROMPT_BLOCKED")), (&mut aside, None)] {
        turn.steer("typed");
        turn.feed([finished(&[], reason)]);
        turn.steer("later");
        turn.quiet();
        assert_eq!(ending(turn).0.follow_up(), Some(Turn::new("typed\n\nlater")));
    }
}

#[test]
fn a_vetoed_steer_is_handed_back_and_not_followed_up() {
    let mut turn = running(Turn::new("hi"));
    assert!(matches!(steer(&mut turn, "bad", refused("PROMPT_BLOCKED")), SteerStatus::Refused(_)));
    turn.feed([finished(&[], None)]);
    let (outcome, _) = ending(&mut turn);
    assert!(outcome.follow_up().is_none() && outcome.unconfirmed.is_empty());
}

#[test]
fn a_steer_whose_call_failed_is_not_sent_again() {
    let mut turn = running(Turn::new("hi"));
    steer(&mut turn, "read", ok());
    steer(&mut turn, "same", ok());
    for text in ["unknown", "same", "arrived"] {
        assert!(matches!(steer(&mut turn, text, lost()), SteerStatus::Unconfirmed(_)));
    }
    turn.feed([finished(&["same", "arrived"], None)]);
    let (outcome, _) = ending(&mut turn);
    assert_eq!(outcome.leftover, ["same", "arrived"]);
    assert_eq!(outcome.unconfirmed, ["unknown", "same"]);
}

#[test]
fn cancelling_hands_steers_back_without_a_follow_up() {
    for ended in [false, true] {
        let mut turn = running(Turn::new("hi"));
        steer(&mut turn, "queued", ok());
        turn.steer("in flight");
        turn.steer("held");
        if ended {
            turn.handle_stream_end(lost(), ms(0));
        }
        turn.handle_command(Command::Cancel);
        let (outcome, _) = ending(&mut turn);
        assert_eq!(outcome.unconfirmed, ["queued", "in flight"]);
        assert_eq!(outcome.unsent, ["held"]);
        assert!(outcome.follow_up().is_none());
    }
}
