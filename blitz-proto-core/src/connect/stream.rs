//! The response to a server-streaming call.

use std::{fmt, io, mem};

use http::{HeaderMap, StatusCode, response::Parts};

use super::{
    COMPRESSED, END_STREAM, Limits, MAX_JSON_LEN, PREFIX_LEN, error_json, gzip, head, too_large,
};
use crate::Error;

/// Splits the body of a streaming response into messages.
///
/// A message that arrives whole is lent from the input without a copy. Failure is final: every
/// later call repeats it.
pub struct StreamDecoder {
    headers: HeaderMap,
    gzip: bool,
    limit: usize,
    /// The start of an envelope that has not arrived in full.
    partial: Vec<u8>,
    state: State,
}

enum State {
    Open,
    /// The end-stream frame has come. Only the end of the body may follow.
    Ended {
        error: Option<Error>,
        trailers: HeaderMap,
    },
    Failed(Error),
}

impl StreamDecoder {
    /// Starts on a response.
    ///
    /// # Errors
    ///
    /// If the head alone settles that the call failed.
    pub fn new(Parts { status, headers, .. }: Parts, limits: Limits) -> Result<Self, Error> {
        if status != StatusCode::OK {
            return Err(head::status_error(status).with_response(headers, HeaderMap::new()));
        }
        head::check_content_type(&headers, true)?;
        let gzip = head::is_gzip(&headers, true)?;
        Ok(Self { headers, gzip, limit: limits.receive, partial: Vec::new(), state: State::Open })
    }

    /// The response's headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    /// Consumes `input` up to the end of the next message, and returns what `read` makes of that
    /// message. `None` means that all of `input` is consumed and more is needed.
    #[inline]
    pub fn decode<T>(
        &mut self,
        input: &mut &[u8],
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<Option<T>, Error> {
        self.next_message(input, read)
            .inspect_err(|error| self.state = State::Failed(error.clone()))
    }

    /// Gives the call's result, with its trailers, once the body has ended.
    pub fn finish(self) -> Result<HeaderMap, Error> {
        match self.state {
            State::Ended { error: None, trailers } => Ok(trailers),
            State::Ended { error: Some(error), trailers } => {
                Err(error.with_response(self.headers, trailers))
            }
            State::Failed(error) => Err(error),
            State::Open if self.partial.is_empty() => {
                Err(Error::protocol("the response ended without an end-stream frame"))
            }
            State::Open => Err(Error::protocol("the response ended in the middle of a message")),
        }
    }

    /// Gives the call's error, when reading the body has failed.
    pub fn interrupt(self, cause: io::Error) -> Error {
        match self.state {
            State::Open => Error::io("the connection to the service was lost", cause),
            State::Ended { .. } => {
                Error::protocol(format!("the response broke after its end-stream frame: {cause}"))
            }
            State::Failed(error) => error,
        }
    }

    #[inline]
    fn next_message<T>(
        &mut self,
        input: &mut &[u8],
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<Option<T>, Error> {
        if !matches!(self.state, State::Open) {
            return self.expect_nothing(input).map(|()| None);
        }
        let gathered;
        let envelope = match self.envelope_len(input) {
            Ok(Some(len)) if self.partial.is_empty() && len <= input.len() => {
                let envelope;
                (envelope, *input) = input.split_at(len);
                envelope
            }
            _ if self.gather(input)? => {
                // Taken rather than cleared, so that a large message leaves no large buffer.
                gathered = mem::take(&mut self.partial);
                &gathered[..]
            }
            _ => return Ok(None),
        };

        let (flags, mut payload) = (envelope[0], &envelope[PREFIX_LEN..]);
        let inflated;
        if flags & COMPRESSED != 0 {
            inflated = gzip::inflate(payload, self.limit_for(flags))?;
            payload = &inflated;
        }
        if flags & END_STREAM == 0 {
            return Ok(Some(read(payload)));
        }
        let (error, trailers) = error_json::end_stream(payload)?;
        self.state = State::Ended { error, trailers };
        self.expect_nothing(input).map(|()| None)
    }

    /// Moves input to `partial`, and tells whether that is now a whole envelope.
    fn gather(&mut self, input: &mut &[u8]) -> Result<bool, Error> {
        loop {
            let len = self.envelope_len(&self.partial)?;
            let missing = len.unwrap_or(PREFIX_LEN) - self.partial.len();
            if missing == 0 || input.is_empty() {
                return Ok(missing == 0);
            }
            let piece;
            (piece, *input) = input.split_at(missing.min(input.len()));
            self.partial.extend_from_slice(piece);
        }
    }

    /// Checks the prefix at the start of `bytes`, if it is all there, and gives the whole length.
    #[inline]
    fn envelope_len(&self, bytes: &[u8]) -> Result<Option<usize>, Error> {
        let Some(&[flags, ref len @ ..]) = bytes.first_chunk::<PREFIX_LEN>() else {
            return Ok(None);
        };
        if flags & END_STREAM == 0 && flags > COMPRESSED {
            return Err(Error::protocol(format!("a frame has the reserved flags {flags:#04x}")));
        }
        if flags & COMPRESSED != 0 && !self.gzip {
            return Err(Error::protocol("a frame is compressed, but the response has no encoding"));
        }
        let (len, limit) = (u32::from_be_bytes(*len) as usize, self.limit_for(flags));
        if len > limit {
            return Err(too_large(limit));
        }
        Ok(Some(len.saturating_add(PREFIX_LEN)))
    }

    #[inline]
    fn limit_for(&self, flags: u8) -> usize {
        if flags & END_STREAM == 0 { self.limit } else { MAX_JSON_LEN }
    }

    fn expect_nothing(&self, input: &[u8]) -> Result<(), Error> {
        match &self.state {
            State::Failed(error) => Err(error.clone()),
            _ if input.is_empty() => Ok(()),
            _ => Err(Error::protocol("the response goes on after its end-stream frame")),
        }
    }
}

/// Leaves out buffered bytes, which may hold a secret.
impl fmt::Debug for StreamDecoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamDecoder").field("headers", &self.headers).finish_non_exhaustive()
    }
}
