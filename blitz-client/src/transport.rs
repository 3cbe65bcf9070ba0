//! What the client needs from its surroundings.

use std::{
    io,
    pin::Pin,
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_util::AsyncBufRead;

/// A future that a [`Transport`] returns.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// A response's body, read in place as it arrives.
///
/// It must fail, not end, if it is cut short. Dropping it early must close its connection, as
/// that is how a turn is cancelled.
pub type Body = Pin<Box<dyn AsyncBufRead + Send>>;

/// HTTP and a timer.
///
/// For HTTP/1.1 over a byte stream of your own, implement the smaller
/// [`Dialer`](crate::http1::Dialer) instead.
pub trait Transport: Send + Sync + 'static {
    /// Sends a request, whose URI is only a path, and returns when the response's head arrives.
    ///
    /// Calls overlap, and one must never wait for another's body to end. A request that the
    /// service may have received must never be sent again.
    fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> BoxFuture<'_, io::Result<http::Response<Body>>>;

    /// Completes after `duration`.
    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()>;

    /// The time since some fixed moment, on the clock that `sleep` follows.
    fn now(&self) -> Duration {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        ORIGIN.elapsed()
    }
}

impl<T: Transport + ?Sized> Transport for Arc<T> {
    fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> BoxFuture<'_, io::Result<http::Response<Body>>> {
        (**self).send(request)
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        (**self).sleep(duration)
    }

    fn now(&self) -> Duration {
        (**self).now()
    }
}
