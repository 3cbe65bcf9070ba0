//! Opening and closing workspaces, and what the service says about itself.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    fs::File,
    path::Path,
};

use futures_channel::mpsc::UnboundedSender;
use nix::fcntl::{Flock, FlockArg};

use super::{Answer, Service, processes::Process, runs::RunId, workers::Worker};
use crate::{Reason, Refusal, pb, routes::Routes};

pub(super) const AGENT: &str = "blitz";

#[derive(Default)]
pub(super) struct Workspace {
    pub(super) open: Option<Open>,
    /// The hash that was reviewed, and whether it was trusted.
    pub(super) trust: Option<(String, bool)>,
    pub(super) remembered_approvals: BTreeSet<String>,
    pub(super) workers: BTreeMap<String, Worker>,
}

/// What closing a workspace forgets.
#[derive(Default)]
pub(super) struct Open {
    pub(super) active_session: Option<String>,
    /// The most recently used last.
    pub(super) images: VecDeque<String>,
    pub(super) processes: Vec<Process>,
    pub(super) tasks: Vec<(RunId, pb::BackgroundTask)>,
    pub(super) task_watchers: Vec<(Vec<String>, UnboundedSender<pb::TaskEvent>)>,
    _lock: Option<Flock<File>>,
}

pub(super) fn add_routes(routes: &mut Routes) {
    routes.unary(|_, _: pb::GetServiceInfoRequest| {
        let (version, pid) = ("mock".into(), std::process::id() as i32);
        Ok(pb::GetServiceInfoResponse { version, pid, ..Default::default() })
    });
    routes.unary(|service, _: pb::ListWorkspacesRequest| {
        let open = service.workspaces.iter().filter(|(_, workspace)| workspace.open.is_some());
        Ok(pb::ListWorkspacesResponse { workspaces: open.map(|(dir, _)| dir.clone()).collect() })
    });
    routes.unary(|service, request: pb::CloseWorkspaceRequest| {
        let dir = service.resolve(&request.workspace)?;
        if service.close(&dir) {
            return Ok(pb::CloseWorkspaceResponse {});
        }
        Err(Refusal::new(Reason::TurnRunning, "a turn is running in the workspace")
            .with("workspace", dir))
    });
    routes.unary(|service, request: pb::GetModelRequest| {
        service.open(&request.workspace)?;
        Ok(service.setup.model.clone())
    });
    routes.unary(|service, _: pb::ListModelsRequest| {
        let pb::GetModelResponse { name, provider, .. } = service.setup.model.clone();
        let models = vec![pb::ListedModel { id: name.clone(), ..Default::default() }];
        let listed = pb::ProviderModels {
            provider: provider.clone(),
            ids: vec![name],
            models,
            ..Default::default()
        };
        Ok(pb::ListModelsResponse { providers: vec![listed], default_provider: provider })
    });
    routes.unary(|service, request: pb::GetSettingsRequest| {
        service.open(&request.workspace)?;
        let pb::GetModelResponse { name: model, provider, .. } = service.setup.model.clone();
        let (agent, permission_mode) = (AGENT.into(), "default".into());
        Ok(pb::GetSettingsResponse {
            model,
            provider,
            agent,
            permission_mode,
            images_enabled: true,
            ..Default::default()
        })
    });
}

impl Service {
    /// Opens a workspace on first use, and gives its path without symlinks.
    pub(super) fn open(&mut self, path: &str) -> Answer<String> {
        let dir = self.resolve(path)?;
        let workspace = self.workspaces.entry(dir.clone()).or_default();
        if workspace.open.is_none() {
            let lock = || Flock::lock(File::open(&dir).ok()?, FlockArg::LockExclusiveNonblock).ok();
            let busy = || {
                Refusal::new(Reason::WorkspaceBusy, "another process holds the workspace")
                    .with("workspace", &dir)
            };
            let _lock = self.setup.real_folders.then(|| lock().ok_or_else(busy)).transpose()?;
            workspace.open = Some(Open { _lock, ..Open::default() });
        }
        Ok(dir)
    }

    /// Opens a workspace on first use, and gives the state that it has while open.
    pub(super) fn opened(&mut self, path: &str) -> Answer<&mut Open> {
        let dir = self.open(path)?;
        Ok(self.workspace(&dir).open.get_or_insert_default())
    }

    pub(super) fn workspace(&mut self, dir: &str) -> &mut Workspace {
        self.workspaces.entry(dir.to_owned()).or_default()
    }

    /// Closes a workspace unless a turn is running in it, and tells whether it is now closed.
    pub(super) fn close(&mut self, dir: &str) -> bool {
        if self.runs.values().any(|run| run.workspace == dir && run.is_live() && !run.is_task()) {
            return false;
        }
        let tasks = self.workspace(dir).open.take().into_iter().flat_map(|open| open.tasks);
        tasks.for_each(|(run, _)| self.cancel(run));
        true
    }

    pub(super) fn resolve(&self, path: &str) -> Answer<String> {
        let resolved = Path::new(path).canonicalize().ok().filter(|dir| dir.is_dir());
        let imaginary = (!self.setup.real_folders).then(|| path.into());
        let dir = resolved.or(imaginary).filter(|_| Path::new(path).is_absolute());
        dir.and_then(|dir| dir.into_os_string().into_string().ok()).ok_or_else(|| {
            let message = format!("{path:?} is not the absolute path of a folder");
            Refusal::new(Reason::InvalidWorkspace, message).with("workspace", path)
        })
    }
}
