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

use std::{io, os::unix::net::UnixStream, path::Path, sync::Arc, time::Duration};

use async_io::{Async, Timer};
pub use blitz_client::*;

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
    fn ready(
        &self,
        socket: Arc<UnixStream>,
        direction: socket::Direction,
    ) -> BoxFuture<'static, io::Result<()>> {
        Box::pin(async move {
            let socket = Async::new_nonblocking(socket)?;
            match direction {
                socket::Direction::Read => socket.readable().await,
                socket::Direction::Write => socket.writable().await,
            }
        })
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        let timer = Timer::after(duration);
        Box::pin(async {
            timer.await;
        })
    }
}
