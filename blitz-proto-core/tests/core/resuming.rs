use blitz_proto_core::{
    Command, ErrorKind, Machine, Reason, Reply, Turn, TurnMachine,
    pb::{
        ApproveRequest, RunTurnRequest, StopBackgroundRequest, StopTurnRequest,
        WatchBackgroundRequest,
    },
};

use crate::{support::*, unary};

/// A resumable turn that has received one event, with this number.
fn resumable(seq: u64) -> TurnMachine {
    let mut turn = TurnMachine::resumable("/w", "s", Turn::new("hi"), "t1");
    let request: RunTurnRequest = turn.opened();
    assert_eq!((&*request.turn_id, request.after_seq), ("t1", 0));
    turn.handle_message(&message(seq, accepted()));
    turn.names();
    turn
}

#[test]
fn a_resumed_turn_repeats_no_event_and_no_request() {
    let mut turn = resumable(1);
    turn.handle_message(&message(3, approval("a")));
    turn.handle_stream_end(lost(), ms(0));
    assert!(turn.warned().contains("will rejoin"));
    turn.handle_timeout(ms(99));
    turn.quiet();
    turn.handle_timeout(ms(100));
    turn.handle_timeout(ms(101));
    assert_eq!(turn.opened::<RunTurnRequest>().after_seq, 3);
    turn.quiet();
    assert_eq!(turn.poll_timeout(), None);
    for (seq, kind) in [(2, text("old")), (3, text("old")), (4, approval("a")), (5, text("new"))] {
        turn.handle_message(&message(seq, kind));
    }
    assert_eq!(turn.names(), ["Approval", "Text"]);
}

#[test]
fn a_turn_that_could_run_twice_reports_the_break() {
    let mut silent = TurnMachine::resumable("/w", "s", Turn::new("hi"), "t1");
    silent.opened::<RunTurnRequest>();
    let mut inconsistent = resumable(1);
    inconsistent.feed([text("unnumbered")]);
    for mut turn in [silent, resumable(0), inconsistent] {
        turn.handle_stream_end(lost(), ms(0));
        turn.quiet();
        assert_eq!(ending(&mut turn).1.unwrap().kind(), ErrorKind::Transport);
    }
}

#[test]
fn a_refusal_is_not_resumed() {
    let mut turn = resumable(1);
    turn.handle_stream_end(refused("UNKNOWN_TURN").map(drop), ms(0));
    assert!(ending(&mut turn).1.unwrap().is(Reason::UnknownTurn));
}

#[test]
fn rejoining_is_given_up_a_minute_after_the_latest_outage_began() {
    let mut turn = resumable(1);
    turn.handle_stream_end(lost(), ms(0));
    turn.warned();
    turn.handle_timeout(ms(100));
    turn.opened::<RunTurnRequest>();

    let mut now = ms(3_600_000);
    turn.handle_stream_end(lost(), now);
    turn.warned();
    while let Some(due) = turn.poll_timeout() {
        now = due;
        turn.handle_timeout(now);
        turn.opened::<RunTurnRequest>();
        turn.handle_stream_end(lost(), now);
    }
    assert_eq!(now, ms(3_661_300));
    assert_eq!(ending(&mut turn).1.unwrap().kind(), ErrorKind::Transport);
}

#[test]
fn cancelling_calls_stop_turn_and_keeps_the_last_words() {
    let mut turn = resumable(1);
    turn.handle_command(Command::Cancel);
    let (call, request) = turn.called::<StopTurnRequest>();
    assert_eq!(request, StopTurnRequest { workspace: "/w".into(), turn_id: "t1".into() });
    turn.handle_message(&message(2, approval("never asked")));
    turn.handle_reply(call, ok(), ms(0));
    turn.handle_timeout(ms(999));
    assert!(turn.poll_event().is_none());
    turn.handle_message(&message(3, finished(&[], Some("INTERNAL"))));
    let (outcome, error) = ending(&mut turn);
    assert_eq!((&*outcome.output, error.unwrap().kind()), ("output", ErrorKind::Cancelled));
}

