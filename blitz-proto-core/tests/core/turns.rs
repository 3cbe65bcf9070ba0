use std::time::Duration;

use blitz_proto_core::{
    Code, Command, ErrorKind, Machine, Outcome, Reason, Turn, TurnMachine,
    pb::{self, turn_event::Kind},
};

use crate::support::*;

#[test]
fn every_field_of_a_turn_reaches_the_request() {
    let block = pb::ContextBlock { url: "u".into(), ..Default::default() };
    let turn = Turn::new("t").prompt("p").plan().read_only("search").aside().command().image("i");
    let turn = turn
        .context(block.clone())
        .fetch_grant("g")
        .max_turns(3)
        .max_cost_usd(0.5)
        .timeout(ms(1500));
    assert_eq!(turn.text(), "t");
    let request: pb::RunTurnRequest = TurnMachine::new("/w", "s", turn).opened();
    let turn = Some(pb::Turn {
        text: "t".into(),
        prompt: "p".into(),
        plan: true,
        read_only: "search".into(),
        aside: true,
        accepted: false,
        image_ids: vec!["i".into()],
        max_turns: 3,
        fetch_grants: vec!["g".into()],
        max_cost_usd: 0.5,
        timeout: Some(pb::Duration { seconds: 1, nanos: 500_000_000 }),
        command: true,
        context: vec![block],
    });
    let expected = pb::RunTurnRequest {
        workspace: "/w".into(),
        session_id: "s".into(),
        turn,
        ..Default::default()
    };
    assert_eq!(request, expected);
}

#[test]
fn a_huge_limit_stays_a_limit() {
    let wire = Turn::new("t").max_turns(u32::MAX).timeout(Duration::MAX).into_message();
    assert_eq!((wire.max_turns, wire.timeout.unwrap().seconds), (i32::MAX, 9_223_372_036));
}

#[test]
fn cl05_a_failed_turn_keeps_its_output_usage_and_leftovers() {
    let mut turn = started(Turn::new("hi"));
    let Kind::Finished(mut end) = finished(&["unread"], Some("COST_LIMIT")) else { panic!() };
    end.before = Some(pb::Usage { cost_usd: 3.0, ..Default::default() });
    end.after = Some(pb::Usage { cost_usd: 5.0, ..Default::default() });
    turn.feed([Kind::Finished(end), text("ignored")]);
    turn.handle_stream_end(lost(), ms(0));
    let (outcome, error) = ending(&mut turn);
    assert_eq!((&*outcome.output, outcome.cost_usd()), ("output", 2.0));
    assert_eq!(outcome.leftover, ["unread"]);
    assert!(error.is_some_and(|e| e.is(Reason::CostLimit) && e.code() == Code::ResourceExhausted));
}

#[test]
fn usage_is_the_turns_and_not_the_sessions() {
    let usage = |n: i32, priced, unpriced| pb::Usage {
        calls: n,
        input: 2 * i64::from(n),
        cached: 3 * i64::from(n),
        cache_write: 4 * i64::from(n),
        output: 5 * i64::from(n),
        reasoning: 6 * i64::from(n),
        last_prompt: 77,
        cost_usd: 7.0 * f64::from(n),
        search_queries: 8 * n,
        search_cost_usd: 9.0 * f64::from(n),
        priced,
        unpriced,
    };
    let between = |before, after| {
        let mut outcome = Outcome::default();
        (outcome.before, outcome.after) = (before, after);
        outcome
    };
    assert_eq!(between(usage(2, true, 0), usage(5, true, 0)).cost_usd(), 48.0);
    assert_eq!(between(usage(2, true, 0), usage(5, true, 0)).usage(), usage(3, true, 0));
    assert_eq!(between(usage(2, false, 1), usage(5, false, 1)).usage(), usage(3, true, 0));
    assert_eq!(between(usage(2, false, 1), usage(5, false, 2)).usage(), usage(3, false, 1));
    assert_eq!(between(usage(5, false, 0), usage(2, false, 0)).usage(), usage(0, false, 0));
}

#[test]
fn a_clean_end_without_finished_is_an_error() {
    let mut turn = started(Turn::new("hi"));
    turn.handle_stream_end(Ok(()), ms(0));
    assert!(ending(&mut turn).1.unwrap().message().contains("did not finish"));
}

#[test]
fn a_broken_stream_is_never_reopened_and_keeps_a_bounded_output() {
    let mut turn = started(Turn::new("hi"));
    turn.feed([Kind::Text(pb::Text { text: "hmm".into(), thought: true, ..Default::default() })]);
    turn.feed(vec![text(&"x".repeat(1 << 19)); 4]);
    turn.handle_stream_end(lost(), ms(0));
    turn.quiet();
    let (outcome, error) = ending(&mut turn);
    assert_eq!((outcome.output.len(), error.unwrap().code()), (1 << 20, Code::Unavailable));
}

#[test]
fn cancelling_hangs_up_and_withdraws_prompts() {
    let mut turn = started(Turn::new("hi"));
    turn.feed([approval("1")]);
    turn.handle_command(Command::Cancel);
    turn.handle_command(Command::Cancel);
    turn.closed();
    turn.quiet();
    assert_eq!(turn.names(), ["Approval", "Withdrawn", "Err"]);
}

#[test]
fn a_turn_cancelled_at_once_is_never_sent() {
    for turn_id in ["", "t"] {
        let mut turn = TurnMachine::resumable("/w", "s", Turn::new("hi"), turn_id);
        turn.handle_command(Command::Cancel);
        turn.closed();
        turn.quiet();
        assert_eq!(ending(&mut turn).1.unwrap().kind(), ErrorKind::Cancelled);
    }
}

#[test]
fn a_turn_that_has_ended_opens_no_stream() {
    let mut turn = TurnMachine::new("/w", "s", Turn::new("hi"));
    turn.handle_stream_end(lost(), ms(0));
    turn.quiet();
}
