//! The heads of requests and responses.

use std::{future::poll_fn, io};

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};

use super::{connection::Buffered, cut_short, framing::Framing, malformed, too_long};

pub(super) const MAX_HEAD: usize = 32 << 10;
pub(super) const MAX_HEADERS: usize = 100;
const MAX_INTERIM_RESPONSES: usize = 8;

pub(super) struct Head {
    pub(super) response: http::Response<()>,
    pub(super) framing: Framing,
    pub(super) keep_alive: bool,
}

/// The whole request, so that it takes one write. The `http` types admit no line breaks.
pub(super) fn encode_request(request: &http::Request<Bytes>) -> Vec<u8> {
    let mut out = Vec::with_capacity(256 + request.body().len());
    let mut put = |parts: &[&[u8]]| parts.iter().for_each(|part| out.extend_from_slice(part));
    put(&[request.method().as_str().as_bytes(), b" ", request.uri().path().as_bytes()]);
    put(&[b" HTTP/1.1\r\nhost: localhost\r\n"]);
    for (name, value) in request.headers() {
        put(&[name.as_ref(), b": ", value.as_bytes(), b"\r\n"]);
    }
    let len = request.body().len().to_string();
    put(&[b"content-length: ", len.as_bytes(), b"\r\n\r\n", request.body()]);
    out
}

pub(super) async fn read_response(connection: &mut Buffered) -> io::Result<Head> {
    let mut interim = 0;
    loop {
        let Some((len, head)) = parse(connection.unread())? else {
            match poll_fn(|cx| connection.poll_read(cx)).await? {
                true => continue,
                false => return Err(cut_short()),
            }
        };
        connection.consume(len);
        if !head.response.status().is_informational() {
            return Ok(head);
        }
        interim += 1;
        if interim > MAX_INTERIM_RESPONSES {
            return Err(malformed("it never gets past its 1xx responses"));
        }
    }
}

fn parse(input: &[u8]) -> io::Result<Option<(usize, Head)>> {
    if input.is_empty() {
        return Ok(None);
    }
    let mut fields = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut parsed = httparse::Response::new(&mut fields);
    let len = match parsed.parse(&input[..input.len().min(MAX_HEAD)]).map_err(malformed)? {
        httparse::Status::Complete(len) => len,
        httparse::Status::Partial if input.len() < MAX_HEAD => return Ok(None),
        httparse::Status::Partial => return Err(too_long("response head", MAX_HEAD)),
    };
    let mut response = http::Response::new(());
    *response.status_mut() =
        StatusCode::from_u16(parsed.code.unwrap_or_default()).map_err(malformed)?;
    for field in parsed.headers {
        let name = HeaderName::try_from(field.name).map_err(malformed)?;
        response.headers_mut().append(name, HeaderValue::try_from(field.value).map_err(malformed)?);
    }
    let framing = framing(response.status(), response.headers())?;
    let closes =
        values(response.headers(), header::CONNECTION).any(|v| v.eq_ignore_ascii_case(b"close"));
    let keep_alive = parsed.version == Some(1) && !closes && framing != Framing::UntilClose;
    Ok(Some((len, Head { response, framing, keep_alive })))
}

fn framing(status: StatusCode, headers: &HeaderMap) -> io::Result<Framing> {
    if matches!(status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED) {
        return Ok(Framing::Length(0));
    }
    let mut codings = values(headers, header::TRANSFER_ENCODING);
    if let Some(coding) = codings.next() {
        return match coding.eq_ignore_ascii_case(b"chunked") && codings.next().is_none() {
            true => Ok(Framing::ChunkSize),
            false => Err(malformed("its transfer coding is not chunked")),
        };
    }
    let mut lengths = values(headers, header::CONTENT_LENGTH);
    let Some(first) = lengths.next() else { return Ok(Framing::UntilClose) };
    let valid = first.iter().all(u8::is_ascii_digit) && lengths.all(|other| other == first);
    let len = str::from_utf8(first).ok().filter(|_| valid).and_then(|digits| digits.parse().ok());
    len.map(Framing::Length).ok_or_else(|| malformed("its content length is not one number"))
}

fn values(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &[u8]> {
    let lines = headers.get_all(name).into_iter();
    lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b',')).map(<[u8]>::trim_ascii)
}
