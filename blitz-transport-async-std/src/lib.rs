//! A client for the Blitz coding agent, on async-std. It re-exports all of [`blitz_client`].
//!
//! ```no_run
//! use blitz_transport_async_std::{Error, Turn};
//!
//! async fn ask() -> Result<String, Error> {
//!     let remote = blitz_transport_async_std::attach(".").await?;
//!     let session = remote.new_session().await?;
//!     Ok(remote.run(&session.id, Turn::new("what does this project do?")).await?.output)
//! }
//! ```
//!
//! Sockets and timers come from async-io, the reactor beneath async-std. It runs by itself when
//! it has to, so this works as well under smol or a bare `block_on`.

use std::{io, os::unix::net::UnixStream, path::Path, time::Duration};

use async_io::{Async, Timer};
pub use blitz_client::*;
use futures_util::FutureExt;

/// Attaches to the workspace in `dir` on the user's running service. See [`Client::attach`].
pub async fn attach(dir: impl AsRef<Path>) -> Result<Remote, Error> {
    builder().attach(dir).await
}

/// Chooses another socket or other options, or starts the service.
pub fn builder() -> Builder {
    Builder::new(AsyncIo)
}

struct AsyncIo;

impl socket::Runtime for AsyncIo {
    fn connect<'a>(
        &'a self,
        path: &'a Path,
    ) -> BoxFuture<'a, io::Result<Box<dyn http1::Connection>>> {
        Box::pin(Async::<UnixStream>::connect(path).map(|connected| match connected {
            Ok(stream) => Ok(Box::new(stream) as _),
            // async-io takes a full queue for a connection in progress, and then finds none.
            Err(cause) if cause.kind() == io::ErrorKind::NotConnected => {
                Err(io::ErrorKind::WouldBlock.into())
            }
            Err(cause) => Err(cause),
        }))
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        Box::pin(Timer::after(duration).map(drop))
    }
}
