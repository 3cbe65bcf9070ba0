//! HTTP/1.1 over any byte stream, with connection reuse.
//!
//! Bodies are read in the caller's task and lent straight from the read buffer, and no byte is
//! ever logged, as bodies hold secrets. httparse does the parsing.

mod body;
mod connection;
mod framing;
mod head;

use std::{
    fmt, io,
    os::fd::{AsFd, BorrowedFd},
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{AsyncRead, AsyncWrite};

use self::{body::ResponseBody, connection::Buffered};
use crate::{Body, BoxFuture, Error, ErrorKind, Transport, lock};

/// Enough for a batch of parallel approvals.
const MAX_IDLE_CONNECTIONS: usize = 16;

/// A byte stream to the service. Any `futures-io` socket is one.
pub trait Connection: AsyncRead + AsyncWrite + Send + Unpin + 'static {
    /// The socket beneath, by which to tell whether an idle connection is alive. A connection
    /// without one is used for a single call.
    fn socket(&self) -> Option<BorrowedFd<'_>>;
}

impl<S: AsyncRead + AsyncWrite + AsFd + Send + Unpin + 'static> Connection for S {
    fn socket(&self) -> Option<BorrowedFd<'_>> {
        Some(self.as_fd())
    }
}

/// Opens connections and keeps time.
pub trait Dialer: Send + Sync + 'static {
    /// Opens a connection.
    fn dial(&self) -> BoxFuture<'_, io::Result<Box<dyn Connection>>>;

    /// Completes after `duration`.
    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()>;
}

/// A [`Transport`] on the connections of a [`Dialer`]. Each call in flight has its own.
pub struct Http1<D> {
    dialer: D,
    idle: Pool,
}

#[derive(Clone, Default)]
struct Pool(Arc<Mutex<Vec<Buffered>>>);

impl<D: Dialer> Http1<D> {
    /// A transport with no connections yet.
    pub fn new(dialer: D) -> Self {
        Self { dialer, idle: Pool::default() }
    }

    async fn exchange(&self, request: http::Request<Bytes>) -> io::Result<http::Response<Body>> {
        let encoded = head::encode_request(&request);
        loop {
            let (mut connection, reused) = match self.idle.take() {
                Some(connection) => (connection, true),
                None => (Buffered::new(self.dialer.dial().await?), false),
            };
            // The service may close an idle connection just as it is reused. Trying another is
            // safe only where it cannot have received the whole request.
            match connection.write_all(&encoded).await {
                Err(_) if reused => continue,
                written => written?,
            }
            let head = match head::read_response(&mut connection).await {
                Err(error) if reused && connection.proves_request_unread(&error) => continue,
                head => head?,
            };
            let pool = head.keep_alive.then(|| self.idle.clone());
            let body = ResponseBody::new(connection, head.framing, pool);
            return Ok(head.response.map(|()| Box::pin(body) as Body));
        }
    }
}

impl<D: Dialer> Transport for Http1<D> {
    fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> BoxFuture<'_, io::Result<http::Response<Body>>> {
        Box::pin(self.exchange(request))
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        self.dialer.sleep(duration)
    }
}

impl<D> fmt::Debug for Http1<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Http1").finish_non_exhaustive()
    }
}

impl Pool {
    fn take(&self) -> Option<Buffered> {
        std::iter::from_fn(|| lock(&self.0).pop()).find(Buffered::is_idle)
    }

    fn put(&self, connection: Buffered) {
        let mut idle = lock(&self.0);
        if idle.len() < MAX_IDLE_CONNECTIONS {
            idle.push(connection.recycled());
        }
    }
}

fn malformed(what: impl fmt::Display) -> io::Error {
    io::Error::other(Error::new(ErrorKind::Protocol, format!("malformed HTTP response: {what}")))
}

fn too_long(what: &str, limit: usize) -> io::Error {
    let message = format!("an HTTP {what} exceeds the limit of {limit} bytes");
    io::Error::other(Error::new(ErrorKind::Limit, message))
}

fn cut_short() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "it was closed before the response was complete")
}
