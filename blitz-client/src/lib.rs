//! An async client for the Blitz coding agent's service, written once for every runtime.
//!
//! Programs depend on a transport crate, which re-exports all of this and adds `attach`:
//! `blitz-transport-tokio`, `blitz-transport-async-std` or, in tests, `blitz-transport-mock`.
//!
//! ```
//! use blitz_client::{Error, Event, Remote, Turn};
//!
//! async fn fix(remote: Remote) -> Result<(), Error> {
//!     let session = remote.new_session().await?;
//!     let mut turn = remote.turn(&session.id, Turn::new("fix the failing test"));
//!     while let Some(event) = turn.next().await {
//!         match event? {
//!             Event::Text(text) if text.is_new_answer() => print!("{text}"),
//!             Event::Approval(request) if request.detail == "cargo test" => request.allow_once(),
//!             _ => {} // A request that is dropped is denied.
//!         }
//!     }
//!     Ok(())
//! }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Find or start a service | [`Builder`] |
//! | Work in a project folder | [`Remote`], with [`TurnStream`], [`Processes`], [`Tasks`] and [`Workers`] |
//! | Make calls that need no workspace | [`Client`], [`Settings`] |
//! | Call any RPC | [`services`] |
//! | Bring your own I/O | [`Transport`] and [`attach_http`], or [`http1`] |
//!
//! Nothing here spawns a task. A call, a turn and the replies to its requests make progress only
//! while they are polled, and dropping one closes its connection.

mod builder;
mod client;
mod driver;
pub mod http1;
mod launch;
mod options;
mod paths;
mod remote;
mod requests;
mod run;
pub mod services;
mod settings;
pub mod socket;
mod streaming;
mod transport;
mod turn;
mod workers;

pub use blitz_proto_core::{
    Authored, Code, Decision, Detail, Error, ErrorKind, Outcome, Reason, ReasonData, Reply, Rpc,
    ServerStream, SteerStatus, Steered, Turn, Unary, Warning, WorkerEvent, connect, payload, pb,
};

pub use self::{
    builder::Builder,
    client::{Client, attach_http},
    launch::{PrivateOptions, PrivateService},
    options::Options,
    remote::{Processes, Remote, TaskEvent, TaskStream, Tasks},
    requests::{Approval, Question},
    run::{Run, Ui, UiError},
    settings::Settings,
    streaming::Streaming,
    transport::{Body, BoxFuture, Transport},
    turn::{Event, TurnHandle, TurnStream},
    workers::{WorkerRunStream, Workers},
};

/// Locks a mutex whose data no panic can leave half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
