use std::io;

use blitz_proto_core::{
    Code, Error,
    connect::{Limits, StreamDecoder},
};
use http::HeaderMap;

use crate::support::{frame, gzip, head};

const PLAIN: &[(&str, &str)] = &[("content-type", "application/connect+proto")];
const GZIP: &[(&str, &str)] = &[PLAIN[0], ("connect-content-encoding", "gzip")];

type Decoded = (Vec<Vec<u8>>, Result<HeaderMap, Error>);

fn decoder(headers: &[(&str, &str)], limit: usize) -> StreamDecoder {
    let mut limits = Limits::default();
    limits.receive = limit;
    StreamDecoder::new(head(200, headers), limits).unwrap()
}

fn in_pieces(mut decoder: StreamDecoder, body: &[u8], size: usize) -> Decoded {
    let mut messages = Vec::new();
    for mut piece in body.chunks(size) {
        while let Ok(Some(message)) = decoder.decode(&mut piece, <[u8]>::to_vec) {
            messages.push(message);
        }
    }
    (messages, decoder.finish())
}

/// Decodes under a limit of 100 bytes, checking that the size of the pieces changes nothing.
fn decode(headers: &[(&str, &str)], frames: &[Vec<u8>]) -> Decoded {
    let body = frames.concat();
    let whole = in_pieces(decoder(headers, 100), &body, usize::MAX);
    for size in 1..body.len() {
        let split = in_pieces(decoder(headers, 100), &body, size);
        assert_eq!(format!("{split:?}"), format!("{whole:?}"), "in pieces of {size}");
    }
    whole
}

pub(crate) fn end_stream(json: &str) -> Result<HeaderMap, Error> {
    decode(PLAIN, &[frame(2, json.as_bytes())]).1
}

#[test]
fn messages_come_whole_however_the_body_is_split() {
    let frames = [
        frame(0, b"one"),
        frame(0, b""),
        frame(1, &gzip(b"two")),
        frame(1, b""),
        frame(0, &[7; 100]),
        frame(3, &gzip(b"{}")),
    ];
    let (messages, end) = decode(GZIP, &frames);
    assert_eq!(messages, [&b"one"[..], b"", b"two", b"", &[7; 100]]);
    assert!(end.is_ok());
}

#[test]
fn every_truncation_is_an_error_after_the_whole_messages() {
    let body = [frame(0, b"one"), frame(2, b"{}")].concat();
    for len in 0..body.len() {
        let (messages, end) = decode(PLAIN, &[body[..len].to_vec()]);
        assert_eq!(messages.len(), usize::from(len >= 8));
        let error = end.unwrap_err();
        assert_eq!(error.code(), Code::Internal);
        assert_eq!(error.message().contains("without an end-stream"), len == 0 || len == 8);
    }
}

#[test]
fn an_end_stream_has_an_error_and_trailers_or_neither() {
    assert!(end_stream(r#"{"error":null,"metadata":null}"#).is_ok());
    assert_eq!(end_stream(r#"{"error":{}}"#).unwrap_err().code(), Code::Unknown);
    let error =
        end_stream(r#"{"error":{"code":"aborted"},"metadata":{"X":["1"],"x":["2"],"é":[""]}}"#);
    let error = error.unwrap_err();
    assert_eq!(error.code(), Code::Aborted);
    assert_eq!(error.trailers().get_all("x").iter().collect::<Vec<_>>(), ["1", "2"]);
    assert!(decode(PLAIN, &[frame(0xf2, b"{}")]).1.is_ok(), "reserved bits are ignored here");
}

#[test]
fn malformed_frames_are_internal_errors_and_final() {
    let end = |json: &str| frame(2, json.as_bytes());
    for (headers, bad) in [
        (PLAIN, frame(1, b"")),
        (PLAIN, frame(4, b"")),
        (GZIP, frame(5, b"")),
        (GZIP, frame(1, &gzip(b"x")[..10])),
        (PLAIN, end("")),
        (PLAIN, end("[]")),
        (PLAIN, end(r#"{"error":1}"#)),
        (PLAIN, end(r#"{"metadata":{"a":"b"}}"#)),
        (PLAIN, end("{}")),
        (PLAIN, end(r#"{"error":{"code":"aborted"}}"#)),
    ] {
        let (messages, end) = decode(headers, &[frame(0, b"a"), bad, frame(0, b"b"), end("{}")]);
        assert_eq!(messages, [b"a"]);
        assert_eq!(end.unwrap_err().code(), Code::Internal);
    }
}

#[test]
fn the_head_can_settle_a_failure() {
    let code = |status, headers: &[_]| {
        StreamDecoder::new(head(status, headers), Limits::default()).unwrap_err().code()
    };
    assert_eq!(code(404, PLAIN), Code::Unimplemented);
    assert_eq!(code(200, &[]), Code::Unknown);
    assert_eq!(code(200, &[("content-type", "application/proto")]), Code::Unknown);
    assert_eq!(code(200, &[("content-type", "application/connect+json")]), Code::Internal);
    assert_eq!(code(200, &[PLAIN[0], ("connect-content-encoding", "br")]), Code::Internal);
    assert_eq!(decoder(GZIP, 1).headers().len(), 2);
}

#[test]
fn a_length_over_the_limit_is_refused_from_the_prefix_alone() {
    for (prefix, limit) in [
        (&[0, 0xff, 0xff, 0xff, 0xff], "100 bytes"),
        (&[0, 0, 0, 0, 101], "100 bytes"),
        (&[2, 0, 0x10, 0, 1], "1048576 bytes"),
    ] {
        let error = decoder(PLAIN, 100).decode(&mut &prefix[..], |_| ()).unwrap_err();
        assert_eq!(error.code(), Code::ResourceExhausted);
        assert!(error.message().contains(limit));
    }
}

#[test]
fn a_gibibyte_of_gzip_is_refused_at_the_limit() {
    let bomb = frame(1, &gzip(&[0; 1 << 20]).repeat(1024));
    let (_, end) = in_pieces(decoder(GZIP, 8 << 20), &bomb, usize::MAX);
    assert_eq!(end.unwrap_err().code(), Code::ResourceExhausted);
}

#[test]
fn ten_mebibytes_in_small_pieces_are_accepted_by_default() {
    let body = [frame(0, &vec![7; 10 << 20]), frame(2, b"{}")].concat();
    let (messages, end) = in_pieces(decoder(PLAIN, Limits::default().receive), &body, 1024);
    assert!(end.is_ok() && messages[0].len() == 10 << 20);
}

#[test]
fn a_broken_connection_is_unavailable_until_the_end_stream() {
    let after = |body: Vec<u8>| {
        let mut decoder = decoder(PLAIN, 100);
        decoder.decode(&mut &body[..], |_| ()).unwrap();
        decoder.interrupt(io::ErrorKind::ConnectionReset.into())
    };
    let error = after(vec![0, 0]);
    assert_eq!(error.code(), Code::Unavailable);
    assert!(error.message().contains("connection to the service was lost"));
    assert_eq!(error.io_error().unwrap().kind(), io::ErrorKind::ConnectionReset);
    assert_eq!(after(frame(2, b"{}")).code(), Code::Internal);
}
