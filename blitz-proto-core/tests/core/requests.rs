use std::{io::Read, time::Duration};

use blitz_proto_core::{
    Code, ErrorKind, Reply, Rpc,
    connect::{Config, Pace, Request, decode_binary_header, encode_binary_header},
    pb,
};

use crate::support::frame;

fn unary() -> Request {
    Request::new(&pb::GetModelRequest { workspace: "demo".into() })
}

fn stream() -> Request {
    Request::new(&pb::RunTurnRequest { workspace: "demo".into(), ..Default::default() })
}

fn headers(request: &Request, config: &Config) -> Vec<String> {
    let request = request.to_http(config).unwrap();
    request.headers().iter().map(|(k, v)| format!("{k}: {}", v.to_str().unwrap())).collect()
}

#[test]
fn a_unary_request_is_the_bare_message() {
    let request = unary().to_http(&Config::default()).unwrap();
    assert_eq!(request.method(), "POST");
    assert_eq!(request.uri(), "/blitz.v1.WorkspaceService/GetModel");
    assert_eq!(request.body(), &b"\n\x04demo"[..]);
    let expected = [
        "connect-protocol-version: 1",
        "content-type: application/proto",
        "accept-encoding: identity",
        "connect-timeout-ms: 60000",
    ];
    assert_eq!(headers(&unary(), &Config::default()), expected);
}

#[test]
fn a_stream_request_is_one_envelope_with_no_deadline_and_no_offer() {
    assert_eq!(stream().to_http(&Config::default()).unwrap().body(), &frame(0, b"\n\x04demo"));
    let expected = [
        "connect-protocol-version: 1",
        "content-type: application/connect+proto",
        "accept-encoding: identity",
    ];
    assert_eq!(headers(&stream(), &Config::default()), expected);
}

#[test]
fn gzip_uses_the_headers_of_its_kind_of_call() {
    let mut config = Config::default();
    (config.accept_gzip, config.send_gzip) = (true, true);
    assert_eq!(
        headers(&unary(), &config)[2..4],
        ["accept-encoding: gzip", "content-encoding: gzip"]
    );
    assert_eq!(
        headers(&stream(), &config)[2..],
        [
            "accept-encoding: identity",
            "connect-accept-encoding: gzip",
            "connect-content-encoding: gzip"
        ]
    );
    let body = stream().to_http(&config).unwrap().into_body();
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(&body[5..]).read_to_end(&mut plain).unwrap();
    assert_eq!((body[0], &plain[..]), (1, &b"\n\x04demo"[..]));
}

#[test]
fn the_timeout_header_is_positive_and_has_ten_digits_at_most() {
    for (allowed, expected) in [
        (Duration::from_micros(3), Some("1")),
        (Duration::from_millis(9_999_999_999), Some("9999999999")),
        (Duration::from_millis(10_000_000_000), None),
    ] {
        let mut config = Config::default();
        config.deadlines.prompt = Some(allowed);
        let request = unary().to_http(&config).unwrap();
        assert_eq!(
            request.headers().get("connect-timeout-ms").map(|v| v.to_str().unwrap()),
            expected
        );
    }
}

#[test]
fn each_pace_has_its_deadline() {
    let seconds = |pace| Config::default().deadlines.get(pace).map(|time| time.as_secs());
    let paces = [unary().pace, pb::SteerRequest::PACE, unary().while_exiting().pace, Pace::Stream];
    assert_eq!(paces.map(seconds), [Some(60), Some(600), Some(10), None]);
    let late = unary().timed_out(Duration::from_secs(60));
    assert_eq!(late.code(), Code::DeadlineExceeded);
    assert_eq!(late.message(), "the service did not finish GetModel in 60s");
}

#[test]
fn a_request_over_the_limit_is_refused() {
    let mut config = Config::default();
    assert_eq!((config.limits.send, config.limits.receive), (33_554_432, 67_108_864));
    config.limits.send = 6;
    assert!(unary().to_http(&config).is_ok());
    config.limits.send = 5;
    let error = unary().to_http(&config).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.message().contains("send limit of 5 bytes"));
}

#[test]
fn custom_headers_keep_their_order_and_cannot_alter_the_protocol() {
    let mut config = Config::default();
    config.add_header("Blitz-Client", "one two").unwrap();
    config.add_header("blitz-client", "~hunter2").unwrap();
    assert_eq!(
        headers(&unary(), &config)[..2],
        ["blitz-client: one two", "blitz-client: ~hunter2"]
    );
    assert!(!format!("{config:?}").contains("hunter2"));
    for (name, value) in [
        ("Connect-X", "1"),
        ("Host", "x"),
        ("a b", "1"),
        ("a+b", "1"),
        ("a", "x\r\ny: z"),
        ("a", "é"),
    ] {
        assert_eq!(
            config.add_header(name, value).unwrap_err().kind(),
            ErrorKind::Invalid,
            "{name}"
        );
    }
}

#[test]
fn binary_headers_are_written_unpadded_and_read_either_way() {
    assert_eq!(encode_binary_header(&[0xfb]), "+w");
    let read = [&b"+w"[..], b"+w==", b"!"].map(decode_binary_header);
    assert_eq!(read, [Some(vec![0xfb]), Some(vec![0xfb]), None]);
}

#[test]
fn debug_output_holds_no_secret() {
    let secret = || String::from("hunter2");
    let key =
        pb::SetApiKeyRequest { key: secret(), provider: "openai".into(), ..Default::default() };
    let shown = format!(
        "{:?}",
        (
            Request::new(&key),
            &key,
            pb::SetProviderRequest { key: secret(), ..Default::default() },
            pb::GetConfigFileResponse { text: secret(), ..Default::default() },
            pb::SaveConfigFileRequest { text: secret(), ..Default::default() },
            pb::CheckConfigFileRequest { text: secret() },
            pb::SignInResponse { line: secret(), code: secret(), ..Default::default() },
            pb::AnswerRequest { answer: secret(), ..Default::default() },
            Reply::Text(secret()),
        )
    );
    assert!(!shown.contains("hunter2"), "{shown}");
    assert!(["openai", "/SetApiKey", "Text(..)"].iter().all(|kept| shown.contains(kept)));
}
