//! HTTP responses: splitting changes nothing, chunking round-trips, and memory is bounded.
#![no_main]

use std::{
    io::{self, Read},
    os::fd::BorrowedFd,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use blitz_fuzz::within;
use blitz_transport_mock::{
    BoxFuture, Transport,
    http1::{Connection, Dialer, Http1},
};
use futures_util::{AsyncRead, AsyncReadExt, AsyncWrite, FutureExt, future};

const MEMORY: usize = 512 << 10;

#[derive(Clone)]
struct Canned {
    response: io::Cursor<Vec<u8>>,
    piece: usize,
}

impl Dialer for Canned {
    fn dial(&self) -> BoxFuture<'_, io::Result<Box<dyn Connection>>> {
        future::ok(Box::new(self.clone()) as _).boxed()
    }

    fn sleep(&self, _: Duration) -> BoxFuture<'static, ()> {
        future::pending().boxed()
    }
}

impl Connection for Canned {
    fn socket(&self) -> Option<BorrowedFd<'_>> {
        None
    }
}

impl AsyncRead for Canned {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        out: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        assert!(!out.is_empty(), "a full buffer would read as the end of the stream");
        let len = out.len().min(self.piece);
        Poll::Ready(self.response.read(&mut out[..len]))
    }
}

impl AsyncWrite for Canned {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

/// The head, the body as far as it got, and whether it ended well.
fn receive(response: &[u8], piece: usize) -> (String, Vec<u8>, Result<(), String>) {
    let transport = Http1::new(Canned { response: io::Cursor::new(response.to_vec()), piece });
    let (mut head, mut body) = (String::new(), Vec::new());
    let end = futures_executor::block_on(async {
        let (parts, mut reader) = transport.send(http::Request::default()).await?.into_parts();
        head = format!("{parts:?}");
        reader.read_to_end(&mut body).await.map(drop)
    });
    (head, body, end.map_err(|error| error.to_string()))
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choice, response @ ..] = data else { return };
    let piece = usize::from(*choice) + 1;
    let split = within(MEMORY + 16 * response.len(), || receive(response, piece));
    assert_eq!(split, receive(response, usize::MAX));

    let mut chunked = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n".to_vec();
    for chunk in response.chunks(piece).chain([&[][..]]) {
        chunked.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    let (_, body, end) = receive(&chunked, piece + 2);
    assert_eq!((&body[..], end), (response, Ok(())));
    assert!(receive(&chunked[..chunked.len() - 1 - piece % chunked.len().min(40)], 64).2.is_err());
});
