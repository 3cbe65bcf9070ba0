//! Approval requests and questions, which any client may answer.

use futures_channel::oneshot;

use super::{
    Answer, Service,
    runs::{Role, RunId},
};
use crate::{
    Decision, Reason, Refusal, Reply,
    pb::{self, task_event, turn_event},
    routes::Routes,
};

#[derive(Clone)]
pub(crate) enum Ask {
    Approval(pb::ApprovalRequest),
    Question(pb::Question),
}

pub(super) struct Waiting {
    pub(super) run: RunId,
    pub(super) ask: Ask,
    reply: oneshot::Sender<Reply>,
}

pub(super) fn add_routes(routes: &mut Routes) {
    routes.unary(|service, request: pb::ApproveRequest| {
        if request.decision == i32::from(pb::Decision::Unspecified) {
            return Err(Refusal::new(Reason::InvalidDecision, "no decision was given"));
        }
        let decision = request.decision().into();
        service.resolve_request(
            &request.workspace,
            &request.request_id,
            Reply::Decision(decision),
        )?;
        Ok(pb::ApproveResponse {})
    });
    routes.unary(|service, request: pb::AnswerRequest| {
        service.resolve_request(
            &request.workspace,
            &request.request_id,
            Reply::Text(request.answer),
        )?;
        Ok(pb::AnswerResponse {})
    });
}

impl Ask {
    pub(super) fn to_task_event(&self) -> task_event::Kind {
        match self.clone() {
            Self::Approval(request) => task_event::Kind::ApprovalRequest(request),
            Self::Question(question) => task_event::Kind::Question(question),
        }
    }

    /// What a lasting decision would remember.
    fn key(&self) -> Option<&String> {
        match self {
            Self::Approval(request) if !request.key.is_empty() && !request.must_ask => {
                Some(&request.key)
            }
            _ => None,
        }
    }
}

impl Service {
    /// The receiver is cancelled where there is nobody to ask.
    pub(crate) fn ask(
        &mut self,
        run: RunId,
        author: &str,
        mut ask: Ask,
    ) -> oneshot::Receiver<Reply> {
        let (reply, receiver) = oneshot::channel();
        let Some((dir, role)) =
            self.live_run(run).map(|run| (run.workspace.clone(), run.role.clone()))
        else {
            return receiver;
        };
        if role == Role::Worker {
            self.refuse_worker_request(run, ask);
            return receiver;
        }
        if ask.key().is_some_and(|key| self.workspace(&dir).remembered_approvals.contains(key)) {
            reply.send(Reply::Decision(Decision::Once)).expect("the receiver is right here");
            return receiver;
        }
        let id = format!("{:024x}", self.next_id());
        let (Ask::Approval(pb::ApprovalRequest { request_id, agent, task_id, .. })
        | Ask::Question(pb::Question { request_id, agent, task_id, .. })) = &mut ask;
        request_id.clone_from(&id);
        if let Role::Task(task) = &role {
            (*agent, *task_id) = (author.into(), task.clone());
        }
        self.waiting.insert(id, Waiting { run, ask: ask.clone(), reply });
        match (role, ask) {
            (Role::Task(_), ask) => self.task_changed(run, Some(ask.to_task_event())),
            (_, Ask::Approval(request)) => {
                self.emit(run, author, turn_event::Kind::ApprovalRequest(request))
            }
            (_, Ask::Question(question)) => {
                self.emit(run, author, turn_event::Kind::Question(question))
            }
        }
        receiver
    }

    pub(super) fn waiting_count(&self, run: RunId) -> usize {
        self.waiting.values().filter(|waiting| waiting.run == run).count()
    }

    pub(super) fn withdraw_requests(&mut self, run: RunId) {
        let ids =
            self.waiting.iter().filter(|(_, waiting)| waiting.run == run).map(|(id, _)| id.clone());
        for id in ids.collect::<Vec<_>>() {
            self.waiting.remove(&id);
            self.task_changed(run, Some(task_event::Kind::Resolved(id)));
        }
    }

    /// As in the service, nothing checks that the reply is of the request's kind.
    fn resolve_request(&mut self, workspace: &str, id: &str, reply: Reply) -> Answer<()> {
        let unknown = || {
            Refusal::new(Reason::UnknownRequest, "no such request is waiting")
                .with("request_id", id)
        };
        let run = self
            .waiting
            .get(id)
            .and_then(|waiting| self.runs.get(&waiting.run))
            .ok_or_else(unknown)?;
        let dir = run.workspace.clone();
        if run.is_task() && self.resolve(workspace).ok().as_ref() != Some(&dir) {
            return Err(unknown());
        }
        let waiting = self.waiting.remove(id).ok_or_else(unknown)?;
        if matches!(reply, Reply::Decision(Decision::Session | Decision::Always)) {
            self.workspace(&dir).remembered_approvals.extend(waiting.ask.key().cloned());
        }
        self.task_changed(waiting.run, Some(task_event::Kind::Resolved(id.into())));
        // The script may have stopped waiting.
        let _ = waiting.reply.send(reply);
        Ok(())
    }
}
