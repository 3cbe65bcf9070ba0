//! Telling whether a request is the one that was recorded.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde_json::Value;

use super::{format::encode_bytes, secrets::PLACEHOLDER};
use crate::schema;

/// Fields that differ from run to run, and need only differ consistently.
const RENAMED: [&str; 2] = ["workspace", "turnId"];

/// The recorded value of each renamed field, and what it is in this run.
pub(super) type Renames = BTreeMap<String, Value>;

/// A request in Protobuf's JSON form, or its bytes if the RPC is unknown.
pub(super) fn describe_request(request: &http::Request<Bytes>) -> Value {
    let message = schema::request_message(request).unwrap_or_default();
    match schema::method(request.uri().path()) {
        // One that does not decode could hide a secret anywhere.
        Some(method) => {
            schema::to_json(method.input(), &message).unwrap_or_else(|| PLACEHOLDER.into())
        }
        None => encode_bytes(&message).into(),
    }
}

/// If `actual` matches, gives the renames with any new ones added.
pub(super) fn matches(recorded: &Value, actual: &Value, renames: &Renames) -> Option<Renames> {
    let (mut recorded, mut renames) = (recorded.clone(), renames.clone());
    for field in RENAMED {
        if let (Some(old), Some(new)) = (recorded.get_mut(field), actual.get(field))
            && old != PLACEHOLDER
        {
            *old = renames.entry(format!("{field} {old}")).or_insert_with(|| new.clone()).clone();
        }
    }
    same(&recorded, actual).then_some(renames)
}

/// `actual` as it can be shown in an error.
pub(super) fn without_secrets(path: &str, mut actual: Value) -> Value {
    if let Some(method) = schema::method(path) {
        super::secrets::Secrets::default().redact_request(&method.input(), &mut actual);
    }
    actual
}

fn same(recorded: &Value, actual: &Value) -> bool {
    match (recorded, actual) {
        _ if recorded == PLACEHOLDER => true,
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        // A tool that reformats JSON may write 1.0 as 1.
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        _ => recorded == actual,
    }
}
