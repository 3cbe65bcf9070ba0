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

use std::{
    io,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
    path::Path,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use async_io::{Async, Timer};
pub use blitz_client::*;
use futures_util::{AsyncRead, AsyncWrite, FutureExt};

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
            Ok(stream) => Ok(Box::new(Stream(stream)) as _),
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

struct Stream(Async<UnixStream>);

impl http1::Connection for Stream {
    fn socket(&self) -> Option<BorrowedFd<'_>> {
        Some(self.0.as_fd())
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_read(cx, out)
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_close(cx)
    }
}
