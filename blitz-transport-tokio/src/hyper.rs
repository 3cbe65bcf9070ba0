//! A transport on any hyper-util client.

use std::{
    fmt, io,
    task::{Context, Poll},
    time::Duration,
};

use blitz_client::{
    Body, BoxFuture, Error, ErrorKind, Transport,
    socket::{Runtime, Socket},
};
use bytes::Bytes;
use futures_util::TryStreamExt;
use http::{HeaderValue, Uri, header};
use http_body_util::{BodyExt, Full};
use hyper_util::{
    client::legacy::{Client, ResponseFuture, connect::Connect},
    rt::{TokioExecutor, TokioIo},
};
use tokio::net::UnixStream;

use crate::Tokio;

/// A [`Transport`] on a hyper-util client, for [`attach_http`](crate::attach_http).
///
/// hyper passes each chunk between tasks, which makes streams several times slower than on the
/// default transport. Use this for a proxy, TLS or HTTP/2.
pub struct HyperTransport {
    request: Box<dyn Fn(http::Request<Full<Bytes>>) -> ResponseFuture + Send + Sync>,
    base: String,
}

impl HyperTransport {
    /// Sends each call to its path under `base_url`.
    ///
    /// Knowing who is at the other end is up to the client's connector. hyperlocal's, whose
    /// `unix:` URLs work here, does not check; [`unix`](Self::unix) does.
    pub fn new<C>(client: Client<C, Full<Bytes>>, base_url: &str) -> Result<Self, Error>
    where
        C: Connect + Clone + Send + Sync + 'static,
    {
        if !base_url.parse::<Uri>().is_ok_and(|url| url.scheme().is_some() && url.query().is_none())
        {
            let message =
                "a base URL has a scheme, a host and no query, as in http://localhost:8080";
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        Ok(Self::unchecked(client, base_url))
    }

    /// A hyper client on the service's socket, which checks who serves each connection.
    pub fn unix(socket: Socket) -> Self {
        let client = Client::builder(TokioExecutor::new()).build(SocketConnector(socket));
        Self::unchecked(client, "http://localhost")
    }

    fn unchecked<C>(client: Client<C, Full<Bytes>>, base_url: &str) -> Self
    where
        C: Connect + Clone + Send + Sync + 'static,
    {
        let base = base_url.trim_end_matches('/').to_owned();
        Self { request: Box::new(move |request| client.request(request)), base }
    }
}

impl Transport for HyperTransport {
    fn send(
        &self,
        mut request: http::Request<Bytes>,
    ) -> BoxFuture<'_, io::Result<http::Response<Body>>> {
        Box::pin(async move {
            *request.uri_mut() =
                format!("{}{}", self.base, request.uri()).parse().map_err(io::Error::other)?;
            if request.uri().scheme_str() == Some("unix") {
                request.headers_mut().insert(header::HOST, HeaderValue::from_static("localhost"));
            }
            let response = (self.request)(request.map(Full::new)).await.map_err(root_cause)?;
            Ok(response.map(|body| {
                Box::pin(body.into_data_stream().map_err(root_cause).into_async_read()) as Body
            }))
        })
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        Tokio.sleep(duration)
    }
}

impl fmt::Debug for HyperTransport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HyperTransport").finish_non_exhaustive()
    }
}

/// hyper's outer errors name only the stage that failed.
fn root_cause(error: impl std::error::Error + 'static) -> io::Error {
    let mut cause: &(dyn std::error::Error + 'static) = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    let ours =
        cause.downcast_ref::<io::Error>().and_then(|io| io.get_ref()?.downcast_ref::<Error>());
    ours.map_or_else(|| io::Error::other(cause.to_string()), |ours| io::Error::other(ours.clone()))
}

/// hyperlocal's stream hides its descriptor, without which the peer cannot be checked.
#[derive(Clone)]
struct SocketConnector(Socket);

impl tower_service::Service<Uri> for SocketConnector {
    type Response = TokioIo<UnixStream>;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        let socket = self.0.clone();
        Box::pin(async move {
            UnixStream::from_std(socket.connect(&Tokio).await.map_err(io::Error::other)?)
                .map(TokioIo::new)
        })
    }
}
