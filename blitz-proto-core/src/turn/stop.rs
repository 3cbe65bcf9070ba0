//! Stopping a turn that would outlive its connection.

use std::time::Duration;

use crate::{
    CallId, Code, Error, Reason,
    connect::Request,
    machine::{Actions, backoff},
};

/// How often to ask while the service has not yet heard of the turn: about six seconds' worth.
const MAX_ATTEMPTS: u32 = 7;
/// How long to wait for `finished`, with the usage and leftovers, once the turn has stopped.
const LAST_WORDS: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct Stop {
    request: Request,
    attempts: u32,
    /// Whether the turn's stream is still up.
    connected: bool,
    step: Step,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Step {
    Asking(CallId),
    AskAgainAt(Duration),
    StoppedWaitingUntil(Duration),
}

/// `None` while stopping goes on; then whether it worked.
pub(super) type Verdict = Option<Result<(), Error>>;

impl Stop {
    pub(super) fn start(request: Request, connected: bool, actions: &mut Actions) -> Self {
        let step = Step::Asking(actions.call(request.clone()));
        Self { request, attempts: 1, connected, step }
    }

    pub(super) fn is_asking(&self, call: CallId) -> bool {
        self.step == Step::Asking(call)
    }

    pub(super) fn handle_reply(&mut self, result: Result<(), Error>, now: Duration) -> Verdict {
        self.step = match result {
            Ok(()) if self.connected => Step::StoppedWaitingUntil(now + LAST_WORDS),
            // The call may have overtaken the one that starts the turn.
            Err(error) if error.is(Reason::UnknownTurn) && self.attempts < MAX_ATTEMPTS => {
                Step::AskAgainAt(now + backoff(self.attempts))
            }
            // A service that cannot resume turns stops them when the connection closes.
            Err(error) if error.is(Reason::UnknownTurn) || error.code() == Code::Unimplemented => {
                return Some(Ok(()));
            }
            result => return Some(result),
        };
        None
    }

    pub(super) fn handle_stream_end(&mut self) -> Verdict {
        self.connected = false;
        matches!(self.step, Step::StoppedWaitingUntil(_)).then_some(Ok(()))
    }

    pub(super) fn poll_timeout(&self) -> Option<Duration> {
        match self.step {
            Step::Asking(_) => None,
            Step::AskAgainAt(time) | Step::StoppedWaitingUntil(time) => Some(time),
        }
    }

    pub(super) fn handle_timeout(&mut self, now: Duration, actions: &mut Actions) -> Verdict {
        match self.step {
            Step::StoppedWaitingUntil(time) if time <= now => return Some(Ok(())),
            Step::AskAgainAt(time) if time <= now => {
                self.attempts += 1;
                self.step = Step::Asking(actions.call(self.request.clone()));
            }
            _ => {}
        }
        None
    }
}
