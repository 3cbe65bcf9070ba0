//! A workspace's scheduled agents.

use std::{
    path::Path,
    pin::Pin,
    task::{Context, Poll},
};

use blitz_proto_core::WorkerRunMachine;
use futures_util::{Stream, StreamExt};

use crate::{Client, Error, ErrorKind, WorkerEvent, client::required, driver::Driver, pb};

/// The workers of one workspace. A private service has no scheduler, and refuses these calls.
#[derive(Debug, Clone)]
pub struct Workers(Client);

/// The events of a worker's run, which end with its final record.
///
/// Dropping this leaves the run going. Waiting for an event is cancel safe.
#[derive(Debug)]
#[must_use = "a run does not start until it is polled"]
pub struct WorkerRunStream(Driver<WorkerRunMachine>);

impl Workers {
    pub(crate) fn new(client: Client) -> Self {
        Self(client)
    }

    /// Every worker, whatever its state.
    pub async fn list(&self) -> Result<Vec<pb::Worker>, Error> {
        Ok(self.0.call(pb::ListWorkersRequest::default()).await?.workers)
    }

    /// Writes a worker, which has still to be enabled.
    ///
    /// # Errors
    ///
    /// [`WorkerInvalid`](crate::Reason::WorkerInvalid), listing the problems, if it was not saved.
    pub async fn create(&self, worker: pb::CreateWorkerRequest) -> Result<pb::Worker, Error> {
        let response = self.0.call(worker).await?;
        saved(response.worker, &response.problems)
    }

    /// A worker as its author wrote it, and the hash with which to [`edit`](Self::edit) it.
    pub async fn definition(&self, name: &str) -> Result<(pb::WorkerDefinition, String), Error> {
        let request = pb::GetWorkerSpecRequest { name: name.into(), ..Default::default() };
        let response = self.0.call(request).await?;
        Ok((required(response.worker)?, response.hash))
    }

    /// Replaces the worker that had `hash`. It then has to be enabled again. Fails as
    /// [`create`](Self::create) does.
    pub async fn edit(
        &self,
        worker: pb::WorkerDefinition,
        hash: &str,
    ) -> Result<pb::Worker, Error> {
        let request = pb::UpdateWorkerRequest {
            worker: Some(worker),
            hash: hash.into(),
            ..Default::default()
        };
        let response = self.0.call(request).await?;
        saved(response.worker, &response.problems)
    }

    /// Lets a worker run, if it is still the one with `hash` that the user reviewed.
    pub async fn enable(&self, name: &str, hash: &str) -> Result<pb::Worker, Error> {
        let request =
            pb::EnableWorkerRequest { name: name.into(), hash: hash.into(), ..Default::default() };
        required(self.0.call(request).await?.worker)
    }

    /// Keeps a worker from running.
    pub async fn disable(&self, name: &str) -> Result<pb::Worker, Error> {
        let request = pb::DisableWorkerRequest { name: name.into(), ..Default::default() };
        required(self.0.call(request).await?.worker)
    }

    /// Deletes a worker. Its history stays.
    pub async fn delete(&self, name: &str) -> Result<(), Error> {
        self.0
            .call(pb::DeleteWorkerRequest { name: name.into(), ..Default::default() })
            .await
            .map(drop)
    }

    /// A worker's live runs, then its past ones from the latest. A `limit` of 0 is the service's.
    pub async fn history(&self, name: &str, limit: u16) -> Result<Vec<pb::WorkerRun>, Error> {
        let request = pb::ListWorkerRunsRequest {
            name: name.into(),
            limit: limit.into(),
            ..Default::default()
        };
        Ok(self.0.call(request).await?.runs)
    }

    /// Reverts a run's edits. If only some could be, the response's `error` is set.
    pub async fn undo(
        &self,
        run_id: &str,
        force: bool,
    ) -> Result<pb::UndoWorkerRunResponse, Error> {
        self.0
            .call(pb::UndoWorkerRunRequest { run_id: run_id.into(), force, ..Default::default() })
            .await
    }

    /// This workspace's runs that are going now, the oldest first.
    pub async fn running(&self) -> Result<Vec<pb::WorkerRun>, Error> {
        let mut runs = self.0.call(pb::ListRunningWorkerRunsRequest {}).await?.runs;
        // The service lists every workspace's, and names each by its path without symlinks.
        let dir = Path::new(&*self.0.workspace);
        let resolved = dir.canonicalize();
        runs.retain(|run| Path::new(&run.workspace) == resolved.as_deref().unwrap_or(dir));
        Ok(runs)
    }

    /// Asks a run to stop, and gives its record from before that.
    pub async fn stop(&self, run_id: &str) -> Result<pb::WorkerRun, Error> {
        required(self.0.call(pb::StopWorkerRunRequest { run_id: run_id.into() }).await?.run)
    }

    /// Runs a worker now.
    pub fn run_worker(&self, name: &str) -> WorkerRunStream {
        WorkerRunStream(Driver::new(&self.0, WorkerRunMachine::new(&self.0.workspace, name)))
    }
}

impl WorkerRunStream {
    /// The next event, or `None` after the last.
    pub async fn next(&mut self) -> Option<Result<WorkerEvent, Error>> {
        StreamExt::next(self).await
    }

    /// Skips the remaining events and gives the final record, whatever its status.
    pub async fn record(mut self) -> Result<pb::WorkerRun, Error> {
        while let Some(event) = self.next().await {
            if let WorkerEvent::Finished(run) = event? {
                return Ok(*run);
            }
        }
        Err(Error::new(ErrorKind::Invalid, "the run's last event was taken already"))
    }

    /// Stops the run. Poll on for its record.
    pub fn cancel(&mut self) {
        self.0.cancel();
    }
}

impl Stream for WorkerRunStream {
    type Item = Result<WorkerEvent, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_event(cx)
    }
}

/// The service reports a faulty definition as a success, which is easily overlooked.
fn saved(worker: Option<pb::Worker>, problems: &[String]) -> Result<pb::Worker, Error> {
    if problems.is_empty() {
        return required(worker);
    }
    let message = format!("the worker was not saved: {}", problems.join("; "));
    let reason = crate::Reason::WorkerInvalid.name().into();
    Err(pb::ErrorInfo { reason, message, ..Default::default() }.into())
}
