use std::{
    pin::Pin,
    task::{Context, Poll},
};

use blitz_proto_core::TaskWatch;
use futures_util::{Stream, StreamExt};

use crate::{
    Approval, Error, Question, Reason, Remote, Reply,
    client::required,
    driver::Driver,
    pb::{self, task_event::Kind},
};

/// News of background tasks. See [`blitz_proto_core::TaskEvent`] for the variants.
pub type TaskEvent = blitz_proto_core::TaskEvent<Approval, Question>;

/// The background tasks of the sessions in which this client ran turns, or to which it moved.
#[derive(Debug, Clone, Copy)]
pub struct Tasks<'a>(&'a Remote);

/// The present tasks and their requests, then [`TaskEvent::Ready`], then each change.
///
/// Replies are sent while this is polled. Waiting for an event is cancel safe.
#[derive(Debug)]
#[must_use = "a stream does nothing until it is polled"]
pub struct TaskStream(Driver<TaskWatch>);

/// Background tasks.
impl Remote {
    /// This client's background tasks.
    pub fn tasks(&self) -> Tasks<'_> {
        Tasks(self)
    }
}

impl Tasks<'_> {
    /// All of them, the oldest first. This is a listing.
    pub async fn list(self) -> Vec<pb::BackgroundTask> {
        let request =
            pb::ListTasksRequest { session_ids: self.0.own_sessions(), ..Default::default() };
        self.0.client.listing("list tasks", request).await.tasks
    }

    /// A task, and its latest lines of activity.
    pub async fn get(self, id: &str) -> Result<(pb::BackgroundTask, Vec<String>), Error> {
        let (id, session_ids) = (id.into(), self.0.own_sessions());
        let response =
            self.0.call(pb::GetTaskRequest { id, session_ids, ..Default::default() }).await?;
        Ok((required(response.task)?, response.events))
    }

    /// Cancels a task.
    pub async fn stop(self, id: &str) -> Result<pb::BackgroundTask, Error> {
        let (id, session_ids) = (id.into(), self.0.own_sessions());
        required(
            self.0.call(pb::StopTaskRequest { id, session_ids, ..Default::default() }).await?.task,
        )
    }

    /// Follows the tasks of the sessions that are this client's now.
    pub fn watch(self) -> TaskStream {
        let client = &self.0.client;
        TaskStream(Driver::new(client, TaskWatch::new(&client.workspace, self.0.own_sessions())))
    }

    /// The approval requests and questions on which tasks are waiting. This is a listing.
    pub async fn pending_requests(self) -> Vec<pb::TaskEvent> {
        self.0.client.listing("list task requests", self.pending_request()).await.requests
    }

    /// Replies to a pending request by its kind: text denies an approval, and a decision gives a
    /// question an empty answer.
    ///
    /// # Errors
    ///
    /// [`UnknownRequest`](Reason::UnknownRequest) unless one of this client's tasks waits on it.
    pub async fn answer(self, request_id: &str, reply: Reply) -> Result<(), Error> {
        let remote = self.0;
        for request in remote.call(self.pending_request()).await?.requests {
            match request.kind {
                Some(Kind::ApprovalRequest(request)) if request.request_id == request_id => {
                    return remote.call(reply.to_approve("", request_id)).await.map(drop);
                }
                Some(Kind::Question(question)) if question.request_id == request_id => {
                    return remote.call(reply.to_answer("", request_id)).await.map(drop);
                }
                _ => {}
            }
        }
        Err(Error::from(pb::ErrorInfo {
            reason: Reason::UnknownRequest.name().into(),
            metadata: [("request_id".into(), request_id.into())].into(),
            message: format!("none of this client's tasks waits on the request {request_id:?}"),
        }))
    }

    fn pending_request(self) -> pb::ListTaskRequestsRequest {
        pb::ListTaskRequestsRequest { session_ids: self.0.own_sessions(), ..Default::default() }
    }
}

impl TaskStream {
    /// The next event, or `None` after the last.
    pub async fn next(&mut self) -> Option<Result<TaskEvent, Error>> {
        StreamExt::next(self).await
    }

    /// Ends the watch, but not the tasks. Poll to the end to send the replies already given.
    pub fn finish(&mut self) {
        self.0.cancel();
    }
}

impl Stream for TaskStream {
    type Item = Result<TaskEvent, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_event(cx).map_ok(|event| {
            let commands = &self.0.commands;
            event.map_request(|a| Approval::new(a, commands), |q| Question::new(q, commands))
        })
    }
}
