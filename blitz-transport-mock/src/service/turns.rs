//! Turns: starting, rejoining, stopping and steering.

use std::{
    mem,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use futures_channel::{mpsc::UnboundedReceiver, oneshot};
use futures_util::{FutureExt, Stream, StreamExt};

use super::{
    Answer, Service,
    runs::{Numbered, Role, RunId},
};
use crate::{
    Reason, Refusal,
    mock::WeakMock,
    pb::{self, turn_event::Kind},
    routes::Routes,
};

/// How long a resumable turn runs with nobody watching.
const UNWATCHED_FOR: Duration = Duration::from_secs(60);

pub(super) fn add_routes(routes: &mut Routes) {
    routes.stream(run_turn);
    routes.unary(steer);
    routes.unary(|service, request: pb::StopTurnRequest| {
        let dir = service.open(&request.workspace)?;
        service.cancel(service.resumable(&dir, &request.turn_id)?);
        Ok(pb::StopTurnResponse {})
    });
}

fn run_turn(service: &mut Service, request: pb::RunTurnRequest) -> Answer<Watcher> {
    let pb::RunTurnRequest { workspace, session_id, turn, turn_id, after_seq } = request;
    let dir = service.open(&workspace)?;
    let resumable = !turn_id.is_empty();
    let (run, prompt) = match service.resumable(&dir, &turn_id) {
        Ok(run) => (run, None),
        Err(unknown) if after_seq > 0 => return Err(unknown),
        Err(_) => {
            let is_id = turn_id.len() <= 64
                && turn_id.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b));
            let invalid =
                || Refusal::new(Reason::InvalidTurn, "the turn is absent, or its id is malformed");
            let turn = turn.filter(|_| is_id).ok_or_else(invalid)?;
            service.use_images(&dir, &turn.image_ids)?;
            let script = service.script()?;
            service.opened(&dir)?.active_session = Some(session_id.clone());
            let run = service.start_run(
                (&dir, &session_id),
                Role::Turn(turn_id),
                turn.clone(),
                move |agent| script(agent),
            );
            (run, Some(turn))
        }
    };
    let events =
        service.runs.get_mut(&run).expect("it was just found or started").watch(after_seq, true);
    if let Some(turn) = prompt {
        service.accept(run, &turn);
    }
    Ok(Watcher { events, resumable, run, mock: service.mock.clone() })
}

/// Hooks come first, and then the message is recorded whether or not a turn takes it.
fn steer(service: &mut Service, request: pb::SteerRequest) -> Answer<pb::SteerResponse> {
    let dir = service.open(&request.workspace)?;
    service.run_hooks(&request.text)?;
    service.record(&dir, &request.session_id, "user", "steer", &request.text);
    let mut runs = service.runs.values_mut().rev();
    let run = runs.find(|run| {
        run.workspace == dir && run.session_id == request.session_id && run.steering.open
    });
    let run =
        run.ok_or_else(|| Refusal::new(Reason::SteerTooLate, "no turn is taking messages"))?;
    run.steering.queue.push(request.text);
    run.steering.waiters.clear();
    Ok(pb::SteerResponse {})
}

impl Service {
    /// Passes a run's prompt through the hooks and records it, or ends the run.
    pub(super) fn accept(&mut self, id: RunId, turn: &pb::Turn) {
        if let (false, Err(veto)) = (turn.accepted, self.run_hooks(&turn.text)) {
            return self.finish(id, Some(veto));
        }
        let Some(run) = self.live_run(id) else { return };
        run.steering.open = !turn.aside;
        let (dir, session_id) = (run.workspace.clone(), run.session_id.clone());
        if !turn.accepted && !turn.aside {
            self.record(&dir, &session_id, "user", "", &turn.text);
        }
        self.emit(id, "", Kind::Accepted(pb::Accepted {}));
    }

    pub(crate) fn read_steers(&mut self, id: RunId) -> Vec<String> {
        self.live_run(id).map(|run| mem::take(&mut run.steering.queue)).unwrap_or_default()
    }

    pub(crate) fn close_steering(&mut self, id: RunId) {
        if let Some(run) = self.live_run(id) {
            run.steering.open = false;
        }
    }

    /// Completes when a message is queued. `None` if one is already.
    pub(crate) fn wait_for_steering(&mut self, id: RunId) -> Option<oneshot::Receiver<()>> {
        let run = self.live_run(id).filter(|run| run.steering.queue.is_empty())?;
        let (waiter, queued) = oneshot::channel();
        run.steering.waiters.push(waiter);
        Some(queued)
    }

    fn run_hooks(&self, text: &str) -> Answer<()> {
        let Some((_, reason)) = self.setup.vetoes.iter().find(|(word, _)| text.contains(word))
        else {
            return Ok(());
        };
        Err(Refusal::new(Reason::PromptBlocked, format!("a hook blocked the prompt: {reason}"))
            .with("reason", reason))
    }

    fn resumable(&self, dir: &str, turn_id: &str) -> Answer<RunId> {
        let role = Role::Turn(turn_id.into());
        let found = self
            .runs
            .iter()
            .find(|(_, run)| !turn_id.is_empty() && run.workspace == dir && run.role == role);
        let unknown =
            || Refusal::new(Reason::UnknownTurn, "there is no such turn").with("turn_id", turn_id);
        found.map(|(id, _)| *id).ok_or_else(unknown)
    }

    fn disconnected(&mut self, id: RunId, resumable: bool) {
        let Some(joins) = self.live_run(id).map(|run| run.joins) else { return };
        if !resumable {
            return self.cancel(id);
        }
        self.after(UNWATCHED_FOR, move |service| {
            if service.live_run(id).is_some_and(|run| run.joins == joins && !run.is_watched()) {
                service.cancel(id);
            }
        });
    }
}

/// A connection to a turn, which the turn misses when it is dropped.
struct Watcher {
    events: UnboundedReceiver<Numbered>,
    resumable: bool,
    run: RunId,
    mock: WeakMock,
}

impl Stream for Watcher {
    type Item = pb::RunTurnResponse;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let next = self.events.next().poll_unpin(cx);
        let seq = |seq| if self.resumable { seq } else { 0 };
        next.map(|next| {
            next.map(|(number, event)| pb::RunTurnResponse { event: Some(event), seq: seq(number) })
        })
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.events.close();
        self.mock.act(|service| service.disconnected(self.run, self.resumable));
    }
}
