//! A client for the Blitz coding agent, on tokio. It re-exports all of [`blitz_client`].
//!
//! ```no_run
//! use blitz_transport_tokio::{Error, Turn};
//!
//! async fn ask() -> Result<String, Error> {
//!     let remote = blitz_transport_tokio::attach(".").await?;
//!     let session = remote.new_session().await?;
//!     Ok(remote.run(&session.id, Turn::new("what does this project do?")).await?.output)
//! }
//! ```
//!
//! The runtime needs its I/O and time drivers. The `hyper` feature adds `HyperTransport`, for
//! programs that bring their own HTTP client.

#[cfg(feature = "hyper")]
mod hyper;

use std::{io, os::unix::net::UnixStream, path::Path, sync::Arc, time::Duration};

pub use blitz_client::*;
use tokio::io::{Interest, unix::AsyncFd};

#[cfg(feature = "hyper")]
pub use self::hyper::HyperTransport;

/// Attaches to the workspace in `dir` on the user's running service. See [`Client::attach`].
pub async fn attach(dir: impl AsRef<Path>) -> Result<Remote, Error> {
    builder().attach(dir).await
}

/// Chooses another socket or other options, or starts the service.
pub fn builder() -> Builder {
    Builder::new(Tokio)
}

struct Tokio;

impl socket::Runtime for Tokio {
    fn ready(
        &self,
        socket: Arc<UnixStream>,
        direction: socket::Direction,
    ) -> BoxFuture<'static, io::Result<()>> {
        let interest = match direction {
            socket::Direction::Read => Interest::READABLE,
            socket::Direction::Write => Interest::WRITABLE,
        };
        #[allow(
            deprecated,
            reason = "it is sound for a type that owns its descriptor, as this does"
        )]
        Box::pin(async move {
            AsyncFd::with_interest(socket, interest)?.ready(interest).await.map(drop)
        })
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(duration))
    }
}
