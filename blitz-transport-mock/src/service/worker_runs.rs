//! Workers' runs and their records.

use futures_util::StreamExt;

use super::{
    Answer, Ask, Service,
    runs::{Ending, Role, Run, RunId},
};
use crate::{
    Reason, Refusal,
    pb::{self, RunStatus, WorkerState},
    routes::Routes,
};

const MAX_CONCURRENT: usize = 4;

pub(super) fn add_routes(routes: &mut Routes) {
    routes.unary(start);
    routes.unary(|service, request: pb::ListWorkerRunsRequest| {
        let dir = service.open(&request.workspace)?;
        let limit =
            usize::try_from(request.limit).ok().filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        Ok(pb::ListWorkerRunsResponse {
            runs: service.runs_of(&dir, &request.name).take(limit).cloned().collect(),
        })
    });
    routes.unary(|service, _: pb::ListRunningWorkerRunsRequest| {
        Ok(pb::ListRunningWorkerRunsResponse {
            runs: service.running_workers().map(|(_, run)| run.clone()).collect(),
        })
    });
    routes.unary(|service, request: pb::GetWorkerRunRequest| {
        let found = service.worker_runs.iter().find(|(_, run)| run.id == request.run_id);
        let unknown = || {
            Refusal::new(Reason::UnknownRun, "there is no such run").with("run_id", &request.run_id)
        };
        Ok(pb::GetWorkerRunResponse { run: Some(found.ok_or_else(unknown)?.1.clone()) })
    });
    routes.stream(|service, request: pb::WatchWorkerRunRequest| {
        let (id, _) = service.running_worker(&request.run_id)?;
        let events = service.live_run(id).expect("its record says that it runs").watch(0, true);
        Ok(events.map(|(_, event)| pb::WatchWorkerRunResponse { event: Some(event) }))
    });
    routes.unary(|service, request: pb::StopWorkerRunRequest| {
        let (id, run) = service.running_worker(&request.run_id)?;
        service.cancel(id);
        Ok(pb::StopWorkerRunResponse { run: Some(run) })
    });
}

fn start(service: &mut Service, request: pb::RunWorkerRequest) -> Answer<pb::RunWorkerResponse> {
    let workspace = service.open(&request.workspace)?;
    let worker = service.worker(&workspace, &request.name)?;
    if worker.state != WorkerState::Enabled {
        return Err(Refusal::new(
            Reason::WorkerDisabled,
            format!("the worker {:?} is not enabled", request.name),
        ));
    }
    let (hash, pb::WorkerDefinition { prompt: text, max_turns, max_cost_usd, .. }) =
        (worker.hash(), worker.definition.clone());
    service.check_not_running(&workspace, &request.name)?;
    if service.running_workers().count() == MAX_CONCURRENT {
        let full = Refusal::new(Reason::TooManyRuns, "too many workers are running");
        return Err(full.with("max_concurrent", MAX_CONCURRENT.to_string()));
    }
    let script = service.script()?;
    let session_id = service.create_session(&workspace, "worker");
    let turn = pb::Turn { text, max_turns, max_cost_usd, ..Default::default() };
    let id = service
        .start_run((&workspace, &session_id), Role::Worker, turn, move |agent| script(agent));
    let run = pb::WorkerRun {
        id: format!("run-{id}"),
        workspace,
        worker: request.name,
        hash,
        status: RunStatus::Running.into(),
        manual: true,
        started: service.clock.timestamp(),
        session_id,
        ..Default::default()
    };
    service.worker_runs.push((id, run.clone()));
    Ok(pb::RunWorkerResponse { run: Some(run) })
}

impl Service {
    /// The latest first.
    pub(super) fn runs_of(&self, dir: &str, name: &str) -> impl Iterator<Item = &pb::WorkerRun> {
        self.worker_runs
            .iter()
            .rev()
            .map(|(_, run)| run)
            .filter(move |run| run.workspace == dir && run.worker == name)
    }

    pub(super) fn check_not_running(&self, dir: &str, name: &str) -> Answer<()> {
        match self.runs_of(dir, name).any(|run| run.status() == RunStatus::Running) {
            true => {
                Err(Refusal::new(Reason::RunInProgress, format!("the worker {name:?} is running")))
            }
            false => Ok(()),
        }
    }

    pub(super) fn refuse_worker_request(&mut self, id: RunId, ask: Ask) {
        let time = self.clock.timestamp();
        if let (Ask::Approval(pb::ApprovalRequest { tool, kind, detail, .. }), Some(record)) =
            (ask, self.record_of(id))
        {
            record.refusals.push(pb::Refusal { tool, kind, detail, time });
        }
    }

    /// Completes the record, and gives the error for the `finished` event.
    pub(super) fn worker_run_ended(
        &mut self,
        id: RunId,
        run: &Run,
        ending: Ending,
    ) -> Option<pb::ErrorInfo> {
        let limits = [Reason::MaxTurns, Reason::CostLimit, Reason::TimeLimit];
        let (status, error) = match ending {
            Ending::Done => (RunStatus::Succeeded, None),
            Ending::Stopped => {
                (RunStatus::Stopped, Some(Refusal::new(Reason::RunStopped, "the run was stopped")))
            }
            Ending::Failed(Refusal { info, .. })
                if limits.contains(&Reason::from_name(&info.reason)) =>
            {
                (RunStatus::Limited, Some(Refusal::new(Reason::RunLimited, info.message)))
            }
            Ending::Failed(Refusal { info, .. }) => {
                (RunStatus::Failed, Some(Refusal::new(Reason::RunFailed, info.message)))
            }
        };
        let record = self.record_of(id)?;
        (record.status, record.usage, record.error) =
            (status.into(), Some(run.used), error.map(|error| error.info));
        record.error.clone()
    }

    fn record_of(&mut self, id: RunId) -> Option<&mut pb::WorkerRun> {
        self.worker_runs.iter_mut().find(|(run, _)| *run == id).map(|(_, record)| record)
    }

    fn running_workers(&self) -> impl Iterator<Item = &(RunId, pb::WorkerRun)> {
        self.worker_runs.iter().filter(|(_, run)| run.status() == RunStatus::Running)
    }

    fn running_worker(&self, run_id: &str) -> Answer<(RunId, pb::WorkerRun)> {
        let found = self.running_workers().find(|(_, run)| run.id == run_id).cloned();
        found.ok_or_else(|| {
            Refusal::new(Reason::RunNotRunning, "the run is not going").with("run_id", run_id)
        })
    }
}
