//! An in-memory Blitz service for testing front ends. It re-exports all of [`blitz_client`].
//!
//! The [`Mock`] exchanges real Connect frames with the real client, runs a scripted [`Agent`] and
//! keeps virtual time, so a test needs no runtime and never waits.
//!
//! ```
//! use blitz_transport_mock::{Error, Event, Mock, Turn};
//!
//! let mock = Mock::with_script(|agent| async move {
//!     let allowed = agent.ask_to_run("rm -rf build").await;
//!     agent.say(if allowed { "Cleaned." } else { "Left alone." });
//! });
//! mock.block_on(async {
//!     let mut turn = mock.attach("/project").await?.turn("s1", Turn::new("clean up"));
//!     while let Some(event) = turn.next().await {
//!         match event? {
//!             Event::Approval(request) => request.deny(),
//!             Event::Finished(outcome) => assert_eq!(outcome.output, "Left alone."),
//!             _ => {}
//!         }
//!     }
//!     Ok::<_, Error>(())
//! })?;
//! # Ok::<_, Error>(())
//! ```
//!
//! [`Fault`]s break its connections, and [`tape`] turns a real conversation into a test. The
//! `server` feature adds `Server`, which puts a mock on a socket, and `mockd` builds a program
//! that does so.

mod agent;
mod clock;
mod demo;
mod executor;
mod fault;
mod mock;
mod refusal;
mod routes;
mod schema;
#[cfg(feature = "server")]
mod server;
mod service;
pub mod tape;
mod wire;

pub use blitz_client::*;

#[cfg(feature = "server")]
pub use self::server::Server;
pub use self::{agent::Agent, demo::demo, fault::Fault, mock::Mock, refusal::Refusal};

/// Locks a mutex even after a script has panicked, so that a test fails with that panic alone.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
