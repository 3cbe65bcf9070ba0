use blitz_proto_core::{
    Code, Error, ErrorKind,
    connect::{Limits, UnaryDecoder, UnaryResponse},
};

use crate::support::{gzip, head};

const PROTO: (&str, &str) = ("content-type", "application/proto");
const JSON: (&str, &str) = ("content-type", "application/json; charset=utf-8");
const GZIP: (&str, &str) = ("content-encoding", "gzip");

/// Decodes a response byte by byte, under a limit of 100 bytes.
pub(crate) fn decode(
    status: u16,
    headers: &[(&str, &str)],
    body: &[u8],
) -> Result<UnaryResponse, Error> {
    let mut limits = Limits::default();
    limits.receive = 100;
    let mut decoder = UnaryDecoder::new(head(status, headers), limits)?;
    body.chunks(1).try_for_each(|piece| decoder.push(piece))?;
    decoder.finish()
}

#[test]
fn a_body_is_the_message_even_when_empty_or_compressed() {
    assert_eq!(decode(200, &[PROTO], b"abc").unwrap().message, "abc");
    assert_eq!(decode(200, &[PROTO, GZIP], &gzip(b"abc")).unwrap().message, "abc");
    assert_eq!(decode(200, &[PROTO, GZIP], b"").unwrap().message, "");
    assert_eq!(decode(200, &[PROTO, ("content-encoding", "identity")], b"a").unwrap().message, "a");
}

#[test]
fn prefixed_headers_are_trailers_on_errors_too() {
    let extra = [("trailer-x", "1"), ("y", "2"), ("trailer-x", "3")];
    let response = decode(200, &[&[PROTO][..], &extra].concat(), b"").unwrap();
    let error = decode(500, &extra, b"").unwrap_err();
    for (headers, trailers) in
        [(&response.headers, &response.trailers), (error.headers(), error.trailers())]
    {
        assert_eq!(trailers.get_all("x").iter().collect::<Vec<_>>(), ["1", "3"]);
        assert!(headers["y"] == "2" && !headers.contains_key("trailer-x"));
    }
}

#[test]
fn a_failure_without_an_error_body_falls_back_on_its_status() {
    use Code::*;
    let table = [
        (400, Internal),
        (401, Unauthenticated),
        (403, PermissionDenied),
        (404, Unimplemented),
        (429, Unavailable),
        (502, Unavailable),
        (503, Unavailable),
        (504, Unavailable),
        (201, Unknown),
        (800, Unknown),
    ];
    for (status, code) in table {
        let claim = br#"{"code":"aborted"}"#;
        for error in [
            decode(status, &[PROTO], claim),
            decode(status, &[JSON], b""),
            decode(status, &[JSON], b"null"),
            decode(status, &[JSON], b"{"),
            decode(status, &[JSON, GZIP], claim),
            decode(status, &[JSON, ("content-encoding", "br")], claim),
            decode(status, &[JSON, ("content-length", "1048577")], claim),
        ] {
            let error = error.unwrap_err();
            assert_eq!(error.code(), code);
            assert_eq!(error.kind() == ErrorKind::Transport, code == Unavailable);
            assert_eq!(error.message().contains("may need updating"), status == 404);
        }
    }
}

#[test]
fn a_known_code_beats_the_status_and_the_message_is_kept_either_way() {
    let body = r#"{"code":"aborted","message":" é\n","new":1}"#.as_bytes();
    let error = decode(401, &[JSON, GZIP], &gzip(body)).unwrap_err();
    assert_eq!((error.code(), error.message()), (Code::Aborted, " é\n"));
    let error = decode(401, &[JSON], br#"{"code":"novel","message":"m"}"#).unwrap_err();
    assert_eq!((error.code(), error.message()), (Code::Unauthenticated, "m"));
    assert_eq!(
        decode(500, &[JSON], br#"{"code":"data_loss"}"#).unwrap_err().message(),
        "data_loss"
    );
}

#[test]
fn one_bad_detail_does_not_lose_the_others() {
    let body =
        br#"{"details":[{"type":"x.y/a.B","value":"+w==","debug":[]},{"type":"c","value":"!"},
        7,{"type":"d","value":"+w"}]}"#;
    let error = decode(500, &[JSON], body).unwrap_err();
    let details: Vec<_> = error.details().iter().map(|d| (&*d.type_name, &*d.value)).collect();
    assert_eq!(details, [("a.B", &[0xfb][..]), ("d", &[0xfb])]);
}

#[test]
fn a_success_that_is_not_connect_fails() {
    let code = |headers: &[_], body: &[u8]| decode(200, headers, body).unwrap_err().code();
    assert_eq!(code(&[], b""), Code::Unknown);
    assert_eq!(code(&[("content-type", "text/html")], b""), Code::Unknown);
    assert_eq!(code(&[JSON], b""), Code::Internal);
    assert_eq!(code(&[PROTO, ("content-encoding", "br")], b""), Code::Internal);
    assert_eq!(code(&[PROTO, GZIP], b"not gzip at all"), Code::Internal);
}

#[test]
fn the_limit_holds_when_declared_received_and_inflated() {
    assert!(decode(200, &[PROTO], &[0; 100]).is_ok());
    assert!(decode(200, &[PROTO, GZIP], &gzip(&[0; 100])).is_ok());
    for result in [
        decode(200, &[PROTO, ("content-length", "101")], b""),
        decode(200, &[PROTO], &[0; 101]),
        decode(200, &[PROTO, GZIP], &gzip(&[0; 101])),
    ] {
        let error = result.unwrap_err();
        assert_eq!(error.code(), Code::ResourceExhausted);
        assert!(error.message().contains("limit of 100 bytes"));
    }
}
