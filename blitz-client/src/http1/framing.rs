//! Where a body's data lies among the bytes of a connection.

use std::io;

use httparse::Status;

use super::{
    head::{MAX_HEAD, MAX_HEADERS},
    malformed, too_long,
};

const MAX_CHUNK_LINE: usize = 1 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Framing {
    /// This many bytes remain.
    Length(u64),
    UntilClose,
    ChunkSize,
    /// This many bytes remain in the chunk, and then its line break.
    Chunk(u64),
    Trailers,
}

/// What the start of the input is.
pub(super) enum Step {
    Data(usize),
    /// Bytes of framing, which have been dealt with.
    Skip(usize),
    Incomplete,
    End,
}

impl Framing {
    #[inline]
    pub(super) fn step(&mut self, input: &[u8]) -> io::Result<Step> {
        let (next, len) = match *self {
            Self::Length(0) => return Ok(Step::End),
            _ if input.is_empty() => return Ok(Step::Incomplete),
            Self::Chunk(0) => match input {
                [b'\r', b'\n', ..] => (Self::ChunkSize, 2),
                [b'\r'] => return Ok(Step::Incomplete),
                _ => return Err(malformed("a chunk is longer than it declared")),
            },
            Self::Length(left) | Self::Chunk(left) => {
                return Ok(Step::Data(left.min(input.len() as u64) as usize));
            }
            Self::UntilClose => return Ok(Step::Data(input.len())),
            Self::ChunkSize => match chunk_size(input)? {
                Some((len, 0)) => (Self::Trailers, len),
                Some((len, size)) => (Self::Chunk(size), len),
                None => return Ok(Step::Incomplete),
            },
            Self::Trailers => match trailers_len(input)? {
                Some(len) => (Self::Length(0), len),
                None => return Ok(Step::Incomplete),
            },
        };
        *self = next;
        Ok(Step::Skip(len))
    }

    /// Notes that `len` bytes of a [`Step::Data`] were used.
    #[inline]
    pub(super) fn consume(&mut self, len: usize) {
        if let Self::Length(left) | Self::Chunk(left) = self {
            *left -= len as u64;
        }
    }
}

#[inline]
fn chunk_size(input: &[u8]) -> io::Result<Option<(usize, u64)>> {
    // httparse would read a blank line as the last chunk.
    if !input.first().is_some_and(u8::is_ascii_hexdigit) {
        return Err(malformed("a chunk has no size"));
    }
    match httparse::parse_chunk_size(&input[..input.len().min(MAX_CHUNK_LINE)]) {
        Ok(Status::Complete(parsed)) => Ok(Some(parsed)),
        Ok(Status::Partial) if input.len() < MAX_CHUNK_LINE => Ok(None),
        Ok(Status::Partial) => Err(too_long("chunk line", MAX_CHUNK_LINE)),
        Err(cause) => Err(malformed(cause)),
    }
}

/// Connect uses no HTTP trailers, so they are only measured.
fn trailers_len(input: &[u8]) -> io::Result<Option<usize>> {
    let mut fields = [httparse::EMPTY_HEADER; MAX_HEADERS];
    match httparse::parse_headers(&input[..input.len().min(MAX_HEAD)], &mut fields)
        .map_err(malformed)?
    {
        Status::Complete((len, _)) => Ok(Some(len)),
        Status::Partial if input.len() < MAX_HEAD => Ok(None),
        Status::Partial => Err(too_long("trailer section", MAX_HEAD)),
    }
}
