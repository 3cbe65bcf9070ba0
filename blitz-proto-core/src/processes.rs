//! Waiting for background processes to end.

use std::time::Duration;

use bytes::Bytes;

use crate::{Action, CallId, Command, Error, Machine, Rpc, connect::Request, machine::Actions, pb};

const INTERVAL: Duration = Duration::from_millis(500);

/// Asks every 500 ms which processes of some sessions are running, until none is.
///
/// Each event lists those that still run, so the last is empty.
#[derive(Debug)]
pub struct ProcessWait {
    request: Request,
    actions: Actions,
    event: Option<Result<Vec<pb::Process>, Error>>,
    ask_at: Option<Duration>,
    over: bool,
}

impl ProcessWait {
    /// Starts waiting.
    pub fn new(workspace: &str, session_ids: Vec<String>) -> Self {
        let request =
            Request::new(&pb::ListProcessesRequest { workspace: workspace.into(), session_ids });
        let mut actions = Actions::default();
        actions.call(request.clone());
        Self { request, actions, event: None, ask_at: None, over: false }
    }
}

impl Machine for ProcessWait {
    type Event = Vec<pb::Process>;

    fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop()
    }

    fn poll_event(&mut self) -> Option<Result<Self::Event, Error>> {
        self.event.take()
    }

    fn poll_timeout(&self) -> Option<Duration> {
        self.ask_at
    }

    fn is_done(&self) -> bool {
        self.over && self.event.is_none()
    }

    fn handle_message(&mut self, _message: &[u8]) {}

    fn handle_stream_end(&mut self, _result: Result<(), Error>, _now: Duration) {}

    fn handle_reply(&mut self, _call: CallId, result: Result<Bytes, Error>, now: Duration) {
        if self.over {
            return;
        }
        let listed = result.and_then(|bytes| pb::ListProcessesRequest::decode_response(&bytes));
        let running: Result<Vec<_>, _> =
            listed.map(|listed| listed.processes.into_iter().filter(|p| p.running).collect());
        self.over = running.as_ref().map_or(true, Vec::is_empty);
        self.ask_at = (!self.over).then_some(now + INTERVAL);
        self.event = Some(running);
    }

    fn handle_timeout(&mut self, now: Duration) {
        if self.ask_at.take_if(|time| *time <= now).is_some() {
            self.actions.call(self.request.clone());
        }
    }

    fn handle_command(&mut self, command: Command) {
        if matches!(command, Command::Cancel) {
            (self.over, self.ask_at) = (true, None);
        }
    }
}