#[test]
fn only_a_stopped_turns_internal_error_reads_as_cancelled() {
    for (cancel, reason) in [(false, "INTERNAL"), (true, "COST_LIMIT")] {
        let mut turn = resumable(1);
        if cancel {
            turn.handle_command(Command::Cancel);
        }
        turn.handle_message(&message(2, finished(&[], Some(reason))));
        assert_eq!(ending(&mut turn).1.unwrap().message(), reason);
    }
}

#[test]
fn stopping_ends_whatever_the_service_does() {
    let unimplemented = || unary::decode(404, &[], b"").map(|response| response.message);
    type Then = fn(&mut TurnMachine);
    let cases: [(Then, _, Then, _); 7] = [
        (|_| {}, ok(), |turn| turn.handle_timeout(ms(1000)), ErrorKind::Cancelled),
        (|_| {}, ok(), |turn| turn.handle_stream_end(Ok(()), ms(0)), ErrorKind::Cancelled),
        (|turn| turn.handle_stream_end(lost(), ms(0)), ok(), |_| {}, ErrorKind::Cancelled),
        (|_| {}, unimplemented(), |_| {}, ErrorKind::Cancelled),
        (|_| {}, lost(), |_| {}, ErrorKind::Transport),
        (|turn| turn.handle_stream_end(lost(), ms(0)), lost(), |_| {}, ErrorKind::Transport),
        (|_| {}, refused("SHUTTING_DOWN"), |_| {}, ErrorKind::Refused),
    ];
    for (before, reply, after, kind) in cases {
        let mut turn = resumable(1);
        turn.handle_command(Command::Cancel);
        let (call, _) = turn.called::<StopTurnRequest>();
        before(&mut turn);
        turn.handle_reply(call, reply, ms(0));
        after(&mut turn);
        assert_eq!(ending(&mut turn).1.unwrap().kind(), kind);
    }
}

#[test]
fn cancelling_between_connections_still_stops_the_turn() {
    for now in [0, 100] {
        let mut turn = resumable(1);
        turn.handle_stream_end(lost(), ms(0));
        turn.warned();
        turn.handle_timeout(ms(now));
        turn.handle_command(Command::Cancel);
        let (call, _) = turn.called::<StopTurnRequest>();
        turn.handle_reply(call, ok(), ms(now));
        assert_eq!(ending(&mut turn).1.unwrap().kind(), ErrorKind::Cancelled);
    }
}

#[test]
fn a_stop_that_overtakes_its_turn_is_repeated_for_a_while() {
    let mut turn = resumable(1);
    turn.handle_command(Command::Cancel);
    let mut now = ms(0);
    loop {
        let (call, _) = turn.called::<StopTurnRequest>();
        turn.handle_reply(call, refused("UNKNOWN_TURN"), now);
        let Some(due) = turn.poll_timeout() else { break };
        turn.handle_timeout(due - ms(1));
        turn.quiet();
        now = due;
        turn.handle_timeout(now);
    }
    assert_eq!((now, ending(&mut turn).1.unwrap().kind()), (ms(6300), ErrorKind::Cancelled));
}

#[test]
fn cancelling_a_watched_background_run_stops_it() {
    let mut watch = TurnMachine::watch_background("/w", "bg-1");
    assert_eq!(
        watch.opened::<WatchBackgroundRequest>(),
        WatchBackgroundRequest { id: "bg-1".into(), follow: true }
    );
    watch.handle_command(Command::Cancel);
    assert_eq!(watch.called::<StopBackgroundRequest>().1.id, "bg-1");
}

#[test]
fn a_late_reply_to_an_answer_is_not_taken_for_the_stops() {
    let mut turn = resumable(1);
    turn.handle_message(&message(2, approval("a")));
    turn.reply("a", Reply::Decline);
    let (answer, _) = turn.called::<ApproveRequest>();
    turn.handle_command(Command::Cancel);
    turn.handle_reply(answer, lost(), ms(0));
    assert_eq!(turn.names(), ["Approval"]);
}
