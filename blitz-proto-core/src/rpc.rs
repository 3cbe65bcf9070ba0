//! The method table. Each RPC has a request type of its own, which stands for it.

use crate::{Error, connect::Pace, pb, shape};

/// The request message of one of the service's RPCs.
pub trait Rpc: prost::Message + Default + 'static {
    /// The message that comes back, once or in a stream.
    type Response: prost::Message + Default + 'static;
    /// The HTTP path, `/blitz.v1.Service/Method`.
    const PATH: &'static str;
    /// Which deadline applies.
    const PACE: Pace;

    /// The request's `workspace` field, if it has one.
    fn workspace_mut(&mut self) -> Option<&mut String>;

    /// Decodes a response, refusing one whose elements would take far more memory than its bytes.
    fn decode_response(bytes: &[u8]) -> Result<Self::Response, Error>;
}

/// An RPC with one response.
pub trait Unary: Rpc {}

/// An RPC with a stream of responses.
pub trait ServerStream: Rpc {}

include!(concat!(env!("OUT_DIR"), "/methods.rs"));
