//! What a response's status and headers mean.

use http::{HeaderMap, HeaderName, StatusCode, header};

use super::{STREAM_CONTENT_TYPE, UNARY_CONTENT_TYPE};
use crate::{Code, Error, ErrorKind};

pub(super) fn status_code(status: StatusCode) -> Code {
    match status.as_u16() {
        400 => Code::Internal,
        401 => Code::Unauthenticated,
        403 => Code::PermissionDenied,
        404 => Code::Unimplemented,
        429 | 502..=504 => Code::Unavailable,
        _ => Code::Unknown,
    }
}

/// The error for a failed response that does not explain itself.
pub(super) fn status_error(status: StatusCode) -> Error {
    let code = status_code(status);
    let (kind, hint) = match code {
        // Something between us and the service says that it could not pass the call on.
        Code::Unavailable => (ErrorKind::Transport, ""),
        Code::Unimplemented => (ErrorKind::Refused, ": it lacks this call, and may need updating"),
        _ => (ErrorKind::Refused, ""),
    };
    Error::new(kind, format!("the service answered HTTP {status}{hint}")).with_code(code)
}

/// Whether the content type, without its parameters, is `expected`.
pub(super) fn has_content_type(headers: &HeaderMap, expected: &str) -> bool {
    media_type(headers).eq_ignore_ascii_case(expected)
}

/// Checks that a 200 response is Connect with the Protobuf codec.
pub(super) fn check_content_type(headers: &HeaderMap, stream: bool) -> Result<(), Error> {
    let (expected, family) = match stream {
        true => (STREAM_CONTENT_TYPE, "application/connect+"),
        false => (UNARY_CONTENT_TYPE, "application/"),
    };
    if has_content_type(headers, expected) {
        return Ok(());
    }
    let found = media_type(headers).to_ascii_lowercase();
    let code = if found.starts_with(family) { Code::Internal } else { Code::Unknown };
    let message = format!("the response is {found:?}, not {expected}: is this a Blitz service?");
    Err(Error::protocol(message).with_code(code))
}

pub(super) fn is_gzip(headers: &HeaderMap, stream: bool) -> Result<bool, Error> {
    let Some(encoding) = headers.get(encoding_header(stream)) else { return Ok(false) };
    match encoding.as_bytes().to_ascii_lowercase().as_slice() {
        b"" | b"identity" => Ok(false),
        b"gzip" => Ok(true),
        _ => {
            Err(Error::protocol(format!("the response has the unsupported encoding {encoding:?}")))
        }
    }
}

pub(super) fn encoding_header(stream: bool) -> HeaderName {
    match stream {
        true => HeaderName::from_static("connect-content-encoding"),
        false => header::CONTENT_ENCODING,
    }
}

fn media_type(headers: &HeaderMap) -> &str {
    let value = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    value.and_then(|value| value.split(';').next()).unwrap_or_default().trim()
}
