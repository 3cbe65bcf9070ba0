//! A mock on a Unix socket.

use std::{
    fs::{self, DirBuilder},
    io,
    os::unix::{
        fs::{DirBuilderExt, FileTypeExt},
        net::{UnixListener, UnixStream},
    },
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use futures_channel::oneshot;
use futures_util::{StreamExt, TryStreamExt, future::select};
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::{
    body::{Frame, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;

use crate::{Mock, connect::Limits, fault};

const PAUSE: Duration = Duration::from_millis(20);

/// Serves a [`Mock`] over HTTP/1.1, in Protobuf or JSON, on a thread of its own.
///
/// Dropping it cuts every connection and removes the socket.
#[derive(Debug)]
pub struct Server {
    mock: Mock,
    path: PathBuf,
    accepted: Arc<AtomicUsize>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    /// Listens at `path`, creating its folder owner-only and replacing a stale socket.
    ///
    /// # Errors
    ///
    /// `AddrInUse` if another service answers there.
    pub fn start(mock: &Mock, path: impl Into<PathBuf>) -> io::Result<Self> {
        let (path, accepted) = (path.into(), Arc::<AtomicUsize>::default());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _inside = runtime.enter();
            tokio::net::UnixListener::from_std(bind(&path)?)?
        };
        let (stop, stopped) = oneshot::channel();
        let serving = Box::pin(accept(listener, mock.clone(), Arc::clone(&accepted)));
        let thread = thread::Builder::new()
            .spawn(move || drop(runtime.block_on(select(stopped, serving))))?;
        Ok(Self { mock: mock.clone(), path, accepted, running: Some((stop, thread)) })
    }

    /// The socket's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// How many connections it has accepted.
    pub fn connections_accepted(&self) -> usize {
        self.accepted.load(SeqCst)
    }

    /// Blocks until there has been no call, and no agent at work, for `duration` of real time.
    pub fn wait_until_idle_for(&self, duration: Duration) {
        let (mut calls, mut since) = (None, Instant::now());
        loop {
            let now = self.mock.calls_if_idle();
            if now.is_none() || now != calls {
                (calls, since) = (now, Instant::now());
            } else if since.elapsed() >= duration {
                return;
            }
            thread::sleep(PAUSE);
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Its folder may have gone first.
        let _ = fs::remove_file(&self.path);
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // A panic there has been printed already.
            let _ = thread.join();
        }
    }
}

fn bind(path: &Path) -> io::Result<UnixListener> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
    if path.metadata().is_ok_and(|file| file.file_type().is_socket())
        && UnixStream::connect(path).is_err()
    {
        fs::remove_file(path)?;
    }
    let listener = UnixListener::bind(path)?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

async fn accept(listener: tokio::net::UnixListener, mock: Mock, accepted: Arc<AtomicUsize>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, until a connection closes.
            tokio::time::sleep(PAUSE).await;
            continue;
        };
        accepted.fetch_add(1, SeqCst);
        let mock = mock.clone();
        let service = service_fn(move |request| respond(mock.clone(), request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

/// An error breaks the connection.
async fn respond(
    mock: Mock,
    request: http::Request<Incoming>,
) -> io::Result<http::Response<impl hyper::body::Body<Data = bytes::Bytes, Error = io::Error>>> {
    let (head, body) = request.into_parts();
    let body =
        Limited::new(body, Limits::default().receive).collect().await.map_err(io::Error::other)?;
    let response = fault::exchange(mock, http::Request::from_parts(head, body.to_bytes())).await?;
    Ok(response.map(|pieces| {
        // hyper drops what it has buffered when a body fails, so it gets a chance to write first.
        let flushed = pieces.then(|piece| async {
            if piece.is_err() {
                tokio::task::yield_now().await;
            }
            piece
        });
        StreamBody::new(flushed.map_ok(Frame::data))
    }))
}
