//! Calls to a service.

use std::{fmt, path::Path, pin::pin, sync::Arc};

use bytes::Bytes;
use futures_util::{
    AsyncBufReadExt,
    future::{Either, select},
};

use crate::{
    Body, Error, ErrorKind, Options, Remote, Rpc, ServerStream, Settings, Streaming, Transport,
    Unary, Warning, Workers,
    connect::{Request, UnaryDecoder, UnaryResponse},
    paths, pb,
};

/// Attaches to the workspace in `dir` over any transport, with default options.
///
/// See [`Client::attach`].
pub async fn attach_http(
    transport: impl Transport,
    dir: impl AsRef<Path>,
) -> Result<Remote, Error> {
    Client::new(transport, Options::default()).attach(dir).await
}

/// A service, without a workspace. It is cheap to clone, and clones share connections.
#[derive(Clone)]
pub struct Client {
    pub(crate) transport: Arc<dyn Transport>,
    pub(crate) options: Arc<Options>,
    /// Filled in where a request names no workspace. Empty in any client that a user holds.
    pub(crate) workspace: Arc<str>,
}

impl Client {
    /// A client on this transport. Nothing is sent yet.
    pub fn new(transport: impl Transport, options: Options) -> Self {
        Self {
            transport: Arc::new(transport),
            options: Arc::new(options),
            workspace: Arc::default(),
        }
    }

    /// A client on the same connections with other options, such as another deadline.
    #[must_use]
    pub fn with_options(&self, options: Options) -> Self {
        Self { options: Arc::new(options), ..self.clone() }
    }

    /// The transport, to wrap it or to use its timer.
    pub fn transport(&self) -> Arc<dyn Transport> {
        Arc::clone(&self.transport)
    }

    /// Opens the workspace in `dir`, which may be relative or start with `~`.
    ///
    /// A model that does not work is no error here: see [`Remote::model_error`].
    pub async fn attach(&self, dir: impl AsRef<Path>) -> Result<Remote, Error> {
        Remote::attach(self.scoped(dir.as_ref())?).await
    }

    /// The workers of the workspace in `dir`, without attaching to it.
    pub fn workers(&self, dir: impl AsRef<Path>) -> Result<Workers, Error> {
        Ok(Workers::new(self.scoped(dir.as_ref())?))
    }

    /// The global settings.
    pub fn settings(&self) -> Settings {
        Settings::new(self.clone())
    }

    /// Has the service close the workspace in `dir`, if it is open, so that another can open it.
    ///
    /// # Errors
    ///
    /// [`TurnRunning`](crate::Reason::TurnRunning) during a turn.
    pub async fn release(&self, dir: impl AsRef<Path>) -> Result<(), Error> {
        let workspace = paths::workspace(dir.as_ref())?;
        self.call(pb::CloseWorkspaceRequest { workspace }).await.map(drop)
    }

    /// Makes any unary call. Dropping the future cancels it, though the service may have acted.
    pub async fn call<R: Unary>(&self, request: R) -> Result<R::Response, Error> {
        self.call_as::<R>(self.encode(request)).await
    }

    /// Opens any stream, when it is first polled.
    pub fn stream<R: ServerStream>(&self, request: R) -> Streaming<R::Response> {
        Streaming::new(self, self.encode(request), R::decode_response)
    }

    /// Makes a unary call that this version has no types for.
    pub async fn call_raw(&self, request: &Request) -> Result<UnaryResponse, Error> {
        let call = pin!(async {
            let (head, mut body) = self.send(request).await?.into_parts();
            let mut decoder = UnaryDecoder::new(head, self.options.calls.limits)?;
            while let piece @ [_, ..] = body.fill_buf().await.map_err(connection_lost)? {
                decoder.push(piece)?;
                let used = piece.len();
                body.consume_unpin(used);
            }
            decoder.finish()
        });
        let Some(allowed) = self.options.calls.deadlines.get(request.pace) else {
            return call.await;
        };
        // The timer is not made until the call has to wait.
        match select(call, pin!(async { self.transport.sleep(allowed).await })).await {
            Either::Left((result, _)) => result,
            Either::Right(_) => Err(request.timed_out(allowed)),
        }
    }

    /// Opens a stream that this version has no types for.
    pub fn stream_raw(&self, request: Request) -> Streaming<Bytes> {
        Streaming::new(self, request, |message| Ok(Bytes::copy_from_slice(message)))
    }

    /// Like `call`, under the short deadline of a program that is exiting.
    pub(crate) async fn call_while_exiting<R: Unary>(
        &self,
        request: R,
    ) -> Result<R::Response, Error> {
        self.call_as::<R>(self.encode(request).while_exiting()).await
    }

    /// Like `call`, with a warning and an empty response in place of an error.
    pub(crate) async fn listing<R: Unary>(
        &self,
        failed_to: &'static str,
        request: R,
    ) -> R::Response {
        self.call(request).await.unwrap_or_else(|error| {
            self.warn(failed_to, error);
            R::Response::default()
        })
    }

    pub(crate) fn warn(&self, failed_to: &'static str, error: Error) {
        (self.options.warn)(Warning { failed_to, error });
    }

    pub(crate) async fn send(&self, request: &Request) -> Result<http::Response<Body>, Error> {
        let response = self.transport.send(request.to_http(&self.options.calls)?).await;
        response.map_err(|cause| Error::io("no response from the service", cause))
    }

    async fn call_as<R: Unary>(&self, request: Request) -> Result<R::Response, Error> {
        R::decode_response(&self.call_raw(&request).await?.message)
    }

    fn encode<R: Rpc>(&self, mut request: R) -> Request {
        if let Some(workspace) = request.workspace_mut().filter(|named| named.is_empty()) {
            workspace.push_str(&self.workspace);
        }
        Request::new(&request)
    }

    fn scoped(&self, dir: &Path) -> Result<Self, Error> {
        Ok(Self { workspace: paths::workspace(dir)?.into(), ..self.clone() })
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("workspace", &self.workspace).finish_non_exhaustive()
    }
}

/// The part of a response without which it means nothing.
pub(crate) fn required<T>(part: Option<T>) -> Result<T, Error> {
    part.ok_or_else(|| {
        let name = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
        Error::new(ErrorKind::Protocol, format!("the service's response lacks its {name}"))
    })
}

fn connection_lost(cause: std::io::Error) -> Error {
    Error::io("the connection to the service was lost", cause)
}
