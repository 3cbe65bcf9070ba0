//! Bounds the memory that decoding takes.
//!
//! Two bytes on the wire can be an empty list element of several hundred bytes in memory, so a
//! limit on a message's length does not bound its decoded size.
#![allow(dead_code, reason = "requests have shapes too")]

use crate::{
    Error,
    wire::{Field, Fields},
};

/// The most that a message's elements may take, beside the text that they point to.
const MAX_FOOTPRINT: usize = 64 << 20;
/// No element reaches 1 KiB, so a message this short cannot exceed the footprint.
const HARMLESS_LEN: usize = MAX_FOOTPRINT / 1024 * 2;
const MAP_ENTRY_SIZE: usize = 128;

/// A message's size in memory, and the messages that can be inside it, by field number.
pub(crate) struct Shape {
    size: usize,
    nested: &'static [(u32, &'static Shape)],
}

impl Shape {
    pub(crate) fn decode<M: prost::Message + Default>(&self, bytes: &[u8]) -> Result<M, Error> {
        if bytes.len() > HARMLESS_LEN && self.footprint(bytes) > MAX_FOOTPRINT {
            return Err(Error::limit(format!(
                "a message has so many elements that they exceed the limit of {MAX_FOOTPRINT} bytes"
            )));
        }
        M::decode(bytes).map_err(|cause| Error::protocol(format!("malformed message: {cause}")))
    }

    /// Recursion ends with the schema, in which no message contains itself.
    fn footprint(&self, bytes: &[u8]) -> usize {
        // prost stops at a malformed field too.
        Fields::new(bytes).map_while(Result::ok).fold(self.size, |total, field| {
            let (number, Field::Bytes(inner)) = field else { return total };
            total.saturating_add(match self.nested.iter().find(|(n, _)| *n == number) {
                Some((_, shape)) => shape.footprint(inner),
                None => size_of::<String>(),
            })
        })
    }
}

include!(concat!(env!("OUT_DIR"), "/shapes.rs"));
