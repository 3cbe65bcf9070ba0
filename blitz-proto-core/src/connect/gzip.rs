//! Gzip, with a bound on what it may inflate to.

use std::io::Read;

use flate2::{
    Compression,
    bufread::{GzEncoder, MultiGzDecoder},
};

use crate::Error;

pub(super) fn deflate(plain: &[u8]) -> Vec<u8> {
    let mut compressed = Vec::new();
    GzEncoder::new(plain, Compression::fast())
        .read_to_end(&mut compressed)
        .expect("reading from memory cannot fail");
    compressed
}

pub(super) fn inflate(compressed: &[u8], limit: usize) -> Result<Vec<u8>, Error> {
    let mut plain = Vec::new();
    if compressed.is_empty() {
        return Ok(plain);
    }
    let corrupt = |cause| Error::protocol(format!("corrupt gzip in a response: {cause}"));
    let mut decoder = MultiGzDecoder::new(compressed);
    decoder.by_ref().take(limit as u64).read_to_end(&mut plain).map_err(corrupt)?;
    match decoder.read(&mut [0]).map_err(corrupt)? {
        0 => Ok(plain),
        _ => Err(super::too_large(limit)),
    }
}
