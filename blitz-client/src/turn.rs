//! A turn as a stream of events.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use blitz_proto_core::{Command, TurnMachine};
use futures_util::{Stream, StreamExt};

use crate::{
    Approval, Code, Error, Question, Remote, TaskEvent, TaskStream,
    driver::{Commands, Driver},
};

/// How many of a busy turn's events may pass before the tasks get a look.
const TASK_POLL_INTERVAL: u32 = 64;

/// One thing that happened in a turn. See [`blitz_proto_core::Event`] for the variants.
pub type Event = blitz_proto_core::Event<Approval, Question>;

/// The events of a turn. It ends with [`Event::Finished`], or with an error that has the
/// [`outcome`](Error::outcome) so far.
///
/// Keep polling it while a person decides: replies and steering messages are sent only then.
/// Waiting for an event is cancel safe. Dropping the stream closes its connection, which stops
/// the agent unless the turn is resumable or a background run.
#[derive(Debug)]
#[must_use = "a turn does not start until it is polled"]
pub struct TurnStream {
    driver: Driver<TurnMachine>,
    remote: Remote,
    tasks: TaskRequests,
    /// The last item, held back until the replies to tasks have landed.
    last: Option<Result<Event, Error>>,
    polls: u32,
}

#[derive(Debug)]
enum TaskRequests {
    Ignored,
    OnceAccepted,
    Watched(Box<TaskStream>),
}

/// Steers or cancels a turn from anywhere.
#[derive(Debug, Clone)]
pub struct TurnHandle(Commands);

impl TurnStream {
    pub(crate) fn new(remote: &Remote, machine: TurnMachine) -> Self {
        let driver = Driver::new(&remote.client, machine);
        Self { driver, remote: remote.clone(), tasks: TaskRequests::Ignored, last: None, polls: 0 }
    }

    /// Adds the requests of this client's background tasks, for as long as the turn runs. They
    /// have a `task_id`. Use this or [`Tasks::watch`](crate::Tasks::watch), or they wait unseen.
    pub fn with_task_requests(mut self) -> Self {
        self.tasks = TaskRequests::OnceAccepted;
        self
    }

    /// The next event, or `None` after the last.
    pub async fn next(&mut self) -> Option<Result<Event, Error>> {
        StreamExt::next(self).await
    }

    /// A handle with which to steer or cancel the turn.
    pub fn handle(&self) -> TurnHandle {
        TurnHandle(self.driver.commands.clone())
    }

    #[inline]
    fn poll_turn(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Event, Error>>> {
        let Some(mut item) = ready!(self.driver.poll_event(cx)) else { return Poll::Ready(None) };
        let outcome = match &mut item {
            Ok(blitz_proto_core::Event::Finished(outcome)) => Some(&mut **outcome),
            Ok(_) => None,
            Err(error) => error.outcome_mut(),
        };
        if let Some(outcome) = outcome {
            outcome.unsent.extend(self.driver.close_inbox().filter_map(steer_text));
        }
        let commands = &self.driver.commands;
        Poll::Ready(Some(item.map(|event| {
            event.map_request(|a| Approval::new(a, commands), |q| Question::new(q, commands))
        })))
    }

    /// Ready with `None` if there is no watch.
    fn poll_tasks(&mut self, cx: &mut Context<'_>) -> Poll<Option<Event>> {
        while let TaskRequests::Watched(watch) = &mut self.tasks {
            match ready!(watch.poll_next_unpin(cx)) {
                Some(Ok(TaskEvent::Approval(request))) => {
                    return Some(Event::Approval(request)).into();
                }
                Some(Ok(TaskEvent::Question(request))) => {
                    return Some(Event::Question(request)).into();
                }
                Some(Ok(TaskEvent::Withdrawn(id))) => return Some(Event::Withdrawn(id)).into(),
                // A service too old to watch tasks has none.
                Some(Err(error)) if error.code() != Code::Unimplemented => {
                    self.remote.client.warn("watch background tasks", error);
                }
                Some(_) => {}
                None => self.tasks = TaskRequests::Ignored,
            }
        }
        Poll::Ready(None)
    }

    fn poll_with_tasks(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Event, Error>>> {
        self.polls = self.polls.wrapping_add(1);
        if self.polls.is_multiple_of(TASK_POLL_INTERVAL)
            && let Poll::Ready(Some(event)) = self.poll_tasks(cx)
        {
            return Poll::Ready(Some(Ok(event)));
        }
        if self.last.is_none() {
            match (self.poll_turn(cx), &mut self.tasks) {
                (
                    Poll::Ready(last @ Some(Ok(Event::Finished(_)) | Err(_))),
                    TaskRequests::Watched(watch),
                ) => {
                    watch.finish();
                    self.last = last;
                }
                (Poll::Ready(Some(Ok(Event::Accepted))), TaskRequests::OnceAccepted) => {
                    self.tasks = TaskRequests::Watched(Box::new(self.remote.tasks().watch()));
                    return Poll::Ready(Some(Ok(Event::Accepted)));
                }
                (Poll::Ready(item), _) => return Poll::Ready(item),
                (Poll::Pending, _) => {}
            }
        }
        match ready!(self.poll_tasks(cx)).map(Ok).or_else(|| self.last.take()) {
            None => Poll::Pending,
            item => Poll::Ready(item),
        }
    }
}

impl Stream for TurnStream {
    type Item = Result<Event, Error>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        match (&self.tasks, &self.last) {
            (TaskRequests::Ignored, None) => self.poll_turn(cx),
            _ => self.poll_with_tasks(cx),
        }
    }
}

impl TurnHandle {
    /// Passes a message to the agent, as soon as the turn is accepted.
    ///
    /// [`Event::Steered`] gives the service's response. A message that the agent does not read
    /// comes back in the [`Outcome`](crate::Outcome).
    ///
    /// # Errors
    ///
    /// If the turn is over, gives the message back unsent.
    pub fn steer(&self, text: impl Into<String>) -> Result<(), String> {
        let sent = self.0.unbounded_send(Command::Steer(text.into()));
        sent.map_err(|refused| steer_text(refused.into_inner()).unwrap_or_default())
    }

    /// Stops the agent. Poll the turn to its end, a [`Cancelled`](crate::ErrorKind::Cancelled)
    /// error unless it finished first.
    pub fn cancel(&self) {
        // A turn that is over needs no cancelling.
        let _ = self.0.unbounded_send(Command::Cancel);
    }
}

fn steer_text(command: Command) -> Option<String> {
    if let Command::Steer(text) = command { Some(text) } else { None }
}
