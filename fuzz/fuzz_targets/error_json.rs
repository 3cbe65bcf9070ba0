//! Errors: a failed status is always an error, both routes agree, and an error round-trips.
#![no_main]

use blitz_fuzz::{frame, head, limits, within};
use blitz_proto_core::{
    Error,
    connect::{StreamDecoder, UnaryDecoder, encode_binary_header},
};
use serde_json::{Value, json};

fn unary(json: &[u8]) -> Error {
    let mut decoder =
        UnaryDecoder::new(head(500, &[("content-type", "application/json")]), limits()).unwrap();
    decoder.push(json).and_then(|()| decoder.finish()).unwrap_err()
}

fn end_stream(json: &[u8]) -> Result<(), Error> {
    let mut decoder =
        StreamDecoder::new(head(200, &[("content-type", "application/connect+proto")]), limits())?;
    decoder.decode(&mut &frame(2, json)[..], |_| panic!("an end-stream is no message"))?;
    decoder.finish().map(drop)
}

fn summary(error: &Error) -> String {
    format!(
        "{:?}",
        (error.code(), error.message(), error.reason(), error.metadata(), error.details())
    )
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (error, ended) = within((64 << 10) + 256 * data.len(), || (unary(data), end_stream(data)));
    let json = serde_json::from_slice::<Value>(data).ok().filter(Value::is_object);
    if ended.is_ok() {
        assert!(
            json.as_ref().is_some_and(|json| json["error"].is_null()),
            "an error read as success"
        );
    }
    // Wrapping adds a level, which may be one too deep.
    let wrapped = [br#"{"error":"#, data, b"}"].concat();
    if json.is_some() && serde_json::from_slice::<Value>(&wrapped).is_ok() {
        assert_eq!(summary(&end_stream(&wrapped).unwrap_err()), summary(&error));
    }
    let details = error
        .details()
        .iter()
        .map(|d| json!({"type": d.type_name, "value": encode_binary_header(&d.value)}));
    let encoded = json!({"code": error.code().name(), "message": error.message(), "details": details.collect::<Vec<_>>()});
    assert_eq!(summary(&unary(encoded.to_string().as_bytes())), summary(&error));
});
