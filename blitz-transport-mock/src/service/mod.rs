//! The model of the service. Each file has one subject's state and RPCs.

mod background;
mod broker;
mod images;
mod processes;
mod runs;
mod sessions;
mod tasks;
mod trust;
mod turns;
mod worker_runs;
mod workers;
mod workspaces;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use sha2::{Digest, Sha256};

pub(crate) use self::{broker::Ask, runs::RunId};
use crate::{
    Agent, BoxFuture, Refusal, clock::Clock, executor::Executor, mock::WeakMock, pb, routes::Routes,
};

type Script = Arc<dyn Fn(Agent) -> BoxFuture<'static, ()> + Send + Sync>;
type Answer<T> = Result<T, Refusal>;

pub(crate) struct Service {
    pub(crate) setup: Setup,
    pub(crate) clock: Clock,
    mock: WeakMock,
    executor: Arc<Executor>,
    last_id: u64,
    workspaces: BTreeMap<String, workspaces::Workspace>,
    sessions: Vec<sessions::Session>,
    runs: BTreeMap<RunId, runs::Run>,
    waiting: BTreeMap<String, broker::Waiting>,
    background: Vec<(RunId, pb::BackgroundRun)>,
    worker_runs: Vec<(RunId, pb::WorkerRun)>,
}

/// What a test has chosen.
#[derive(Default)]
pub(crate) struct Setup {
    pub(crate) script: Option<Script>,
    pub(crate) model: pb::GetModelResponse,
    /// A word that a hook looks for, and its reason.
    pub(crate) vetoes: Vec<(String, String)>,
    pub(crate) project_items: Vec<pb::ProjectItem>,
    pub(crate) real_folders: bool,
}

pub(crate) fn routes() -> Routes {
    let mut routes = Routes::default();
    background::add_routes(&mut routes);
    broker::add_routes(&mut routes);
    images::add_routes(&mut routes);
    processes::add_routes(&mut routes);
    sessions::add_routes(&mut routes);
    tasks::add_routes(&mut routes);
    trust::add_routes(&mut routes);
    turns::add_routes(&mut routes);
    worker_runs::add_routes(&mut routes);
    workers::add_routes(&mut routes);
    workspaces::add_routes(&mut routes);
    routes
}

impl Service {
    pub(crate) fn new(mock: WeakMock, executor: Arc<Executor>) -> Self {
        let model = pb::GetModelResponse {
            name: "mock-1".into(),
            provider: "mock".into(),
            ..Default::default()
        };
        Self {
            setup: Setup { model, ..Setup::default() },
            clock: Clock::default(),
            mock,
            executor,
            last_id: 0,
            workspaces: BTreeMap::new(),
            sessions: Vec::new(),
            runs: BTreeMap::new(),
            waiting: BTreeMap::new(),
            background: Vec::new(),
            worker_runs: Vec::new(),
        }
    }

    /// Ids count up, so that a test sees the same ones every time.
    pub(crate) fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn after(&mut self, delay: Duration, action: impl FnOnce(&mut Self) + Send + 'static) {
        let (timer, mock) = (self.clock.sleep(delay), self.mock.clone());
        self.executor.spawn(async move {
            timer.await;
            mock.act(action);
        });
    }
}

fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}
