//! A transport of one's own, on blocking sockets and threads, which needs no runtime.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::Shutdown,
    os::unix::net::UnixStream,
    path::PathBuf,
    thread,
    time::Duration,
};

use blitz_transport_mock::{Body, BoxFuture, Mock, Server, Transport, Turn, attach_http, demo};
use bytes::Bytes;
use futures_channel::oneshot;
use futures_util::{FutureExt, TryStreamExt, stream};

/// A real one should check the socket's owner, as `Socket::connect` does.
struct Threaded(PathBuf);

impl Transport for Threaded {
    fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> BoxFuture<'_, io::Result<http::Response<Body>>> {
        Box::pin(async move {
            let socket = UnixStream::connect(&self.0)?;
            let hang_up = HangUp(socket.try_clone()?);
            let response = on_thread(move || exchange(socket, &request)).await?;
            Ok(response.map(|reader| {
                let pieces =
                    stream::try_unfold((reader, hang_up), async |(mut reader, hang_up)| {
                        let (piece, reader) =
                            on_thread(move || Ok((next_piece(&mut reader)?, reader))).await?;
                        Ok((!piece.is_empty()).then_some((piece, (reader, hang_up))))
                    });
                Box::pin(Box::pin(pieces).into_async_read()) as Body
            }))
        })
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        async_io::Timer::after(duration).map(drop).boxed()
    }
}

/// Dropping a body has to close its connection, even while a thread is reading it.
struct HangUp(UnixStream);

impl Drop for HangUp {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

/// In HTTP/1.0 a body is what comes until the connection closes.
fn exchange(
    mut socket: UnixStream,
    request: &http::Request<Bytes>,
) -> io::Result<http::Response<BufReader<UnixStream>>> {
    write!(socket, "POST {} HTTP/1.0\r\nhost: localhost\r\n", request.uri())?;
    for (name, value) in request.headers() {
        socket.write_all(&[name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat())?;
    }
    write!(socket, "content-length: {}\r\n\r\n", request.body().len())?;
    socket.write_all(request.body())?;

    let mut reader = BufReader::new(socket);
    let mut lines = reader.by_ref().take(32 << 10).lines().map_while(Result::ok);
    let status = lines.next().unwrap_or_default();
    let mut response = http::Response::builder().status(status.get(9..12).unwrap_or_default());
    while let Some((name, value)) = lines.next().unwrap_or_default().split_once(": ") {
        response = response.header(name, value);
    }
    response.body(reader).map_err(io::Error::other)
}

fn next_piece(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let piece = reader.fill_buf()?.to_vec();
    reader.consume(piece.len());
    Ok(piece)
}

async fn on_thread<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (sender, result) = oneshot::channel();
    thread::spawn(move || drop(sender.send(work())));
    result.await.map_err(io::Error::other)?
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let server = Server::start(&Mock::with_script(demo), folder.path().join("s.sock"))?;
    futures_executor::block_on(async {
        let remote = attach_http(Threaded(server.path().into()), ".").await?;
        println!("{}", remote.run("s", Turn::new("fix the failing test")).await?.output);
        Ok(())
    })
}
