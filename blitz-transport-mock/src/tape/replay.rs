//! Playing a tape.
//!
//! A cursor moves through the lines. It passes a request once the client has sent it, and a part of
//! a response or a timer once the client has taken it. So the client sees everything in the
//! recorded order, and may itself send in any order.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    future::poll_fn,
    io,
    sync::{Arc, Mutex, Weak},
    task::{Context, Poll, Waker},
    thread,
    time::Duration,
};

use bytes::Bytes;
use futures_util::{TryStreamExt, stream};

use super::{
    Tape,
    format::{self, Entry, FailureKind, decode_bytes, invalid},
    matching::{self, Renames},
};
use crate::{Body, BoxFuture, Error, ErrorKind, Rpc, Transport, lock, pb};

const PATIENCE: Duration = Duration::from_secs(10);
const PATIENCE_CHECKS: u32 = 10;
/// A timer's length depends a little on how fast the recorded program was.
const TIMER_TOLERANCE_MS: u64 = 1000;

/// A [`Transport`] that plays a [`Tape`], with no service and no real waiting.
///
/// The workspace's path and the ids of resumable turns may differ from the recording. After any
/// other difference every call fails, with the expected and the actual request.
#[derive(Clone)]
pub struct Replay(Arc<Mutex<Player>>);

struct Player {
    tape: Tape,
    cursor: usize,
    now: Duration,
    /// The lines of the requests that have not been sent yet.
    unsent: BTreeSet<usize>,
    /// Calls that the client has dropped, now or in the recording.
    abandoned: BTreeSet<u64>,
    renames: Renames,
    failure: Option<Error>,
    waiting: Vec<Waker>,
    /// The lengths of the client's timers, by a number of their own.
    timers: BTreeMap<u64, u64>,
}

impl Replay {
    /// Plays `tape`. If it waits ten real seconds for something that the client never does, every
    /// call fails and says what that was.
    pub fn new(tape: Tape) -> Self {
        Self::with_patience(tape, PATIENCE)
    }

    /// As [`new`](Self::new), waiting for as long as `patience`.
    pub fn with_patience(tape: Tape, patience: Duration) -> Self {
        let is_send = |index: &usize| matches!(tape.lines[*index].1.entry, Entry::Send { .. });
        let player = Arc::new(Mutex::new(Player {
            unsent: (0..tape.lines.len()).filter(is_send).collect(),
            tape,
            cursor: 0,
            now: Duration::ZERO,
            abandoned: BTreeSet::new(),
            renames: Renames::new(),
            failure: None,
            waiting: Vec::new(),
            timers: BTreeMap::new(),
        }));
        let watched = Arc::downgrade(&player);
        thread::spawn(move || watch_for_stall(&watched, patience));
        Self(player)
    }

    /// Checks that the client did all that was recorded, and nothing else.
    pub fn finish(&self) -> Result<(), Error> {
        let player = lock(&self.0);
        match (&player.failure, player.unsent.first()) {
            (Some(failure), _) => Err(failure.clone()),
            (None, Some(index)) => {
                Err(invalid(format!("{}, which never happened", player.expectation(*index))))
            }
            (None, None) => Ok(()),
        }
    }
}

impl Transport for Replay {
    fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> BoxFuture<'_, io::Result<http::Response<Body>>> {
        Box::pin(async move {
            let id = lock(&self.0).match_request(&request).map_err(io::Error::other)?;
            let call = Call {
                replay: self.clone(),
                id,
                is_turn: request.uri().path() == pb::RunTurnRequest::PATH,
            };
            let Entry::Head { status, headers, .. } = poll_fn(|cx| call.poll_entry(cx)).await?
            else {
                unreachable!("a tape is checked to have a head before any data")
            };
            let pieces = stream::poll_fn(move |cx| {
                let entry = call.poll_entry(cx)?;
                entry.map(|entry| {
                    if let Entry::Data { bytes, .. } = entry {
                        Some(Ok(decode_bytes(&bytes)))
                    } else {
                        None
                    }
                })
            });
            let response = format::response(status, &headers).expect("a tape's heads are checked");
            Ok(response.map(|()| Box::pin(pieces.into_async_read()) as Body))
        })
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        let mut player = lock(&self.0);
        let id = player.timers.last_key_value().map_or(0, |(id, _)| id + 1);
        player.timers.insert(id, duration.as_millis() as u64);
        let timer = Timer { replay: self.clone(), id };
        Box::pin(poll_fn(move |cx| timer.poll(cx)))
    }

    fn now(&self) -> Duration {
        lock(&self.0).now
    }
}

