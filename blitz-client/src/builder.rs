//! Choosing, and if need be starting, the service to attach to.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    Client, Code, Error, ErrorKind, Options, PrivateOptions, PrivateService, Reason, Remote,
    http1::Http1,
    launch, pb,
    socket::{Runtime, Socket, SocketDialer},
};

/// Finds or starts a service on a Unix socket. A transport crate's `builder()` makes one.
#[derive(Clone)]
#[must_use]
pub struct Builder {
    runtime: Arc<dyn Runtime>,
    socket: Option<Socket>,
    program: Option<PathBuf>,
    options: Options,
}

impl Builder {
    /// A builder for the user's shared service, with default options.
    pub fn new(runtime: impl Runtime) -> Self {
        Self {
            runtime: Arc::new(runtime),
            socket: None,
            program: None,
            options: Options::default(),
        }
    }

    /// Takes this for the shared service's socket, in place of [`Socket::shared`].
    pub fn socket(self, socket: Socket) -> Self {
        Self { socket: Some(socket), ..self }
    }

    /// Starts this program, in place of the `blitzd` beside the current executable or on `PATH`.
    pub fn program(self, path: impl Into<PathBuf>) -> Self {
        Self { program: Some(path.into()), ..self }
    }

    /// Sets limits, deadlines, headers and the destination of warnings.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// A client for the shared service. This neither connects nor starts anything.
    pub fn client(&self) -> Result<Client, Error> {
        Ok(self.client_for(self.shared_socket()?))
    }

    /// Attaches to the workspace in `dir` on the shared service, which must be running.
    pub async fn attach(&self, dir: impl AsRef<Path>) -> Result<Remote, Error> {
        self.client()?.attach(dir).await
    }

    /// A client for the shared service, which is first started if it does not answer.
    ///
    /// Clients that do this together start one service. It outlives them, and exits after 15 idle
    /// minutes. The waiting happens on a thread of its own. A service that is out of date is used
    /// all the same, with a warning.
    pub async fn start_shared(&self) -> Result<Client, Error> {
        let (socket, program) = (self.shared_socket()?, self.program.clone());
        let client = self.client_for(socket.clone());
        launch::off_thread(move || launch::start_shared(&socket, program.as_deref())).await?;
        check_version(&client).await?;
        Ok(client)
    }

    /// Starts a service for this client alone, and attaches to the workspace in `dir` there.
    ///
    /// If the shared service holds the workspace, it is asked to release it, once. The private
    /// service ends when its handle is dropped or this process dies.
    pub async fn attach_private(
        &self,
        dir: impl AsRef<Path>,
        options: PrivateOptions,
    ) -> Result<(Remote, PrivateService), Error> {
        let (dir, program) = (dir.as_ref(), self.program.clone());
        let service =
            launch::off_thread(move || PrivateService::start(program.as_deref(), &options)).await?;
        match self.take_workspace(&self.client_for(service.socket().clone()), dir).await {
            Ok(remote) => Ok((remote, service)),
            Err(error) => {
                service.stop().await;
                Err(error)
            }
        }
    }

    async fn take_workspace(&self, private: &Client, dir: &Path) -> Result<Remote, Error> {
        let busy = match private.attach(dir).await {
            Err(error) if error.is(Reason::WorkspaceBusy) => error,
            attached => return attached,
        };
        if let Err(error) = self.client()?.release(dir).await {
            private.warn("release the workspace from the shared service", error);
            return Err(busy);
        }
        private.attach(dir).await
    }

    fn shared_socket(&self) -> Result<Socket, Error> {
        self.socket.clone().map_or_else(Socket::shared, Ok)
    }

    fn client_for(&self, socket: Socket) -> Client {
        let dialer = SocketDialer { runtime: Arc::clone(&self.runtime), socket };
        Client::new(Http1::new(dialer), self.options.clone())
    }
}

/// Versions only ever add to the protocol, so an old service is no reason to fail.
async fn check_version(client: &Client) -> Result<(), Error> {
    let why = match client.call(pb::GetServiceInfoRequest {}).await {
        Ok(info) if info.replaced => {
            format!("blitzd {} still runs, but has been replaced on disk", info.version)
        }
        Err(error) if error.code() == Code::Unimplemented => {
            "it is too old to say its version".into()
        }
        info => return info.map(drop),
    };
    client.warn("find an up-to-date service", Error::new(ErrorKind::Refused, why + ": restart it"));
    Ok(())
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("socket", &self.socket).finish_non_exhaustive()
    }
}
