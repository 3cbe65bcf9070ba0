//! A connection that involves its runtime only when it has to wait.
//!
//! Waking a sleeping thread costs more than a local call does, and the service's thread pays part
//! of that on every write to a socket that a reactor is watching. So the socket is watched only
//! during a wait, and a read that finds nothing first tries again for a moment, as long as that
//! has been paying off.

use std::{
    io::{self, Read, Write},
    net::Shutdown,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::{Duration, Instant},
};

use futures_util::{AsyncRead, AsyncWrite};

use super::{Direction, Runtime};
use crate::BoxFuture;

/// About what it takes to go to sleep and be woken, and short enough not to hold up an executor.
const SPIN: Duration = Duration::from_micros(100);
const MAX_PENALTY: u16 = 255;

pub(super) struct Stream {
    socket: Arc<UnixStream>,
    runtime: Arc<dyn Runtime>,
    waiting: Option<(Direction, BoxFuture<'static, io::Result<()>>)>,
    backoff: SpinBackoff,
}

/// Each spin in vain doubles the number of waits that go without one, and each success halves
/// it. A model's tokens are milliseconds apart, so their stream soon spins hardly at all.
#[derive(Default)]
struct SpinBackoff {
    penalty: u16,
    waits_to_skip: u16,
}

impl Stream {
    pub(super) fn new(socket: UnixStream, runtime: Arc<dyn Runtime>) -> Self {
        Self { socket: Arc::new(socket), runtime, waiting: None, backoff: SpinBackoff::default() }
    }

    fn poll_io(
        &mut self,
        cx: &mut Context<'_>,
        direction: Direction,
        mut attempt: impl FnMut(&UnixStream) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        let mut attempt = || Some(attempt(&self.socket)).filter(|result| !must_wait(result));
        loop {
            if let Some((_, readiness)) = self.waiting.as_mut().filter(|(way, _)| *way == direction)
            {
                let ready = ready!(readiness.as_mut().poll(cx));
                self.waiting = None;
                ready?;
            }
            if let Some(result) = attempt().or_else(|| self.backoff.spin(&mut attempt)) {
                return Poll::Ready(result);
            }
            self.waiting =
                Some((direction, self.runtime.ready(Arc::clone(&self.socket), direction)));
        }
    }
}

impl SpinBackoff {
    fn spin<T>(&mut self, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
        if self.waits_to_skip > 0 {
            self.waits_to_skip -= 1;
            return None;
        }
        let began = Instant::now();
        let (result, spent) = loop {
            // The service may be waiting for this very core.
            std::thread::yield_now();
            match (attempt(), began.elapsed()) {
                (None, spent) if spent < SPIN => {}
                tried => break tried,
            }
        };
        // On a busy machine, a yield can cost a whole time slice.
        let overrun = (spent.as_micros() / SPIN.as_micros()).saturating_sub(1);
        self.waits_to_skip = overrun.min(MAX_PENALTY.into()) as u16;
        if result.is_some() {
            self.penalty /= 2;
        } else {
            self.waits_to_skip += self.penalty;
            self.penalty = (self.penalty * 2 + 1).min(MAX_PENALTY);
        }
        result
    }
}

fn must_wait(result: &io::Result<usize>) -> bool {
    result.as_ref().is_err_and(|error| {
        matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted)
    })
}

impl AsFd for Stream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_io(cx, Direction::Read, |mut socket| socket.read(out))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_io(cx, Direction::Write, |mut socket| socket.write(bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(self.socket.shutdown(Shutdown::Write))
    }
}
