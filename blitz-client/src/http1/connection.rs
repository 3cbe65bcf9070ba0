//! A connection with its read buffer.

use std::{
    io,
    os::fd::AsRawFd,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures_util::{AsyncRead, AsyncWriteExt};
use nix::{
    errno::Errno,
    sys::socket::{MsgFlags, UnixAddr, getsockname, recv},
};

use super::Connection;

/// The buffer starts small, for turns that mostly wait, and grows while reads fill it.
const MIN_BUFFER: usize = 2 << 10;
const MAX_BUFFER: usize = 128 << 10;
/// A peer that always has more to say must not starve timers and other tasks.
const READS_BETWEEN_YIELDS: u8 = 32;

pub(super) struct Buffered {
    stream: Box<dyn Connection>,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    reads_since_yield: u8,
    /// Whether any of the present response has arrived.
    answered: bool,
}

impl Buffered {
    pub(super) fn new(stream: Box<dyn Connection>) -> Self {
        let buffer = vec![0; MIN_BUFFER];
        Self { stream, buffer, start: 0, end: 0, reads_since_yield: 0, answered: false }
    }

    pub(super) fn recycled(self) -> Self {
        Self { answered: false, ..self }
    }

    pub(super) async fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stream.write_all(bytes).await?;
        self.stream.flush().await
    }

    #[inline]
    pub(super) fn unread(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    #[inline]
    pub(super) fn consume(&mut self, len: usize) {
        self.start += len;
    }

    /// Adds to the unread bytes, which the caller keeps well under `MAX_BUFFER`. Gives false at
    /// the end of the stream.
    pub(super) fn poll_read(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<bool>> {
        if self.reads_since_yield == READS_BETWEEN_YIELDS {
            self.reads_since_yield = 0;
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        if self.end == self.buffer.len() {
            self.buffer.resize(MAX_BUFFER.min(self.end * 2), 0);
        }
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);

        let read = Pin::new(&mut self.stream).poll_read(cx, &mut self.buffer[self.end..]);
        self.reads_since_yield = if read.is_ready() { self.reads_since_yield + 1 } else { 0 };
        let len = ready!(read)?;
        self.end += len;
        self.answered |= len > 0;
        Poll::Ready(Ok(len > 0))
    }

    /// Whether the peer has neither hung up nor spoken out of turn. This asks the kernel, as a
    /// runtime may not have noticed yet.
    pub(super) fn is_idle(&self) -> bool {
        let peek = MsgFlags::MSG_PEEK | MsgFlags::MSG_DONTWAIT;
        self.unread().is_empty()
            && self
                .stream
                .socket()
                .is_some_and(|fd| recv(fd.as_raw_fd(), &mut [0], peek) == Err(Errno::EAGAIN))
    }

    /// Linux resets a Unix socket only if the peer closed it with some of our bytes unread.
    pub(super) fn proves_request_unread(&self, error: &io::Error) -> bool {
        cfg!(target_os = "linux")
            && !self.answered
            && error.kind() == io::ErrorKind::ConnectionReset
            && self
                .stream
                .socket()
                .is_some_and(|fd| getsockname::<UnixAddr>(fd.as_raw_fd()).is_ok())
    }
}
