//! What can go wrong between the client and the mock.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use futures_channel::oneshot;
use futures_util::{FutureExt, Stream, StreamExt, stream::BoxStream};

use crate::{Mock, wire};

/// A failure to [inject](Mock::inject) into one call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// The connection is refused, so the service never sees the request.
    Refuse,
    /// The request takes this long to arrive.
    DelayRequest(Duration),
    /// The service acts at once, and its response takes this long to arrive.
    DelayResponse(Duration),
    /// The service acts, and the connection breaks before any response.
    LoseResponse,
    /// The body arrives in pieces of at most this many bytes.
    Split(usize),
    /// The connection breaks after this many bytes of the body.
    Cut(usize),
    /// The bits of the body's byte at this offset are flipped.
    Corrupt(usize),
}

pub(crate) async fn exchange(
    mock: Mock,
    request: http::Request<Bytes>,
) -> io::Result<http::Response<Pieces>> {
    let (call, fault, cut) = mock.begin_call(request.uri().path());
    match fault {
        Some(Fault::Refuse) => return Err(io::ErrorKind::ConnectionRefused.into()),
        Some(Fault::DelayRequest(delay)) => mock.timer(delay).await,
        _ => {}
    }
    let response = wire::respond(&mock, &request).await;
    match fault {
        Some(Fault::LoseResponse) => return Err(io::ErrorKind::ConnectionReset.into()),
        Some(Fault::DelayResponse(delay)) => mock.timer(delay).await,
        _ => {}
    }
    Ok(response.map(|frames| Pieces {
        frames,
        current: Bytes::new(),
        sent: 0,
        fault,
        cut,
        call,
        mock,
    }))
}

/// A response's body, as a fault leaves it.
pub(crate) struct Pieces {
    frames: BoxStream<'static, Vec<u8>>,
    current: Bytes,
    sent: usize,
    fault: Option<Fault>,
    /// Completes when all connections are cut.
    cut: oneshot::Receiver<()>,
    call: u64,
    mock: Mock,
}

impl Stream for Pieces {
    type Item = io::Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = &mut *self;
        let room = match this.fault {
            _ if this.cut.poll_unpin(cx).is_ready() => 0,
            Some(Fault::Cut(at)) => at - this.sent,
            Some(Fault::Split(size)) => size.max(1),
            _ => usize::MAX,
        };
        if room == 0 {
            return Poll::Ready(Some(Err(io::ErrorKind::ConnectionReset.into())));
        }
        while this.current.is_empty() {
            this.mock.attend(this.call, Some(cx.waker()));
            let Some(mut frame) = ready!(this.frames.poll_next_unpin(cx)) else {
                return Poll::Ready(None);
            };
            if let Some(Fault::Corrupt(at)) = this.fault
                && let Some(byte) = at.checked_sub(this.sent).and_then(|index| frame.get_mut(index))
            {
                *byte = !*byte;
            }
            this.current = frame.into();
        }
        let piece = this.current.split_to(room.min(this.current.len()));
        this.sent += piece.len();
        Poll::Ready(Some(Ok(piece)))
    }
}

impl Drop for Pieces {
    fn drop(&mut self) {
        self.mock.attend(self.call, None);
    }
}
