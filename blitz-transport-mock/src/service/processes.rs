//! Background processes, which belong to sessions. None is real.

use std::time::Duration;

use super::{Answer, Service, runs::RunId};
use crate::{Reason, Refusal, pb, routes::Routes};

pub(super) struct Process {
    id: i32,
    session_id: String,
    command: String,
    started: Duration,
    ends: Duration,
    exit_code: i32,
}

pub(super) fn add_routes(routes: &mut Routes) {
    routes.unary(|service, request: pb::ListProcessesRequest| {
        let now = service.clock.now;
        let all = service.opened(&request.workspace)?.processes.iter();
        let visible = all.filter(|process| request.session_ids.contains(&process.session_id));
        Ok(pb::ListProcessesResponse {
            processes: visible.map(|process| process.at(now)).collect(),
        })
    });
    routes.unary(|service, request: pb::GetProcessOutputRequest| {
        let now = service.clock.now;
        let process = service.process(&request.workspace, &request.session_ids, request.id)?;
        Ok(pb::GetProcessOutputResponse { process: Some(process.at(now)), output: String::new() })
    });
    routes.unary(|service, request: pb::KillProcessRequest| {
        let now = service.clock.now;
        let process = service.process(&request.workspace, &request.session_ids, request.id)?;
        if now < process.ends {
            (process.ends, process.exit_code) = (now, -1);
        }
        Ok(pb::KillProcessResponse { process: Some(process.at(now)) })
    });
    // The log of calls serves as the audit log.
    routes.unary(|service, request: pb::AuditShellRequest| {
        service.open(&request.workspace).map(|_| pb::AuditShellResponse {})
    });
}

impl Process {
    fn at(&self, now: Duration) -> pb::Process {
        pb::Process {
            id: self.id,
            command: self.command.clone(),
            running: now < self.ends,
            exit_code: self.exit_code,
            runtime_ms: (now.min(self.ends) - self.started).as_millis() as i64,
        }
    }
}

impl Service {
    pub(crate) fn start_process(
        &mut self,
        run: RunId,
        command: &str,
        runs_for: Option<Duration>,
    ) -> i32 {
        let started = self.clock.now;
        let Some(run) = self.live_run(run) else { return 0 };
        let (dir, session_id) = (run.workspace.clone(), run.session_id.clone());
        let Ok(open) = self.opened(&dir) else { return 0 };
        let (id, ends) = (
            open.processes.len() as i32 + 1,
            started.saturating_add(runs_for.unwrap_or(Duration::MAX)),
        );
        open.processes.push(Process {
            id,
            session_id,
            command: command.into(),
            started,
            ends,
            exit_code: 0,
        });
        id
    }

    fn process(
        &mut self,
        workspace: &str,
        session_ids: &[String],
        id: i32,
    ) -> Answer<&mut Process> {
        let mut all = self.opened(workspace)?.processes.iter_mut();
        let found =
            all.find(|process| process.id == id && session_ids.contains(&process.session_id));
        found.ok_or_else(|| {
            Refusal::new(Reason::UnknownProcess, format!("there is no process {id}"))
        })
    }
}
