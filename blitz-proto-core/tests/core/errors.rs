use blitz_proto_core::{
    Code, Error, ErrorKind, Reason, ReasonData, Rpc, Turn,
    connect::encode_binary_header,
    pb::{self, turn_event::Kind},
};
use prost::Message;

use crate::{streams, support::*, unary};

fn by_every_route(code: &str, info: pb::ErrorInfo) -> [Error; 3] {
    let value = encode_binary_header(&info.encode_to_vec());
    let details = serde_json::json!([{"type": "a.B", "value": ""}, {"type": "blitz.v1.ErrorInfo", "value": value}]);
    let json = serde_json::json!({"code": code, "message": info.message, "details": details});
    let mut turn = started(Turn::new("hi"));
    turn.feed([Kind::Finished(pb::TurnFinished { error: Some(info), ..Default::default() })]);
    [
        unary::decode(403, &[("content-type", "application/json")], json.to_string().as_bytes())
            .unwrap_err(),
        streams::end_stream(&format!(r#"{{"error":{json}}}"#)).unwrap_err(),
        ending(&mut turn).1.unwrap(),
    ]
}

#[test]
fn cl06_a_reason_is_the_same_typed_error_by_every_route() {
    let metadata = [("reason".into(), "no secrets".into()), ("extra".into(), "kept".into())].into();
    let blocked =
        pb::ErrorInfo { metadata, message: "a hook said no".into(), ..info("PROMPT_BLOCKED") };
    for error in by_every_route("permission_denied", blocked) {
        assert_eq!((error.kind(), error.code()), (ErrorKind::Refused, Code::PermissionDenied));
        assert!(error.is(Reason::PromptBlocked) && !error.is(Reason::Blocked));
        assert_eq!(error.data(), Some(ReasonData::PromptBlocked { reason: "no secrets" }));
        assert_eq!(error.metadata()["extra"], "kept");
        assert_eq!(error.to_string(), "a hook said no");
    }
}

#[test]
fn cl06_an_unknown_or_absent_reason_is_kept_as_it_is() {
    for error in by_every_route("unknown", info("FROM_THE_FUTURE")) {
        assert_eq!(error.reason().map(Reason::name), Some("FROM_THE_FUTURE"));
        assert_eq!(
            (error.code(), error.message(), error.data()),
            (Code::Unknown, "FROM_THE_FUTURE", None)
        );
    }
    for error in by_every_route("unknown", pb::ErrorInfo { message: "m".into(), ..info("") }) {
        assert_eq!((error.reason(), error.message()), (None, "m"));
    }
    assert!(Error::from(info("")).message().contains("without a cause"));
}

#[test]
fn cl06_reasons_with_data_give_it_by_name() {
    let pairs = [("name", "n"), ("key", "k"), ("path", "p"), ("current_version", "v")];
    for (reason, data) in [
        ("UNKNOWN_AGENT", ReasonData::UnknownAgent { name: "n" }),
        ("UNKNOWN_SETTING", ReasonData::UnknownSetting { key: "k" }),
        ("FILE_CHANGED", ReasonData::FileChanged { path: "p", current_version: "v" }),
    ] {
        let metadata = pairs.map(|(key, value)| (key.into(), value.into())).into();
        assert_eq!(Error::from(pb::ErrorInfo { metadata, ..info(reason) }).data(), Some(data));
    }
}

#[test]
fn an_error_passes_through_an_io_error_unchanged() {
    let wrapped = std::io::Error::other(Error::new(ErrorKind::Limit, "too long"));
    let error = Error::io("reading", wrapped);
    assert_eq!((error.kind(), error.message()), (ErrorKind::Limit, "too long"));
}

#[test]
fn a_message_of_countless_empty_elements_is_refused_before_it_is_built() {
    let workers = |count| [0x0a, 0].repeat(count);
    assert_eq!(
        pb::ListWorkersRequest::decode_response(&workers(70_000)).unwrap().workers.len(),
        70_000
    );
    let error = pb::ListWorkersRequest::decode_response(&workers(200_000)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    let error = pb::ListWorkspacesRequest::decode_response(&workers(3_000_000)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}
