use blitz_proto_core::{
    ErrorKind, Event, Machine, Turn,
    payload::{self, Object, Value},
    pb::{self, turn_event::Kind},
};
use serde_json::json;

use crate::support::*;

/// `{"k": [[…[]…]]}`, with `depth` lists.
fn nested(depth: usize) -> Vec<u8> {
    let mut reversed = Vec::new();
    let mut wrap = |prefix: &[u8]| {
        let mut head = prefix.to_vec();
        prost::encode_length_delimiter(reversed.len(), &mut head).unwrap();
        reversed.extend(head.iter().rev());
    };
    wrap(&[0x32]);
    for _ in 1..depth {
        wrap(&[0x0a]);
        wrap(&[0x32]);
    }
    wrap(b"\x0a\x01k\x12");
    wrap(&[0x0a]);
    reversed.into_iter().rev().collect()
}

#[test]
fn json_survives_the_round_trip() {
    let json = json!({"s": "é", "i": -3, "f": 0.5, "big": 9007199254740992.0, "t": true, "no": false,
        "n": null, "l": [1, [], {}], "o": {"": "x"}});
    let encoded = payload::encode(&json).unwrap();
    assert_eq!(Object::new(&encoded).to_json().unwrap(), json);
    assert_eq!(Object::new(&encoded).get("s").unwrap().and_then(Value::as_str), Some("é"));
    assert!(Object::new(&encoded).get("absent").unwrap().is_none());
    assert_eq!(payload::encode(&json!([])).unwrap_err().kind(), ErrorKind::Invalid);
}

#[test]
fn a_deep_or_broken_payload_fails_its_accessor_and_not_the_turn() {
    let mut turn = started(Turn::new("hi"));
    let cases = [
        (nested(90), None),
        (nested(128), None),
        (nested(129), Some(ErrorKind::Limit)),
        (nested(100_000), Some(ErrorKind::Limit)),
        (vec![0xff], Some(ErrorKind::Protocol)),
    ];
    for (result, failure) in cases {
        turn.feed([Kind::ToolResult(pb::ToolResult {
            result: result.into(),
            ..Default::default()
        })]);
        let Some(Ok(Event::ToolResult(tool))) = turn.poll_event() else { panic!() };
        assert_eq!(tool.result().to_json().err().map(|error| error.kind()), failure);
    }
    turn.feed([finished(&[], None)]);
    assert!(ending(&mut turn).1.is_none());
}

#[test]
fn unknown_fields_are_skipped_and_mistyped_ones_are_not() {
    let unknown = b"\x4d\0\0\0\0\x0a\x0b\x0a\x01k\x48\x01\x12\x04\x20\x01\x48\x01";
    assert_eq!(Object::new(unknown).to_json().unwrap(), json!({"k": true}));
    for mistyped in [&b"\x08\x01"[..], b"\x0a\x02\x08\x01", b"\x0a\x04\x12\x02\x18\x01", b"\x02\0"]
    {
        assert!(Object::new(mistyped).to_json().is_err(), "{mistyped:?}");
    }
}

#[test]
fn json_has_a_million_values_at_most() {
    assert!(Object::new(&[0x0a, 0].repeat(999_999)).to_json().is_ok());
    assert_eq!(
        Object::new(&[0x0a, 0].repeat(1_000_000)).to_json().unwrap_err().kind(),
        ErrorKind::Limit
    );
}

#[test]
fn what_protobuf_would_merge_or_skip_is_refused_and_not_misread() {
    let two_values = &b"\x0a\x04\x12\x00\x12\x00"[..];
    let two_kinds = b"\x0a\x06\x12\x04\x2a\x00\x2a\x00";
    let groups = [&b"\x53\x0a\x00\x54"[..], b"\x0a\x02\x53\x54", b"\x0a\x04\x12\x02\x53\x54"];
    for odd in groups.into_iter().chain([two_values, two_kinds]) {
        assert!(Object::new(odd).to_json().is_err(), "{odd:?}");
    }
}
