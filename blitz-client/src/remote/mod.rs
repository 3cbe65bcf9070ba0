//! A workspace that the service holds. Its operations are in files by subject.

mod background;
mod changes;
mod images;
mod memory;
mod models;
mod permissions;
mod processes;
mod search;
mod sessions;
mod tasks;
mod tools;
mod turns;

use std::{
    collections::BTreeSet,
    path::Path,
    sync::{Arc, Mutex},
};

pub use self::{
    processes::Processes,
    tasks::{TaskEvent, TaskStream, Tasks},
};
use crate::{Client, Error, ServerStream, Streaming, Ui, Unary, Workers, lock, pb};

/// A workspace that the service holds. It is cheap to clone, and clones count as one client.
///
/// Dropping it leaves the workspace open for other clients.
///
/// A method that returns no `Result` is a listing: if it fails, it
/// [warns](crate::Options::on_warning) and comes back empty. The same RPC is in
/// [`services`](crate::services) with its error.
#[derive(Debug, Clone)]
pub struct Remote {
    pub(crate) client: Client,
    state: Arc<Mutex<State>>,
}

#[derive(Debug, Default)]
struct State {
    /// Where this client ran turns or moved to: their processes and tasks are its own.
    sessions: BTreeSet<String>,
    model_error: Option<String>,
    ui: Ui,
}

impl Remote {
    pub(crate) async fn attach(client: Client) -> Result<Self, Error> {
        let remote = Self { client, state: Arc::default() };
        remote.refresh_model().await?;
        Ok(remote)
    }

    /// The workspace's absolute path.
    pub fn dir(&self) -> &Path {
        Path::new(&*self.client.workspace)
    }

    /// The service, without this workspace.
    pub fn client(&self) -> Client {
        Client { workspace: Arc::default(), ..self.client.clone() }
    }

    /// The workspace's workers.
    pub fn workers(&self) -> Workers {
        Workers::new(self.client.clone())
    }

    /// Makes any unary call, filling in the workspace if the request leaves it empty.
    pub async fn call<R: Unary>(&self, request: R) -> Result<R::Response, Error> {
        self.client.call(request).await
    }

    /// Opens any stream, filling in the workspace if the request leaves it empty.
    pub fn stream<R: ServerStream>(&self, request: R) -> Streaming<R::Response> {
        self.client.stream(request)
    }

    /// Lets go of the workspace, which stays open in the service. This is the same as dropping.
    /// To close it there, use [`Client::release`].
    pub fn close(self) {}

    async fn refresh_model(&self) -> Result<pb::GetModelResponse, Error> {
        let model = self.call(pb::GetModelRequest::default()).await?;
        lock(&self.state).model_error =
            Some(model.unavailable.clone()).filter(|why| !why.is_empty());
        Ok(model)
    }

    fn own_session(&self, id: &str) {
        lock(&self.state).sessions.insert(id.to_owned());
    }

    fn own_sessions(&self) -> Vec<String> {
        lock(&self.state).sessions.iter().cloned().collect()
    }
}
