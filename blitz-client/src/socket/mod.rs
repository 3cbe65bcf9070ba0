//! The service's Unix socket: where it is, whose it is, and what a runtime must supply to use it.

mod stream;

use std::{
    env, io,
    os::{
        fd::OwnedFd,
        unix::{fs::FileTypeExt, net::UnixStream},
    },
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use socket2::{Domain, SockAddr, Type};

use self::stream::Stream;
use crate::{
    BoxFuture, Error, ErrorKind,
    http1::{Connection, Dialer},
    paths,
};

/// How long to keep knocking while the listener's queue is full: ten seconds in all.
const BUSY_PAUSE: Duration = Duration::from_millis(5);
const BUSY_ATTEMPTS: u32 = 2000;

/// Waiting for a socket or for a time: all that a transport crate adds to this one.
pub trait Runtime: Send + Sync + 'static {
    /// Completes when the non-blocking `socket` may be ready. It is registered with the runtime
    /// only for as long as this future lives, and for one direction at a time.
    fn ready(
        &self,
        socket: Arc<UnixStream>,
        direction: Direction,
    ) -> BoxFuture<'static, io::Result<()>>;

    /// Completes after `duration`.
    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()>;
}

/// What a socket is waited on for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// Something to read, or the end.
    Read,
    /// Room to write.
    Write,
}

/// A socket's path, and the user who must be serving it.
///
/// The service runs commands and is sent API keys, so each connection's peer is checked with the
/// kernel before anything is written.
#[derive(Debug, Clone)]
pub struct Socket {
    path: PathBuf,
    owner: u32,
}

impl Socket {
    /// The socket at `path`, served by the current user.
    pub fn new(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self { path: paths::absolute(path.as_ref())?, owner: nix::unistd::geteuid().as_raw() })
    }

    /// The user's shared service: `$BLITZ_SOCKET`, or else `~/.blitz/run/blitz.sock`.
    pub fn shared() -> Result<Self, Error> {
        let named = env::var_os("BLITZ_SOCKET").filter(|path| !path.is_empty());
        Self::new(named.unwrap_or_else(|| "~/.blitz/run/blitz.sock".into()))
    }

    /// Trusts the user with this id to serve the socket, in place of the current one.
    #[must_use]
    pub fn served_by(self, uid: u32) -> Self {
        Self { owner: uid, ..self }
    }

    /// The absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Opens a non-blocking connection and checks its peer. While the listener's queue is full,
    /// this waits on the runtime's timer.
    pub async fn connect(&self, runtime: &dyn Runtime) -> Result<UnixStream, Error> {
        let mut attempts = 0;
        let connection = loop {
            match self.try_connect() {
                Err(cause)
                    if cause.kind() == io::ErrorKind::WouldBlock && attempts < BUSY_ATTEMPTS => {}
                connected => break connected.map_err(|cause| self.explain(cause))?,
            }
            attempts += 1;
            runtime.sleep(BUSY_PAUSE).await;
        };
        let peer = peer_uid(&connection).map_err(|cause| self.explain(cause))?;
        if peer != self.owner {
            let message = format!(
                "refusing the socket {:?}: user {peer} serves it, not user {}. Check BLITZ_SOCKET, \
                 or name that user if you trust them with your commands and keys",
                self.path, self.owner
            );
            return Err(Error::new(ErrorKind::Transport, message));
        }
        Ok(connection)
    }

    /// A Unix socket connects at once or not at all.
    pub(crate) fn try_connect(&self) -> io::Result<UnixStream> {
        let socket = socket2::Socket::new(Domain::UNIX, Type::STREAM, None)?;
        socket.set_nonblocking(true)?;
        socket.connect(&SockAddr::unix(&self.path)?)?;
        Ok(OwnedFd::from(socket).into())
    }

    /// Whether a failure to connect means no more than that the service is not running.
    pub(crate) fn is_vacant(&self, cause: &io::Error) -> bool {
        use io::ErrorKind::{ConnectionRefused, NotFound};
        matches!(cause.kind(), NotFound | ConnectionRefused) && !self.is_other_file()
    }

    pub(crate) fn explain(&self, cause: io::Error) -> Error {
        let why = match cause.kind() {
            _ if self.is_other_file() => "it is not a socket; check BLITZ_SOCKET",
            io::ErrorKind::NotFound => "there is no socket; start blitzd, or set BLITZ_SOCKET",
            io::ErrorKind::ConnectionRefused => "the socket is stale; start blitzd again",
            io::ErrorKind::InvalidInput => "a socket's path can have only about 100 bytes",
            _ => "connecting failed",
        };
        Error::io(&format!("cannot reach Blitz at {:?} ({why})", self.path), cause)
    }

    fn is_other_file(&self) -> bool {
        self.path.metadata().is_ok_and(|metadata| !metadata.file_type().is_socket())
    }
}

pub(crate) struct SocketDialer {
    pub(crate) runtime: Arc<dyn Runtime>,
    pub(crate) socket: Socket,
}

impl Dialer for SocketDialer {
    fn dial(&self) -> BoxFuture<'_, io::Result<Box<dyn Connection>>> {
        Box::pin(async {
            let socket = self.socket.connect(&*self.runtime).await.map_err(io::Error::other)?;
            Ok(Box::new(Stream::new(socket, Arc::clone(&self.runtime))) as _)
        })
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        self.runtime.sleep(duration)
    }
}

#[cfg(any(target_os = "linux", target_os = "android"))]
fn peer_uid(socket: &UnixStream) -> io::Result<u32> {
    use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
    Ok(getsockopt(socket, PeerCredentials)?.uid())
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
fn peer_uid(socket: &UnixStream) -> io::Result<u32> {
    Ok(nix::unistd::getpeereid(socket)?.0.as_raw())
}
