//! The interface that every multi-call state machine shares, so that one loop drives them all.

use std::{collections::VecDeque, fmt, time::Duration};

use bytes::Bytes;

use crate::{Error, Reply, connect::Request};

/// Work that takes at most one stream at a time, and any number of unary calls beside it.
///
/// A driver loops: it carries out each [`Action`], hands on each event, and then waits for a
/// message, a reply, a [`Command`] or the timeout, and feeds that in. It reads the next message
/// only when no event is waiting, so that a slow consumer slows the socket.
///
/// Times are durations since any fixed moment on a monotonic clock.
pub trait Machine {
    /// What the machine reports to its user.
    type Event;

    /// The next thing for the driver to do.
    fn poll_action(&mut self) -> Option<Action>;

    /// The next event. An error is always the last.
    fn poll_event(&mut self) -> Option<Result<Self::Event, Error>>;

    /// When to call [`handle_timeout`](Self::handle_timeout), if at all.
    fn poll_timeout(&self) -> Option<Duration>;

    /// Whether the work is over and every event has been polled. The driver then drops the
    /// stream and any calls that are still in flight.
    fn is_done(&self) -> bool;

    /// Takes one message from the stream.
    fn handle_message(&mut self, message: &[u8]);

    /// Takes the end of the stream, or the failure to open it.
    fn handle_stream_end(&mut self, result: Result<(), Error>, now: Duration);

    /// Takes the encoded response to an [`Action::Call`], or its error.
    fn handle_reply(&mut self, call: CallId, result: Result<Bytes, Error>, now: Duration);

    /// Takes the passing of time.
    fn handle_timeout(&mut self, now: Duration);

    /// Takes something that the user wants. A command that does not apply is ignored.
    fn handle_command(&mut self, command: Command);
}

/// What a [`Machine`] needs its driver to do.
#[derive(Debug, Clone)]
pub enum Action {
    /// Open this stream.
    Open(Request),
    /// Drop the stream and its connection, without reporting its end.
    Close,
    /// Make this unary call on another connection than the stream's, within its deadline.
    Call(CallId, Request),
    /// Tell the user of a failure that does not end the work.
    Warn(Warning),
}

/// Pairs an [`Action::Call`] with its reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId(u64);

/// What a user can ask of a running [`Machine`].
#[derive(Debug, Clone)]
pub enum Command {
    /// Settle an approval request or a question. Only the first reply to each counts.
    Reply {
        /// The request's id.
        request_id: String,
        /// The reply. One of the wrong kind declines.
        reply: Reply,
    },
    /// Pass a message to the running turn.
    Steer(String),
    /// Stop the work.
    Cancel,
}

/// A failure that did not end the work.
#[derive(Debug, Clone)]
pub struct Warning {
    /// What could not be done, as in "could not …".
    pub failed_to: &'static str,
    /// Why.
    pub error: Error,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "could not {}: {}", self.failed_to, self.error)
    }
}

/// The actions that a machine has queued.
#[derive(Debug, Default)]
pub(crate) struct Actions {
    queue: VecDeque<Action>,
    calls_made: u64,
}

impl Actions {
    pub(crate) fn starting_with(action: Action) -> Self {
        Self { queue: [action].into(), calls_made: 0 }
    }

    pub(crate) fn push(&mut self, action: Action) {
        self.queue.push_back(action);
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<Action> {
        self.queue.pop_front()
    }

    pub(crate) fn call(&mut self, request: Request) -> CallId {
        self.calls_made += 1;
        let id = CallId(self.calls_made);
        self.push(Action::Call(id, request));
        id
    }

    pub(crate) fn warn(&mut self, failed_to: &'static str, error: Error) {
        self.push(Action::Warn(Warning { failed_to, error }));
    }

    /// Takes back the actions that the driver has not seen and that match. Tells if there were any.
    pub(crate) fn retract(&mut self, unwanted: impl Fn(&Action) -> bool) -> bool {
        let before = self.queue.len();
        self.queue.retain(|action| !unwanted(action));
        self.queue.len() < before
    }
}

/// The wait after this many failures in a row: 100 ms, doubling up to 5 s.
pub(crate) fn backoff(failures: u32) -> Duration {
    let doublings = failures.saturating_sub(1).min(6);
    Duration::from_millis(100 << doublings).min(Duration::from_secs(5))
}
