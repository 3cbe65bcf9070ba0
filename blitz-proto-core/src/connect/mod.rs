//! Connect unary and server-streaming calls, for any Protobuf message.
//!
//! A [`Request`] becomes an HTTP request. The response's head makes a [`UnaryDecoder`] or a
//! [`StreamDecoder`], which takes the body in pieces of any size.

mod config;
mod error_json;
mod gzip;
mod head;
mod request;
mod stream;
mod unary;

pub use self::{
    config::{Config, Deadlines, Limits, decode_binary_header, encode_binary_header},
    request::{Pace, Request},
    stream::StreamDecoder,
    unary::{UnaryDecoder, UnaryResponse},
};

const UNARY_CONTENT_TYPE: &str = "application/proto";
const STREAM_CONTENT_TYPE: &str = "application/connect+proto";

/// An envelope starts with a flag byte and a big-endian length.
const PREFIX_LEN: usize = 5;
const COMPRESSED: u8 = 0x01;
const END_STREAM: u8 = 0x02;

/// The most JSON to parse for an error or an end-stream, which takes many times its length.
const MAX_JSON_LEN: usize = 1 << 20;

fn too_large(limit: usize) -> crate::Error {
    crate::Error::limit(format!("a response exceeds the receive limit of {limit} bytes"))
}
