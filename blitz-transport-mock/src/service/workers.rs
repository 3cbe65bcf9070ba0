//! Workers' definitions. Their schedules are kept, and never fire.

use prost::Message;

use super::{Answer, Service, sha256};
use crate::{
    Reason, Refusal,
    pb::{self, WorkerState},
    routes::Routes,
};

pub(super) struct Worker {
    pub(super) definition: pb::WorkerDefinition,
    pub(super) state: WorkerState,
}

pub(super) fn add_routes(routes: &mut Routes) {
    routes.unary(|service, request: pb::ListWorkersRequest| {
        let only = (!request.workspace.is_empty())
            .then(|| service.open(&request.workspace))
            .transpose()?;
        let workspaces = service
            .workspaces
            .iter()
            .filter(|(dir, _)| only.as_ref().is_none_or(|only| only == *dir));
        let workers = workspaces
            .flat_map(|(dir, workspace)| workspace.workers.values().map(move |w| (dir, w)));
        Ok(pb::ListWorkersResponse {
            workers: workers.map(|(dir, worker)| service.describe(dir, worker)).collect(),
        })
    });
    routes.unary(create);
    routes.unary(|service, request: pb::GetWorkerSpecRequest| {
        let worker = service.worker(&request.workspace, &request.name)?;
        Ok(pb::GetWorkerSpecResponse {
            hash: worker.hash(),
            worker: Some(worker.definition.clone()),
        })
    });
    routes.unary(|service, request: pb::UpdateWorkerRequest| {
        let definition = request.worker.unwrap_or_default();
        let (name, problems) = (definition.name.clone(), problems(&definition));
        let worker =
            service.change_worker(&request.workspace, &name, Some(&request.hash), |worker| {
                if problems.is_empty() && worker.definition != definition {
                    worker.definition = definition;
                    if worker.state == WorkerState::Enabled {
                        worker.state = WorkerState::Changed;
                    }
                }
            })?;
        Ok(pb::UpdateWorkerResponse { worker: problems.is_empty().then_some(worker), problems })
    });
    routes.unary(|service, request: pb::EnableWorkerRequest| {
        let enable = |worker: &mut Worker| worker.state = WorkerState::Enabled;
        let worker = service.change_worker(
            &request.workspace,
            &request.name,
            Some(&request.hash),
            enable,
        )?;
        Ok(pb::EnableWorkerResponse { worker: Some(worker) })
    });
    routes.unary(|service, request: pb::DisableWorkerRequest| {
        let disable = |worker: &mut Worker| worker.state = WorkerState::Disabled;
        let worker = service.change_worker(&request.workspace, &request.name, None, disable)?;
        Ok(pb::DisableWorkerResponse { worker: Some(worker) })
    });
    routes.unary(|service, request: pb::DeleteWorkerRequest| {
        let dir = service.open(&request.workspace)?;
        service.worker(&dir, &request.name)?;
        service.check_not_running(&dir, &request.name)?;
        service.workspace(&dir).workers.remove(&request.name);
        Ok(pb::DeleteWorkerResponse {})
    });
}

fn create(
    service: &mut Service,
    request: pb::CreateWorkerRequest,
) -> Answer<pb::CreateWorkerResponse> {
    let dir = service.open(&request.workspace)?;
    let definition = pb::WorkerDefinition {
        name: request.name.clone(),
        description: request.description,
        schedule: request.schedule,
        timezone: request.timezone,
        agent: request.agent,
        model: request.model,
        permissions: request.permissions,
        max_turns: request.max_turns,
        max_cost_usd: request.max_cost_usd,
        timeout: request.timeout,
        catch_up: request.catch_up,
        prompt: request.prompt,
        workflow: request.workflow,
        runs_on: request.runs_on,
        on_request: request.on_request,
        merge: request.merge,
    };
    if service.worker(&dir, &request.name).is_ok() {
        return Err(Refusal::new(
            Reason::WorkerExists,
            format!("a worker is called {:?} already", request.name),
        ));
    }
    let problems = problems(&definition);
    let worker = problems.is_empty().then(|| {
        let worker = Worker { definition, state: WorkerState::New };
        let described = service.describe(&dir, &worker);
        service.workspace(&dir).workers.insert(request.name, worker);
        described
    });
    Ok(pb::CreateWorkerResponse { worker, problems })
}

fn problems(definition: &pb::WorkerDefinition) -> Vec<String> {
    let allowed = |(index, c): (usize, char)| {
        matches!(c, 'a'..='z' | '0'..='9') || (index > 0 && "_-".contains(c))
    };
    let named =
        (1..=64).contains(&definition.name.len()) && definition.name.char_indices().all(allowed);
    let checks = [
        (named, "the name is not valid"),
        (!definition.schedule.is_empty(), "there is no schedule"),
        (!definition.prompt.is_empty() || !definition.workflow.is_empty(), "there is no prompt"),
    ];
    checks.into_iter().filter(|(holds, _)| !holds).map(|(_, problem)| problem.into()).collect()
}

impl Worker {
    pub(super) fn hash(&self) -> String {
        format!("sha256:{}", sha256(&self.definition.encode_to_vec()))
    }
}

impl Service {
    pub(super) fn worker(&mut self, workspace: &str, name: &str) -> Answer<&mut Worker> {
        let dir = self.open(workspace)?;
        let worker = self.workspace(&dir).workers.get_mut(name);
        worker.ok_or_else(|| {
            Refusal::new(Reason::UnknownWorker, format!("there is no worker {name:?}"))
        })
    }

    fn change_worker(
        &mut self,
        workspace: &str,
        name: &str,
        reviewed_hash: Option<&str>,
        change: impl FnOnce(&mut Worker),
    ) -> Answer<pb::Worker> {
        let dir = self.open(workspace)?;
        let worker = self.worker(&dir, name)?;
        if reviewed_hash.is_some_and(|hash| hash != worker.hash()) {
            return Err(Refusal::new(
                Reason::HashMismatch,
                "the worker changed after it was reviewed",
            ));
        }
        change(worker);
        Ok(self.describe(&dir, &self.workspaces[&dir].workers[name]))
    }

    fn describe(&self, dir: &str, worker: &Worker) -> pb::Worker {
        let definition = worker.definition.clone();
        pb::Worker {
            last_run: self.runs_of(dir, &worker.definition.name).next().cloned(),
            workspace: dir.into(),
            hash: worker.hash(),
            state: worker.state.into(),
            name: definition.name,
            description: definition.description,
            schedule: definition.schedule,
            timezone: definition.timezone,
            agent: definition.agent,
            model: definition.model,
            permissions: definition.permissions,
            ..Default::default()
        }
    }
}
