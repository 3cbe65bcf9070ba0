//! Background tasks, which belong to sessions.

use futures_channel::mpsc::unbounded;
use futures_util::{Stream, StreamExt, stream};

use super::{
    Answer, Service,
    runs::{Ending, Role, Run, RunId},
};
use crate::{
    Agent, BoxFuture, Reason, Refusal,
    pb::{self, task_event::Kind, turn_event},
    routes::Routes,
};

const ACTIVITY_LINES: usize = 200;

pub(super) fn add_routes(routes: &mut Routes) {
    routes.unary(|service, request: pb::ListTasksRequest| {
        let tasks = service.tasks(&request.workspace, &request.session_ids)?;
        Ok(pb::ListTasksResponse { tasks: tasks.into_iter().map(|(_, task)| task).collect() })
    });
    routes.unary(|service, request: pb::GetTaskRequest| {
        let (run, task) = service.task(&request.workspace, &request.session_ids, &request.id)?;
        let said = service.runs[&run].events().filter_map(|event| match &event.kind {
            Some(turn_event::Kind::Text(text)) if !text.partial => Some(text.text.clone()),
            _ => None,
        });
        let mut events: Vec<_> = said.collect();
        events.drain(..events.len().saturating_sub(ACTIVITY_LINES));
        Ok(pb::GetTaskResponse { task: Some(task), events })
    });
    routes.unary(|service, request: pb::StopTaskRequest| {
        let find = |service: &mut Service| {
            service.task(&request.workspace, &request.session_ids, &request.id)
        };
        let (run, _) = find(service)?;
        service.cancel(run);
        Ok(pb::StopTaskResponse { task: Some(find(service)?.1) })
    });
    routes.unary(|service, request: pb::ListTaskRequestsRequest| {
        let tasks = service.tasks(&request.workspace, &request.session_ids)?;
        Ok(pb::ListTaskRequestsResponse { requests: service.task_requests(&tasks) })
    });
    routes.stream(watch);
}

fn watch(
    service: &mut Service,
    request: pb::WatchTasksRequest,
) -> Answer<impl Stream<Item = pb::WatchTasksResponse> + use<>> {
    let tasks = service.tasks(&request.workspace, &request.session_ids)?;
    let requests = service.task_requests(&tasks);
    let tasks = tasks.into_iter().map(|(_, task)| event(Kind::Task(task)));
    let present = tasks.chain(requests).chain([event(Kind::Ready(true))]);
    let (watcher, changes) = unbounded();
    let watchers = &mut service.opened(&request.workspace)?.task_watchers;
    watchers.retain(|(_, watcher)| !watcher.is_closed());
    watchers.push((request.session_ids, watcher));
    Ok(stream::iter(present)
        .chain(changes)
        .map(|event| pb::WatchTasksResponse { event: Some(event) }))
}

fn event(kind: Kind) -> pb::TaskEvent {
    pb::TaskEvent { kind: Some(kind) }
}

impl Service {
    pub(crate) fn start_task(
        &mut self,
        parent: RunId,
        agent: &str,
        script: impl FnOnce(Agent) -> BoxFuture<'static, ()> + Send + 'static,
    ) -> String {
        let Some(parent) = self.live_run(parent) else { return String::new() };
        let (dir, session_id) = (parent.workspace.clone(), parent.session_id.clone());
        let count = self.opened(&dir).map_or(0, |open| open.tasks.len());
        let (id, name) = (format!("task-{}", count + 1), agent.to_owned());
        let script = move |agent: Agent| script(agent.sub_agent(&name));
        let run = self.start_run(
            (&dir, &session_id),
            Role::Task(id.clone()),
            pb::Turn::default(),
            script,
        );
        let started = self.clock.timestamp();
        let task = pb::BackgroundTask {
            id: id.clone(),
            agent: agent.into(),
            session_id,
            started,
            ..Default::default()
        };
        self.workspace(&dir).open.get_or_insert_default().tasks.push((run, task));
        self.task_changed(run, None);
        id
    }

    /// Tells a live task's watchers of `news` and of its state. Any other run is ignored.
    pub(super) fn task_changed(&mut self, id: RunId, news: Option<Kind>) {
        let state = if self.waiting_count(id) > 0 { "waiting" } else { "running" };
        if let Some(dir) = self.live_run(id).map(|run| run.workspace.clone()) {
            self.update_task(&dir, id, news, |task| task.state = state.into());
        }
    }

    pub(super) fn task_ended(&mut self, id: RunId, run: &Run, ending: &Ending) {
        let ended = self.clock.timestamp();
        self.update_task(&run.workspace, id, None, |task| {
            (task.state, task.error) = ending.state();
            (task.ended, task.result, task.usage) = (ended, run.output.clone(), Some(run.used));
        });
    }

    fn update_task(
        &mut self,
        dir: &str,
        id: RunId,
        news: Option<Kind>,
        change: impl FnOnce(&mut pb::BackgroundTask),
    ) {
        let Some(open) = &mut self.workspace(dir).open else { return };
        let Some((_, task)) = open.tasks.iter_mut().find(|(run, _)| *run == id) else { return };
        change(task);
        for kind in news.into_iter().chain([Kind::Task(task.clone())]) {
            open.task_watchers.retain(|(sessions, watcher)| {
                !sessions.contains(&task.session_id)
                    || watcher.unbounded_send(event(kind.clone())).is_ok()
            });
        }
    }

    fn tasks(
        &mut self,
        workspace: &str,
        session_ids: &[String],
    ) -> Answer<Vec<(RunId, pb::BackgroundTask)>> {
        let all = self.opened(workspace)?.tasks.iter();
        Ok(all.filter(|(_, task)| session_ids.contains(&task.session_id)).cloned().collect())
    }

    fn task(
        &mut self,
        workspace: &str,
        session_ids: &[String],
        id: &str,
    ) -> Answer<(RunId, pb::BackgroundTask)> {
        let found = self.tasks(workspace, session_ids)?.into_iter().find(|(_, task)| task.id == id);
        found.ok_or_else(|| Refusal::new(Reason::UnknownTask, format!("there is no task {id:?}")))
    }

    fn task_requests(&self, tasks: &[(RunId, pb::BackgroundTask)]) -> Vec<pb::TaskEvent> {
        let theirs = self
            .waiting
            .values()
            .filter(|waiting| tasks.iter().any(|(run, _)| *run == waiting.run));
        theirs.map(|waiting| event(waiting.ask.to_task_event())).collect()
    }
}
