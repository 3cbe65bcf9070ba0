//! A response's body, which returns its connection to the pool when it ends.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures_util::{AsyncBufRead, AsyncRead};

use super::{
    Pool,
    connection::Buffered,
    cut_short,
    framing::{Framing, Step},
};

pub(super) struct ResponseBody {
    /// `None` once the body has ended.
    connection: Option<Buffered>,
    framing: Framing,
    pool: Option<Pool>,
}

impl ResponseBody {
    pub(super) fn new(connection: Buffered, framing: Framing, pool: Option<Pool>) -> Self {
        Self { connection: Some(connection), framing, pool }
    }

    /// How many of the unread bytes are data; none at the end.
    #[inline]
    fn poll_data(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        while let Some(connection) = &mut self.connection {
            match self.framing.step(connection.unread())? {
                Step::Data(len) => return Poll::Ready(Ok(len)),
                Step::Skip(len) => connection.consume(len),
                Step::Incomplete if ready!(connection.poll_read(cx))? => {}
                Step::Incomplete if self.framing != Framing::UntilClose => {
                    return Err(cut_short()).into();
                }
                Step::Incomplete | Step::End => {
                    if let (Some(connection), Some(pool)) = (self.connection.take(), &self.pool) {
                        pool.put(connection);
                    }
                }
            }
        }
        Poll::Ready(Ok(0))
    }
}

impl AsyncBufRead for ResponseBody {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        let this = self.get_mut();
        let len = ready!(this.poll_data(cx))?;
        Poll::Ready(Ok(this
            .connection
            .as_ref()
            .map_or(&[], |connection| &connection.unread()[..len])))
    }

    fn consume(mut self: Pin<&mut Self>, len: usize) {
        self.framing.consume(len);
        if let Some(connection) = &mut self.connection {
            connection.consume(len);
        }
    }
}

impl AsyncRead for ResponseBody {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let len = io::Read::read(&mut ready!(self.as_mut().poll_fill_buf(cx))?, out)?;
        self.consume(len);
        Poll::Ready(Ok(len))
    }
}
