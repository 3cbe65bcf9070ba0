//! The protos at run time, for JSON and for finding secrets.

use std::{io::Read, sync::LazyLock};

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, MethodDescriptor};
use serde_json::Value;

use crate::{connect::Limits, pb};

static POOL: LazyLock<DescriptorPool> = LazyLock::new(|| {
    DescriptorPool::decode(pb::DESCRIPTORS).expect("protox built these descriptors")
});

/// The length of an envelope's flags and length.
pub(crate) const PREFIX_LEN: usize = 5;

pub(crate) fn method(path: &str) -> Option<MethodDescriptor> {
    let (service, name) = path.strip_prefix('/')?.split_once('/')?;
    POOL.get_service_by_name(service)?.methods().find(|method| method.name() == name)
}

pub(crate) fn message(name: &str) -> Option<MessageDescriptor> {
    POOL.get_message_by_name(name)
}

pub(crate) fn to_json(message: MessageDescriptor, bytes: &[u8]) -> Option<Value> {
    serde_json::to_value(DynamicMessage::decode(message, bytes).ok()?).ok()
}

pub(crate) fn from_json(message: MessageDescriptor, json: &Value) -> Option<Vec<u8>> {
    Some(DynamicMessage::deserialize(message, json).ok()?.encode_to_vec())
}

pub(crate) fn envelope(flags: u8, payload: &[u8]) -> Vec<u8> {
    [&[flags][..], &(payload.len() as u32).to_be_bytes(), payload].concat()
}

/// The length of the envelope that `bytes` starts with, once its prefix is there.
pub(crate) fn envelope_len(bytes: &[u8]) -> Option<usize> {
    let [_, len @ ..] = *bytes.first_chunk::<PREFIX_LEN>()?;
    Some((u32::from_be_bytes(len) as usize).saturating_add(PREFIX_LEN))
}

pub(crate) fn content_type(headers: &http::HeaderMap) -> &str {
    let value = headers.get(http::header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    value.and_then(|value| value.split(';').next()).unwrap_or_default()
}

pub(crate) fn is_stream(headers: &http::HeaderMap) -> bool {
    content_type(headers).starts_with("application/connect+")
}

pub(crate) fn is_gzip_body(headers: &http::HeaderMap) -> bool {
    headers.get(http::header::CONTENT_ENCODING).is_some_and(|coding| coding == "gzip")
}

/// A request's message, without its envelope or compression.
pub(crate) fn request_message(request: &http::Request<bytes::Bytes>) -> Option<Vec<u8>> {
    let body = &request.body()[..];
    let (gzip, payload) = match is_stream(request.headers()) {
        true => {
            (envelope_len(body)? == body.len()).then(|| (body[0] & 1 != 0, &body[PREFIX_LEN..]))?
        }
        false => (is_gzip_body(request.headers()), body),
    };
    if gzip { inflate(payload) } else { Some(payload.to_vec()) }
}

pub(crate) fn inflate(compressed: &[u8]) -> Option<Vec<u8>> {
    let (limit, mut plain) = (Limits::default().receive, Vec::new());
    flate2::read::MultiGzDecoder::new(compressed)
        .take(limit as u64 + 1)
        .read_to_end(&mut plain)
        .ok()?;
    (plain.len() <= limit).then_some(plain)
}
