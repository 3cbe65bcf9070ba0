//! Turns that run without a client.

use futures_util::StreamExt;

use super::{
    Answer, Service,
    runs::{Ending, Role, Run, RunId},
};
use crate::{Reason, Refusal, pb, routes::Routes};

pub(super) fn add_routes(routes: &mut Routes) {
    routes.unary(start);
    routes.unary(|service, _: pb::ListBackgroundRequest| {
        let runs =
            service.background.iter().rev().map(|(_, run)| Ok(service.background_run(&run.id)?.1));
        Ok(pb::ListBackgroundResponse { runs: runs.collect::<Answer<_>>()? })
    });
    routes.stream(|service, request: pb::WatchBackgroundRequest| {
        let (id, _) = service.background_run(&request.id)?;
        let events =
            service.runs.get_mut(&id).expect("background runs are kept").watch(0, request.follow);
        Ok(events.map(|(_, event)| pb::WatchBackgroundResponse { event: Some(event) }))
    });
    routes.unary(|service, request: pb::StopBackgroundRequest| {
        service.cancel(service.background_run(&request.id)?.0);
        Ok(pb::StopBackgroundResponse { run: Some(service.background_run(&request.id)?.1) })
    });
}

fn start(
    service: &mut Service,
    request: pb::StartBackgroundRequest,
) -> Answer<pb::StartBackgroundResponse> {
    let workspace = service.open(&request.workspace)?;
    let turn = request.turn.filter(|turn| !turn.text.trim().is_empty());
    let turn = turn.ok_or_else(|| Refusal::new(Reason::InvalidTurn, "the prompt is blank"))?;
    service.use_images(&workspace, &turn.image_ids)?;
    let script = service.script()?;
    let session_id = service.create_session(&workspace, "background");
    let id = service.start_run(
        (&workspace, &session_id),
        Role::Background,
        turn.clone(),
        move |agent| script(agent),
    );
    let run = pb::BackgroundRun {
        id: format!("bg-{}", service.background.len() + 1),
        workspace,
        session_id,
        prompt: turn.text.lines().next().unwrap_or_default().into(),
        state: "running".into(),
        started: service.clock.timestamp(),
        ..Default::default()
    };
    service.background.push((id, run.clone()));
    service.accept(id, &turn);
    Ok(pb::StartBackgroundResponse { run: Some(run) })
}

impl Service {
    pub(super) fn background_ended(&mut self, id: RunId, run: &Run, ending: &Ending) {
        if let Some((_, record)) = self.background.iter_mut().find(|(run, _)| *run == id) {
            (record.state, record.error) = ending.state();
            (record.ended, record.cost_usd) = (self.clock.timestamp(), run.used.cost_usd);
        }
    }

    fn background_run(&self, name: &str) -> Answer<(RunId, pb::BackgroundRun)> {
        let unknown = || Refusal::new(Reason::UnknownRun, "there is no such run").with("id", name);
        let (id, mut run) =
            self.background.iter().find(|(_, run)| run.id == name).ok_or_else(unknown)?.clone();
        run.waiting = self.waiting_count(id) as i32;
        if run.waiting > 0 {
            run.state = "waiting".into();
        }
        Ok((id, run))
    }
}
