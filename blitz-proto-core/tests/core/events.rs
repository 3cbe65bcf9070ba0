use blitz_proto_core::{
    ErrorKind, Event, Machine, Turn,
    pb::{self, turn_event::Kind},
};
use prost::Message;

use crate::support::*;

#[test]
fn cl05_every_kind_of_event_is_delivered() {
    let mut turn = started(Turn::new("hi"));
    turn.feed([
        accepted(),
        text("a"),
        Kind::ToolCall(Default::default()),
        Kind::ToolResult(Default::default()),
        approval("1"),
        question("2"),
        Kind::Tasks(Default::default()),
        Kind::Notice(Default::default()),
        Kind::FlowStep(Default::default()),
        Kind::ReflectDue(Default::default()),
        Kind::ModelFile(Default::default()),
        Kind::Citations(Default::default()),
        finished(&[], None),
    ]);
    let expected = "Accepted Text ToolCall ToolResult Approval Question Tasks Notice FlowStep \
                    ReflectDue ModelFile Citations Withdrawn Withdrawn Finished";
    assert_eq!(turn.names().join(" "), expected);
}

#[test]
fn what_a_newer_service_might_send_does_not_end_the_turn() {
    let mut turn = started(Turn::new("hi"));
    for message in [&b""[..], b"\x0a\x00", b"\x0a\x03\xa2\x06\x00", b"\x0a\x04\x1a\x02\x48\x01"] {
        turn.handle_message(message);
    }
    let odd = pb::ApprovalRequest { request_id: "1".into(), kind: 99, ..Default::default() };
    turn.feed([Kind::ApprovalRequest(odd)]);
    assert_eq!(turn.names(), ["Unknown", "Unknown", "Unknown", "Text", "Approval"]);
    assert!(!turn.is_done());
}

#[test]
fn the_answer_is_shown_exactly_once() {
    let mut turn = started(Turn::new("hi"));
    let flagged = |text: &str, partial, repeat, thought| pb::Text {
        text: text.into(),
        partial,
        repeat,
        thought,
    };
    let sent = [
        flagged("hmm", true, false, true),
        flagged("Hel", true, false, false),
        flagged("lo", true, false, false),
        flagged("Hello", false, true, false),
        flagged("!", false, false, false),
    ];
    let mut shown = String::new();
    for sent in sent {
        turn.feed([Kind::Text(sent.clone())]);
        let Some(Ok(Event::Text(text))) = turn.poll_event() else { panic!() };
        if text.is_new_answer() {
            shown += &text.to_string();
        }
        assert_eq!(text.into_inner(), sent);
    }
    assert_eq!(shown, "Hello!");
}

#[test]
fn each_event_has_its_own_author() {
    let mut turn = started(Turn::new("hi"));
    for kind in [text("a"), Kind::Notice(Default::default())] {
        for author in ["one", "one", "two", ""] {
            let event = Some(pb::TurnEvent { author: author.into(), kind: Some(kind.clone()) });
            turn.handle_message(&pb::RunTurnResponse { event, seq: 0 }.encode_to_vec());
            match turn.poll_event() {
                Some(Ok(Event::Text(text))) => assert_eq!(text.author(), author),
                Some(Ok(Event::Notice(notice))) => assert_eq!(notice.author(), author),
                other => panic!("{other:?}"),
            }
        }
    }
}

#[test]
fn a_repeated_field_merges_as_protobuf_says() {
    let twice = [
        &b"\x0a\x05\x1a\x03\x0a\x01a\x0a\x04\x1a\x02\x10\x01"[..],
        b"\x0a\x09\x1a\x03\x0a\x01a\x1a\x02\x10\x01",
    ];
    for message in twice {
        let mut turn = started(Turn::new("hi"));
        turn.handle_message(message);
        let Some(Ok(Event::Text(text))) = turn.poll_event() else { panic!() };
        assert!(text.partial && text.text == "a");
    }
}

#[test]
fn a_malformed_event_ends_the_turn_after_those_before_it() {
    for bad in
        [&b"\xff"[..], b"\x0a\x05\x1a\x03\x0a\x01\xff", b"\x0a\x08\x0a\x01\xff\x0a\x01a\x1a\0"]
    {
        let mut turn = started(Turn::new("hi"));
        turn.feed([text("so far")]);
        turn.handle_message(bad);
        turn.feed([text(" and no further")]);
        turn.closed();
        let (outcome, error) = ending(&mut turn);
        assert_eq!((&*outcome.output, error.unwrap().kind()), ("so far", ErrorKind::Protocol));
    }
}

#[test]
fn some_approvals_need_a_person() {
    let needs = |must_ask, denied: &str| {
        pb::ApprovalRequest { must_ask, reviewer_denied: denied.into(), ..Default::default() }
            .needs_person()
    };
    assert_eq!([needs(false, ""), needs(true, ""), needs(false, "risky")], [false, true, true]);
}
