//! The response to a unary call.

use std::fmt;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, StatusCode, header, response::Parts};

use super::{Limits, MAX_JSON_LEN, error_json, gzip, head, too_large};
use crate::Error;

/// Collects the body of a unary response. After an error, drop it and the connection.
pub struct UnaryDecoder {
    status: StatusCode,
    headers: HeaderMap,
    gzip: bool,
    limit: usize,
    body: Vec<u8>,
}

/// A successful unary response.
#[derive(Clone)]
pub struct UnaryResponse {
    /// The encoded message.
    pub message: Bytes,
    /// The headers that are not trailers.
    pub headers: HeaderMap,
    /// The headers that were named `trailer-…`, without that prefix.
    pub trailers: HeaderMap,
}

impl UnaryDecoder {
    /// Starts on a response.
    ///
    /// # Errors
    ///
    /// If the head alone settles that the call failed.
    pub fn new(Parts { status, headers, .. }: Parts, limits: Limits) -> Result<Self, Error> {
        let gzip = head::is_gzip(&headers, false);
        let mut decoder =
            Self { status, headers, gzip: false, limit: limits.receive, body: Vec::new() };
        if status == StatusCode::OK {
            head::check_content_type(&decoder.headers, false)?;
            decoder.gzip = gzip?;
        } else if let (Ok(gzip), true) =
            (gzip, head::has_content_type(&decoder.headers, "application/json"))
        {
            (decoder.gzip, decoder.limit) = (gzip, MAX_JSON_LEN);
        } else {
            return Err(decoder.failure(None));
        }
        let declared = decoder.headers.get(header::CONTENT_LENGTH);
        let declared = declared.and_then(|value| value.to_str().ok()?.parse().ok());
        decoder.check_len(declared.unwrap_or(0))?;
        Ok(decoder)
    }

    /// Takes the next piece of the body.
    ///
    /// # Errors
    ///
    /// If the body has outgrown the limit.
    pub fn push(&mut self, piece: &[u8]) -> Result<(), Error> {
        self.check_len(self.body.len() as u64 + piece.len() as u64)?;
        self.body.extend_from_slice(piece);
        Ok(())
    }

    /// Gives the call's result, once the body has ended.
    pub fn finish(mut self) -> Result<UnaryResponse, Error> {
        let body = std::mem::take(&mut self.body);
        let body = if self.gzip { gzip::inflate(&body, self.limit) } else { Ok(body) };
        if self.status != StatusCode::OK {
            let fallback = head::status_code(self.status);
            let error = body.ok().and_then(|body| error_json::unary_error(&body, fallback));
            return Err(self.failure(error));
        }
        let (headers, trailers) = split_trailers(self.headers);
        Ok(UnaryResponse { message: body?.into(), headers, trailers })
    }

    fn check_len(&self, len: u64) -> Result<(), Error> {
        match self.status {
            _ if len <= self.limit as u64 => Ok(()),
            StatusCode::OK => Err(too_large(self.limit)),
            _ => Err(self.failure(None)),
        }
    }

    fn failure(&self, explained: Option<Error>) -> Error {
        let (headers, trailers) = split_trailers(self.headers.clone());
        let error = explained.unwrap_or_else(|| head::status_error(self.status));
        error.with_response(headers, trailers)
    }
}

fn split_trailers(mut headers: HeaderMap) -> (HeaderMap, HeaderMap) {
    let bare =
        |name: &HeaderName| HeaderName::try_from(name.as_str().strip_prefix("trailer-")?).ok();
    let names: Vec<_> =
        headers.keys().filter_map(|name| Some((name.clone(), bare(name)?))).collect();
    let mut trailers = HeaderMap::new();
    for (name, bare) in names {
        for value in headers.get_all(&name) {
            trailers.append(&bare, value.clone());
        }
        headers.remove(name);
    }
    (headers, trailers)
}

/// Leaves out the body, which may hold a secret.
impl fmt::Debug for UnaryDecoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UnaryDecoder").field("status", &self.status).finish_non_exhaustive()
    }
}

/// Leaves out the message, which may hold a secret.
impl fmt::Debug for UnaryResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UnaryResponse").field("headers", &self.headers).finish_non_exhaustive()
    }
}