impl Player {
    fn match_request(&mut self, request: &http::Request<Bytes>) -> Result<u64, Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let (path, actual) = (request.uri().path(), matching::describe_request(request));
        let mut same_rpc =
            self.unsent.iter().filter_map(|&index| match &self.tape.lines[index].1.entry {
                Entry::Send { call, path: recorded, request } if recorded == path => {
                    Some((index, *call, request))
                }
                _ => None,
            });
        let found = same_rpc.clone().find_map(|(index, call, recorded)| {
            Some((index, call, matching::matches(recorded, &actual, &self.renames)?))
        });
        if let Some((index, call, renames)) = found {
            self.unsent.remove(&index);
            self.renames = renames;
            self.skip_settled();
            return Ok(call);
        }
        // Replies can run ahead of a recording that was cut. They wait for the cursor to reach the cut.
        if self.unsent.is_empty() && !self.tape.complete {
            return Ok(u64::MAX);
        }
        let expected =
            match same_rpc.next().map(|(index, ..)| index).or(self.unsent.first().copied()) {
                Some(index) => self.expectation(index),
                None => self.end_of_tape(),
            };
        let actual = matching::without_secrets(path, actual);
        let error = invalid(format!("{expected}, but the client sent {path} {actual}"));
        Err(self.fail(error))
    }

    /// Moves the cursor to the next line that needs the client, and wakes whoever waits.
    fn skip_settled(&mut self) {
        while let Some((_, line)) = self.tape.lines.get(self.cursor) {
            self.now = self.now.max(Duration::from_millis(line.ms));
            match &line.entry {
                Entry::Send { .. } if self.unsent.contains(&self.cursor) => break,
                Entry::Send { .. } => {}
                Entry::Drop { call } => drop(self.abandoned.insert(*call)),
                entry if entry.call().is_some_and(|call| self.abandoned.contains(&call)) => {}
                _ => break,
            }
            self.cursor += 1;
        }
        self.waiting.drain(..).for_each(Waker::wake);
    }

    /// Takes the line at the cursor if it is `wanted`.
    fn poll_line(
        &mut self,
        cx: &Context<'_>,
        wanted: impl FnOnce(&Self, &Entry) -> bool,
    ) -> Poll<Entry> {
        if let Some((_, line)) =
            self.tape.lines.get(self.cursor).filter(|(_, line)| wanted(self, &line.entry))
        {
            let entry = line.entry.clone();
            self.cursor += 1;
            self.skip_settled();
            return Poll::Ready(entry);
        }
        if !self.waiting.iter().any(|waker| waker.will_wake(cx.waker())) {
            self.waiting.push(cx.waker().clone());
        }
        Poll::Pending
    }

    fn expectation(&self, index: usize) -> String {
        let (number, line) = &self.tape.lines[index];
        match &line.entry {
            Entry::Send { path, request, .. } => {
                format!("line {number} of the tape expects {path} {request}")
            }
            Entry::Wake { after_ms } => {
                format!("line {number} of the tape expects a wait of {after_ms} ms")
            }
            _ => format!("line {number} of the tape expects its response to be read"),
        }
    }

    fn end_of_tape(&self) -> String {
        let last = self.tape.lines.last().map_or(1, |(number, _)| *number);
        match self.tape.complete {
            true => format!("the tape ends at line {last}"),
            false => format!("the recording was cut short after line {last}"),
        }
    }

    fn fail(&mut self, error: Error) -> Error {
        self.waiting.drain(..).for_each(Waker::wake);
        self.failure.get_or_insert(error).clone()
    }
}

struct Call {
    replay: Replay,
    id: u64,
    is_turn: bool,
}

impl Call {
    /// The next part of the response: a head, data or its end.
    fn poll_entry(&self, cx: &Context<'_>) -> Poll<io::Result<Entry>> {
        let mut player = lock(&self.replay.0);
        let error = if let Some(failure) = &player.failure {
            failure.clone()
        } else if player.abandoned.contains(&self.id) {
            let what = if self.is_turn { "turn" } else { "call" };
            Error::new(ErrorKind::Cancelled, format!("the {what} was cancelled"))
        } else if player.cursor == player.tape.lines.len() {
            invalid(player.end_of_tape())
        } else {
            return player.poll_line(cx, |_, entry| entry.call() == Some(self.id)).map(|entry| {
                match entry {
                    Entry::Fail { message, kind, .. } => Err(recorded_failure(message, kind)),
                    entry => Ok(entry),
                }
            });
        };
        Poll::Ready(Err(io::Error::other(error)))
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let mut player = lock(&self.replay.0);
        player.abandoned.insert(self.id);
        player.skip_settled();
    }
}

struct Timer {
    replay: Replay,
    id: u64,
}

impl Timer {
    /// A recorded expiry goes to the timer whose length is nearest. Past the tape, all expire.
    fn poll(&self, cx: &Context<'_>) -> Poll<()> {
        let mut player = lock(&self.replay.0);
        if player.failure.is_some() || player.cursor == player.tape.lines.len() {
            // Yielding lets a call that runs under this timer report the real cause first.
            if player.timers.remove(&self.id).is_none() {
                return Poll::Ready(());
            }
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        let is_mine = |player: &Player, entry: &Entry| {
            let Entry::Wake { after_ms } = entry else { return false };
            let nearest = player.timers.iter().map(|(id, ms)| (ms.abs_diff(*after_ms), *id)).min();
            nearest.is_some_and(|(off_by, id)| id == self.id && off_by <= TIMER_TOLERANCE_MS)
        };
        player.poll_line(cx, is_mine).map(drop)
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        lock(&self.replay.0).timers.remove(&self.id);
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay").finish_non_exhaustive()
    }
}

fn recorded_failure(message: String, kind: Option<FailureKind>) -> io::Error {
    let kind = match kind {
        None => return io::Error::other(message),
        Some(FailureKind::Protocol) => ErrorKind::Protocol,
        Some(FailureKind::Limit) => ErrorKind::Limit,
        Some(FailureKind::Transport) => ErrorKind::Transport,
    };
    io::Error::other(Error::new(kind, message))
}

/// A client that is merely busy does not come back to wait each time that it is woken.
fn watch_for_stall(player: &Weak<Mutex<Player>>, patience: Duration) {
    let (mut cursor, mut checks) = (0, 0);
    loop {
        thread::sleep(patience / PATIENCE_CHECKS);
        let Some(player) = player.upgrade() else { return };
        let mut player = lock(&player);
        let stuck = player.cursor == cursor
            && cursor < player.tape.lines.len()
            && !player.waiting.is_empty();
        (cursor, checks) = (player.cursor, if stuck { checks + 1 } else { 0 });
        if checks == PATIENCE_CHECKS {
            let expected = player.expectation(cursor);
            player.fail(invalid(format!("{expected}, which has not happened in {patience:?}")));
        }
        player.waiting.drain(..).for_each(Waker::wake);
    }
}
