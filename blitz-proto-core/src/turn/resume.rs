//! Reconnecting to a resumable turn.

use std::time::Duration;

use crate::{
    Action, Error, ErrorKind,
    connect::Request,
    machine::{Actions, backoff},
    pb,
};

/// How long the service keeps a turn that nobody watches.
const WINDOW: Duration = Duration::from_secs(60);
/// A connection that lasts this long has rejoined, though the turn may have had nothing to say.
const REJOINED_AFTER: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(super) struct Resume {
    /// The request that started the turn. Its `after_seq` is the last event received.
    request: pb::RunTurnRequest,
    outage: Option<Outage>,
}

#[derive(Debug)]
struct Outage {
    since: Duration,
    failures: u32,
    /// When the latest attempt was made, or is due if `waiting`.
    attempt_at: Duration,
    waiting: bool,
}

impl Resume {
    pub(super) fn new(request: pb::RunTurnRequest) -> Self {
        Self { request, outage: None }
    }

    /// Whether no event has arrived.
    pub(super) fn is_fresh(&self) -> bool {
        self.request.after_seq == 0
    }

    /// Notes an event, and tells whether it is new.
    #[inline]
    pub(super) fn advance(&mut self, seq: u64) -> bool {
        let new = seq > self.request.after_seq;
        if new {
            (self.request.after_seq, self.outage) = (seq, None);
        }
        new
    }

    /// Schedules a reconnection, or gives the error back if there must be none.
    pub(super) fn handle_break(
        &mut self,
        error: Error,
        now: Duration,
        actions: &mut Actions,
    ) -> Result<(), Error> {
        // With no event to name, the request would look like a new turn and run the prompt again.
        if self.is_fresh() || error.kind() != ErrorKind::Transport {
            return Err(error);
        }
        self.outage.take_if(|outage| now >= outage.attempt_at + REJOINED_AFTER);
        let (since, failures) =
            self.outage.as_ref().map_or((now, 1), |o| (o.since, o.failures + 1));
        if now >= since + WINDOW {
            return Err(error);
        }
        if failures == 1 {
            actions.warn("stay connected to the turn, and will rejoin it", error);
        }
        let attempt_at = now + backoff(failures);
        self.outage = Some(Outage { since, failures, attempt_at, waiting: true });
        Ok(())
    }

    #[inline]
    pub(super) fn poll_timeout(&self) -> Option<Duration> {
        self.outage.as_ref().filter(|outage| outage.waiting).map(|outage| outage.attempt_at)
    }

    pub(super) fn handle_timeout(&mut self, now: Duration, actions: &mut Actions) {
        if let Some(outage) = self.outage.as_mut().filter(|o| o.waiting && o.attempt_at <= now) {
            (outage.attempt_at, outage.waiting) = (now, false);
            actions.push(Action::Open(Request::new(&self.request)));
        }
    }
}
