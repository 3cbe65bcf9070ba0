//! Watching background tasks, and replying to their requests.

use std::{collections::VecDeque, time::Duration};

use bytes::Bytes;

use crate::{
    Action, Authored, CallId, Command, Error, Machine, Rpc,
    answers::{Answers, Kind},
    connect::Request,
    machine::Actions,
    pb::{self, task_event},
};

/// News of background tasks. Requests are as in [`Event`](crate::Event).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum TaskEvent<A = Box<Authored<pb::ApprovalRequest>>, Q = Box<Authored<pb::Question>>> {
    /// A task's present state.
    Task(Box<pb::BackgroundTask>),
    /// A task waits for leave to act.
    Approval(A),
    /// A task waits for an answer.
    Question(Q),
    /// The request with this id needs no reply from here any more.
    Withdrawn(String),
    /// What came before was the state when the watch began. What follows are changes.
    Ready,
    /// Permission rules or remembered approvals have changed.
    SettingsChanged,
}

impl<A, Q> TaskEvent<A, Q> {
    /// Replaces the request in an approval or a question, and keeps any other event.
    pub fn map_request<B, R>(
        self,
        approval: impl FnOnce(A) -> B,
        question: impl FnOnce(Q) -> R,
    ) -> TaskEvent<B, R> {
        match self {
            Self::Approval(request) => TaskEvent::Approval(approval(request)),
            Self::Question(request) => TaskEvent::Question(question(request)),
            Self::Task(task) => TaskEvent::Task(task),
            Self::Withdrawn(id) => TaskEvent::Withdrawn(id),
            Self::Ready => TaskEvent::Ready,
            Self::SettingsChanged => TaskEvent::SettingsChanged,
        }
    }
}

/// Watches the background tasks of some sessions.
///
/// Cancelling ends the watch once the replies in flight have landed. The tasks go on, and their
/// other requests keep waiting.
#[derive(Debug)]
pub struct TaskWatch {
    actions: Actions,
    events: VecDeque<TaskEvent>,
    answers: Answers,
    watching: bool,
    /// Held until the replies in flight have landed.
    error: Option<Error>,
}

impl TaskWatch {
    /// Starts watching.
    pub fn new(workspace: &str, session_ids: Vec<String>) -> Self {
        let request = pb::WatchTasksRequest { workspace: workspace.into(), session_ids };
        Self {
            actions: Actions::starting_with(Action::Open(Request::new(&request))),
            events: VecDeque::new(),
            answers: Answers::new(workspace),
            watching: true,
            error: None,
        }
    }

    fn read(&mut self, message: &[u8]) -> Result<Option<TaskEvent>, Error> {
        let response = pb::WatchTasksRequest::decode_response(message)?;
        let Some(kind) = response.event.and_then(|event| event.kind) else { return Ok(None) };
        let mut is_new = |id: &str, kind| self.answers.open(id, kind, message.len());
        Ok(match kind {
            task_event::Kind::Task(task) => Some(TaskEvent::Task(task.into())),
            task_event::Kind::ApprovalRequest(request) => {
                is_new(&request.request_id, Kind::Approval)?.then(|| {
                    TaskEvent::Approval(Authored::new(&request.agent.clone(), request).into())
                })
            }
            task_event::Kind::Question(request) => is_new(&request.request_id, Kind::Question)?
                .then(|| {
                    TaskEvent::Question(Authored::new(&request.agent.clone(), request).into())
                }),
            task_event::Kind::Resolved(id) => {
                self.answers.withdraw(&id).then_some(TaskEvent::Withdrawn(id))
            }
            task_event::Kind::Ready(_) => Some(TaskEvent::Ready),
            task_event::Kind::SettingsChanged(_) => Some(TaskEvent::SettingsChanged),
        })
    }

    fn end(&mut self, error: Option<Error>) {
        if self.watching {
            (self.watching, self.error) = (false, error);
            self.actions.push(Action::Close);
            self.events
                .extend(self.answers.withdraw_unanswered().into_iter().map(TaskEvent::Withdrawn));
        }
    }

    fn is_drained(&self) -> bool {
        !self.watching && self.events.is_empty() && !self.answers.has_calls_in_flight()
    }
}

impl Machine for TaskWatch {
    type Event = TaskEvent;

    fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop()
    }

    fn poll_event(&mut self) -> Option<Result<TaskEvent, Error>> {
        match self.is_drained() {
            true => self.error.take().map(Err),
            false => self.events.pop_front().map(Ok),
        }
    }

    fn poll_timeout(&self) -> Option<Duration> {
        self.answers.poll_timeout().filter(|_| self.watching)
    }

    fn is_done(&self) -> bool {
        self.is_drained() && self.error.is_none()
    }

    fn handle_message(&mut self, message: &[u8]) {
        if self.watching {
            match self.read(message) {
                Ok(event) => self.events.extend(event),
                Err(error) => self.end(Some(error)),
            }
        }
    }

    fn handle_stream_end(&mut self, result: Result<(), Error>, _now: Duration) {
        self.end(result.err());
    }

    fn handle_reply(&mut self, call: CallId, result: Result<Bytes, Error>, now: Duration) {
        self.answers.handle_reply(call, result.map(drop), now, &mut self.actions);
    }

    fn handle_timeout(&mut self, now: Duration) {
        if self.watching {
            self.answers.handle_timeout(now, &mut self.actions);
        }
    }

    fn handle_command(&mut self, command: Command) {
        match command {
            Command::Reply { request_id, reply } => {
                self.answers.reply(&request_id, reply, &mut self.actions);
            }
            Command::Cancel => self.end(None),
            Command::Steer(_) => {}
        }
    }
}
