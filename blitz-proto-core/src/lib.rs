//! The protocol of the Blitz coding agent's service, as state machines without I/O.
//!
//! Bytes and time go in. Requests, events and deadlines come out. Most programs want the async
//! API of `blitz-client` through a transport crate; use this crate to bring your own event loop.
//!
//! | Layer | Types |
//! |---|---|
//! | Messages and the method table | [`pb`], [`Rpc`] |
//! | One Connect call | [`connect::Request`], [`connect::UnaryDecoder`], [`connect::StreamDecoder`] |
//! | Work that takes several calls | [`Machine`]: [`TurnMachine`], [`TaskWatch`], [`WorkerRunMachine`], [`ProcessWait`] |
//!
//! # A turn over a blocking socket
//!
//! This program, which is also the `blocking` example, needs this crate and an HTTP parser.
//!
//! ```no_run
#![doc = include_str!("../examples/blocking.rs")]
//! ```

mod answers;
pub mod connect;
mod error;
mod event;
mod event_decoder;
mod machine;
pub mod payload;
mod processes;
mod rpc;
mod shape;
mod tasks;
mod turn;
mod wire;
mod worker;

pub use answers::{Decision, Reply};
pub use error::{Code, Detail, Error, ErrorKind, Reason, ReasonData};
pub use event::{Authored, Event, SteerStatus, Steered};
pub use machine::{Action, CallId, Command, Machine, Warning};
pub use processes::ProcessWait;
pub use rpc::{Rpc, ServerStream, Unary};
pub use tasks::{TaskEvent, TaskWatch};
pub use turn::{Outcome, Turn, TurnMachine};
pub use worker::{WorkerEvent, WorkerRunMachine};

/// The messages of `blitz.v1`.
///
/// Tool payloads stay encoded: read them with [`payload`]. `Debug` leaves out secret fields.
#[allow(missing_docs, clippy::large_enum_variant, reason = "generated")]
pub mod pb {
    pub use prost_types::{Duration, Timestamp};

    include!(concat!(env!("OUT_DIR"), "/blitz.v1.rs"));
    include!(concat!(env!("OUT_DIR"), "/debug.rs"));

    /// The protos as an encoded `FileDescriptorSet`, for reflection.
    pub static DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
}
