//! Running a worker: start it, watch it, and fetch its record.

use std::{collections::VecDeque, mem, time::Duration};

use bytes::Bytes;

use crate::{
    Action, CallId, Command, Error, Event, Machine, Reason, Rpc, connect::Request,
    event_decoder::EventDecoder, machine::Actions, pb,
};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// What happens in a worker's run.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum WorkerEvent {
    /// The run has begun.
    Started(Box<pb::WorkerRun>),
    /// Something happened in its turn. The service refuses a worker's requests by itself.
    Turn(Event),
    /// The run has ended, well or badly: see the record's status. Nothing follows.
    Finished(Box<pb::WorkerRun>),
}

/// Starts a worker's run, streams its events and ends with its final record.
///
/// If the run ends before the watch begins, or the watch breaks, the record is still fetched.
/// Cancelling stops the run, and goes on to its record too.
#[derive(Debug)]
pub struct WorkerRunMachine {
    phase: Phase,
    actions: Actions,
    events: VecDeque<Result<WorkerEvent, Error>>,
    decoder: EventDecoder,
    run_id: String,
    cancelled: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting(CallId),
    Watching,
    Fetching(CallId),
    FetchAt(Duration),
    Done,
}

impl WorkerRunMachine {
    /// Starts the worker called `name`.
    pub fn new(workspace: &str, name: &str) -> Self {
        let mut actions = Actions::default();
        let request = pb::RunWorkerRequest { workspace: workspace.into(), name: name.into() };
        Self {
            phase: Phase::Starting(actions.call(Request::new(&request))),
            actions,
            events: VecDeque::new(),
            decoder: EventDecoder::default(),
            run_id: String::new(),
            cancelled: false,
        }
    }

    fn started(&mut self, run: pb::WorkerRun) {
        self.run_id.clone_from(&run.id);
        self.events.push_back(Ok(WorkerEvent::Started(run.into())));
        let watch = pb::WatchWorkerRunRequest { run_id: self.run_id.clone() };
        self.actions.push(Action::Open(Request::new(&watch)));
        self.phase = Phase::Watching;
        if self.cancelled {
            self.stop();
        }
    }

    fn fetch(&mut self) {
        let request = pb::GetWorkerRunRequest { run_id: self.run_id.clone() };
        self.phase = Phase::Fetching(self.actions.call(Request::new(&request)));
    }

    fn stop(&mut self) {
        let request = pb::StopWorkerRunRequest { run_id: self.run_id.clone() };
        self.actions.call(Request::new(&request).while_exiting());
    }

    fn watch_ended(&mut self, error: Option<Error>) {
        if let Some(error) = error.filter(|error| !error.is(Reason::RunNotRunning)) {
            self.actions.warn("watch the run, and will wait for its record", error);
        }
        self.actions.push(Action::Close);
        self.fetch();
    }

    fn read_reply(
        &mut self,
        call: CallId,
        result: Result<Bytes, Error>,
        now: Duration,
    ) -> Result<(), Error> {
        let no_record = || Error::protocol("the service's response lacks the run's record");
        if self.phase == Phase::Starting(call) {
            self.started(
                pb::RunWorkerRequest::decode_response(&result?)?.run.ok_or_else(no_record)?,
            );
        } else if self.phase == Phase::Fetching(call) {
            let run =
                pb::GetWorkerRunRequest::decode_response(&result?)?.run.ok_or_else(no_record)?;
            if run.status() == pb::RunStatus::Running {
                self.phase = Phase::FetchAt(now + POLL_INTERVAL);
            } else {
                self.end(Ok(WorkerEvent::Finished(run.into())));
            }
        } else if let Err(error) = result
            && !error.is(Reason::RunNotRunning)
        {
            // Stopping failed. Waiting for the record could now take as long as the run.
            return Err(error);
        }
        Ok(())
    }

    fn end(&mut self, last: Result<WorkerEvent, Error>) {
        self.phase = Phase::Done;
        self.events.push_back(last);
    }
}

impl Machine for WorkerRunMachine {
    type Event = WorkerEvent;

    fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop()
    }

    fn poll_event(&mut self) -> Option<Result<WorkerEvent, Error>> {
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Duration> {
        if let Phase::FetchAt(time) = self.phase { Some(time) } else { None }
    }

    fn is_done(&self) -> bool {
        self.phase == Phase::Done && self.events.is_empty()
    }

    fn handle_message(&mut self, message: &[u8]) {
        if self.phase != Phase::Watching {
            return;
        }
        match self.decoder.decode(message) {
            // The record says how the run ended, and more.
            Ok((_, Ok(Event::Finished(_)) | Err(_))) => self.watch_ended(None),
            Ok((_, Ok(event))) => self.events.push_back(Ok(WorkerEvent::Turn(event))),
            Err(error) => self.watch_ended(Some(error)),
        }
    }

    fn handle_stream_end(&mut self, result: Result<(), Error>, _now: Duration) {
        if self.phase == Phase::Watching {
            self.watch_ended(result.err());
        }
    }

    fn handle_reply(&mut self, call: CallId, result: Result<Bytes, Error>, now: Duration) {
        if self.phase != Phase::Done
            && let Err(error) = self.read_reply(call, result, now)
        {
            self.end(Err(error));
        }
    }

    fn handle_timeout(&mut self, now: Duration) {
        if self.poll_timeout().is_some_and(|time| time <= now) {
            self.fetch();
        }
    }

    fn handle_command(&mut self, command: Command) {
        if matches!(command, Command::Cancel)
            && !mem::replace(&mut self.cancelled, true)
            && !matches!(self.phase, Phase::Starting(_) | Phase::Done)
        {
            self.stop();
        }
    }
}
