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

use std::{
    io,
    os::fd::{AsFd, BorrowedFd},
    path::Path,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

pub use blitz_client::*;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::UnixStream,
};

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
    fn connect<'a>(
        &'a self,
        path: &'a Path,
    ) -> BoxFuture<'a, io::Result<Box<dyn http1::Connection>>> {
        Box::pin(async move { Ok(Box::new(Stream(UnixStream::connect(path).await?)) as _) })
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(duration))
    }
}

struct Stream(UnixStream);

impl AsFd for Stream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl futures_util::AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let mut out = ReadBuf::new(out);
        Pin::new(&mut self.0).poll_read(cx, &mut out).map_ok(|()| out.filled().len())
    }
}

impl futures_util::AsyncWrite for Stream {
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
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
