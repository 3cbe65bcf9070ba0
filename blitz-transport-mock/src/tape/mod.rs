//! Recording a conversation with a service, and replaying it without one.
//!
//! ```
//! use blitz_transport_mock::tape::{Recorder, Replay, Tape};
//! use blitz_transport_mock::{Error, Mock, Transport, Turn, attach_http, demo};
//!
//! async fn converse(transport: impl Transport, dir: &str) -> Result<String, Error> {
//!     let remote = attach_http(transport, dir).await?;
//!     Ok(remote.run("s1", Turn::new("fix the test")).await?.output)
//! }
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("fix.tape");
//! # futures_executor::block_on(async {
//! // For a real service, wrap `client.transport()`.
//! let recorder = Recorder::create(Mock::with_script(demo), &path)?;
//! let recorded = converse(recorder.clone(), "/here").await?;
//! recorder.finish()?;
//!
//! let replayed = converse(Replay::new(Tape::open(&path)?), "/elsewhere").await?;
//! assert_eq!(replayed, recorded);
//! # Ok::<_, Error>(()) }).unwrap();
//! ```

mod format;
mod holdback;
mod matching;
mod recorder;
mod replay;
mod secrets;

pub use self::{format::Tape, recorder::Recorder, replay::Replay};
