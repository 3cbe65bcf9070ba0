//! A server stream.

use std::{
    fmt, mem,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures_util::{FutureExt, Stream, StreamExt};
use http::HeaderMap;

use crate::{
    Body, BoxFuture, Client, Error,
    connect::{Request, StreamDecoder},
};

/// The responses to a server-streaming call. An error is the last item.
///
/// Dropping it closes the connection. Waiting for an item is cancel safe.
#[must_use = "a stream does nothing until it is polled"]
pub struct Streaming<M> {
    messages: Messages,
    decode: fn(&[u8]) -> Result<M, Error>,
}

impl<M> Streaming<M> {
    pub(crate) fn new(
        client: &Client,
        request: Request,
        decode: fn(&[u8]) -> Result<M, Error>,
    ) -> Self {
        Self { messages: Messages::open(client, request), decode }
    }

    /// The next response, or `None` after the last.
    pub async fn next(&mut self) -> Option<Result<M, Error>> {
        StreamExt::next(self).await
    }

    /// The response's headers, once they have arrived.
    pub fn headers(&self) -> &HeaderMap {
        &self.messages.headers
    }

    /// The trailers, once the stream has ended well. Those of a failure are in its error.
    pub fn trailers(&self) -> &HeaderMap {
        &self.messages.trailers
    }
}

impl<M> Stream for Streaming<M> {
    type Item = Result<M, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let decode = self.decode;
        let item =
            ready!(self.messages.poll_next(cx, decode)).map(|read| read.and_then(|item| item));
        if matches!(item, Some(Err(_))) {
            self.messages.state = State::Ended;
        }
        Poll::Ready(item)
    }
}

impl<M> fmt::Debug for Streaming<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Streaming").finish_non_exhaustive()
    }
}

/// The encoded messages of a stream, each lent from the transport's buffer.
pub(crate) struct Messages {
    state: State,
    deadline: Option<BoxFuture<'static, Error>>,
    headers: HeaderMap,
    trailers: HeaderMap,
}

enum State {
    Opening(BoxFuture<'static, Result<(Box<StreamDecoder>, Body), Error>>),
    Reading(Box<StreamDecoder>, Body),
    Ended,
}

impl Messages {
    pub(crate) fn open(client: &Client, request: Request) -> Self {
        let deadline = client.options.calls.deadlines.get(request.pace).map(|allowed| {
            let (transport, error) = (client.transport(), request.timed_out(allowed));
            async move { transport.sleep(allowed).map(|()| error).await }.boxed()
        });
        let client = client.clone();
        let opening = async move {
            let (head, body) = client.send(&request).await?.into_parts();
            Ok((Box::new(StreamDecoder::new(head, client.options.calls.limits)?), body))
        };
        let (headers, trailers) = Default::default();
        Self { state: State::Opening(opening.boxed()), deadline, headers, trailers }
    }

    #[inline]
    pub(crate) fn poll_next<T>(
        &mut self,
        cx: &mut Context<'_>,
        mut read: impl FnMut(&[u8]) -> T,
    ) -> Poll<Option<Result<T, Error>>> {
        let result = loop {
            if let Some(deadline) = &mut self.deadline
                && !matches!(self.state, State::Ended)
                && let Poll::Ready(error) = deadline.poll_unpin(cx)
            {
                break Err(error);
            }
            match &mut self.state {
                State::Reading(decoder, body) => match ready!(body.as_mut().poll_fill_buf(cx)) {
                    Ok([]) => break self.end(None),
                    Ok(mut input) => {
                        let available = input.len();
                        let decoded = decoder.decode(&mut input, &mut read);
                        let used = available - input.len();
                        body.as_mut().consume(used);
                        match decoded {
                            Ok(Some(item)) => return Poll::Ready(Some(Ok(item))),
                            Ok(None) => {}
                            Err(error) => break Err(error),
                        }
                    }
                    Err(cause) => break self.end(Some(cause)),
                },
                State::Opening(opening) => match ready!(opening.poll_unpin(cx)) {
                    Ok((decoder, body)) => {
                        self.headers.clone_from(decoder.headers());
                        self.state = State::Reading(decoder, body);
                    }
                    Err(error) => break Err(error),
                },
                State::Ended => break Ok(()),
            }
        };
        self.state = State::Ended;
        Poll::Ready(result.err().map(Err))
    }

    fn end(&mut self, cause: Option<std::io::Error>) -> Result<(), Error> {
        if let State::Reading(decoder, _) = mem::replace(&mut self.state, State::Ended) {
            match cause {
                Some(cause) => return Err(decoder.interrupt(cause)),
                None => self.trailers = decoder.finish()?,
            }
        }
        Ok(())
    }
}
