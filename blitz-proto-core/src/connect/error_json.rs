//! The JSON of errors and of the end of a stream.

use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value};

use super::decode_binary_header;
use crate::{Code, Detail, Error};

/// The error in the body of a failed unary call, if it holds one.
pub(super) fn unary_error(body: &[u8], fallback: Code) -> Option<Error> {
    Some(error(&serde_json::from_slice(body).ok()?, fallback))
}

/// The error, if any, and the trailers in an end-stream frame.
pub(super) fn end_stream(payload: &[u8]) -> Result<(Option<Error>, HeaderMap), Error> {
    let malformed = |why: &str| Error::protocol(format!("malformed end of stream: {why}"));
    let end: Map<String, Value> =
        serde_json::from_slice(payload).map_err(|cause| malformed(&cause.to_string()))?;
    let error = match end.get("error") {
        None | Some(Value::Null) => None,
        Some(Value::Object(fields)) => Some(error(fields, Code::Unknown)),
        Some(_) => return Err(malformed("its error is not an object")),
    };
    let trailers = match end.get("metadata") {
        None | Some(Value::Null) => Some(HeaderMap::new()),
        Some(metadata) => trailers(metadata),
    };
    Ok((error, trailers.ok_or_else(|| malformed("its metadata is not lists of strings"))?))
}

fn error(fields: &Map<String, Value>, fallback: Code) -> Error {
    let text = |key| fields.get(key).and_then(Value::as_str);
    let details = fields.get("details").and_then(Value::as_array).into_iter().flatten();
    Error::refusal(
        text("code").and_then(Code::from_name).unwrap_or(fallback),
        text("message").unwrap_or_default().to_owned(),
        details.filter_map(detail).collect(),
    )
}

fn detail(json: &Value) -> Option<Detail> {
    let type_name = json.get("type")?.as_str()?.rsplit('/').next()?.to_owned();
    let value = decode_binary_header(json.get("value")?.as_str()?.as_bytes())?.into();
    Some(Detail { type_name, value })
}

fn trailers(metadata: &Value) -> Option<HeaderMap> {
    let mut trailers = HeaderMap::new();
    for (name, values) in metadata.as_object()? {
        for value in values.as_array()? {
            // A trailer that HTTP cannot express is no reason to lose the call's result.
            let pair = (HeaderName::try_from(name), HeaderValue::try_from(value.as_str()?));
            if let (Ok(name), Ok(value)) = pair {
                let _ = trailers.try_append(name, value);
            }
        }
    }
    Some(trailers)
}
