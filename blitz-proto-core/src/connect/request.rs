//! From a message to an HTTP request.

use std::{fmt, time::Duration};

use bytes::{BufMut, Bytes};
use http::{HeaderName, HeaderValue, Uri, header, uri::PathAndQuery};

use super::{COMPRESSED, Config, PREFIX_LEN, STREAM_CONTENT_TYPE, UNARY_CONTENT_TYPE, gzip};
use crate::{Error, ErrorKind, Rpc};

/// `connect-timeout-ms` has ten digits at most.
const MAX_TIMEOUT_MS: u128 = 9_999_999_999;

/// A call to make.
#[derive(Clone, PartialEq, Eq)]
pub struct Request {
    /// The HTTP path, `/package.Service/Method`.
    pub path: &'static str,
    /// Whether it is a stream, and which deadline applies.
    pub pace: Pace,
    /// The encoded message.
    pub message: Bytes,
}

/// How long a call can be expected to take. [`Deadlines`](super::Deadlines) has the times.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// A unary call that the service answers by itself.
    Prompt,
    /// A unary call that waits on a model, hooks or the network.
    Slow,
    /// A unary call that must not hold up an exit.
    Exit,
    /// A server stream.
    Stream,
}

impl Request {
    /// A call to one of the service's RPCs.
    pub fn new<R: Rpc>(message: &R) -> Self {
        Self { path: R::PATH, pace: R::PACE, message: message.encode_to_vec().into() }
    }

    /// Gives a unary call the short deadline of one made while exiting.
    pub fn while_exiting(self) -> Self {
        Self { pace: Pace::Exit, ..self }
    }

    /// The HTTP request. Its URI is a path; the transport adds the host and the length.
    ///
    /// # Errors
    ///
    /// If the message exceeds the send limit.
    pub fn to_http(&self, config: &Config) -> Result<http::Request<Bytes>, Error> {
        // Compression can add a little, and the envelope's length has 32 bits.
        let limit = config.limits.send.min(i32::MAX as usize);
        if self.message.len() > limit {
            return Err(Error::limit(format!(
                "a request of {} bytes exceeds the send limit of {limit} bytes",
                self.message.len()
            )));
        }
        let stream = self.pace == Pace::Stream;
        let payload = match config.send_gzip {
            true => gzip::deflate(&self.message).into(),
            false => self.message.clone(),
        };
        let body = if stream { envelope(&payload, config.send_gzip) } else { payload };

        let mut request = http::Request::new(body);
        *request.method_mut() = http::Method::POST;
        let path = PathAndQuery::from_maybe_shared(Bytes::from_static(self.path.as_bytes()));
        *request.uri_mut() =
            Uri::from(path.map_err(|_| Error::invalid(format!("{:?} is not a path", self.path)))?);

        let headers = request.headers_mut();
        headers.clone_from(&config.headers);
        let mut set = |name, value| headers.insert(name, HeaderValue::from_static(value));
        let named = HeaderName::from_static;
        let offer = if config.accept_gzip { "gzip" } else { "identity" };
        set(named("connect-protocol-version"), "1");
        set(header::CONTENT_TYPE, if stream { STREAM_CONTENT_TYPE } else { UNARY_CONTENT_TYPE });
        set(header::ACCEPT_ENCODING, if stream { "identity" } else { offer });
        if stream && config.accept_gzip {
            set(named("connect-accept-encoding"), offer);
        }
        if config.send_gzip {
            set(super::head::encoding_header(stream), "gzip");
        }
        if let Some(millis) = config.deadlines.get(self.pace).and_then(timeout_ms) {
            headers.insert(named("connect-timeout-ms"), millis.into());
        }
        Ok(request)
    }

    /// The error to report when the call has outlasted `allowed`.
    pub fn timed_out(&self, allowed: Duration) -> Error {
        let method = self.path.rsplit('/').next().unwrap_or_default();
        Error::new(
            ErrorKind::Deadline,
            format!("the service did not finish {method} in {allowed:?}"),
        )
    }
}

/// Leaves out the message, which may hold a secret.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").field("path", &self.path).finish_non_exhaustive()
    }
}

fn envelope(payload: &[u8], compressed: bool) -> Bytes {
    let mut body = Vec::with_capacity(PREFIX_LEN + payload.len());
    body.put_u8(if compressed { COMPRESSED } else { 0 });
    body.put_u32(payload.len() as u32);
    body.put_slice(payload);
    body.into()
}

fn timeout_ms(timeout: Duration) -> Option<u64> {
    let millis = timeout.as_millis().max(1);
    (millis <= MAX_TIMEOUT_MS).then_some(millis as u64)
}
