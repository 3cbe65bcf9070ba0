//! Events and payloads: what is decoded by hand agrees with prost.
#![no_main]

use blitz_fuzz::within;
use blitz_proto_core::{
    Event, Machine, Turn, TurnMachine,
    payload::{self, Object},
    pb::{self, turn_event},
};
use prost::Message;
use prost_types::value::Kind;
use serde_json::Value;

fn check_event(message: &[u8]) {
    let mut turn = TurnMachine::new("/w", "s", Turn::new("hi"));
    within((64 << 10) + 256 * message.len(), || turn.handle_message(message));
    let ours = turn.poll_event().unwrap();
    let Ok(response) = pb::RunTurnResponse::decode(message) else {
        return assert!(ours.is_err(), "prost refuses what became {ours:?}");
    };
    let pb::TurnEvent { author, kind } = response.event.unwrap_or_default();
    match (kind, ours) {
        (Some(turn_event::Kind::Text(theirs)), Ok(Event::Text(ours))) => {
            assert_eq!((&*author, &theirs), (ours.author(), &**ours))
        }
        (Some(turn_event::Kind::ToolResult(theirs)), Ok(Event::ToolResult(ours))) => {
            assert_eq!((&*author, &theirs), (ours.author(), &**ours))
        }
        (Some(turn_event::Kind::Text(_) | turn_event::Kind::ToolResult(_)), ours) => {
            panic!("{ours:?}")
        }
        (_, ours) => assert!(!matches!(ours, Ok(Event::Text(_) | Event::ToolResult(_)))),
    }
}

fn agrees(ours: &Value, theirs: &prost_types::Value) -> bool {
    match (ours, theirs.kind.as_ref().unwrap_or(&Kind::NullValue(0))) {
        (Value::Null, Kind::NullValue(_)) => true,
        (Value::Null, Kind::NumberValue(n)) => !n.is_finite(),
        (Value::Number(a), Kind::NumberValue(b)) => a.as_f64() == Some(*b),
        (Value::Bool(a), Kind::BoolValue(b)) => a == b,
        (Value::String(a), Kind::StringValue(b)) => a == b,
        (Value::Array(a), Kind::ListValue(b)) => {
            a.len() == b.values.len() && a.iter().zip(&b.values).all(|(a, b)| agrees(a, b))
        }
        (Value::Object(a), Kind::StructValue(b)) => {
            a.len() == b.fields.len()
                && a.iter().all(|(key, a)| b.fields.get(key).is_some_and(|b| agrees(a, b)))
        }
        _ => false,
    }
}

fn check_payload(encoded: &[u8]) {
    let ours = within((64 << 10) + 256 * encoded.len(), || Object::new(encoded).to_json());
    if let Ok(json) = &ours {
        assert_eq!(&Object::new(&payload::encode(json).unwrap()).to_json().unwrap(), json);
    }
    let Ok(theirs) = prost_types::Struct::decode(encoded) else { return };
    let canonical = Object::new(&theirs.encode_to_vec()).to_json().unwrap();
    let theirs = Kind::StructValue(theirs).into();
    // We may refuse an encoding that no encoder makes, but never read it differently.
    for json in ours.iter().chain([&canonical]) {
        assert!(agrees(json, &theirs), "{json} is not {theirs:?}");
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    check_event(data);
    check_payload(data);
});
