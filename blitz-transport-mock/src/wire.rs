//! The server's side of Connect.

use bytes::Bytes;
use futures_util::{StreamExt, stream, stream::BoxStream};
use http::header::CONTENT_TYPE;
use prost_reflect::MethodDescriptor;
use serde_json::json;

use crate::{Code, Mock, Refusal, connect::Limits, routes::Responses, schema};

const END_STREAM: u8 = 2;

/// A response whose body comes an envelope at a time.
pub(crate) type Response = http::Response<BoxStream<'static, Vec<u8>>>;

pub(crate) async fn respond(mock: &Mock, request: &http::Request<Bytes>) -> Response {
    let Some(method) = schema::method(request.uri().path()) else {
        return whole(404, "text/plain", b"no such RPC\n".into());
    };
    let content_type = schema::content_type(request.headers());
    let family = if method.is_server_streaming() { "application/connect+" } else { "application/" };
    let json = match content_type.strip_prefix(family) {
        _ if request.method() != http::Method::POST => return whole(405, "text/plain", Vec::new()),
        Some("proto") => false,
        Some("json") => true,
        _ => return whole(415, "text/plain", Vec::new()),
    };
    let mut responses =
        call(mock, request, &method, json).unwrap_or_else(|e| stream::iter([Err(e)]).boxed());
    if !method.is_server_streaming() {
        return match responses.next().await.expect("a unary handler gives one result") {
            Ok(message) => whole(200, content_type, message),
            Err(refusal) => whole(
                refusal.http_status(),
                "application/json",
                refusal.to_json().to_string().into(),
            ),
        };
    }
    let frames = stream::unfold(Some(responses), |responses| async move {
        let mut responses = responses?;
        let end = match responses.next().await {
            Some(Ok(message)) => return Some((schema::envelope(0, &message), Some(responses))),
            Some(Err(refusal)) => json!({"error": refusal.to_json()}),
            None => json!({}),
        };
        Some((schema::envelope(END_STREAM, end.to_string().as_bytes()), None))
    });
    response(200, content_type, frames.boxed())
}

fn call(
    mock: &Mock,
    request: &http::Request<Bytes>,
    method: &MethodDescriptor,
    json: bool,
) -> Result<Responses, Refusal> {
    let mut message = schema::request_message(request);
    if json {
        message = message.and_then(|text| {
            schema::from_json(method.input(), &serde_json::from_slice(&text).ok()?)
        });
    }
    let message =
        message.ok_or_else(|| Refusal::bare(Code::InvalidArgument, "malformed request"))?;
    if message.len() > Limits::default().send {
        return Err(Refusal::bare(Code::ResourceExhausted, "the request exceeds 32 MiB"));
    }
    let responses = mock.dispatch(request.uri().path(), message)?;
    if !json {
        return Ok(responses);
    }
    let output = method.output();
    let transcode = move |response: Result<Vec<u8>, Refusal>| {
        let json = schema::to_json(output.clone(), &response?);
        Ok(json
            .ok_or_else(|| Refusal::bare(Code::Internal, "the response has no JSON form"))?
            .to_string()
            .into())
    };
    Ok(responses.map(transcode).boxed())
}

fn whole(status: u16, content_type: &str, body: Vec<u8>) -> Response {
    response(status, content_type, stream::iter([body]).boxed())
}

fn response(status: u16, content_type: &str, body: BoxStream<'static, Vec<u8>>) -> Response {
    let response = http::Response::builder().status(status).header(CONTENT_TYPE, content_type);
    response.body(body).expect("the status is a constant, and the content type came in a header")
}
